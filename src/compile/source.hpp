#pragma once

// Everything that a compiler is given, and how it reports faults in it.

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

/// Text as compilers get it: with no byte-order mark, LF line ends, and '?' for each byte that is
/// not UTF-8.
std::string clean_text(std::string_view bytes);

/// The only way by which a compiler reads files. It remembers each answer, "no such file" too, so
/// that a shader never changes once loaded, can be checked against the disk cache, and can be
/// compiled again on another machine. Any thread may use it.
class Files {
public:
    /// By path, as it was asked for.
    using Contents = std::map<std::string, std::optional<std::string>>;

    Files() = default;
    /// Has these files and no others, whatever is on the disk.
    explicit Files(Contents contents) : contents_(std::move(contents)), sealed_(true) {}

    /// The file's text after `clean_text`, or null if there is no such file. Precompiled modules
    /// (".slang-module") are left as they are. The text lives as long as this object.
    const std::string* read(const std::filesystem::path& path);
    /// Makes a file seem to be there. It is no part of `contents`.
    void provide(const std::filesystem::path& path, std::string_view text);
    bool sealed() const { return sealed_; }
    /// All that has been asked for.
    Contents contents() const;

private:
    mutable std::mutex mutex_;
    Contents contents_;
    std::map<std::filesystem::path, std::string> provided_;
    bool sealed_ = false;
};

struct Diagnostic {
    /// The Source's name, or a path as given to `Files::read`.
    std::string file{};
    /// From 1, and the column in bytes; 0 if unknown.
    std::uint32_t line = 0, column = 0;
    std::string message{};
    std::string severity = "error";
};

struct Source {
    /// What messages call it.
    std::string name;
    /// Of its file, beside which includes are found. Empty for text, which looks in the current
    /// folder.
    std::filesystem::path path;
    /// After `clean_text`; or the bytes of a SPIR-V module.
    std::string text;
    Language language = Language::wgsl;
    ShaderOptions options;
    std::shared_ptr<Files> files = std::make_shared<Files>();

    /// The line that a diagnostic is about, if there is one.
    std::optional<std::string_view> line_of(const Diagnostic& diagnostic) const;
    /// That line without its indent, in a form that is safe to show, if it is of the source's own
    /// text or of a file that has been read. It never asks the disk.
    std::optional<std::string> known_line(const std::string& file, std::uint32_t line) const;
    /// "file:line:column: error: message", the source line and a caret, with no final line end.
    std::string describe(const Diagnostic& diagnostic) const;
};

}  // namespace pumice::compile
