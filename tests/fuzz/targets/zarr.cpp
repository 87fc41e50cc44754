// The metadata of a Zarr array, and after a zero byte one of its chunks.

#include "fuzz/targets/targets.hpp"
#include "io/arrays/array_image.hpp"
#include "io/arrays/zarr_metadata.hpp"
#include "support/shapes.hpp"

namespace pumice::fuzz {

bool zarr(std::string_view input) {
    constexpr std::uint64_t largest_chunk = 1 << 20;
    const std::string_view text = input.substr(0, input.find('\0'));
    const std::string_view chunk = input.substr(text.size() + (text.size() < input.size() ? 1 : 0));
    return accepts([&] {
        const io::ZarrMetadata array = io::parse_zarr_metadata(text);
        const io::ImageAxes axes(array.grid.shape, array.axis_names, false);
        promise(product(axes.of_image(array.grid.shape)) == product(array.grid.shape) ||
                    product(array.grid.shape) == 0,
                "the image has all of the array");
        const std::uint64_t size = product(array.grid.chunk_shape) * array.element->size;
        if (size > largest_chunk) return;
        const Array bytes = Array::view(chunk.data(), scalar_type(Scalar::u8), {chunk.size()});
        promise(io::decode_chunk(bytes, array.codecs, size).count() == size, "a chunk is whole");
    });
}

}  // namespace pumice::fuzz
