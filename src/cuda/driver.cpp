#include "cuda/driver.hpp"

#include "platform/libraries.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::cuda {
namespace {

static_assert(sizeof(MemoryImport) == 104 && sizeof(MemoryRange) == 88);

[[noreturn]] void throw_unavailable(std::string_view cause) {
    throw FeatureError(
        text::cat("Cannot share memory with CUDA (", cause,
                  "). Check that libcuda, from NVIDIA's driver, is installed and sees the GPU."));
}

std::string reason(const Api& api, Result result) {
    const char* words = nullptr;
    api.GetErrorString(result, &words);
    return text::cat("CUDA error ", result, ", ", words != nullptr ? words : "unknown");
}

Api load() {
    const platform::SharedLibrary library(file_name_of(platform::Dependency::cuda_driver));
    if (!library) throw_unavailable(library.error());
    Api loaded;
#define PUMICE_LOAD(name, version, parameters)                              \
    loaded.name = library.find<decltype(loaded.name)>("cu" #name #version); \
    if (loaded.name == nullptr) throw_unavailable("its driver has no cu" #name #version);
    PUMICE_CUDA_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (const Result result = loaded.Init(0); result != 0)
        throw_unavailable(reason(loaded, result));
    return loaded;
}

}  // namespace

void Api::check(Result result, std::string_view action) const {
    if (result != 0)
        throw DeviceError(text::cat("Cannot ", action, ": ", reason(*this, result), "."));
}

const Api& api() {
    static const Api loaded = load();
    return loaded;
}

}  // namespace pumice::cuda
