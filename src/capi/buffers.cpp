// Buffers, data that owns its memory, and DLPack.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "capi/values.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "support/choices.hpp"

using namespace pumice;
using namespace pumice::capi;

pumice_data::pumice_data(Value value) : object(std::move(value)) {
    const auto* host = object.get_if<Array>();
    if (host == nullptr) return;
    element.object = host->element;
    // A shader's boolean is wider than the host's, so only a type can describe it.
    const bool is_plain = same_type(*host->element, *scalar_type(host->element->scalar));
    array = {.data = host->data,
             .type = is_plain ? nullptr : &element,
             .scalar = is_plain ? scalar_of(*host->element) : 0,
             .ndim = static_cast<uint32_t>(host->shape.size()),
             .shape = host->shape.data(),
             .strides = host->strides.data(),
             .writable = host->writable};
}

void pumice_data_release(pumice_data* data) { delete data; }
void pumice_buffer_release(pumice_buffer* buffer) { delete buffer; }

pumice_status pumice_data_wrap(const pumice_array* array, pumice_release_callback release,
                               void* user_data, pumice_data** data) {
    clear(data);
    return guard(__func__, [&] {
        // This comes first, so that every error releases the memory. An Array counts as owned only
        // if its owner's pointer is not null, which `user_data` may be.
        static char not_null = 0;
        std::shared_ptr<void> owner(&not_null, [=](void* /*unused*/) {
            if (release != nullptr) release(user_data);
        });
        pumice_data*& result = output(data, "data");
        Array view = array_of(array, "array");
        view.owner = std::move(owner);
        result = new pumice_data(std::move(view));
    });
}

pumice_status pumice_data_from_dlpack(DLManagedTensorVersioned* tensor, pumice_data** data) {
    clear(data);
    return guard(__func__, [&] {
        if (tensor == nullptr) throw_null("tensor");
        Value value = from_dlpack(tensor);  // This comes first, so that every error frees it.
        pumice_data*& result = output(data, "data");
        result = new pumice_data(std::move(value));
    });
}

pumice_status pumice_data_array(const pumice_data* data, const pumice_array** array) {
    return guard(__func__, [&] {
        const pumice_array*& result = output(array, "array");
        if (object_of(data, "data").get_if<Array>() == nullptr) {
            throw TypeError(
                "The data is not an array in host memory. Use pumice_data_buffer for a buffer, "
                "pumice_data_member for a record, or pumice_buffer_create for a CUDA tensor.");
        }
        result = &data->array;
    });
}

pumice_status pumice_data_buffer(const pumice_data* data, pumice_buffer** buffer) {
    return create(__func__, buffer, [&] {
        if (std::optional<Buffer> found = buffer_under(object_of(data, "data"))) return *found;
        throw TypeError("The data is not in a buffer. Copy it to one with pumice_buffer_create.");
    });
}

pumice_status pumice_data_member(const pumice_data* data, const char* name, pumice_data** member) {
    return create(__func__, member, [&] {
        const auto* record = object_of(data, "data").get_if<Record>();
        if (record == nullptr) throw TypeError("The data is not a record, so it has no members.");
        std::vector<std::string> names;
        for (const auto& item : *record) names.push_back(item.first);
        return (*record)[index_of_choice("A member's name", utf8(name, "name"), names)].second;
    });
}

pumice_status pumice_buffer_to_dlpack(const pumice_buffer* buffer,
                                      const pumice_dlpack_options* options,
                                      DLManagedTensorVersioned** tensor) {
    return guard(__func__, [&] {
        DLManagedTensorVersioned*& result = output(tensor, "tensor");
        const pumice_dlpack_options given = options_or_default(options);
        check_enumerator(given.copy, PUMICE_COPY_NEVER, "copy");
        DlpackOptions converted{.on_host = given.on_host != 0};
        if (given.copy != PUMICE_COPY_DEFAULT) converted.copy = given.copy == PUMICE_COPY_ALWAYS;
        result = to_dlpack(object_of(buffer, "buffer"), converted);
    });
}

pumice_status pumice_buffer_dlpack_device(const pumice_buffer* buffer, int32_t* device_type,
                                          int32_t* device_id) {
    clear(device_type, device_id);
    return guard(__func__, [&] {
        int32_t& type = output(device_type, "device_type");
        int32_t& id = output(device_id, "device_id");
        const DlpackDevice device = dlpack_device(object_of(buffer, "buffer"));
        type = device.type;
        id = device.id;
    });
}

pumice_status pumice_buffer_create(const pumice_device* device, const pumice_value* value,
                                   pumice_buffer** buffer) {
    return create(__func__, buffer,
                  [&] { return Buffer(value_of(value, "value"), device_or_default(device)); });
}

pumice_status pumice_buffer_zeros(const pumice_device* device, pumice_scalar scalar,
                                  const pumice_type* type, const uint64_t* shape, uint32_t ndim,
                                  pumice_buffer** buffer) {
    return create(__func__, buffer, [&] {
        return Buffer::zeros(shape_of(shape, ndim, "shape"), element_type(scalar, type),
                             device_or_default(device));
    });
}

pumice_status pumice_buffer_bytes(const pumice_device* device, uint64_t size,
                                  pumice_buffer** buffer) {
    return create(__func__, buffer, [&] { return Buffer::bytes(size, device_or_default(device)); });
}

pumice_status pumice_buffer_get_info(const pumice_buffer* buffer, pumice_buffer_info* info,
                                     uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Buffer& it = object_of(buffer, "buffer");
        return pumice_buffer_info{.scalar = scalar_of(*it.dtype()),
                                  .ndim = static_cast<uint32_t>(it.shape().size()),
                                  .shape = it.shape().data(),
                                  .strides = it.strides().data(),
                                  .count = it.count(),
                                  .size = it.size(),
                                  .offset = it.offset()};
    });
}

pumice_status pumice_buffer_type(const pumice_buffer* buffer, pumice_type** type) {
    return create(__func__, type, [&] { return object_of(buffer, "buffer").type(); });
}

pumice_status pumice_buffer_device(const pumice_buffer* buffer, pumice_device** device) {
    return create(__func__, device, [&] { return object_of(buffer, "buffer").device(); });
}

pumice_status pumice_buffer_address(const pumice_buffer* buffer, uint64_t* address) {
    return guard(__func__, [&] {
        uint64_t& result = output(address, "address");
        result = object_of(buffer, "buffer").address();
    });
}

pumice_status pumice_buffer_at(const pumice_buffer* buffer, uint64_t index, pumice_buffer** view) {
    return create(__func__, view, [&] { return object_of(buffer, "buffer").at(index); });
}

pumice_status pumice_buffer_slice(const pumice_buffer* buffer, uint64_t first, uint64_t count,
                                  uint64_t step, pumice_buffer** view) {
    return create(__func__, view,
                  [&] { return object_of(buffer, "buffer").slice(first, count, step); });
}

pumice_status pumice_buffer_member(const pumice_buffer* buffer, const char* path,
                                   pumice_buffer** view) {
    return create(__func__, view,
                  [&] { return object_of(buffer, "buffer").member(utf8(path, "path")); });
}

pumice_status pumice_buffer_view(const pumice_buffer* buffer, pumice_scalar scalar,
                                 const pumice_type* type, const uint64_t* shape, uint32_t ndim,
                                 pumice_buffer** view) {
    return create(__func__, view, [&] {
        return object_of(buffer, "buffer")
            .view(shape_of(shape, ndim, "shape"), element_type(scalar, type));
    });
}

pumice_status pumice_buffer_as_bytes(const pumice_buffer* buffer, pumice_buffer** view) {
    return create(__func__, view, [&] { return object_of(buffer, "buffer").as_bytes(); });
}

pumice_status pumice_buffer_write(const pumice_buffer* buffer, const pumice_value* value) {
    return guard(__func__, [&] { object_of(buffer, "buffer").write(value_of(value, "value")); });
}

pumice_status pumice_buffer_clear(const pumice_buffer* buffer) {
    return guard(__func__, [&] { object_of(buffer, "buffer").clear(); });
}

pumice_status pumice_buffer_read(const pumice_buffer* buffer, pumice_data** data) {
    return create(__func__, data, [&] { return object_of(buffer, "buffer").read(); });
}

pumice_status pumice_buffer_read_into(const pumice_buffer* buffer,
                                      const pumice_array* destination) {
    return guard(__func__, [&] {
        object_of(buffer, "buffer").read_into(array_of(destination, "destination"));
    });
}

pumice_status pumice_buffer_serialize(const pumice_buffer* buffer, pumice_data** bytes) {
    return create(__func__, bytes,
                  [&] { return array_of_bytes(object_of(buffer, "buffer").serialize()); });
}

pumice_status pumice_buffer_deserialize(const pumice_device* device, const void* bytes,
                                        uint64_t size, pumice_buffer** buffer) {
    return create(__func__, buffer, [&] {
        return Buffer::deserialize(bytes_at(bytes, size), device_or_default(device));
    });
}
