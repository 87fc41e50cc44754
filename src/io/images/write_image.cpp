// Writes image files. A type that is streamed takes the parts of the image as they come. For the
// others, the parts are gathered into pages, which are converted and encoded one by one.

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <utility>

#include "io/images/file_type.hpp"
#include "io/images/fitting.hpp"
#include "io/images/reading.hpp"
#include "layout/pixels/pixels.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/image_files.hpp"
#include "pumice/npy.hpp"
#include "support/checked.hpp"
#include "support/interrupt.hpp"
#include "support/paths.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using io::Extent;
using io::Fit;

constexpr std::uint64_t max_preview_side = 2048;

/// Returns an array of (height, width, channels) as row-major uint8, uint16 or float32.
Array converted(const Array& pixels, Scalar scalar, std::uint32_t channels) {
    const auto encoding = scalar == Scalar::f32 ? layout::Encoding::real : layout::Encoding::unorm;
    return layout::converted(pixels, {name_of(scalar), channels, scalar, encoding}, "The image");
}

/// Converts the samples of a page, which may have any number of channels, to a row-major array.
Array with_element(const Array& page, const TypePtr& element) {
    Array rows = page.contiguous() ? page : page.copy();
    if (rows.element->scalar == element->scalar && !rows.element->swapped) return rows;
    const Array samples = Array::view(static_cast<void*>(rows.data), rows.element,
                                      {rows.shape[0], rows.shape[1] * rows.shape[2], 1});
    const Array result = converted(samples, element->scalar, 1);
    Array shaped = Array::view(static_cast<void*>(result.data), element, page.shape);
    shaped.owner = result.owner;
    return shaped;
}

/// Gives a row-major page the channels that `fit` asks for. `one` is the value of opaque alpha.
/// Returns nothing if alpha must be dropped, but would not round to opaque in 8 bits.
template <class T>
std::optional<Array> with_channels(const Array& page, const Fit& fit, T one) {
    const std::size_t given = page.shape[2];
    const std::size_t stored = fit.sources.size();
    if (given == stored) return page;
    Array result = Array::empty(page.element, {page.shape[0], page.shape[1], stored});
    const double least_alpha = one * (254.5 / 255);
    std::byte* out = result.data;
    std::array<T, 4> pixel{};
    const std::byte* end = page.data + (page.count() * sizeof(T));
    for (const std::byte* in = page.data; in != end; in += given * sizeof(T)) {
        std::memcpy(pixel.data(), in, given * sizeof(T));
        if (fit.drops_alpha && !(pixel[given - 1] >= least_alpha)) return {};
        for (const int source : fit.sources) {
            const T value = source >= 0 ? pixel[source] : (source == Fit::opaque ? one : T{});
            std::memcpy(out, &value, sizeof(T));
            out += sizeof(T);
        }
    }
    return result;
}

/// Returns page `z` of a part of an image, with the three axes (height, width, channels).
Array page_of(Array part, std::int64_t z) {
    if (part.shape.size() == 2) {
        part.shape.push_back(1);
        part.strides.push_back(static_cast<std::int64_t>(part.element->size));
    } else if (part.shape.size() == 4) {
        part.data += z * part.strides[0];
        part.shape.erase(part.shape.begin());
        part.strides.erase(part.strides.begin());
    }
    return part;
}

/// A PageWriter gathers the parts of an image, and encodes each page as soon as it and all before
/// it are complete.
class PageWriter final : public PixelStore {
public:
    PageWriter(const io::FileType& type, fs::path path, const ImageForm& form, Fit fit)
        : type_(type),
          path_(std::move(path)),
          form_(form),
          extent_(form.shape),
          fit_(std::move(fit)),
          encoder_(type.encoder(type, fit_.stored)) {}

    Shape shape() const override { return form_.shape; }
    TypePtr dtype() const override { return form_.element; }
    Shape chunks() const override { return Shape(form_.shape.size() == 4 ? 3 : 2, 1); }

    Array read(const Rect&) override {
        throw BindingError(text::cat("'", path_.string(), "' cannot be read while it is written."));
    }

    void write(const Rect& part, const Array& pixels) override {
        io::check_part(form_.shape, part, pixels);
        for (std::int64_t z = 0; z < part.depth; ++z) {
            store(static_cast<std::uint64_t>(part.z + z), part, page_of(pixels, z));
            while (waiting_.contains(next_) && waiting_[next_].missing == 0)
                encode(waiting_.extract(next_).mapped().pixels);
        }
    }

    std::string finish() {
        if (next_ != extent_.pages) throw_misuse(next_, "were not written");
        return encoder_->finish();
    }

private:
    struct Page {
        Array pixels;
        std::uint64_t missing = 0;
    };

    [[noreturn]] void throw_misuse(std::uint64_t page, std::string_view what) const {
        throw BindingError(text::cat("Cannot write '", path_.string(), "': some pixels of page ",
                                     page, " ", what, ". Write each pixel once."));
    }

    void store(std::uint64_t z, const Rect& part, const Array& pixels) {
        const std::uint64_t count = pixels.shape[0] * pixels.shape[1];
        const std::uint64_t area = extent_.width * extent_.height;
        if (z < next_) throw_misuse(z, "were written twice");
        if (z == next_ && count == area && !waiting_.contains(z) &&
            pixels.element->scalar == form_.element->scalar) {
            encode(pixels);
            return;
        }
        Page& page = waiting_[z];
        if (page.pixels.data == nullptr) {
            page = {Array::empty(form_.element, {extent_.height, extent_.width, extent_.channels}),
                    area};
            std::memset(page.pixels.data, 0, page.pixels.count() * form_.element->size);
        }
        if (count > page.missing) throw_misuse(z, "were written twice");
        ArrayStore(page.pixels).write(part, pixels);
        page.missing -= count;
    }

    void encode(const Array& page) {
        check_interrupt();
        const Array samples = with_element(page, fit_.stored.element);
        const std::uint64_t size = samples.element->size;
        const std::optional<Array> stored =
            size == 1   ? with_channels<std::uint8_t>(samples, fit_, UINT8_MAX)
            : size == 2 ? with_channels<std::uint16_t>(samples, fit_, UINT16_MAX)
                        : with_channels<float>(samples, fit_, 1);
        if (!stored) {
            throw BindingError(
                text::cat("Cannot write '", path_.string(),
                          "': the image has transparent pixels, but ", type_.name,
                          " has no alpha. Use png, webp, tif or exr, or leave out the last "
                          "channel, or make it opaque."));
        }
        encoder_->add(*stored);
        ++next_;
    }

    const io::FileType& type_;
    fs::path path_;
    const ImageForm& form_;
    Extent extent_;
    Fit fit_;
    std::unique_ptr<io::PageEncoder> encoder_;
    /// The pages that have been started but not encoded, and the number of the next to encode.
    std::map<std::uint64_t, Page> waiting_;
    std::uint64_t next_ = 0;
};

/// Returns the Fill that writes a whole array.
io::Fill fill_with(const Array& pixels) {
    return [&pixels](PixelStore& out) {
        if (pixels.count() > 0) out.write(Extent(pixels.shape).bounds(), pixels);
    };
}

/// Returns the bytes of a file of a type that has an encoder.
std::string encoded(const io::FileType& type, const fs::path& path, const ImageForm& form, Fit fit,
                    io::Fill fill) {
    Array whole;
    if (fit.stored.element == nullptr) {
        whole = Array::empty(form.element, form.shape);
        ArrayStore store(whole);
        fill(store);
        fit.stored.element = io::element_for_integers(type, whole);
        fill = fill_with(whole);
    }
    PageWriter writer(type, path, form, std::move(fit));
    fill(writer);
    return writer.finish();
}

}  // namespace

void write_image(const fs::path& path, const ImageForm& form, const io::Fill& fill) {
    const io::FileType& type = io::type_to_write(path);
    const Fit fit = io::fit(type, path, form);
    replace_file(path, [&](const fs::path& temporary) {
        if (type.write != nullptr) return type.write(temporary, fit.stored, fill);
        const std::string file = encoded(type, path, form, fit, fill);
        write_file(temporary, std::as_bytes(std::span(file)));
    });
}

void write_image(const fs::path& path, const Array& pixels, const ImageMetadata& metadata) {
    // Such a file may hold any array, and not only an image.
    if (extension_of(path) == ".npy") return save_npy(path, pixels);
    write_image(path, {pixels.shape, pixels.element, metadata}, fill_with(pixels));
}

std::vector<std::string> losses_of_writing(const fs::path& path, const ImageForm& form) {
    return io::fit(io::type_to_write(path), path, form).losses;
}

void check_image_extension(const fs::path& path) { io::type_to_write(path); }

Array thinned(const Array& pixels, std::uint64_t max_side) {
    if (max_side == 0) throw BindingError("thinned: max_side is 0, but must be at least 1.");
    Array view = layout::with_channels(pixels, 2, "The image");
    const std::uint64_t step =
        divide_up(std::max({view.shape[0], view.shape[1], max_side}), max_side);
    for (std::size_t axis = 0; axis < 2; ++axis) {
        view.shape[axis] = divide_up(view.shape[axis], step);
        view.strides[axis] *= static_cast<std::int64_t>(step);
    }
    return view;
}

std::string preview_png(const Array& pixels) {
    const fs::path name = "preview.png";
    const io::FileType& type = io::type_to_write(name);
    const Array small = converted(thinned(pixels, max_preview_side), Scalar::u8, 4);
    const ImageForm form{small.shape, small.element};
    return encoded(type, name, form, io::fit(type, name, form), fill_with(small));
}

}  // namespace pumice
