#include "layout/pixels/pixels.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice {

Array ArrayStore::read(const Rect& part) {
    const std::size_t rows = array_.shape.size() == 4 ? 1 : 0;
    const Array pages = rows == 1 ? layout::cropped(array_, 0, part.z, part.depth) : array_;
    return layout::cropped(layout::cropped(pages, rows, part.y, part.height), rows + 1, part.x,
                           part.width);
}

void ArrayStore::write(const Rect& part, const Array& pixels) { pixels.copy_to(read(part)); }

}  // namespace pumice
