#include "convert/indexing.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

/// A Selection is what a key selects, in two stages. `part` is the smallest view of the Buffer that
/// holds it. `rest` is the NumPy index to apply to that view's array, and is empty if the view is
/// exactly the selection.
struct Selection {
    Buffer part;
    nb::tuple rest;
};

std::uint64_t length_of(const Buffer& buffer) {
    if (buffer.shape().empty()) {
        const std::vector<Member>& members = buffer.type()->members;
        const std::string remedy = members.empty() ? ""
                                                   : text::cat(" Name a member, as in buffer[\"",
                                                               members.back().name, "\"].");
        throw nb::index_error(
            text::cat("A ", buffer.type()->name, " has no elements to index.", remedy).c_str());
    }
    return buffer.shape()[0];
}

bool is_index(nb::handle key) {
    return PyIndex_Check(key.ptr()) != 0 && !nb::isinstance<nb::bool_>(key) &&
           nb::len_hint(key) == 0;
}

/// Returns the slice `::`, or `::-1` if `reversed`.
nb::slice all_elements(bool reversed = false) {
    return {nb::none(), nb::none(), reversed ? nb::object(nb::int_(-1)) : nb::none()};
}

bool selects_all(nb::handle key) {
    return nb::isinstance<nb::ellipsis>(key) || key.equal(all_elements());
}

void check_kind(nb::handle key) {
    if (is_index(key) || nb::isinstance<nb::slice>(key) || nb::isinstance<nb::str>(key) ||
        nb::isinstance<nb::ellipsis>(key)) {
        return;
    }
    throw nb::type_error(
        text::cat("A Buffer is indexed by integers, slices and member paths, not by ",
                  type_name_of(key), ". Index buffer.numpy() instead.")
            .c_str());
}

/// Returns a view of the elements that a slice covers, in ascending order, and the slice that
/// restores the order asked for.
std::pair<Buffer, nb::slice> sliced(const Buffer& buffer, const nb::slice& slice) {
    const auto [start, stop, step, count] = slice.compute(length_of(buffer));
    const Py_ssize_t last = count == 0 ? 0 : start + (static_cast<Py_ssize_t>(count - 1) * step);
    const auto first = static_cast<std::uint64_t>(count == 0 ? 0 : std::min(start, last));
    const auto apart = static_cast<std::uint64_t>(count < 2 ? 1 : std::abs(step));
    return {buffer.slice(first, count, apart), all_elements(step < 0)};
}

Selection select(const Buffer& buffer, nb::handle key) {
    const nb::tuple keys =
        nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
    Buffer part = buffer;
    nb::list rest;
    for (const nb::handle item : keys) {
        check_kind(item);
        if (!rest.empty() || nb::isinstance<nb::ellipsis>(item)) {
            rest.append(item);
        } else if (nb::isinstance<nb::str>(item)) {
            part = part.member(nb::cast<std::string_view>(item));
        } else if (nb::isinstance<nb::slice>(item)) {
            auto [elements, order] = sliced(part, nb::borrow<nb::slice>(item));
            part = std::move(elements);
            rest.append(order);
        } else {
            part = part.at(resolve_index(part, item));
        }
    }
    const bool whole = rest.size() <= std::max<std::size_t>(part.shape().size(), 1) &&
                       std::all_of(rest.begin(), rest.end(), selects_all);
    return {std::move(part), whole ? nb::tuple() : nb::tuple(rest)};
}

/// Returns `array[rest]`, where a string in `rest` selects a field.
nb::object view_of(const nb::object& array, const nb::tuple& rest) {
    nb::object view = array;
    nb::list indices;
    for (const nb::handle key : rest) {
        if (nb::isinstance<nb::str>(key)) {
            view = view[key];
        } else {
            indices.append(key);
        }
    }
    return view[nb::tuple(indices)];
}

/// Throws unless raw bytes fill the selection exactly. `Buffer::write` accepts fewer and writes
/// them at the start, but an assignment must cover everything that it selects.
void check_fills(const Buffer& part, const Value& value) {
    const bool untyped = part.origin() == Buffer::Origin::bytes;
    const auto* bytes = value.get_if<Bytes>();
    const Array* given = bytes != nullptr ? &bytes->data : nullptr;
    if (given == nullptr && untyped && !part.type()->interleaved) given = value.get_if<Array>();
    if (given == nullptr) return;
    const std::uint64_t size = untyped && !part.shape().empty() ? part.shape()[0] : part.size();
    const std::uint64_t count = given->count() * given->element->size;
    if (count == size) return;
    throw BindingError(text::cat("Cannot assign ", text::byte_count(count), " to a selection of ",
                                 text::byte_count(size), "."));
}

/// Returns the one pointer in `array` as a `numpy.uint64`. It is of a subclass that refers to the
/// array, so that like the array it keeps the pointer's target alive.
nb::object address_in(const nb::object& array) {
    static nb::handle address_type;  // The GIL guards it.
    if (!address_type) {
        nb::dict members;
        members["__module__"] = "pumice";
        const nb::tuple bases = nb::make_tuple(array.attr("dtype").attr("type"));
        address_type = nb::builtins()["type"]("uint64", bases, members).release();
    }
    nb::object address = address_type(array.attr("item")());
    address.attr("_array") = array;
    return address;
}

}  // namespace

std::uint64_t resolve_index(const Buffer& buffer, nb::handle index) {
    const auto length = static_cast<Py_ssize_t>(length_of(buffer));
    const Py_ssize_t position = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
    if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if (position < -length || position >= length) {
        throw nb::index_error(
            text::cat("Index ", position, " is out of range for a length of ", length, ".")
                .c_str());
    }
    return static_cast<std::uint64_t>(position < 0 ? position + length : position);
}

nb::object read_array(const Buffer& buffer) {
    return to_numpy(without_gil([&] { return buffer.read(); }));
}

nb::object as_original_kind(Buffer::Origin origin, nb::object array) {
    if (origin == Buffer::Origin::array) return array;
    const bool as_bytes = origin == Buffer::Origin::bytes && nb::cast<int>(array.attr("ndim")) > 0;
    return array.attr(as_bytes ? "tobytes" : "tolist")();
}

numpy::Key to_key(nb::handle key) {
    if (nb::isinstance<Buffer>(key)) return {nb::cast<Buffer>(key)};
    return {to_array(key)};
}

nb::object get_item(const Buffer& buffer, nb::handle key) {
    const auto [part, rest] = select(buffer, key);
    const nb::object array = read_array(part);
    const Type& type = *part.type();
    if (type.kind == Type::Kind::scalar && type.scalar == Scalar::pointer && rest.empty())
        return address_in(array);
    return as_original_kind(buffer.origin(), view_of(array, rest));
}

void set_item(const Buffer& buffer, nb::handle key, nb::handle value) {
    const auto [part, rest] = select(buffer, key);
    const Value source = to_value(value);
    if (rest.empty()) {
        check_fills(part, source);
        without_gil([&] { part.write(source); });
        return;
    }
    // No view of the Buffer is exactly the selection, so change it in a host copy of the view that
    // holds it. NumPy finds its place in an array of the same layout. The value goes through a
    // Buffer, to be converted by the usual rules.
    const Array model = Array::empty(part.dtype(), part.shape());
    const Array selected = to_array(view_of(to_numpy(model), rest));
    const WithoutGil released;
    const Buffer converted = Buffer::zeros(selected.shape, selected.element, part.device());
    check_fills(converted, source);
    converted.write(source);
    const Array values = converted.read();
    if (values.count() == 0) return;
    part.update([&](const Array& contents) {
        Array place = selected;
        place.data = contents.data + (selected.data - model.data);
        values.copy_to(place);
    });
}

}  // namespace pumice::python
