#include "image/pixel_store.hpp"

#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

/// Returns whether the object's own class comes from this package. A subclass or a wrapper might
/// keep its pixels anywhere.
bool is_from(nb::handle object, std::string_view package) {
    const nb::str module(object.type().attr("__module__"));
    return std::string_view(module.c_str()).starts_with(text::cat(package, "."));
}

/// Returns the path of the folder or file that holds a Zarr array or an HDF5 dataset, or else None.
nb::object location_of(nb::handle object) {
    if (is_from(object, "h5py")) {
        const nb::object file = object.attr("file");
        const bool plain = !nb::cast<bool>(object.attr("is_virtual")) &&
                           object.attr("external").is_none() &&
                           file.attr("driver").equal(nb::str("sec2"));
        return plain ? nb::object(file.attr("filename")) : nb::none();
    }
    if (!is_from(object, "zarr") || !nb::hasattr(object, "store_path")) return nb::none();
    const nb::object place = object.attr("store_path");
    const nb::object store = place.attr("store");
    // Zarr's own stores have a root, and those of fsspec, which Dask opens, have a path.
    const nb::object root = nb::getattr(store, "root", nb::getattr(store, "path", nb::none()));
    if (root.is_none() || !is_from(store, "zarr")) return nb::none();
    return nb::module_::import_("os.path").attr("join")(root, place.attr("path"));
}

std::string identity_of(nb::handle object) {
    const nb::object location = location_of(object);
    if (location.is_none()) return {};
    const nb::object os = nb::module_::import_("os");
    return nb::bytes(os.attr("fsencode")(os.attr("path").attr("realpath")(location))).c_str();
}

}  // namespace

bool ObjectStore::is_sliced(nb::handle object) {
    // View only what is known to be in memory. The `__array__` of anything else might load a whole
    // file, and that of a Buffer returns a copy, so a result written to it would be lost.
    const bool tensor = nb::hasattr(object, "__dlpack__") && !nb::isinstance<Resource>(object);
    return !tensor && PyObject_CheckBuffer(object.ptr()) == 0 && nb::hasattr(object, "shape");
}

ObjectStore::ObjectStore(nb::handle object, std::string_view name, bool volume)
    : object_(nb::borrow(object)) {
    if (!is_sliced(object)) {
        memory_ = to_array(object);
        shape_ = memory_->shape;
        element_ = memory_->element;
        return;
    }
    shape_ = to_shape(object.attr("shape"), text::cat(name, ".shape"));
    adds_channels_ = volume && shape_.size() == 3;
    if (adds_channels_) shape_.push_back(1);
    element_ = to_type(object.attr("dtype"));
    identity_ = identity_of(object);
    if (nb::isinstance<Buffer>(object)) buffer_ = nb::cast<Buffer>(object);
    for (const char* attribute : {"chunks", "shards"}) {
        const nb::object blocks = nb::getattr(object, attribute, nb::none());
        if (nb::isinstance<nb::tuple>(blocks) && nb::len(blocks) >= 2 &&
            nb::isinstance<nb::int_>(blocks[0])) {
            chunks_ = to_shape(blocks, attribute);
            chunks_.resize(shape_.size() < 4 ? 2 : 3, 1);
        }
    }
}

nb::tuple ObjectStore::slices_of(const Rect& part) const {
    const nb::slice rows(part.y, part.y + part.height), columns(part.x, part.x + part.width);
    if (shape_.size() < 4) return nb::make_tuple(rows, columns);
    return nb::make_tuple(nb::slice(part.z, part.z + part.depth), rows, columns);
}

Array ObjectStore::read(const Rect& part) {
    if (memory_) return ArrayStore(*memory_).read(part);
    const WithGil held;
    Array pixels = to_array(nb::object(object_[slices_of(part)]));
    if (adds_channels_) {
        pixels.shape.push_back(1);
        pixels.strides.push_back(static_cast<std::int64_t>(pixels.element->size));
    }
    return pixels;
}

void ObjectStore::write(const Rect& part, const Array& pixels) {
    if (memory_) {
        ArrayStore(*memory_).write(part, pixels);
        return;
    }
    Array given = pixels;
    if (adds_channels_) {
        given.shape.pop_back();
        given.strides.pop_back();
    }
    const WithGil held;
    object_[slices_of(part)] = to_numpy(given);
}

}  // namespace pumice::python
