#pragma once

// Slang's compiler library, which is opened on first use.

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

// The reflection functions that slang.h declares are defined in slang_library.cpp, and must not
// clash with those of a program that links Slang itself.
#define SLANG_API __attribute__((visibility("hidden")))
#include <slang.h>

namespace pumice::compile {

struct Release {
    void operator()(ISlangUnknown* object) const { object->release(); }
};
/// Owns one reference to an object of Slang's.
template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Passed for a `T**` result, which it hands to `owner` at the end of the statement.
template <class T>
class Into {
public:
    explicit Into(Owned<T>& owner) : owner_(&owner) {}
    Into(const Into&) = delete;
    Into& operator=(const Into&) = delete;
    ~Into() { owner_->reset(result_); }

    // NOLINTNEXTLINE(google-explicit-constructor): stands in for the pointer.
    operator T**() { return &result_; }

private:
    Owned<T>* owner_;
    T* result_ = nullptr;
};

/// Empty for no blob.
std::string text_of(const Owned<ISlangBlob>& blob);

/// The folder of the compiler and its standard modules. An Error if there is none.
std::filesystem::path slang_folder();

/// Sole use of the process's one compiler, which is not thread-safe. Every object that comes from
/// it must be released before the lock is.
class SlangLock {
public:
    SlangLock();

    slang::IGlobalSession* operator->() const { return session_; }

private:
    std::unique_lock<std::mutex> lock_;
    slang::IGlobalSession* session_;
};

}  // namespace pumice::compile
