#include "runtime/debug/reports.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "runtime/debug/report_collector.hpp"
#include "support/checked.hpp"
#include "vulkan/pipeline/pipeline.hpp"

namespace pumice::runtime {

Reporter::Reporter(const Device& device, const Shader& shader, spirv::ProbeTables probes,
                   const Signature& signature)
    : collector_(&device.attachment<ReportCollector>()),
      decoder_(collector_->add_pipeline(shader, std::move(probes))) {
    for (const spirv::MeasuredArray& array : decoder_->probes.measured) {
        // A block that an earlier pass added, such as the offset of a part of the grid, is not in
        // the signature. It has no run-time array, so the length that it is given is never used.
        const bool is_hidden = array.parameter >= signature.descriptor_of.size();
        sized_descriptors_.push_back(
            is_hidden ? 0 : signature.descriptor_of[array.parameter].value_or(0));
    }
}

std::uint32_t Reporter::next_dispatch_id() const { return collector_->next_dispatch_id(); }

vulkan::MemoryPtr Reporter::add_to(vulkan::Arguments& arguments, const ReportScope& scope) const {
    // Pass the lengths as uniforms, since OpArrayLength has only 32 bits.
    std::vector<std::uint64_t> lengths;
    for (std::size_t index = 0; index < sized_descriptors_.size(); ++index) {
        const std::uint64_t size =
            vulkan::bound_size(arguments.descriptors[sized_descriptors_[index]]);
        lengths.push_back(decoder_->probes.measured[index].placement.length_in(size));
    }
    spirv::ProbeSettings settings{
        .first = scope.first,
        .last = scope.last,
        .dispatch = scope.dispatch_id != 0 ? scope.dispatch_id : next_dispatch_id(),
        .last_requested = scope.last_requested};
    const std::uint64_t size = round_up(sizeof settings + std::span(lengths).size_bytes(), 16);
    auto memory = vulkan::Memory::make(decoder_->context(), vulkan::MemoryKind::constants, size);
    arguments.descriptors.push_back(memory->descriptor(0, size));
    arguments.uses.push_back({memory.get()});
    arguments.uses.push_back({decoder_.get()});
    collector_->add_report_buffers(*decoder_, settings, arguments);
    std::memcpy(memory->mapped(), &settings, sizeof settings);
    std::ranges::copy(std::as_bytes(std::span(lengths)), memory->mapped() + sizeof settings);
    return memory;
}

}  // namespace pumice::runtime
