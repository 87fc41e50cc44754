#pragma once

// Converts Buffers to Python objects. Include this wherever nanobind converts a Buffer.

#include <nanobind/nanobind.h>

#include <utility>

#include "error.hpp"
#include "pumice/buffer.hpp"

namespace pumice::python {

/// Makes a Python object of a Buffer. If the Buffer `is_scalar`, the object is of one of the
/// subclasses in python/pumice/_subclasses.py.
nanobind::object to_object(Buffer buffer);
/// Makes an object of the class that has this name in python/pumice/_subclasses.py.
nanobind::object to_object(Buffer buffer, const char* subclass);

}  // namespace pumice::python

/// This caster makes every binding return its Buffers through `to_object`.
template <>
struct nanobind::detail::type_caster<pumice::Buffer> : type_caster_base<pumice::Buffer> {
    static handle from_cpp(pumice::Buffer buffer, rv_policy /*policy*/,
                           cleanup_list* /*cleanup*/) noexcept {
        try {
            return pumice::python::to_object(std::move(buffer)).release();
        } catch (...) {
            pumice::python::raise_current_exception();
            return {};
        }
    }
};
