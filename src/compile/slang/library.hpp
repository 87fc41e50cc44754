#pragma once

// Loads Slang's compiler library on first use, and provides helpers for its COM-style objects.

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

// The reflection functions that slang.h declares are defined in library.cpp. They are hidden, so
// that they do not clash with those of a program that links Slang itself.
#define SLANG_STATIC
#include <slang.h>

namespace pumice::compile {

struct Release {
    void operator()(ISlangUnknown* object) const { object->release(); }
};
/// A smart pointer that owns one reference to a Slang object.
template <class T>
using Owned = std::unique_ptr<T, Release>;

/// An adapter for a `T**` output parameter, like C++23's std::out_ptr. It stores the result in
/// `owner` at the end of the statement.
template <class T>
class OutPointer {
public:
    explicit OutPointer(Owned<T>& owner) : owner_(&owner) {}
    OutPointer(const OutPointer&) = delete;
    OutPointer& operator=(const OutPointer&) = delete;
    ~OutPointer() { owner_->reset(result_); }

    // NOLINTNEXTLINE(google-explicit-constructor): stands in for the pointer.
    operator T**() { return &result_; }

private:
    Owned<T>* owner_;
    T* result_ = nullptr;
};

/// Returns a blob's bytes, or an empty string for a null blob.
std::string text_of(const Owned<ISlangBlob>& blob);

/// Removes the white space around text, and the zero byte that may end a message from Slang.
std::string trimmed(std::string_view text);

/// Returns the folder of the compiler and its standard modules. Throws Error if it is not found.
std::filesystem::path slang_folder();

/// Exclusive access to a Slang global session, which is not thread-safe. Every
/// object that comes from it must be released before the lock is.
class SlangLock {
public:
    /// A global session remembers which of Slang's own types convert to which. So shaders that add
    /// such conversions share a second one.
    explicit SlangLock(bool adds_conversions = false);

    slang::IGlobalSession* operator->() const { return session_; }

private:
    std::unique_lock<std::mutex> lock_;
    slang::IGlobalSession* session_;
};

}  // namespace pumice::compile
