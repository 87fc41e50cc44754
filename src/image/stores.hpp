#pragma once

// `apply` reads and writes images only through the PixelStore interface. This file has queries on
// stores, and the adapters that `apply` puts around the user's.

#include <cstdint>
#include <memory>
#include <optional>

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice::image {

using layout::Int3;

std::uint64_t channels_of(const PixelStore& store);
/// Returns the size of the blocks in which the store is best read and written.
Int3 chunk_size_of(const PixelStore& store);

/// An adapter that presents a store with straight alpha as RGBA with premultiplied alpha. Reads
/// multiply, and writes divide.
class PremultipliedStore final : public PixelStore {
public:
    /// The premultiplied pixels get the precision of `format`, which is normalized or float RGBA.
    PremultipliedStore(PixelStore& straight, const layout::Format& format);

    Shape shape() const override;
    TypePtr dtype() const override { return scalar_type(format_.scalar); }
    Shape chunks() const override { return straight_->chunks(); }
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override;

private:
    PixelStore* straight_;
    layout::Format format_;
};

/// An adapter that lets a store which holds only one region be addressed in the whole image's
/// coordinates. The region starts at `origin`.
class OffsetStore final : public PixelStore {
public:
    OffsetStore(PixelStore& region, Int3 origin) : region_(&region), origin_(origin) {}

    Shape shape() const override { return region_->shape(); }
    TypePtr dtype() const override { return region_->dtype(); }
    Array read(const Rect& part) override { return region_->read(relative_to(part, origin_)); }
    void write(const Rect& part, const Array& pixels) override {
        region_->write(relative_to(part, origin_), pixels);
    }

private:
    PixelStore* region_;
    Int3 origin_;
};

/// An adapter that presents one page of a stack as a flat image.
class PageStore final : public PixelStore {
public:
    PageStore(PixelStore& stack, std::int64_t page) : stack_(&stack), page_(page) {}

    Shape shape() const override;
    TypePtr dtype() const override { return stack_->dtype(); }
    Shape chunks() const override;
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override;
    std::optional<Array> memory() const override;

private:
    PixelStore* stack_;
    std::int64_t page_;
};

/// Returns what a step on textures of so many axes sees of a store: one page if that is a stack for
/// a 2D step, and else the store itself.
std::shared_ptr<PixelStore> page_of(PixelStore& store, std::uint32_t axes, std::int64_t page);

/// Temporary storage for `area` of an image that is between two sweeps of tiles, or waits to be
/// stored. It is addressed in the whole image's coordinates. A large one is a mapped file.
class ScratchStore final : public PixelStore {
public:
    /// It has the axes and the channels of the shape `model`.
    ScratchStore(const Rect& image, const Rect& area, const TypePtr& element, const Shape& model);

    const Rect& area() const { return area_; }

    Shape shape() const override { return shape_; }
    TypePtr dtype() const override { return pixels_.dtype(); }
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override { pixels.copy_to(read(part)); }
    std::optional<Array> memory() const override;

private:
    Shape shape_;
    Rect area_;
    ArrayStore pixels_;
};

}  // namespace pumice::image
