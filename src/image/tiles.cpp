#include "image/tiles.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <set>
#include <sstream>
#include <string>

#include "layout/matching.hpp"
#include "layout/pixels.hpp"
#include "pumice/error.hpp"
#include "pumice/npy.hpp"
#include "runtime/texture_state.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {

Array ArrayStore::read(const Rect& part) {
    return layout::cropped(layout::cropped(array_, 0, part.y, part.height), 1, part.x, part.width);
}

void ArrayStore::write(const Rect& part, const Array& pixels) { pixels.copy_to(read(part)); }

namespace image {
namespace {

constexpr std::uint64_t max_scratch_in_memory = std::uint64_t{256} << 20;

/// A tile on its way to the host.
struct Download {
    vulkan::Snapshot snapshot;
    TileResult result;
};

void store(const Download& download, PixelStore& out) {
    const Rect& place = download.result.place;
    const std::optional<Array> memory = out.memory();
    Shape shape = out.shape();
    shape[0] = place.height;
    shape[1] = place.width;
    const Array pixels =
        memory ? ArrayStore(*memory).read(place) : Array::empty(out.dtype(), shape);
    runtime::unpack(download.snapshot, *runtime::state_of(download.result.pixels).format,
                    layout::with_channels(pixels, 2, "out"), "The result");
    if (!memory) out.write(place, pixels);
}

/// The lowest address of an array's bytes, and the one after the highest.
std::pair<std::uintptr_t, std::uintptr_t> extent_of(const Array& array) {
    auto low = reinterpret_cast<std::uintptr_t>(array.data);
    std::uintptr_t high = low + array.element->size;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        (array.strides[axis] < 0 ? low : high) += (array.shape[axis] - 1) * array.strides[axis];
    }
    return {low, high};
}

/// The device and inode of each file that is mapped where an array lies.
std::set<std::string> files_behind(const Array& array) {
    const auto [low, high] = extent_of(array);
    std::set<std::string> files;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        char dash = 0;
        std::string ignored;
        std::string device;
        std::string inode;
        std::istringstream(line) >> std::hex >> start >> dash >> end >> ignored >> ignored >>
            device >> inode;
        if (start >= high) break;
        if (low < end && inode != "0") files.insert(text::cat(device, " ", inode));
    }
    return files;
}

Array scratch_array(const TypePtr& element, const Shape& shape) {
    if (shape[0] * shape[1] * shape[2] * element->size <= max_scratch_in_memory)
        return Array::empty(element, shape);
    std::random_device random;
    const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                       text::cat("pumice-", random(), "-", random(), ".npy");
    // The mapping outlives the name, so nothing is left behind however the process ends.
    std::error_code ignored;
    try {
        Array array = create_npy(path, element, shape);
        std::filesystem::remove(path, ignored);
        return array;
    } catch (const Error& error) {
        std::filesystem::remove(path, ignored);
        throw Error(text::cat(
            error.what(), " It holds the image between passes: set TMPDIR to a folder with room."));
    }
}

}  // namespace

Rect bounds_of(const PixelStore& store, std::string_view name) {
    const Shape shape = store.shape();
    layout::with_channels({.element = store.dtype(),
                           .shape = shape,
                           .strides = std::vector<std::int64_t>(shape.size())},
                          2, name);
    if (std::max(shape[0], shape[1]) > max_side) {
        throw LimitError(text::cat(name, " is ", shape[1], "x", shape[0],
                                   ", but a side is at most ", max_side, " pixels long."));
    }
    return {0, 0, static_cast<std::int64_t>(shape[1]), static_cast<std::int64_t>(shape[0])};
}

std::uint64_t channels_of(const PixelStore& store) {
    const Shape shape = store.shape();
    return shape.size() > 2 ? shape[2] : 1;
}

Pair chunks_of(const PixelStore& store) {
    const Shape chunks = store.chunks();
    const auto side = [](std::uint64_t length) {
        return static_cast<std::int64_t>(std::clamp<std::uint64_t>(length, 1, max_side));
    };
    return {side(chunks.at(1)), side(chunks.at(0))};
}

bool overlap(const PixelStore& a, const PixelStore& b) {
    if (&a == &b || (!a.identity().empty() && a.identity() == b.identity())) return true;
    const std::optional<Array> first = a.memory();
    const std::optional<Array> second = b.memory();
    if (!first || !second) return false;
    if (extent_of(*first).first < extent_of(*second).second &&
        extent_of(*second).first < extent_of(*first).second) {
        return true;
    }
    const std::set<std::string> files = files_behind(*second);
    return !files.empty() && std::ranges::any_of(files_behind(*first), [&](const auto& file) {
        return files.contains(file);
    });
}

Rect expanded(const Rect& rect, Pair margin) {
    return {rect.x - margin.x, rect.y - margin.y, rect.width + (2 * margin.x),
            rect.height + (2 * margin.y)};
}

Rect intersection(const Rect& a, const Rect& b) {
    const std::int64_t x = std::max(a.x, b.x);
    const std::int64_t y = std::max(a.y, b.y);
    return {x, y, std::max(std::min(a.x + a.width, b.x + b.width), x) - x,
            std::max(std::min(a.y + a.height, b.y + b.height), y) - y};
}

Rect aligned(const Rect& rect, Pair cell) {
    const std::int64_t x = rect.x / cell.x * cell.x;
    const std::int64_t y = rect.y / cell.y * cell.y;
    return {x, y, static_cast<std::int64_t>(round_up(rect.x + rect.width - x, cell.x)),
            static_cast<std::int64_t>(round_up(rect.y + rect.height - y, cell.y))};
}

std::vector<Rect> tiles_of(const Rect& area, Pair size) {
    std::vector<Rect> tiles;
    for (std::int64_t y = 0; y < area.height; y += size.y) {
        for (std::int64_t x = 0; x < area.width; x += size.x) {
            tiles.push_back(intersection({area.x + x, area.y + y, size.x, size.y}, area));
        }
    }
    return tiles;
}

Texture part_of(const Texture& texture, Pair origin, const Rect& part) {
    return texture.region(
        {static_cast<std::uint64_t>(part.x - origin.x),
         static_cast<std::uint64_t>(part.y - origin.y)},
        {static_cast<std::uint64_t>(part.width), static_cast<std::uint64_t>(part.height)});
}

void upload_window(PixelStore& image, const Rect& window, const Texture& texture, Pair origin) {
    const Rect bounds = bounds_of(image, "The image");
    for (const std::int64_t y : {-bounds.height, std::int64_t{0}, bounds.height}) {
        for (const std::int64_t x : {-bounds.width, std::int64_t{0}, bounds.width}) {
            const Rect part = intersection(window, {x, y, bounds.width, bounds.height});
            if (part.width == 0 || part.height == 0) continue;
            part_of(texture, origin, part)
                .write(image.read({part.x - x, part.y - y, part.width, part.height}));
        }
    }
}

std::size_t stream_tiles(std::span<const Rect> tiles,
                         const std::function<TileResult(const Rect&)>& start, PixelStore& out,
                         Progress& progress) {
    std::optional<Download> earlier;
    for (std::size_t index = 0; index <= tiles.size(); ++index) {
        std::optional<Download> later;
        if (index < tiles.size()) {
            TileResult result = start(tiles[index]);
            later.emplace(runtime::snapshot(runtime::state_of(result.pixels)), std::move(result));
        }
        if (earlier) {
            if (earlier->result.accepted && !earlier->result.accepted()) return index - 1;
            store(*earlier, out);
            progress.update(static_cast<double>(index) / static_cast<double>(tiles.size()));
        }
        earlier = std::move(later);
    }
    return tiles.size();
}

Scratch::Scratch(const Rect& image, const Rect& area, TypePtr element, std::uint64_t channels)
    : shape_{static_cast<std::uint64_t>(image.height), static_cast<std::uint64_t>(image.width),
             channels},
      area_(area),
      pixels_(scratch_array(element, {static_cast<std::uint64_t>(area.height),
                                      static_cast<std::uint64_t>(area.width), channels})) {}

std::optional<Array> Scratch::memory() const {
    return pixels_.shape() == shape_ ? pixels_.memory() : std::nullopt;
}

}  // namespace image
}  // namespace pumice
