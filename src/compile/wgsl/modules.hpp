#pragma once

// The files that a WGSL or WESL shader is made of. The Rust library asks for those that the shader
// imports, and names them by number in its errors and in the SPIR-V's line information.

#include <cstddef>
#include <exception>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile::wgsl {

/// The numbers of the files that every shader has. rust/src/wgsl/input.rs has the same. None is 0,
/// since they take the place of ids in OpLine.
constexpr std::size_t main_file = 1, wrapper_file = 2;

/// A file that was found, in the form that the Rust library takes.
struct FoundFile {
    std::size_t number = 0;
    const char* text = nullptr;
    std::size_t size = 0;
};

/// The callback through which the Rust library reads a path in one of `folders` folders.
struct FileFinder {
    void* context = nullptr;
    bool (*find)(void* context, std::size_t folder, const char* path, std::size_t size,
                 FoundFile* found) = nullptr;
    std::size_t folders = 0;
};

/// Records the true paths of a shader's folders among its arguments, if it may import files. A file
/// that two paths lead to is then one module, also when a saved shader is opened elsewhere.
void record_folders(Source& source);

/// Finds and numbers the files of one Source, which must outlive it.
class Modules {
public:
    explicit Modules(const Source& source);

    /// Returns a callback that looks in the shader's folder, and then in its `include_dirs`.
    FileFinder finder();
    /// Throws the error that the callback met in reading a file, if it met any.
    void rethrow() const;

    /// Formats a diagnostic whose line and column are in the file with this number.
    std::string describe(std::size_t file, Diagnostic diagnostic) const;
    /// Makes each OpLine name its file, where the Rust library has left the file's number.
    void name_files(spirv::Module& module) const;

private:
    FoundFile find(std::size_t folder, std::string_view relative);

    const Source* source_;
    /// The path of each file, by number. The main file and the wrapper have names instead.
    std::vector<std::string> paths_;
    /// The folders as `record_folders` found them, and the number of each file by its true path.
    std::vector<std::filesystem::path> true_folders_;
    std::map<std::filesystem::path, std::size_t> numbers_;
    std::exception_ptr failure_;
};

}  // namespace pumice::compile::wgsl
