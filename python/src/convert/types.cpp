// Converts NumPy's dtypes to Types, and back.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using text::cat;

std::string text_of(nb::handle object) { return nb::cast<std::string>(nb::str(object)); }

/// Converts a dtype to a Type. `path` names the fields that enclose it, for messages.
TypePtr translate(nb::handle dtype, std::uint32_t depth, const std::string& path = {}) {
    if (depth > max_type_depth) {
        throw LimitError(
            cat("A dtype is nested deeper than the limit of ", max_type_depth, " levels."));
    }
    if (const nb::object subarray = dtype.attr("subdtype"); !subarray.is_none()) {
        TypePtr type = translate(subarray[0], depth + 1, path);
        const nb::object shape = subarray[1];
        for (std::size_t i = nb::len(shape); i-- > 0;) {
            type = array_type(type, nb::cast<std::uint64_t>(shape[i]), type->size);
        }
        return type;
    }
    if (const nb::object names = dtype.attr("names"); !names.is_none()) {
        const nb::object fields = dtype.attr("fields");
        std::vector<Member> members;
        for (const nb::handle name : names) {
            const nb::object field = fields[name];
            members.push_back({text_of(name), nb::cast<std::uint64_t>(field[1]),
                               translate(field[0], depth + 1,
                                         cat(path, path.empty() ? "" : ".", text_of(name)))});
        }
        return struct_type(std::move(members), nb::cast<std::uint64_t>(dtype.attr("itemsize")));
    }
    // Scalars have NumPy's names, which covers the types that ml_dtypes adds.
    const std::string name = text_of(dtype.attr("name"));
    for (std::size_t i = 0; i < scalar_count; ++i) {
        const auto scalar = static_cast<Scalar>(i);
        if (scalar != Scalar::pointer && name == name_of(scalar)) {
            return scalar_type(scalar, {.swapped = !nb::cast<bool>(dtype.attr("isnative"))});
        }
    }
    throw BindingError(cat("No shader has the dtype ", text_of(dtype),
                           path.empty() ? "" : cat(" of the field '", path, "'"),
                           ". Use booleans, integers or floats of up to 64 bits, complex numbers, "
                           "or structs of them."));
}

nb::object make_scalar_dtype(Scalar scalar) {
    const nb::object dtype = numpy().module.attr("dtype");
    if (scalar == Scalar::bf16 || scalar == Scalar::f8e4m3 || scalar == Scalar::f8e5m2) {
        try {
            nb::module_::import_("ml_dtypes");
        } catch (const nb::python_error& error) {
            if (!error.matches(PyExc_ImportError)) throw;
            return dtype(cat("u", size_of(scalar)));
        }
    }
    return dtype(name_of(scalar));
}

nb::object scalar_dtype(const Type& type) {
    static std::array<PyObject*, scalar_count> cache{};
    const Scalar scalar = type.scalar == Scalar::pointer ? Scalar::u64 : type.scalar;
    PyObject*& dtype = cache.at(static_cast<std::size_t>(scalar));
    if (dtype == nullptr) dtype = make_scalar_dtype(scalar).release().ptr();
    return type.swapped ? nb::handle(dtype).attr("newbyteorder")() : nb::borrow(dtype);
}

nb::object struct_dtype(const Type& type) {
    nb::list names;
    nb::list formats;
    nb::list offsets;
    for (const Member& member : type.members) {
        names.append(member.name);
        formats.append(to_dtype(member.type));
        offsets.append(member.offset);
    }
    nb::dict description;
    description["names"] = names;
    description["formats"] = formats;
    description["offsets"] = offsets;
    description["itemsize"] = type.size;
    return numpy().module.attr("dtype")(description);
}

/// Pairs each structured dtype with the `names` tuple that it had when it was cached. That is the
/// only mutable part of a dtype, so a cached Type is valid while these are unchanged.
using FieldNames = std::vector<std::pair<nb::object, nb::object>>;

void collect_field_names(nb::handle dtype, FieldNames& field_names) {
    const nb::object base = dtype.attr("base"), names = base.attr("names");
    if (names.is_none()) return;
    field_names.emplace_back(base, names);
    for (const nb::handle name : names) collect_field_names(base[name], field_names);
}

}  // namespace

TypePtr to_type(nb::handle dtype) {
    // Cache the result: reading a dtype takes microseconds, and a program uses the same few at
    // every dispatch.
    struct CacheEntry {
        /// This keeps the key alive, so that no other object gets its address.
        nb::object key;
        FieldNames field_names;
        TypePtr type;
    };
    constexpr std::size_t max_entries = 256;
    static auto& cache = *new std::unordered_map<PyObject*, CacheEntry>;
    if (const auto found = cache.find(dtype.ptr()); found != cache.end()) {
        const CacheEntry entry = found->second;
        const auto same = [](const auto& it) { return it.second.is(it.first.attr("names")); };
        if (std::ranges::all_of(entry.field_names, same)) return entry.type;
    }
    const nb::object parsed = numpy().module.attr("dtype")(dtype);
    CacheEntry entry{parsed, {}, translate(parsed, 0)};
    collect_field_names(parsed, entry.field_names);
    if (cache.size() >= max_entries) cache.clear();
    // NumPy makes a dtype of a name such as "f4", or of a class, which is what the next call gives.
    const bool is_name = PyUnicode_CheckExact(dtype.ptr()) || PyType_Check(dtype.ptr());
    if (is_name && entry.type->kind == Type::Kind::scalar) entry.key = nb::borrow(dtype);
    cache[entry.key.ptr()] = entry;
    return entry.type;
}

nb::object to_dtype(const TypePtr& type) {
    constexpr std::uint64_t numpy_limit = 0x7FFFFFFF;
    if (type->size > numpy_limit) {
        throw LimitError(
            cat("One ", type->name, " takes ", text::byte_count(type->size),
                ", but a NumPy dtype holds under 2 GiB. Take its members one by one."));
    }
    if (type->kind == Type::Kind::structure) return struct_dtype(*type);
    if (type->kind == Type::Kind::scalar && type->size == size_of(type->scalar))
        return scalar_dtype(*type);

    const Array inner = Array::view(static_cast<void*>(nullptr), type, {});
    if (inner.shape.empty() || !inner.contiguous()) {
        throw BindingError(cat("No NumPy dtype has the layout of ", type->name, "."));
    }
    return numpy().module.attr("dtype")(
        nb::make_tuple(to_dtype(inner.element), to_tuple(inner.shape)));
}

}  // namespace pumice::python
