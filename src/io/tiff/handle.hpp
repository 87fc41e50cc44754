#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "platform/files.hpp"
#include "pumice/image_files.hpp"

namespace pumice::io::tiff {

/// A Source is the open file, which all threads share.
struct Source {
    Source(const std::filesystem::path& file_path, ReadImageOptions read_options);

    std::filesystem::path path;
    ReadImageOptions options;
    platform::File file;
    std::uint64_t size = 0;

    /// Fills `out` from an offset, or throws an Error.
    void read(std::uint64_t offset, std::span<std::byte> out) const;
    /// Maps the whole file. Only the parts that are touched take memory.
    std::shared_ptr<void> map() const;

    /// Throws the Error for a file that is damaged.
    [[noreturn]] void throw_damaged(std::string_view cause) const;
    /// Throws the Error for a sound file that has something, such as "128-bit samples", that cannot
    /// be read.
    [[noreturn]] void throw_unsupported(std::string_view what) const;
};

/// A Handle is libtiff's view of a Source, with one current directory. It serves one thread at a
/// time. libtiff's messages are kept for the `check` functions, and none is printed.
class Handle {
public:
    /// libtiff copies a block into memory before it decodes it, unless the file is mapped.
    enum class Access : std::uint8_t { copied, mapped };

    explicit Handle(const Source& source, Access access = Access::copied);
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    TIFF* get() const { return tiff_.get(); }
    const Source& source() const { return *source_; }

    /// Returns a field that has one value, if the current directory has it. T must be the type that
    /// libtiff documents for the tag.
    template <class T>
    std::optional<T> field(std::uint32_t tag) const {
        T value{};
        return TIFFGetField(get(), tag, &value) == 1 ? std::optional(value) : std::nullopt;
    }

    /// Returns the offset in the file of the current directory.
    std::uint64_t directory() const { return directory_; }
    /// Makes the directory at this offset in the file the current one.
    void select(std::uint64_t directory);
    /// Reads the current directory again, which gives it a new codec.
    void reset();
    /// Moves to the next directory of the chain. Returns false if there is none.
    bool advance();

    /// Throws unless the calls since the last check succeeded and gave all of their pixels. Several
    /// codecs report damage only in a message, and make up the pixels that are missing.
    void check_decoding(bool succeeded);

    /// Gives back the memory that holds the parts of a mapped file that have been read.
    void release_mapped_memory() const;

private:
    /// The first message of each kind since the last check.
    struct Messages {
        std::string error;
        /// A warning that a field could not be read, or that compressed data was not sound.
        std::string lost_field, bad_data;
    };

    void check_directory(bool succeeded);

    static int on_error(TIFF*, void* self, const char* module, const char* format, va_list values);
    static int on_warning(TIFF*, void* self, const char* module, const char* format,
                          va_list values);
    static tmsize_t read(thandle_t self, void* out, tmsize_t size);
    static toff_t seek(thandle_t self, toff_t offset, int origin);
    static int map(thandle_t self, void** start, toff_t* size);

    const Source* source_;
    std::uint64_t position_ = 0, directory_ = 0;
    Messages messages_;
    std::shared_ptr<void> mapping_;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace pumice::io::tiff
