#pragma once

// Sharing memory with PyTorch, CuPy and whatever else speaks DLPack 1.

#include <cstdint>
#include <optional>

#include "pumice/buffer.hpp"
#include "pumice/export.hpp"
#include "pumice/value.hpp"

/// Defined in <dlpack/dlpack.h>, which only callers that look inside one need.
struct DLManagedTensorVersioned;

namespace pumice {

/// A DLDevice.
struct DlpackDevice {
    std::int32_t type = 0, id = 0;

    bool operator==(const DlpackDevice&) const = default;
};

struct DlpackOptions {
    /// Gives a tensor in the host's memory, wherever the Buffer is.
    bool on_host = false;
    /// True always copies, and false never does. By default the memory is shared if it can be.
    std::optional<bool> copy{};
};

/// Where `to_dlpack` puts the tensor: on a CUDA device if the Buffer can be seen there, and
/// otherwise on the CPU.
PUMICE_API DlpackDevice dlpack_device(const Buffer& buffer);

/// The Buffer as a tensor, which the caller frees through its `deleter`. A Buffer of structs, or a
/// copy where none is allowed, is a BindingError. So is one that cannot be shared, such as one of
/// booleans, unless the options ask for a copy or for the host.
///
/// A tensor that is no copy keeps the memory alive, and work on the two runs in program order:
/// while it exists, a call that gives a command for the Buffer first waits for CUDA's work so far,
/// on every stream, and then for the command.
PUMICE_API DLManagedTensorVersioned* to_dlpack(const Buffer& buffer,
                                               const DlpackOptions& options = {});

/// A view of another library's tensor, which calls its `deleter` when the last copy is dropped, or
/// at once on an error. A CPU tensor gives an Array.
///
/// A CUDA tensor gives a value for a storage or uniform block, for `Buffer::write` or for a new
/// Buffer. Its elements are never converted. Unless it lies in a Buffer already, it is copied on
/// the device at each dispatch, and copied back if the shader writes to it.
PUMICE_API Value from_dlpack(DLManagedTensorVersioned* tensor);

/// The part of a Buffer that `data` is, if it is a Buffer or a contiguous tensor or array in the
/// memory of one that `to_dlpack` has shared.
PUMICE_API std::optional<Buffer> buffer_under(const Value& data);

}  // namespace pumice
