#pragma once

// The functions that fill `pumice.numpy`. Each binds the header of its name in
// include/pumice/numpy, as functions of the module `xp` and as methods of Buffer.

#include <nanobind/nanobind.h>

#include "pumice/buffer.hpp"

namespace pumice::python {

namespace nb = nanobind;

using BufferClass = nb::class_<Buffer, Resource>;

/// Returns Buffer's operators and its hash, as slots for making its class.
const PyType_Slot* buffer_operators();

void bind_dtypes(nb::module_& xp, BufferClass& buffer);
void bind_creation(nb::module_& xp, BufferClass& buffer);
void bind_elementwise(nb::module_& xp, BufferClass& buffer);
void bind_ufuncs(nb::module_& xp, BufferClass& buffer);
void bind_numbers(BufferClass& buffer);
void bind_indexing(nb::module_& xp, BufferClass& buffer);
void bind_manipulation(nb::module_& xp, BufferClass& buffer);
void bind_statistics(nb::module_& xp, BufferClass& buffer);
void bind_numerics(nb::module_& xp);
void bind_products(nb::module_& xp, BufferClass& buffer);
void bind_sorting(nb::module_& xp, BufferClass& buffer);
void bind_fft(nb::module_& xp, BufferClass& buffer);
void bind_random(nb::module_& xp, BufferClass& buffer);

}  // namespace pumice::python
