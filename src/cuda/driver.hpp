#pragma once

// The part of CUDA's driver API that sharing memory needs. It is declared here, and loaded at run
// time, so that pumice needs CUDA neither to build nor to start.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pumice::cuda {

// These stand for CUresult, CUdeviceptr, CUcontext, CUstream, CUmodule, CUfunction and
// CUexternalMemory.
using Result = int;
using Address = std::uint64_t;
using Context = struct ContextTag*;
using Stream = struct StreamTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;
using Memory = struct MemoryTag*;

/// These are values of CUexternalMemoryHandleType.
constexpr int opaque_file = 1, opaque_win32_handle = 2;
/// This is CUDA_EXTERNAL_MEMORY_DEDICATED.
constexpr unsigned dedicated_memory = 1;

/// This struct has the layout of CUDA_EXTERNAL_MEMORY_HANDLE_DESC.
struct MemoryImport {
    int type = opaque_file;
    /// The first element is the file descriptor or handle. The rest pads it to the size of CUDA's
    /// union of handles.
    alignas(8) std::array<int, 4> file{};
    std::uint64_t size = 0;
    unsigned flags = 0;
    std::array<unsigned, 16> reserved{};
};

/// This struct has the layout of CUDA_EXTERNAL_MEMORY_BUFFER_DESC.
struct MemoryRange {
    std::uint64_t offset = 0, size = 0;
    std::array<unsigned, 17> reserved{};
};

// Each entry has the name without "cu", the version suffix of its symbol, and the parameters.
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

/// This is the table of the driver functions that pumice uses.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member is being declared.
#define PUMICE_DECLARE(name, version, parameters) Result(*name) parameters = nullptr;
    PUMICE_CUDA_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE

    /// Throws a DeviceError, "Cannot <action>: <CUDA's reason>", unless `result` is success.
    void check(Result result, std::string_view action) const;
};

/// Loads and starts the driver on first use. Throws a FeatureError if it is absent or too old.
const Api& api();

}  // namespace pumice::cuda
