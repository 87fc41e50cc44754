#include "cuda/interop.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/memory/export_handles.hpp"

namespace pumice::cuda {
namespace {

constexpr std::uint32_t nvidia_vendor_id = 0x10DE;
constexpr std::string_view sharing = "share memory with CUDA";
constexpr std::string_view copying = "copy a CUDA tensor";

/// Describes the same copy with as few axes as possible, by dropping axes of length 1 and merging
/// contiguous ones. The result lists the innermost axis first.
std::vector<CopyAxis> merge_axes(std::span<const CopyAxis> axes) {
    std::vector<CopyAxis> result;
    for (std::size_t i = axes.size(); i-- > 0;) {
        const CopyAxis& axis = axes[i];
        if (axis.count == 1) continue;
        if (!result.empty()) {
            CopyAxis& inner = result.back();
            const auto count = static_cast<std::int64_t>(inner.count);
            if (axis.target_stride == inner.target_stride * count &&
                axis.source_stride == inner.source_stride * count) {
                inner.count *= axis.count;
                continue;
            }
        }
        result.push_back(axis);
    }
    return result;
}

}  // namespace

/// A ContextScope makes the primary context current on this thread, and restores the previous one
/// when it ends.
class Interop::ContextScope {
public:
    explicit ContextScope(const Interop& interop)
        : api_(interop.api_), pushed_(api_->CtxPushCurrent(interop.context_) == 0) {}
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope() {
        Context ours = nullptr;
        if (pushed_) api_->CtxPopCurrent(&ours);
    }

private:
    const Api* api_;
    bool pushed_;
};

bool can_import_from(const DeviceInfo& device) {
    return device.vendor_id == nvidia_vendor_id && device.kind == DeviceKind::discrete &&
           vulkan::can_export_memory(device);
}

Interop& Interop::of(vulkan::Context& device) {
    vulkan::require_vulkan();
    // This is the only kind of ExternalApi that the library makes.
    return static_cast<Interop&>(device.external_api().get_or_make([&] {
        if (!can_import_from(device.info())) {
            throw FeatureError(
                text::cat(device.info().name,
                          " cannot share memory with CUDA. That takes a discrete NVIDIA GPU with ",
                          vulkan::export_extension,
                          ".\n  Choose another device, or move the tensor "
                          "to the CPU."));
        }
        return std::make_unique<Interop>(device.info());
    }));
}

Interop::Interop(const DeviceInfo& device) : api_(&api()) {
    int count = 0;
    api_->check(api_->DeviceGetCount(&count), sharing);
    for (;; ++ordinal_) {
        if (ordinal_ == count) {
            throw FeatureError(
                text::cat("Cannot ", sharing, ", which does not see ", device.name,
                          ". Check CUDA_VISIBLE_DEVICES, or choose another device."));
        }
        std::array<std::uint8_t, 16> uuid{};
        api_->check(api_->DeviceGet(&device_, ordinal_), sharing);
        api_->check(api_->DeviceGetUuid(uuid.data(), device_), sharing);
        if (uuid == device.uuid) break;
    }
    api_->check(api_->DevicePrimaryCtxRetain(&context_, device_), sharing);
}

Interop::~Interop() {
    if (module_ != nullptr) {
        const ContextScope scope(*this);
        api_->ModuleUnload(module_);
    }
    api_->DevicePrimaryCtxRelease(device_);
}

Address Interop::address_of(const vulkan::Memory& memory) {
    const std::vector<vulkan::MemoryLocation> locations = memory.locations();
    // CUDA's virtual memory API can map a sparse buffer's allocations side by side, but with driver
    // 580 Vulkan then does not see what CUDA writes.
    if (locations.size() > 1) {
        throw LimitError(
            text::cat("Cannot ", sharing, ": the driver refused one allocation of ",
                      text::byte_count(memory.size()),
                      ", so the Buffer spans several.\n  Share Buffers of at most ",
                      text::byte_count(memory.context()->physical().max_allocation_size),
                      ", such as copies of its slices."));
    }
    const vulkan::MemoryLocation& location = locations.front();
    const std::scoped_lock lock(mutex_);
    if (const auto found = imports_.find(location.allocation); found != imports_.end())
        return found->second.address + location.offset;

    const ContextScope scope(*this);
    MemoryImport handle{.type = platform::exports_win32_handles ? opaque_win32_handle : opaque_file,
                        .size = location.allocation_size,
                        .flags = location.dedicated ? dedicated_memory : 0};
    handle.file[0] = vulkan::export_memory(*memory.context(), location.allocation, sharing);
    Import imported;
    Result result = api_->ImportExternalMemory(&imported.memory, &handle);
    // CUDA owns a file descriptor if the import succeeds, but never a handle of Windows'.
    if (result != 0 || platform::exports_win32_handles)
        platform::close_exported_handle(handle.file[0]);
    api_->check(result, sharing);
    const MemoryRange whole{.size = location.allocation_size};
    result = api_->ExternalMemoryGetMappedBuffer(&imported.address, imported.memory, &whole);
    if (result != 0) api_->DestroyExternalMemory(imported.memory);
    api_->check(result, sharing);
    imports_[location.allocation] = imported;
    return imported.address + location.offset;
}

void Interop::release_import(vulkan::AllocationId allocation) noexcept {
    std::unique_lock lock(mutex_);
    const auto entry = imports_.extract(allocation);
    lock.unlock();  // Freeing may wait for CUDA's work.
    if (entry.empty()) return;
    const ContextScope scope(*this);
    api_->MemFree(entry.mapped().address);
    api_->DestroyExternalMemory(entry.mapped().memory);
}

void Interop::try_wait_idle() const noexcept {
    const ContextScope scope(*this);
    api_->CtxSynchronize();
}

void Interop::wait_idle() const {
    const ContextScope scope(*this);
    api_->check(api_->CtxSynchronize(), "wait for CUDA's work");
}

void Interop::copy(Address target, Address source, std::span<const CopyAxis> axes,
                   std::uint32_t size) {
    if (std::ranges::any_of(axes, [](const CopyAxis& axis) { return axis.count == 0; })) return;
    const std::vector<CopyAxis> merged = merge_axes(axes);
    const CopyAxis first = merged.empty() ? CopyAxis{1, size, size} : merged.front();
    const ContextScope scope(*this);
    wait_idle();
    if (merged.size() <= 1 && first.target_stride == size && first.source_stride == size) {
        api_->check(api_->MemcpyDtoD(target, source, first.count * size), copying);
    } else {
        copy_strided(target, source, merged, size);
    }
    wait_idle();
}

void Interop::copy_strided(Address target, Address source, std::span<const CopyAxis> axes,
                           std::uint32_t size) {
    const std::scoped_lock lock(mutex_);
    if (module_ == nullptr) {
        const std::string code(embedded("cuda/copy_strided.ptx"));
        api_->check(api_->ModuleLoadData(&module_, code.c_str()), copying);
    }
    Function function = nullptr;
    api_->check(api_->ModuleGetFunction(&function, module_, "copy_strided"), copying);

    // 48 axes are enough: each has at least two elements, and no array has more than 2^48.
    std::array<CopyAxis, 48> table{};
    std::uint64_t count = 1;
    for (std::size_t i = 0; i < axes.size(); ++i) count *= (table.at(i) = axes[i]).count;
    auto rank = static_cast<std::uint32_t>(axes.size());
    std::array<void*, 6> arguments{&target, &source, &count, &size, &rank, table.data()};
    constexpr unsigned threads = 256;
    const auto groups = static_cast<unsigned>(divide_up(count, threads));
    api_->check(api_->LaunchKernel(function, groups, 1, 1, threads, 1, 1, 0, nullptr,
                                   arguments.data(), nullptr),
                copying);
}

}  // namespace pumice::cuda
