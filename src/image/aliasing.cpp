#include "image/aliasing.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <system_error>

#include "layout/types/host_extent.hpp"
#include "platform/filesystem.hpp"
#include "pumice/apply.hpp"
#include "pumice/dlpack.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"

namespace pumice {
namespace {

/// Returns whether a store says where in host or device memory its pixels lie.
bool is_in_memory(const PixelStore& store) { return store.memory() || store.buffer(); }

/// Returns the status of the file or folder that a store's identity names.
fs::file_status status_on_disk(const PixelStore& store) {
    std::error_code absent;
    return fs::status(store.identity(), absent);
}

/// Returns the host memory of a store, if it has any.
std::optional<HostExtent> extent_of(const PixelStore& store) {
    const std::optional<Array> memory = store.memory();
    if (!memory || memory->count() == 0) return {};
    return HostExtent(*memory);
}

bool maps_a_file(const PixelStore& store) {
    const std::optional<Array> memory = store.memory();
    return memory && map_the_same_file(*memory, *memory);
}

/// Returns the Buffer that holds a store's pixels, even if the store only sees its mapped memory.
std::optional<Buffer> buffer_of(const PixelStore& store) {
    const std::optional<HostExtent> extent = extent_of(store);
    if (!extent) return store.buffer();
    const auto size = static_cast<std::uint64_t>(extent->end - extent->begin);
    return buffer_under(Array::view(extent->begin, scalar_type(Scalar::u8), {size}));
}

bool lies_in(const std::optional<Buffer>& buffer, const PixelStore& store) {
    const std::optional<Buffer> own = buffer ? buffer_of(store) : std::nullopt;
    return buffer && own && buffer->overlaps(*own);
}

/// Returns whether two stores in memory share a Buffer, addresses or a mapped file.
bool share_memory(const PixelStore& a, const PixelStore& b) {
    if (lies_in(buffer_of(a), b)) return true;
    const std::optional<Array> one = a.memory(), other = b.memory();
    if (!one || !other || one->count() == 0 || other->count() == 0) return false;
    const HostExtent first(*one), second(*other);
    return (first.begin < second.end && second.begin < first.end) ||
           map_the_same_file(*one, *other);
}

/// Returns whether `test` holds for any array or resource in a value.
bool any_leaf(const Value& value, const std::function<bool(const Value&)>& test) {
    if (const auto* items = value.get_if<List>())
        return std::ranges::any_of(*items, [&](const Value& it) { return any_leaf(it, test); });
    if (const auto* members = value.get_if<Record>()) {
        return std::ranges::any_of(*members,
                                   [&](const auto& it) { return any_leaf(it.second, test); });
    }
    if (const auto* bytes = value.get_if<Bytes>()) return test(bytes->data);
    return (value.get_if<Array>() != nullptr || value.get_if<Resource>() != nullptr) && test(value);
}

std::optional<Buffer> buffer_in(const Resource& resource) {
    const std::optional<Texture> texture = Texture::from(resource);
    return texture ? runtime::state_of(*texture).buffer : Buffer::from(resource);
}

/// Returns the bindings of the parameters that the kernel's code uses.
Value used_bindings(const Kernel& kernel) {
    const runtime::NameTable& names = kernel.state()->executable->signature->names;
    Record values = kernel.bindings();
    std::erase_if(values, [&](const auto& named) {
        return !kernel.parameters()[names.find(named.first).parameter].used;
    });
    return values;
}

bool may_overlap(const Resource& a, const Resource& b) {
    const std::optional<Buffer> one = buffer_in(a), other = buffer_in(b);
    if (one && other) return one->overlaps(*other);
    const std::optional<Texture> first = Texture::from(a), second = Texture::from(b);
    return first && second && first->overlaps(*second);
}

}  // namespace

bool may_share_storage(const PixelStore& a, const PixelStore& b) {
    if (&a == &b) return true;
    const bool both_in_memory = is_in_memory(a) && is_in_memory(b);
    if (both_in_memory && share_memory(a, b)) return true;
    if (!a.identity().empty() && !b.identity().empty()) {
        std::error_code absent;
        return a.identity() == b.identity() || fs::equivalent(a.identity(), b.identity(), absent);
    }
    if (both_in_memory) return false;
    if (!is_in_memory(a) && !is_in_memory(b)) return true;
    // Memory can be a file only by mapping it, and cannot be a folder of chunks.
    const fs::file_status stored = status_on_disk(is_in_memory(a) ? b : a);
    if (fs::is_regular_file(stored)) return maps_a_file(is_in_memory(a) ? a : b);
    return !fs::is_directory(stored);
}

bool image::may_be_bound(const Kernel& kernel, const PixelStore& store) {
    // A pointer may lead to any Buffer.
    if (kernel.state()->executable->program.reads_pointers && buffer_of(store)) return true;
    return may_hold(used_bindings(kernel), store);
}

bool image::may_be_bound(const Kernel& kernel, const Value& written) {
    const Value bound = used_bindings(kernel);
    return any_leaf(written, [&](const Value& leaf) {
        if (const auto* array = leaf.get_if<Array>())
            return may_be_bound(kernel, ArrayStore(*array));
        const auto& resource = std::get<Resource>(leaf.variant());
        return kernel.state()->executable->program.reads_pointers ||
               any_leaf(bound, [&](const Value& other) {
                   const auto* array = other.get_if<Array>();
                   return array != nullptr
                              ? may_hold(leaf, ArrayStore(*array))
                              : may_overlap(resource, std::get<Resource>(other.variant()));
               });
    });
}

bool image::may_hold(const Value& value, const PixelStore& store) {
    return any_leaf(value, [&](const Value& leaf) {
        if (const auto* array = leaf.get_if<Array>())
            return may_share_storage(ArrayStore(*array), store);
        if (!is_in_memory(store)) return !fs::exists(status_on_disk(store));
        return lies_in(buffer_in(std::get<Resource>(leaf.variant())), store);
    });
}

}  // namespace pumice
