#pragma once

// The part of CUDA's driver interface that sharing needs. It is declared here, and opened at run
// time, so that pumice neither builds nor loads with CUDA.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pumice::vulkan::cuda {

using Result = int;
using Address = std::uint64_t;
using Context = struct ContextTag*;
using Stream = struct StreamTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;
using Memory = struct MemoryTag*;

constexpr unsigned dedicated_memory = 1;

struct MemoryImport {
    int type = 1;  ///< An opaque file descriptor.
    /// The file descriptor, in the room of a union of every platform's handles.
    alignas(8) std::array<int, 4> file{};
    std::uint64_t size = 0;
    unsigned flags = 0;
    std::array<unsigned, 16> reserved{};
};

struct MemoryRange {
    std::uint64_t offset = 0, size = 0;
    std::array<unsigned, 17> reserved{};
};

// The name, the suffix of its present version, and the parameters.
#define PUMICE_CUDA_FUNCTIONS(X)                                                               \
    X(CtxPopCurrent, _v2, (Context*))                                                          \
    X(CtxPushCurrent, _v2, (Context))                                                          \
    X(CtxSynchronize, , ())                                                                    \
    X(DestroyExternalMemory, , (Memory))                                                       \
    X(DeviceGet, , (int*, int))                                                                \
    X(DeviceGetCount, , (int*))                                                                \
    X(DeviceGetUuid, _v2, (void*, int))                                                        \
    X(DevicePrimaryCtxRelease, _v2, (int))                                                     \
    X(DevicePrimaryCtxRetain, , (Context*, int))                                               \
    X(ExternalMemoryGetMappedBuffer, , (Address*, Memory, const MemoryRange*))                 \
    X(GetErrorString, , (Result, const char**))                                                \
    X(ImportExternalMemory, , (Memory*, const MemoryImport*))                                  \
    X(Init, , (unsigned))                                                                      \
    X(LaunchKernel, ,                                                                          \
      (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, \
       void**, void**))                                                                        \
    X(MemFree, _v2, (Address))                                                                 \
    X(MemcpyDtoD, _v2, (Address, Address, std::size_t))                                        \
    X(ModuleGetFunction, , (Function*, Module, const char*))                                   \
    X(ModuleLoadData, , (Module*, const void*))                                                \
    X(ModuleUnload, , (Module))

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member is being declared.
#define PUMICE_DECLARE(name, version, parameters) Result(*name) parameters = nullptr;
    PUMICE_CUDA_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE

    /// Throws a DeviceError, "Cannot <action>: <CUDA's reason>", unless all went well.
    void check(Result result, std::string_view action) const;
};

/// Loads and starts the driver on first use. A FeatureError if it is absent or too old.
const Api& api();

}  // namespace pumice::vulkan::cuda
