#pragma once

// Translates a shader's options into the settings of a Slang session.

#include <filesystem>
#include <vector>

#include "compile/slang/library.hpp"
#include "compile/source.hpp"

namespace pumice::compile {

/// A new Slang session, with nothing loaded yet.
struct ConfiguredSession {
    /// The storage that the session's options point into.
    Owned<ISlangUnknown> option_memory;
    Owned<slang::ISession> session;
    /// The modules that the arguments name with `-r`, which the caller must load and link.
    std::vector<std::filesystem::path> libraries;
    /// Whether the arguments have `-fp-mode precise`.
    bool precise = false;
};

/// Creates a session with the source's defines, include folders and Slang arguments. `files` must
/// outlive it. Throws CompileError for an argument that Slang does not accept.
ConfiguredSession create_session(const SlangLock& compiler, const Source& source,
                                 ISlangFileSystem& files);

/// Returns the options that override a session's when a program is linked. `precise` also turns off
/// the SPIR-V optimizer, which would simplify `(a + b) - a` to `b`.
std::vector<slang::CompilerOptionEntry> link_options(bool may_optimize, bool precise);

}  // namespace pumice::compile
