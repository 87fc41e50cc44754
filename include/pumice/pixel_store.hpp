#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/export.hpp"

namespace pumice {

/// A rectangle of pixels, measured from the image's top left corner. In a stack of pages, frames or
/// slices it is a box, which covers `depth` of them from the one at `z`.
struct Rect {
    std::int64_t x = 0, y = 0, width = 0, height = 0;
    std::int64_t z = 0, depth = 1;

    bool operator==(const Rect&) const = default;
};

/// A PixelStore is an image that is read or written a part at a time, such as a chunked file.
/// pumice calls it on one thread, with parts that lie inside the image and are not empty.
class PUMICE_API PixelStore {
public:
    virtual ~PixelStore() = default;

    /// Returns (height, width) or (height, width, channels), or for a stack of pages, frames or
    /// slices, (depth, height, width, channels).
    virtual Shape shape() const = 0;
    virtual TypePtr dtype() const = 0;
    /// The arrays of `read` and `write` have the store's element type, axes and channels, and the
    /// size of `part`.
    virtual Array read(const Rect& part) = 0;
    virtual void write(const Rect& part, const Array& pixels) = 0;

    /// Returns the whole image, if it lies in memory or is mapped there. This saves a copy.
    virtual std::optional<Array> memory() const { return {}; }
    /// Returns the Buffer that holds the image, if any.
    virtual std::optional<Buffer> buffer() const { return {}; }
    /// Returns the (height, width) of the blocks in which the store is best read and written, or
    /// for a stack their (depth, height, width).
    virtual Shape chunks() const { return {1, 1}; }
    /// Returns the path of the file or folder that holds the image, or other text that is equal for
    /// stores with the same pixels. With no identity, memory or Buffer, `apply` holds results back.
    virtual std::string identity() const { return {}; }
};

/// An ArrayStore presents an Array as a PixelStore.
class PUMICE_API ArrayStore final : public PixelStore {
public:
    explicit ArrayStore(Array array) : array_(std::move(array)) {}

    Shape shape() const override { return array_.shape; }
    TypePtr dtype() const override { return array_.element; }
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override;
    std::optional<Array> memory() const override { return array_; }

private:
    Array array_;
};

}  // namespace pumice
