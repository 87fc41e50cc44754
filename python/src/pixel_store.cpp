#include "pixel_store.hpp"

#include "arguments.hpp"
#include "convert.hpp"
#include "gil.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

nb::tuple slices_of(const Rect& part) {
    return nb::make_tuple(nb::slice(part.y, part.y + part.height),
                          nb::slice(part.x, part.x + part.width));
}

/// The file of a memory map or a Zarr array, else the object itself.
std::string identity_of(nb::handle object) {
    if (const nb::object file = nb::getattr(object, "filename", nb::none()); !file.is_none()) {
        return nb::repr(nb::module_::import_("os.path").attr("realpath")(file)).c_str();
    }
    if (nb::hasattr(object, "store_path"))
        return nb::repr(nb::str(object.attr("store_path"))).c_str();
    return std::to_string(reinterpret_cast<std::uintptr_t>(object.ptr()));
}

}  // namespace

ObjectStore::ObjectStore(nb::handle object, std::string_view name) : object_(nb::borrow(object)) {
    // A tensor lies in memory, whereas the `__array__` of anything else might load all of a file.
    if (nb::hasattr(object, "__dlpack__") || PyObject_CheckBuffer(object.ptr()) != 0 ||
        !nb::hasattr(object, "shape")) {
        memory_ = to_array(object);
        shape_ = memory_->shape;
        element_ = memory_->element;
        if (nb::hasattr(object, "flush")) identity_ = identity_of(object);
        return;
    }
    shape_ = to_shape(object.attr("shape"), text::cat(name, ".shape"));
    element_ = to_type(object.attr("dtype"));
    identity_ = identity_of(object);
    for (const char* attribute : {"chunks", "shards"}) {
        const nb::object blocks = nb::getattr(object, attribute, nb::none());
        if (nb::isinstance<nb::tuple>(blocks) && nb::len(blocks) >= 2 &&
            nb::isinstance<nb::int_>(blocks[0])) {
            chunks_ = to_shape(blocks, attribute);
        }
    }
}

Array ObjectStore::read(const Rect& part) {
    if (memory_) return ArrayStore(*memory_).read(part);
    const WithGil held;
    return to_array(nb::object(object_[slices_of(part)]));
}

void ObjectStore::write(const Rect& part, const Array& pixels) {
    if (memory_) {
        ArrayStore(*memory_).write(part, pixels);
        return;
    }
    const WithGil held;
    object_[slices_of(part)] = to_numpy(pixels);
}

}  // namespace pumice::python
