#pragma once

// Lets Slang read includes and imports, by implementing its file-system interface.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <map>
#include <string>
#include <string_view>

#include "compile/slang/hlsl/adapter.hpp"
#include "compile/slang/library.hpp"
#include "compile/source.hpp"
#include "platform/filesystem.hpp"

namespace pumice::compile {

/// A base for implementing one of Slang's COM interfaces without reference counting. The object
/// must outlive the session.
template <class Interface>
class Uncounted : public Interface {
public:
    SlangResult queryInterface(const SlangUUID& id, void** result) noexcept override {
        const auto is = [&](const SlangUUID& other) {
            return std::memcmp(&id, &other, sizeof id) == 0;
        };
        *result = is(Interface::getTypeGuid()) || is(ISlangUnknown::getTypeGuid()) ? this : nullptr;
        return *result != nullptr ? SLANG_OK : SLANG_E_NO_INTERFACE;
    }
    std::uint32_t addRef() noexcept override { return 1; }
    std::uint32_t release() noexcept override { return 1; }
};

/// A blob that refers to a string without copying it.
class TextBlob final : public Uncounted<ISlangBlob> {
public:
    explicit TextBlob(const std::string& text) : text_(&text) {}

    const void* getBufferPointer() noexcept override { return text_->data(); }
    std::size_t getBufferSize() noexcept override { return text_->size(); }

private:
    const std::string* text_;
};

/// The file system that Slang is given, which reads through a Source's Files and an Adapter.
class SlangFileSystem final : public Uncounted<ISlangFileSystem> {
public:
    explicit SlangFileSystem(hlsl::Adapter& adapter)
        : adapter_(&adapter),
          files_(adapter.source().files.get()),
          own_folder_(fs::portable_text(slang_folder())) {}

    void* castAs(const SlangUUID& id) noexcept override {
        void* result = nullptr;
        queryInterface(id, &result);
        return result;
    }

    SlangResult loadFile(const char* path, ISlangBlob** blob) noexcept override {
        try {
            // Slang's standard modules are kept out of the shader's recorded dependencies.
            Files& files = fs::portable_text(path).starts_with(own_folder_) ? standard_ : *files_;
            const std::string* text = files.read(path);
            if (text == nullptr) return SLANG_E_NOT_FOUND;
            if (&files == files_) {
                text = adapter_->file(path, text);
                loaded_.emplace(path, *text);
            }
            *blob = &blobs_.emplace_back(*text);
            return SLANG_OK;
        } catch (...) {
            failure_ = std::current_exception();
            return SLANG_E_CANNOT_OPEN;
        }
    }

    /// Returns the content of each of the user's files that Slang has read, by its path.
    const std::map<std::string, std::string_view>& loaded() const { return loaded_; }

    /// Rethrows any exception from `loadFile`, which could not be thrown through the compiler.
    void rethrow() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    hlsl::Adapter* adapter_;
    Files* files_;
    Files standard_;
    std::string own_folder_;
    std::deque<TextBlob> blobs_;
    std::map<std::string, std::string_view> loaded_;
    std::exception_ptr failure_;
};

}  // namespace pumice::compile
