#pragma once

// Shares memory with PyTorch, CuPy and any other library that supports DLPack 1.

#include <cstdint>
#include <optional>

#include "pumice/buffer.hpp"
#include "pumice/export.hpp"
#include "pumice/value.hpp"

/// Defined in <dlpack/dlpack.h>, which callers need only to look inside a tensor.
struct DLManagedTensorVersioned;

namespace pumice {

/// The device that holds a tensor, with the fields of DLPack's DLDevice.
struct DlpackDevice {
    std::int32_t type = 0, id = 0;

    bool operator==(const DlpackDevice&) const = default;
};

struct DlpackOptions {
    /// Requests a tensor in host memory, wherever the Buffer is.
    bool on_host = false;
    /// True always copies, and false never does. By default the memory is shared if it can be.
    std::optional<bool> copy{};
};

/// Returns the device on which `to_dlpack` puts the tensor: a CUDA device if CUDA can access the
/// Buffer, and otherwise the CPU.
PUMICE_API DlpackDevice dlpack_device(const Buffer& buffer);

/// Exports the Buffer as a tensor, which the caller frees through its `deleter`. Throws a
/// BindingError for a Buffer of structs, and if a copy is needed but not allowed. A Buffer that
/// cannot be shared, such as one of booleans or a reversed view, is a BindingError too, unless the
/// options ask for a copy or for host memory. The tensor of a broadcast view is read-only.
///
/// A tensor that shares the Buffer's memory keeps it alive, and work on the tensor and on the
/// Buffer runs in program order: while the tensor exists, a call that records a command for the
/// Buffer first waits for CUDA's work so far, on every stream, and then waits for the command.
PUMICE_API DLManagedTensorVersioned* to_dlpack(const Buffer& buffer,
                                               const DlpackOptions& options = {});

/// Imports another library's tensor as a view. The tensor's `deleter` is called when the last copy
/// of the Value is dropped, or at once on an error. A CPU tensor becomes an Array.
///
/// A CUDA tensor becomes a value that can be bound to a storage or uniform block, passed to
/// `Buffer::write` or made into a new Buffer. Its elements are never converted. Unless it already
/// lies in a Buffer, it is copied on the device at each dispatch, and copied back if the shader
/// writes to it.
PUMICE_API Value from_dlpack(DLManagedTensorVersioned* tensor);

/// Returns the Buffer, or part of a Buffer, that `data` refers to. `data` must be a Buffer, or a
/// tensor or array in memory that `to_dlpack` has shared; otherwise returns nothing.
PUMICE_API std::optional<Buffer> buffer_under(const Value& data);

}  // namespace pumice
