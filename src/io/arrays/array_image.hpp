#pragma once

// Presents an array of any number of axes, which is read or written in boxes, as an image.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pumice/image_files.hpp"

namespace pumice::io {

/// ImageAxes says which axis of a stored array is each axis of an image. The array's other axes
/// have length 1.
class ImageAxes {
public:
    /// Finds the image in an array of this shape. With `volume`, three axes are (depth, height,
    /// width). Otherwise `names` decide, if they name each axis and "y" and "x" are among them, or
    /// else the axes are those of a PixelStore. An Error gives only the reason.
    ImageAxes(Shape stored, const std::vector<std::string>& names, bool volume);
    /// Gives the axes with which an image is written.
    explicit ImageAxes(const ImageForm& form);

    const Shape& stored_shape() const { return stored_; }
    /// Returns "z", "y", "x" or "c" for each axis of an array that is written.
    std::vector<std::string> names() const;
    /// Given a length for each stored axis, returns one for each axis of the image.
    Shape of_image(const Shape& lengths) const;

    /// Returns the shape of the pixels of `part`. Throws an IndexError if that is not inside the
    /// image.
    Shape shape_of(const Rect& part) const;
    /// Returns the index at which `part` starts in the stored array.
    Shape start_of(const Rect& part) const;
    /// Returns a view of pixels that has the axes of the stored array.
    Array as_stored(const Array& pixels) const;

private:
    bool take_named_axes(const std::vector<std::string>& names, bool volume);
    void take_last_axes(bool volume);
    bool is_stack() const { return sources_.size() == 4; }

    Shape stored_;
    /// The stored axis of each axis of the image, or nothing for an added axis of length 1.
    std::vector<std::optional<std::size_t>> sources_;
};

/// A BoxTransfer moves values between `values` and the box of a stored array that has the same
/// shape and begins at the index `start`.
using BoxTransfer = std::function<void(const Shape& start, const Array& values)>;

/// Makes the ImageFile for an array that is best read in blocks of `stored_chunks`.
std::shared_ptr<ImageFile> array_image(const std::filesystem::path& path, ImageAxes axes,
                                       Scalar scalar, const Shape& stored_chunks, BoxTransfer read,
                                       ImageMetadata metadata = {});

/// Calls `fill` with a store that passes its parts on to `write`. Throws a BindingError unless
/// `fill` writes as many pixels as the image has.
void fill_array(const ImageForm& form, const Shape& stored_chunks, const BoxTransfer& write,
                const std::function<void(PixelStore&)>& fill);

}  // namespace pumice::io
