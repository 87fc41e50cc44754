#include "io/arrays/array_image.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "io/file_errors.hpp"
#include "io/images/reading.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

using text::cat;

/// Returns the first axis that has one of these names, in any case.
std::optional<std::size_t> axis_named(const std::vector<std::string>& names,
                                      std::initializer_list<std::string_view> wanted) {
    for (std::size_t axis = 0; axis < names.size(); ++axis) {
        if (std::ranges::count(wanted, text::lower(names[axis])) != 0) return axis;
    }
    return std::nullopt;
}

/// Returns the chunks of a PixelStore, which have no axis of channels.
Shape image_chunks(const ImageAxes& axes, const Shape& stored_chunks) {
    Shape chunks = axes.of_image(stored_chunks);
    if (chunks.size() > 2) chunks.pop_back();
    return chunks;
}

class ArrayImage final : public ImageFile {
public:
    ArrayImage(fs::path path, ImageAxes axes, Scalar scalar, const Shape& stored_chunks,
               BoxTransfer read, ImageMetadata metadata)
        : path_(std::move(path)),
          identity_(fs::weakly_canonical(fs::absolute(path_)).string()),
          axes_(std::move(axes)),
          element_(scalar_type(scalar)),
          chunks_(image_chunks(axes_, stored_chunks)),
          read_(std::move(read)),
          metadata_(std::move(metadata)) {}

    Shape shape() const override { return axes_.of_image(axes_.stored_shape()); }
    TypePtr dtype() const override { return element_; }
    Shape chunks() const override { return chunks_; }
    std::string identity() const override { return identity_; }
    const ImageMetadata& metadata() const override { return metadata_; }

    Array read(const Rect& part) override {
        Array pixels = Array::empty(element_, axes_.shape_of(part));
        if (pixels.count() != 0)
            naming("read", path_, [&] { read_(axes_.start_of(part), axes_.as_stored(pixels)); });
        return pixels;
    }

private:
    fs::path path_;
    std::string identity_;
    ImageAxes axes_;
    TypePtr element_;
    Shape chunks_;
    BoxTransfer read_;
    ImageMetadata metadata_;
};

class ArrayWriter final : public PixelStore {
public:
    ArrayWriter(const ImageForm& form, const Shape& stored_chunks, const BoxTransfer& write)
        : form_(form), axes_(form), chunks_(image_chunks(axes_, stored_chunks)), write_(write) {}

    Shape shape() const override { return form_.shape; }
    TypePtr dtype() const override { return form_.element; }
    Shape chunks() const override { return chunks_; }

    Array read(const Rect& /*part*/) override {
        throw BindingError("An image file cannot be read while it is being written.");
    }

    void write(const Rect& part, const Array& pixels) override {
        const Shape shape = axes_.shape_of(part);
        if (pixels.shape != shape) {
            throw BindingError(cat("A part of shape ", shape_text(shape),
                                   " cannot be written from pixels of shape ",
                                   shape_text(pixels.shape), "."));
        }
        if (pixels.count() != 0) write_(axes_.start_of(part), axes_.as_stored(pixels));
        written_ += pixels.count();
    }

    std::uint64_t written() const { return written_; }

private:
    const ImageForm& form_;
    ImageAxes axes_;
    Shape chunks_;
    const BoxTransfer& write_;
    std::uint64_t written_ = 0;
};

}  // namespace

ImageAxes::ImageAxes(Shape stored, const std::vector<std::string>& names, bool volume)
    : stored_(std::move(stored)) {
    const bool are_slices = volume && stored_.size() == 3;
    if (are_slices || names.size() != stored_.size() || !take_named_axes(names, volume))
        take_last_axes(volume);
}

ImageAxes::ImageAxes(const ImageForm& form) : stored_(form.shape) {
    for (std::size_t axis = 0; axis < stored_.size(); ++axis) sources_.emplace_back(axis);
    if (stored_.size() > 2 && stored_.back() == 1 && !form.channel_axis) {
        stored_.pop_back();
        sources_.back().reset();
    }
}

bool ImageAxes::take_named_axes(const std::vector<std::string>& names, bool volume) {
    const auto y = axis_named(names, {"y", "lat", "latitude"});
    const auto x = axis_named(names, {"x", "lon", "longitude"});
    if (!y || !x) return false;
    auto channels = axis_named(names, {"c", "channel", "channels", "band", "bands"});
    // A last axis of another name, such as "wavelength", is the channels too.
    const std::size_t last = names.size() - 1;
    if (!channels && std::max(*y, *x) + 1 == last && axis_named(names, {"z", "t", "time"}) != last)
        channels = last;
    std::optional<std::size_t> depth;
    for (std::size_t axis = 0; axis < names.size(); ++axis) {
        if (axis == y || axis == x || axis == channels || stored_[axis] == 1) continue;
        if (depth) {
            throw Error(cat("its axes (", text::join(names), ") have the shape ",
                            shape_text(stored_), ", but an image has only one axis beside rows, ",
                            "columns and channels. Save one '", names[*depth], "' at a time."));
        }
        depth = axis;
    }
    // An array that has just the axes of a stack stays one, even with a single slice.
    const bool only_a_stack = names.size() == (channels ? 4U : 3U) && *y == 1 && *x == 2;
    if (depth || only_a_stack || (volume && names.size() > (channels ? 3U : 2U))) {
        sources_ = {depth, y, x, channels};
    } else {
        sources_ = {y, x};
        if (channels) sources_.push_back(channels);
    }
    return true;
}

void ImageAxes::take_last_axes(bool volume) {
    constexpr std::size_t most_axes = 4;
    constexpr std::uint64_t most_colours = 4;
    // Of more axes than an image has, the leading ones of length 1 only wrap it. The last axis of
    // what remains is then as likely to be the width as the channels, unless it is short.
    const bool wrapped = stored_.size() > most_axes;
    std::size_t first = 0;
    while (wrapped && stored_.size() - first > 2 && stored_[first] == 1) ++first;
    const std::size_t count = stored_.size() - first;
    const bool slices = volume && count == 3;
    if (count < 2 || count > most_axes ||
        (wrapped && count > 2 && !slices && stored_.back() > most_colours)) {
        throw Error(cat("its shape is ", shape_text(stored_),
                        ", but an image is (height, width), (height, width, channels) or (depth, "
                        "height, width, channels).",
                        count == 3 ? " If these are slices, open it as a volume." : ""));
    }
    for (std::size_t axis = first; axis < stored_.size(); ++axis) sources_.emplace_back(axis);
    if (slices) sources_.emplace_back();
}

std::vector<std::string> ImageAxes::names() const {
    constexpr std::array all{"z", "y", "x", "c"};
    const auto first = all.begin() + (is_stack() ? 0 : 1);
    return {first, first + stored_.size()};
}

Shape ImageAxes::of_image(const Shape& lengths) const {
    Shape result;
    for (const auto& source : sources_) result.push_back(source ? lengths[*source] : 1);
    return result;
}

Shape ImageAxes::shape_of(const Rect& part) const {
    Shape shape = of_image(stored_);
    check_part(shape, part);
    const std::size_t rows = is_stack() ? 1 : 0;
    if (is_stack()) shape[0] = static_cast<std::uint64_t>(part.depth);
    shape[rows] = static_cast<std::uint64_t>(part.height);
    shape[rows + 1] = static_cast<std::uint64_t>(part.width);
    return shape;
}

Shape ImageAxes::start_of(const Rect& part) const {
    const std::array<std::int64_t, 4> starts{part.z, part.y, part.x, 0};
    Shape start(stored_.size(), 0);
    for (std::size_t axis = 0; axis < sources_.size(); ++axis) {
        if (sources_[axis])
            start[*sources_[axis]] =
                static_cast<std::uint64_t>(starts[axis + (is_stack() ? 0 : 1)]);
    }
    return start;
}

Array ImageAxes::as_stored(const Array& pixels) const {
    Array view = pixels;
    view.shape.assign(stored_.size(), 1);
    view.strides.assign(stored_.size(), 0);
    for (std::size_t axis = 0; axis < sources_.size(); ++axis) {
        if (!sources_[axis]) continue;
        view.shape[*sources_[axis]] = pixels.shape[axis];
        view.strides[*sources_[axis]] = pixels.strides[axis];
    }
    return view;
}

std::shared_ptr<ImageFile> array_image(const fs::path& path, ImageAxes axes, Scalar scalar,
                                       const Shape& stored_chunks, BoxTransfer read,
                                       ImageMetadata metadata) {
    return std::make_shared<ArrayImage>(path, std::move(axes), scalar, stored_chunks,
                                        std::move(read), std::move(metadata));
}

void fill_array(const ImageForm& form, const Shape& stored_chunks, const BoxTransfer& write,
                const std::function<void(PixelStore&)>& fill) {
    ArrayWriter out(form, stored_chunks, write);
    fill(out);
    if (out.written() != product(form.shape)) {
        throw BindingError(cat("write_image: ", out.written(), " values were written to an image ",
                               "of shape ", shape_text(form.shape), ". Write each pixel once."));
    }
}

}  // namespace pumice::io
