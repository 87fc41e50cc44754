#include "platform/libraries.hpp"

#include <dlfcn.h>

#include "platform/posix/system.hpp"

namespace pumice::platform {

SharedLibrary::SharedLibrary(const std::filesystem::path& path)
    : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)),
      error_(handle_ == nullptr ? dlerror() : "") {
    if (path.has_parent_path()) return;
    for (const char* folder : unsearched_library_folders()) {
        if (handle_ == nullptr) handle_ = dlopen((folder / path).c_str(), RTLD_NOW | RTLD_LOCAL);
    }
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

std::filesystem::path own_binary_path() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&own_binary_path), &self);
    return self.dli_fname;
}

}  // namespace pumice::platform
