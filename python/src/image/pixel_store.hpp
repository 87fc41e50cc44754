#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>

#include "pumice/pixel_store.hpp"

namespace pumice::python {

namespace nb = nanobind;

/// An ObjectStore adapts a NumPy array, or any object with `shape`, `dtype` and slicing, to a
/// PixelStore. Make and destroy it with the GIL; its methods take the GIL themselves.
class ObjectStore final : public PixelStore {
public:
    /// `name` is what messages call the object. With `volume`, three axes are a stack of one
    /// channel.
    ObjectStore(nb::handle object, std::string_view name, bool volume = false);

    /// Returns whether the object is an array that is not in memory, and is read by slicing it.
    static bool is_sliced(nb::handle object);

    Shape shape() const override { return shape_; }
    TypePtr dtype() const override { return element_; }
    Array read(const Rect& part) override;
    void write(const Rect& part, const Array& pixels) override;
    std::optional<Array> memory() const override { return memory_; }
    std::optional<Buffer> buffer() const override { return buffer_; }
    Shape chunks() const override { return chunks_; }
    std::string identity() const override { return identity_; }

private:
    nb::tuple slices_of(const Rect& part) const;

    nb::object object_;
    Shape shape_, chunks_{1, 1};
    TypePtr element_;
    std::optional<Array> memory_;
    std::optional<Buffer> buffer_;
    std::string identity_;
    /// Whether the store has an axis of channels that the object lacks.
    bool adds_channels_ = false;
};

}  // namespace pumice::python
