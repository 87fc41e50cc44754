#include "arrays/sequences.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {

std::optional<std::int64_t> to_optional_integer(nb::handle number) {
    if (number.is_none()) return {};
    const Py_ssize_t value = PyNumber_AsSsize_t(number.ptr(), PyExc_OverflowError);
    if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return value;
}

std::vector<std::int64_t> to_integers(nb::handle numbers) {
    numpy::Axes axes = to_axes(numbers);
    if (!axes.listed) throw nb::type_error("Expected an integer, or several, but got None.");
    return std::move(*axes.listed);
}

std::vector<Buffer> to_buffers(nb::handle sequence, const Buffer* beside) {
    const nb::list items(sequence);
    for (const nb::handle item : items) {
        if (buffer_in(item) == nullptr) continue;
        beside = buffer_in(item);
        break;
    }
    std::vector<Buffer> buffers;
    for (const nb::handle item : items) buffers.push_back(to_buffer(item, beside));
    return buffers;
}

BufferTuple to_buffer_tuple(std::vector<Buffer> buffers) {
    nb::list items;
    for (Buffer& buffer : buffers) items.append(to_object(std::move(buffer)));
    return BufferTuple(nb::tuple(items));
}

std::size_t position_among(std::string_view what, std::string_view name,
                           std::initializer_list<std::string_view> names) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    throw ValueError(text::cat(
        "'", name, "' is not a supported ", what,
        ". Use one of: ", text::join(std::vector<std::string>(names.begin(), names.end())), "."));
}

}  // namespace pumice::python
