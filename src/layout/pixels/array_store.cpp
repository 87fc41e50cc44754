#include "layout/pixels/pixels.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice {

Array ArrayStore::read(const Rect& part) {
    return layout::cropped(layout::cropped(array_, 0, part.y, part.height), 1, part.x, part.width);
}

void ArrayStore::write(const Rect& part, const Array& pixels) { pixels.copy_to(read(part)); }

}  // namespace pumice
