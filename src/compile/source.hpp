#pragma once

// The input to a front end (a shader's text, options and included files), and the formatting of
// compiler messages about it.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "pumice/shader_options.hpp"

namespace pumice::compile {

constexpr std::uint64_t max_source_bytes = std::uint64_t{16} << 20;

/// Prepares source text for a compiler: removes a byte-order mark, converts line ends to LF, and
/// replaces each byte that is not UTF-8 with '?'.
std::string normalized_text(std::string_view bytes);

/// Replaces each C-style comment with a space and the line breaks that were in it, so that lines
/// keep their numbers.
std::string without_comments(std::string_view source);

/// The file system as a compiler sees it. It records the result of every read, including "no such
/// file". A shader therefore never changes once loaded, its cache entry can be checked for
/// staleness, and it can be compiled again on another machine. It is thread-safe.
class Files {
public:
    /// The text at each path that was requested, or nothing if there was no such file.
    using Contents = std::map<std::string, std::optional<std::string>>;

    Files() = default;
    /// Makes a snapshot, which has exactly these files and never reads the disk.
    explicit Files(Contents contents) : contents_(std::move(contents)), is_snapshot_(true) {}

    /// Returns a file's text after `normalized_text`, or null if there is no such file. Precompiled
    /// modules (".slang-module") are returned unchanged. The text lives as long as this object.
    const std::string* read(const std::filesystem::path& path);
    /// Adds an in-memory file, which hides any on the disk. It is not listed in `contents`.
    void provide(const std::filesystem::path& path, std::string_view text);
    bool is_snapshot() const { return is_snapshot_; }
    /// Returns the results of all the reads so far.
    Contents contents() const;

private:
    mutable std::mutex mutex_;
    Contents contents_;
    std::map<std::filesystem::path, std::string> provided_;
    bool is_snapshot_ = false;
};

/// One error, warning or note from a compiler.
struct Diagnostic {
    /// The Source's name, or a path as given to `Files::read`. Empty means the Source itself.
    std::string file{};
    /// Both count from 1, and are 0 if unknown. The column is in bytes.
    std::uint32_t line = 0, column = 0;
    std::string message{};
    std::string severity = "error";
};

/// Everything that a front end needs to compile a shader.
struct Source {
    /// The name that messages use for the shader.
    std::string name;
    /// The shader's file, next to which includes are looked up. It is empty for a shader given as a
    /// string, whose includes are looked up in the current folder.
    std::filesystem::path path;
    /// The source after `normalized_text`, or the bytes of a SPIR-V module.
    std::string text;
    Language language = Language::wgsl;
    ShaderOptions options;
    std::shared_ptr<Files> files = std::make_shared<Files>();
    /// Generated code that follows `text`, and has the entry point that calls a plain function (see
    /// functions.hpp). A saved shader never has one.
    std::string wrapper{};

    /// Returns the source line that a diagnostic refers to, if it exists.
    std::optional<std::string_view> line_of(const Diagnostic& diagnostic) const;
    /// Returns a line of the shader or of a file that it has read, without its indentation and safe
    /// to print. Unlike `line_of`, it never reads the disk, so a module's OpLine cannot make it.
    std::optional<std::string> printable_line(const std::string& file, std::uint32_t line) const;
    /// Formats a diagnostic as "file:line:column: error: message", followed by the source line and
    /// a caret, with no final line break.
    std::string describe(const Diagnostic& diagnostic) const;
};

}  // namespace pumice::compile
