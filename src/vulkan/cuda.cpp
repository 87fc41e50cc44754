#include "vulkan/cuda.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace pumice::vulkan {
namespace {

constexpr std::uint32_t nvidia = 0x10DE;
constexpr std::string_view sharing = "share memory with CUDA";
constexpr std::string_view copying = "copy a CUDA tensor";

/// The same walk over as few axes as can be, innermost first.
std::vector<CopyAxis> merged(std::span<const CopyAxis> axes) {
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

/// Makes the context this thread's, and then puts back whichever was.
class Cuda::Current {
public:
    explicit Current(const Cuda& cuda)
        : api_(cuda.api_), pushed_(api_->CtxPushCurrent(cuda.context_) == 0) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
        cuda::Context ours = nullptr;
        if (pushed_) api_->CtxPopCurrent(&ours);
    }

private:
    const cuda::Api* api_;
    bool pushed_;
};

bool Cuda::suits(const DeviceInfo& device) {
    return device.vendor_id == nvidia && device.kind == DeviceKind::discrete &&
           device.has(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
}

Cuda::Cuda(const DeviceApi& vulkan, const DeviceInfo& device)
    : api_(&cuda::api()), vulkan_(&vulkan) {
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

Cuda::~Cuda() {
    if (module_ != nullptr) {
        const Current current(*this);
        api_->ModuleUnload(module_);
    }
    api_->DevicePrimaryCtxRelease(device_);
}

cuda::Address Cuda::map(VkDeviceMemory memory, std::uint64_t size, bool dedicated) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = mappings_.find(memory); found != mappings_.end())
        return found->second.address;

    const Current current(*this);
    const VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory,
                                       VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    cuda::MemoryImport import{.size = size, .flags = dedicated ? cuda::dedicated_memory : 0};
    check(vulkan_->GetMemoryFdKHR(vulkan_->device, &request, import.file.data()), sharing);
    Mapping mapping;
    cuda::Result result = api_->ImportExternalMemory(&mapping.memory, &import);
    // CUDA owns the handle only if the import succeeds.
    if (result != 0) platform::close_exported_handle(import.file[0]);
    api_->check(result, sharing);
    const cuda::MemoryRange whole{.size = size};
    result = api_->ExternalMemoryGetMappedBuffer(&mapping.address, mapping.memory, &whole);
    if (result != 0) api_->DestroyExternalMemory(mapping.memory);
    api_->check(result, sharing);
    mappings_[memory] = mapping;
    return mapping.address;
}

void Cuda::unmap(VkDeviceMemory memory) noexcept {
    std::unique_lock lock(mutex_);
    const auto entry = mappings_.extract(memory);
    lock.unlock();  // Freeing may wait for CUDA's work.
    if (entry.empty()) return;
    const Current current(*this);
    api_->MemFree(entry.mapped().address);
    api_->DestroyExternalMemory(entry.mapped().memory);
}

void Cuda::drain() const noexcept {
    const Current current(*this);
    api_->CtxSynchronize();
}

void Cuda::finish() const {
    const Current current(*this);
    api_->check(api_->CtxSynchronize(), "wait for CUDA's work");
}

void Cuda::copy(cuda::Address target, cuda::Address source, std::span<const CopyAxis> axes,
                std::uint32_t size) {
    if (std::ranges::any_of(axes, [](const CopyAxis& axis) { return axis.count == 0; })) return;
    const std::vector<CopyAxis> walk = merged(axes);
    const CopyAxis first = walk.empty() ? CopyAxis{1, size, size} : walk.front();
    const Current current(*this);
    finish();
    if (walk.size() <= 1 && first.target_stride == size && first.source_stride == size) {
        api_->check(api_->MemcpyDtoD(target, source, first.count * size), copying);
    } else {
        copy_strided(target, source, walk, size);
    }
    finish();
}

void Cuda::copy_strided(cuda::Address target, cuda::Address source, std::span<const CopyAxis> axes,
                        std::uint32_t size) {
    const std::scoped_lock lock(mutex_);
    if (module_ == nullptr) {
        const std::string code(embedded("vulkan/copy_strided.ptx"));
        api_->check(api_->ModuleLoadData(&module_, code.c_str()), copying);
    }
    cuda::Function function = nullptr;
    api_->check(api_->ModuleGetFunction(&function, module_, "copy_strided"), copying);

    // Each axis has at least two elements, and no array has more than 2^48.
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

}  // namespace pumice::vulkan
