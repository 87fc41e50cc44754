#include "runtime/debug/reports.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "runtime/debug/report_collector.hpp"
#include "support/checked.hpp"

namespace pumice::runtime {

Reporter::Reporter(const Device& device, const Shader& shader, spirv::ProbeTables probes,
                   const Signature& signature)
    : collector_(&device.attachment<ReportCollector>()),
      decoder_(collector_->add_pipeline(shader, std::move(probes))) {
    for (const std::size_t parameter : decoder_->probes.measured) {
        sized_descriptors_.push_back(signature.descriptor_of[parameter].value_or(0));
    }
}

std::uint32_t Reporter::next_dispatch_id() const { return collector_->next_dispatch_id(); }

vulkan::MemoryPtr Reporter::add_to(vulkan::Arguments& arguments, const ReportScope& scope) const {
    // Pass the ranges as uniforms, since drivers get OpArrayLength wrong for large buffers.
    std::vector<std::uint32_t> sizes;
    for (const std::size_t descriptor : sized_descriptors_) {
        const std::uint64_t range = arguments.descriptors[descriptor].buffer.range;
        // A range beyond 32 bits is the VK_WHOLE_SIZE of a null descriptor.
        sizes.push_back(range > UINT32_MAX ? 0 : static_cast<std::uint32_t>(range));
    }
    spirv::ProbeSettings settings{
        .first = scope.first,
        .last = scope.last,
        .dispatch = scope.dispatch_id != 0 ? scope.dispatch_id : next_dispatch_id(),
        .last_requested = scope.last_requested};
    const std::uint64_t size = round_up(sizeof settings + (4 * sizes.size()), 16);
    auto memory = vulkan::Memory::make(decoder_->context(), vulkan::MemoryKind::constants, size);
    arguments.descriptors.push_back(memory->descriptor(0, size));
    arguments.uses.push_back({memory.get()});
    arguments.uses.push_back({decoder_.get()});
    collector_->add_report_buffers(*decoder_, settings, arguments);
    std::memcpy(memory->mapped(), &settings, sizeof settings);
    std::ranges::copy(std::as_bytes(std::span(sizes)), memory->mapped() + sizeof settings);
    return memory;
}

}  // namespace pumice::runtime
