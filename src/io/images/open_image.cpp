// Chooses the reader for an image file, and guards the file that it gives.

#include <mutex>
#include <span>
#include <utility>

#include "io/arrays/array_files.hpp"
#include "io/file_errors.hpp"
#include "io/images/file_type.hpp"
#include "io/images/reading.hpp"
#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/image_files.hpp"
#include "pumice/npy.hpp"
#include "support/paths.hpp"
#include "support/shapes.hpp"
#include "support/temporary_file.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

/// The limit for a file that is read into memory.
constexpr std::uint64_t max_file_size = std::uint64_t{16} << 30;

/// A GuardedFile checks the parts that are asked of a reader, and lets one thread use it at a time.
class GuardedFile final : public ImageFile {
public:
    explicit GuardedFile(std::shared_ptr<ImageFile> file) : file_(std::move(file)) {}

    Shape shape() const override { return file_->shape(); }
    TypePtr dtype() const override { return file_->dtype(); }
    Shape chunks() const override { return file_->chunks(); }
    std::string identity() const override { return file_->identity(); }
    const ImageMetadata& metadata() const override { return file_->metadata(); }

    Array read(const Rect& part) override {
        io::check_part(shape(), part);
        const std::scoped_lock lock(mutex_);
        return file_->read(part);
    }

    std::optional<Array> memory() const override {
        const std::scoped_lock lock(mutex_);
        return file_->memory();
    }

private:
    std::shared_ptr<ImageFile> file_;
    mutable std::mutex mutex_;
};

/// Returns the first bytes of a regular file. A pipe gives none, since it can be read only once.
std::string start_of(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return {};
    std::string start(io::signature_size, '\0');
    start.resize(io::naming("read", path, [&] {
        platform::File file(path, platform::File::Mode::read);
        return file.read(std::as_writable_bytes(std::span(start)));
    }));
    return start;
}

/// Returns the size of a file, or of all files in a folder.
std::uint64_t size_on_disk(const fs::path& path) {
    std::error_code error;
    std::uint64_t total = 0;
    const auto add = [&](const fs::path& file, std::size_t /*depth*/) {
        const std::uint64_t size = fs::file_size(file, error);
        if (!error) total += size;
        return static_cast<bool>(error);  // Only what has no size can be a folder.
    };
    if (add(path, 0)) fs::walk(path, add, error);
    return total;
}

std::shared_ptr<ImageFile> open_by_type(const fs::path& path, const ReadImageOptions& options) {
    const io::FileType* type = io::type_by_extension(path);
    // An array inside a Zarr group has no extension.
    if (std::error_code ignored; type == nullptr && fs::is_directory(path, ignored))
        return io::open_zarr(path, options);
    if (type == nullptr || type->recognizes != nullptr) type = io::type_by_contents(start_of(path));
    const auto check_options = [&] {
        if (!options.page || type->name == "TIFF") return;
        throw ValueError(text::cat("Cannot choose a page of '", path.string(),
                                   "': only TIFF files have that. Open it, and slice it."));
    };
    if (type != nullptr) check_options();
    if (type != nullptr && type->open != nullptr) return type->open(path, options);

    std::string bytes = read_file(path, max_file_size);
    type = io::type_by_contents(bytes);
    if (type == nullptr) {
        throw Error(text::cat("Cannot read '", path.string(),
                              "' as an image: it is damaged, or is not a ", io::type_names(),
                              " file."));
    }
    check_options();
    if (type->load != nullptr) return type->load(*type, path, std::move(bytes), options);
    // The bytes came from a pipe, but this reader needs a file. It keeps the file open.
    const TemporaryFile copy(fs::temp_directory_path(), path.extension());
    write_file(copy.path(), std::as_bytes(std::span(bytes)));
    return type->open(copy.path(), options);
}

}  // namespace

void ImageFile::write(const Rect&, const Array&) {
    throw BindingError(text::cat("'", path_.string(),
                                 "' is open for reading only. Write a file with write_image."));
}

Array ImageFile::read_all() {
    if (std::optional<Array> pixels = memory()) return *std::move(pixels);
    if (product(shape()) == 0) return Array::empty(dtype(), shape());
    io::check_decoded_size(path_, size_on_disk(path_), shape(), dtype()->size, options_);
    return read(io::Extent(shape()).bounds());
}

std::shared_ptr<ImageFile> open_image(const fs::path& path, const ReadImageOptions& options) {
    const std::shared_ptr<ImageFile> file =
        std::make_shared<GuardedFile>(open_by_type(path, options));
    if (!options.channels.empty() && file->metadata().channel_names != options.channels) {
        throw ValueError(text::cat("Cannot choose channels of '", path.string(),
                                   "' by name: only EXR files have that. Read it, and slice it."));
    }
    std::error_code ignored;
    file->path_ = fs::absolute(path, ignored);
    file->options_ = options;
    return file;
}

Array read_image(const fs::path& path, const ReadImageOptions& options, ImageMetadata* metadata) {
    if (metadata != nullptr) *metadata = {};
    // Such a file may hold any array, and not only an image.
    if (extension_of(path) == ".npy" && !options.volume && options.channels.empty() &&
        !options.page)
        return map_npy(path);
    const std::shared_ptr<ImageFile> file = open_image(path, options);
    if (metadata != nullptr) *metadata = file->metadata();
    return file->read_all();
}

}  // namespace pumice
