#include "convert/receiver.hpp"

#include <nanobind/stl/string.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/buffer.hpp"

namespace pumice::python {
namespace {

bool is_named_tuple(nb::handle object) {
    return PyTuple_Check(object.ptr()) && nb::hasattr(object, "_fields");
}

bool is_dataclass(nb::handle object) {
    return !PyList_CheckExact(object.ptr()) && !PyDict_CheckExact(object.ptr()) &&
           nb::hasattr(object, "__dataclass_fields__");
}

/// Returns the item or the field that `key`, an index or a name, selects.
nb::object get(nb::handle container, nb::handle key) {
    const bool field =
        is_dataclass(container) || (nb::isinstance<nb::str>(key) && is_named_tuple(container));
    return field ? nb::getattr(container, key) : nb::object(container[key]);
}

void set(nb::handle container, nb::handle key, nb::handle item) {
    if (is_dataclass(container)) {
        nb::setattr(container, key, item);
    } else {
        container[key] = item;
    }
}

using Items = std::vector<std::pair<nb::object, nb::object>>;

/// Returns a shallow copy of a container with some items replaced. An immutable sequence or mapping
/// of a type that cannot be made again becomes a list or a dict.
nb::object with_items(nb::handle container, bool named, const Items& items) {
    if (is_named_tuple(container)) {
        const nb::dict fields;
        for (const auto& [key, item] : items) fields[key] = item;
        return container.attr("_replace")(**fields);
    }
    const bool dataclass = is_dataclass(container);
    nb::object copy;
    if (dataclass || is_mutable(container)) {
        copy = nb::module_::import_("copy").attr("copy")(container);
    } else {
        copy = nb::builtins()[named ? "dict" : "list"](container);
    }
    for (const auto& [key, item] : items) {
        if (!dataclass) {
            copy[key] = item;
        } else if (PyObject_GenericSetAttr(copy.ptr(), key.ptr(), item.ptr()) != 0) {
            throw nb::python_error();  // Unlike setattr, that call also works on a frozen class.
        }
    }
    return PyTuple_Check(container.ptr()) ? nb::object(nb::tuple(copy)) : copy;
}

/// Returns whether two Values that are not containers are the same, to the bit.
bool same_leaf(const Value& a, const Value& b) {
    return std::visit(
        [&]<class T>(const T& first) {
            const T* second = b.get_if<T>();
            if constexpr (std::is_same_v<T, double>) {
                return second != nullptr &&
                       std::bit_cast<std::uint64_t>(first) == std::bit_cast<std::uint64_t>(*second);
            } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Resource>) {
                return second != nullptr && first == *second;
            } else if constexpr (std::is_same_v<T, Bytes>) {
                return second != nullptr && first.data.data == second->data.data;
            } else {
                return std::is_same_v<T, Array>;
            }
        },
        a.variant());
}

/// An Update plans the assignments that put results into nested containers, and then makes them.
///
/// A mutable container is changed in place, and an immutable one is replaced in its parent. So is
/// a container that occurs a second time, as the rows of `[[0] * 3] * 4` do, since each occurrence
/// has a result of its own.
class Update {
public:
    /// Returns the object that holds `after` once `apply` has been called. It is `object` itself if
    /// that can be changed in place.
    nb::object plan(const nb::object& object, const Value& before, const Value& after) {
        Items items;
        const auto visit = [&](const auto& key, const Value& old, const Value& result) {
            if (same_leaf(old, result)) return;
            nb::object name = nb::cast(key);
            const nb::object item = get(object, name);
            nb::object replacement = plan(item, old, result);
            if (!replacement.is(item)) items.emplace_back(std::move(name), std::move(replacement));
        };
        const auto* record = before.get_if<Record>();
        if (const auto* list = before.get_if<List>()) {
            for (std::size_t i = 0; i < list->size(); ++i)
                visit(i, (*list)[i], (*after.get_if<List>())[i]);
        } else if (record != nullptr) {
            for (std::size_t i = 0; i < record->size(); ++i)
                visit((*record)[i].first, (*record)[i].second, (*after.get_if<Record>())[i].second);
        } else {
            return plan_leaf(object, after);
        }

        if (is_mutable(object)) {
            const auto [entry, first] = containers_.try_emplace(object.ptr(), object, Items());
            Items& planned = entry->second.second;
            if (first) planned = std::exchange(items, {});
            if (first || (items.empty() && planned.empty())) return object;
        } else if (items.empty()) {
            return object;
        }
        return with_items(object, record != nullptr, items);
    }

    void apply() const {
        for (const auto& [address, entry] : containers_) {
            for (const auto& [key, item] : entry.second) set(entry.first, key, item);
        }
    }

private:
    nb::object plan_leaf(const nb::object& object, const Value& after) {
        nb::object result = to_python(after, [](const Resource& resource) {
            const std::optional<Buffer> buffer = Buffer::from(resource);
            return buffer ? nb::cast(*buffer) : nb::cast(resource);
        });
        // A memoryview with a step was converted to a copy of its bytes.
        if (!PyMemoryView_Check(object.ptr()) || nb::cast<bool>(object.attr("readonly")))
            return result;
        const nb::object whole = nb::slice(nb::none(), nb::none(), nb::none());
        containers_.try_emplace(object.ptr(), object, Items{{whole, result}});
        return object;
    }

    /// Each mutable container that has been seen, with the items that are to be assigned to it.
    std::unordered_map<PyObject*, std::pair<nb::object, Items>> containers_;
};

class ObjectReceiver final : public Receiver {
public:
    ObjectReceiver(nb::handle object, std::string_view name)
        : object_(object.inc_ref().ptr()), name_(name) {}
    ObjectReceiver(const ObjectReceiver&) = delete;
    ObjectReceiver& operator=(const ObjectReceiver&) = delete;
    ~ObjectReceiver() override { drop_reference(object_); }

    const void* identity() const override { return object_; }

    Value read() const override {
        const WithGil held;
        Value value = to_value(nb::borrow(object_), name_);
        value.set_receiver(nullptr);
        return value;
    }

    Value read_item(std::size_t index) const override {
        const WithGil held;
        const nb::object object = nb::borrow(object_);
        nb::object keys = field_names_of(object);
        if (keys.is_none() && nb::hasattr(object, "keys")) keys = nb::list(object.attr("keys")());
        const nb::object key = keys.is_none() ? nb::cast(index) : nb::object(keys[index]);
        return to_value(get(object, key), name_);
    }

    void write(const Value& before, const Value& after) override {
        const WithGil held;
        Update update;
        nb::object updated = update.plan(nb::borrow(object_), before, after);
        update.apply();
        // The caller cannot see a new tuple, but the next dispatch goes on from its numbers.
        nb::handle(std::exchange(object_, updated.release().ptr())).dec_ref();
    }

private:
    PyObject* object_;
    std::string name_;
};

}  // namespace

bool is_mutable(nb::handle container) {
    PyObject* raw = container.ptr();
    if (PyList_CheckExact(raw) || PyDict_CheckExact(raw)) return true;
    if (PyTuple_Check(raw)) return false;
    if (!is_dataclass(container)) return nb::hasattr(container, "__setitem__");
    const nb::object options = nb::getattr(container, "__dataclass_params__", nb::none());
    return options.is_none() || !nb::cast<bool>(nb::bool_(options.attr("frozen")));
}

nb::object field_names_of(nb::handle object) {
    if (is_named_tuple(object)) return object.attr("_fields");
    if (!is_dataclass(object)) return nb::none();
    nb::list names;
    for (const nb::handle field : nb::module_::import_("dataclasses").attr("fields")(object))
        names.append(field.attr("name"));
    return names;
}

std::shared_ptr<Receiver> make_receiver(nb::handle container, std::string_view name) {
    return std::make_shared<ObjectReceiver>(container, name);
}

}  // namespace pumice::python
