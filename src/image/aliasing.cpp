#include "image/aliasing.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <system_error>

#include "layout/types/host_extent.hpp"
#include "platform/memory.hpp"
#include "pumice/apply.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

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

std::set<std::string> files_mapped_by(const PixelStore& store) {
    const std::optional<HostExtent> extent = extent_of(store);
    return extent ? platform::files_mapped_in(extent->begin, extent->end) : std::set<std::string>();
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
    const std::optional<HostExtent> one = extent_of(a);
    const std::optional<HostExtent> other = extent_of(b);
    if (!one || !other) return false;
    if (one->begin < other->end && other->begin < one->end) return true;
    const std::set<std::string> files = files_mapped_by(b);
    return !files.empty() && std::ranges::any_of(files_mapped_by(a), [&](const auto& file) {
        return files.contains(file);
    });
}

bool may_hold(const Value& value, const PixelStore& store) {
    if (const auto* items = value.get_if<List>())
        return std::ranges::any_of(*items, [&](const Value& it) { return may_hold(it, store); });
    if (const auto* members = value.get_if<Record>()) {
        return std::ranges::any_of(*members,
                                   [&](const auto& it) { return may_hold(it.second, store); });
    }
    if (const auto* resource = value.get_if<Resource>()) {
        if (!is_in_memory(store)) return !fs::exists(status_on_disk(store));
        const std::optional<Texture> texture = Texture::from(*resource);
        return lies_in(texture ? runtime::state_of(*texture).buffer : Buffer::from(*resource),
                       store);
    }
    const auto* bytes = value.get_if<Bytes>();
    const Array* array = bytes != nullptr ? &bytes->data : value.get_if<Array>();
    return array != nullptr && may_share_storage(ArrayStore(*array), store);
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
    if (fs::is_regular_file(stored)) return !files_mapped_by(is_in_memory(a) ? a : b).empty();
    return !fs::is_directory(stored);
}

bool image::may_be_bound(const Kernel& kernel, const PixelStore& store) {
    // A pointer may lead to any Buffer.
    if (kernel.state()->executable->program.reads_pointers && buffer_of(store)) return true;
    return may_hold(kernel.bindings(), store);
}

void image::Destination::finish(const std::function<void()>& store) const {
    try {
        store();
    } catch (const Error&) {
        throw;
    } catch (...) {
        if (overwrites_input()) store();
        throw;
    }
}

}  // namespace pumice
