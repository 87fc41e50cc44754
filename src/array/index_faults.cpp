#include "array/index_faults.hpp"

#include <atomic>
#include <cstring>
#include <functional>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::array {

IndexFaults::IndexFaults(const Device& device)
    : record_(
          vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot, 4 * record_words)) {
    std::memset(record_->mapped(), 0, record_->size());
    fault_check_.emplace(device.context()->stream(), [this] { throw_if_recorded(); });
}

std::uint32_t IndexFaults::add_site(const Site& site) {
    const std::scoped_lock lock(mutex_);
    auto number = static_cast<std::uint32_t>(std::hash<std::string>()(site.fault));
    while (number == 0 || sites_.try_emplace(number, site).first->second != site) ++number;
    return number;
}

Buffer IndexFaults::buffer() const {
    const TypePtr type = layout::buffer_type({record_words}, type_of<std::uint32_t>());
    return runtime::buffer_view_of(record_, Layout(type, "index faults"), Buffer::Origin::array);
}

void IndexFaults::throw_if_recorded() {
    auto* words = reinterpret_cast<std::uint32_t*>(record_->mapped());
    const std::atomic_ref first(words[0]);
    const std::uint32_t site = first.load() != 0 ? first.exchange(0) : 0;
    if (site == 0) return;
    const auto index = static_cast<std::int64_t>(std::uint64_t{words[3]} << 32U | words[1]);
    const std::uint64_t length =
        std::uint64_t{std::atomic_ref(words[4]).exchange(0)} << 32U | words[2];
    const std::scoped_lock lock(mutex_);
    throw BoundsError(text::cat(sites_[site].fault, ": index ", index, ", but its length is ",
                                length, ".\n  ", sites_[site].consequence));
}

}  // namespace pumice::array
