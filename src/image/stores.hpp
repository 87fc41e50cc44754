#pragma once

// What `apply` asks of PixelStores, and the stores that it makes for itself.

#include <cstdint>
#include <optional>

#include "pumice/pixel_store.hpp"
#include "runtime/resources/tiles.hpp"

namespace pumice::image {

using runtime::Pair;
using runtime::PixelForm;

std::uint64_t channels_of(const PixelStore& store);
Pair chunks_of(const PixelStore& store);
/// Whether writing to one might change the other.
bool overlap(const PixelStore& a, const PixelStore& b);
bool overlap(const std::optional<Buffer>& a, const PixelStore& b);

/// Stands for another store, as RGBA whose colours are multiplied by alpha.
class Premultiplied final : public PixelStore {
public:
    /// The pixels have the precision of `form`, which is normalized or float RGBA.
    Premultiplied(PixelStore& straight, const PixelForm& form);

    Shape shape() const override { return {straight_->shape()[0], straight_->shape()[1], 4}; }
    TypePtr dtype() const override { return scalar_type(form_.scalar); }
    Shape chunks() const override { return straight_->chunks(); }
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override;

private:
    PixelStore* straight_;
    PixelForm form_;
};

/// Stands for an image of which another store holds the region that starts at `origin`.
class Placed final : public PixelStore {
public:
    Placed(PixelStore& region, Pair origin) : region_(&region), origin_(origin) {}

    Shape shape() const override { return region_->shape(); }
    TypePtr dtype() const override { return region_->dtype(); }
    Array read(const Rect& part) override { return region_->read(relative(part, origin_)); }
    void write(const Rect& part, const Array& pixels) override {
        region_->write(relative(part, origin_), pixels);
    }

private:
    PixelStore* region_;
    Pair origin_;
};

/// An image that holds only `area` of its pixels, between two sweeps. A large one lies in a
/// temporary file.
class Scratch final : public PixelStore {
public:
    Scratch(const Rect& image, const Rect& area, const PixelForm& form);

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
