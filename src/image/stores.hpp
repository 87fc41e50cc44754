#pragma once

// `apply` reads and writes images only through the PixelStore interface. This file has queries on
// stores, and the adapters that `apply` puts around the user's.

#include <cstdint>
#include <optional>

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice::image {

using layout::Int2;

std::uint64_t channels_of(const PixelStore& store);
/// Returns the width and height of the blocks in which the store is best written.
Int2 chunk_size_of(const PixelStore& store);

/// An adapter that presents a store with straight alpha as RGBA with premultiplied alpha. Reads
/// multiply, and writes divide.
class PremultipliedStore final : public PixelStore {
public:
    /// The premultiplied pixels get the precision of `format`, which is normalized or float RGBA.
    PremultipliedStore(PixelStore& straight, const layout::Format& format);

    Shape shape() const override { return {straight_->shape()[0], straight_->shape()[1], 4}; }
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
    OffsetStore(PixelStore& region, Int2 origin) : region_(&region), origin_(origin) {}

    Shape shape() const override { return region_->shape(); }
    TypePtr dtype() const override { return region_->dtype(); }
    Array read(const Rect& part) override { return region_->read(relative_to(part, origin_)); }
    void write(const Rect& part, const Array& pixels) override {
        region_->write(relative_to(part, origin_), pixels);
    }

private:
    PixelStore* region_;
    Int2 origin_;
};

/// An adapter that drops the pixels that are written outside `area`.
class CroppedStore final : public PixelStore {
public:
    CroppedStore(PixelStore& real, const Rect& area) : real_(&real), area_(area) {}

    Shape shape() const override { return real_->shape(); }
    TypePtr dtype() const override { return real_->dtype(); }
    Array read(const Rect& part) override { return real_->read(part); }
    void write(const Rect& part, const Array& pixels) override;

private:
    PixelStore* real_;
    Rect area_;
};

/// Temporary storage for `area` of an image that is between two sweeps of tiles, or waits to be
/// stored. It is addressed in the whole image's coordinates. A large one is a mapped file.
class ScratchStore final : public PixelStore {
public:
    /// It has an axis of channels if the shape `model` has, and as many.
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
