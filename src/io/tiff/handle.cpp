#include "io/tiff/handle.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <system_error>
#include <utility>

#include "io/file_errors.hpp"
#include "io/images/reading.hpp"
#include "platform/memory.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// Parts of the warnings that a directory is cut short, or has lost the meaning of its samples.
/// libtiff's other warnings about directories are about faults that it works around.
constexpr auto lost_field_warnings = std::to_array<std::string_view>({"IO error", "ColorMap"});

/// Parts of the warnings that codecs give for sound data. Every other one means damage.
constexpr auto harmless_warnings = std::to_array<std::string_view>({
    "Old-style LZW codes",
    "not terminated with EOI",
    "old-style JPEG",
    "Subsampling",
    "progressive mode",
    "JPEG strip size exceeds",
    "unknown JFIF revision",
    "without EOL",
});

/// libtiff may always allocate this much at once, for its tables, whatever `max_bytes` says.
constexpr std::uint64_t least_allocation_limit = std::uint64_t{256} << 20;

std::string formatted(const char* format, va_list values) {
    std::array<char, 256> text{};
    static_cast<void>(std::vsnprintf(text.data(), text.size(), format, values));
    return text.data();
}

bool mentions_any(std::string_view message, std::span<const std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [&](std::string_view phrase) { return message.find(phrase) != message.npos; });
}

}  // namespace

Source::Source(const std::filesystem::path& file_path, ReadImageOptions read_options)
    : path(file_path),
      options(std::move(read_options)),
      file(naming("read", path, [&] { return platform::File(path, platform::File::Mode::read); })),
      size(file.size().value_or(0)) {}

void Source::read(std::uint64_t offset, std::span<std::byte> out) const {
    if (naming("read", path, [&] { return file.read_at(offset, out); }) < out.size())
        throw_damaged("it ends in the middle of a strip or tile");
}

std::shared_ptr<void> Source::map() const {
    return naming("read", path, [&] { return file.map(size, false); });
}

void Source::throw_damaged(std::string_view cause) const { throw_unreadable(path, "TIFF", cause); }

void Source::throw_unsupported(std::string_view what) const {
    throw Error(text::cat("Cannot read '", path.string(), "': TIFF files with ", what,
                          " are not supported. Convert it with a program that reads them."));
}

Handle::Handle(const Source& source, Access access) : source_(&source) {
    if (access == Access::mapped) mapping_ = source.map();
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    const std::uint64_t limit = std::clamp<std::uint64_t>(
        decoding_limit(source.size, source.options), least_allocation_limit, TIFF_TMSIZE_T_MAX);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(limit));
    // "O" loads the offsets of blocks as they are needed, and "c" leaves long strips as they are.
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "rOc", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) { return toff_t{static_cast<Handle*>(self)->source_->size}; }, map,
        [](thandle_t, void*, toff_t) {}, options.get()));
    check_directory(tiff_ != nullptr);
}

void Handle::select(std::uint64_t directory) {
    if (directory != directory_) check_directory(TIFFSetSubDirectory(get(), directory) == 1);
}

void Handle::reset() { select(std::exchange(directory_, 0)); }

bool Handle::advance() {
    if (TIFFLastDirectory(get()) != 0) return false;
    const bool found = TIFFReadDirectory(get()) == 1;
    // A chain that leads back to an earlier directory ends with no error.
    if (!found && messages_.error.empty()) return false;
    check_directory(found);
    return true;
}

void Handle::check_directory(bool succeeded) {
    const Messages messages = std::exchange(messages_, {});
    if (!messages.lost_field.empty()) source_->throw_damaged(messages.lost_field);
    if (!succeeded)
        source_->throw_damaged(messages.error.empty() ? "a directory is missing" : messages.error);
    directory_ = TIFFCurrentDirOffset(get());
}

void Handle::check_decoding(bool succeeded) {
    const Messages messages = std::exchange(messages_, {});
    if (!messages.error.empty()) source_->throw_damaged(messages.error);
    if (!messages.bad_data.empty()) source_->throw_damaged(messages.bad_data);
    if (!succeeded) source_->throw_damaged("a strip or tile cannot be decoded");
}

void Handle::release_mapped_memory() const {
    if (mapping_) platform::release_mapped_memory(mapping_.get(), source_->size);
}

// Returning 1 keeps a message from libtiff's global handlers, which print it.
int Handle::on_error(TIFF*, void* self, const char*, const char* format, va_list values) {
    std::string& first = static_cast<Handle*>(self)->messages_.error;
    if (first.empty()) first = formatted(format, values);
    return 1;
}

int Handle::on_warning(TIFF*, void* self, const char*, const char* format, va_list values) {
    Messages& first = static_cast<Handle*>(self)->messages_;
    const std::string message = formatted(format, values);
    if (first.lost_field.empty() && mentions_any(message, lost_field_warnings))
        first.lost_field = message;
    if (first.bad_data.empty() && !mentions_any(message, harmless_warnings))
        first.bad_data = message;
    return 1;
}

tmsize_t Handle::read(thandle_t self, void* out, tmsize_t size) {
    Handle& handle = *static_cast<Handle*>(self);
    if (handle.position_ >= handle.source_->size) return 0;
    try {
        const std::size_t count = handle.source_->file.read_at(
            handle.position_, {static_cast<std::byte*>(out), static_cast<std::size_t>(size)});
        handle.position_ += count;
        return static_cast<tmsize_t>(count);
    } catch (const std::system_error& error) {  // No exception may pass through libtiff.
        handle.messages_.error = error.code().message();
        return 0;
    }
}

toff_t Handle::seek(thandle_t self, toff_t offset, int origin) {
    Handle& handle = *static_cast<Handle*>(self);
    if (origin == SEEK_CUR) offset += handle.position_;
    if (origin == SEEK_END) offset += handle.source_->size;
    handle.position_ = offset;
    return offset;
}

int Handle::map(thandle_t self, void** start, toff_t* size) {
    const Handle& handle = *static_cast<Handle*>(self);
    if (!handle.mapping_) return 0;
    *start = handle.mapping_.get();
    *size = handle.source_->size;
    return 1;
}

}  // namespace pumice::io::tiff
