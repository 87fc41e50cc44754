#include "runtime/debug/report_collector.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <exception>
#include <mutex>
#include <tuple>
#include <vector>

#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "runtime/debug/bounds_message.hpp"
#include "runtime/debug/printing.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::runtime {
namespace {

using text::cat;

constexpr std::uint64_t default_print_bytes = std::uint64_t{4} << 20;
/// The shader's 32-bit count of words runs past the end of a full buffer, and must not wrap.
constexpr std::uint64_t max_print_bytes = std::uint64_t{1} << 30;
constexpr std::uint64_t print_overhead =
    sizeof(spirv::PrintHeader) + (std::uint64_t{4} * spirv::max_message_words);

/// Returns the capacity of the printf buffer, which PUMICE_PRINTF_BYTES may set.
std::uint64_t print_bytes(const DeviceInfo& device) {
    const std::string given = platform::environment_variable("PUMICE_PRINTF_BYTES");
    if (given.empty()) return default_print_bytes;
    const std::uint64_t most =
        std::min(max_print_bytes, device.limits.max_storage_binding - print_overhead);
    const std::uint64_t bytes = text::parse_number<std::uint64_t>(given).value_or(0);
    if (bytes < 4 || bytes > most) {
        throw LimitError(cat("PUMICE_PRINTF_BYTES is '", given, "', but on ", device.name,
                             " it must be a number from 4 to ", most, "."));
    }
    return bytes / 4 * 4;
}

/// Removes one Struct from the front of `words`, and returns it.
template <class Struct>
Struct pop_front(std::span<const std::uint32_t>& words) {
    std::array<std::uint32_t, sizeof(Struct) / 4> own{};
    std::ranges::copy(words.first(own.size()), own.begin());
    words = words.subspan(own.size());
    return std::bit_cast<Struct>(own);
}

}  // namespace

ReportCollector::ReportCollector(Device device)
    : device_(std::move(device)),
      after_waits_(device_.context()->stream(), [this] { deliver(); }) {}

ReportCollector::~ReportCollector() {
    try {
        if (!device_.context()->stream().lost()) deliver();
    } catch (const std::exception& fault) {
        vulkan::write_late_fault(fault.what());
    } catch (...) {  // NOLINT(bugprone-empty-catch): the wait was interrupted.
    }
}

std::shared_ptr<ReportDecoder> ReportCollector::add_pipeline(const Shader& shader,
                                                             spirv::ProbeTables probes) {
    const auto decoder = std::make_shared<ReportDecoder>(device_, shader, std::move(probes));
    const vulkan::FaultCheck::Suppression
        hold;  // An allocation may wait, which must not call `deliver`.
    const std::scoped_lock lock(mutex_);
    if (!prints_ && !decoder->probes.formats.empty()) {
        print_bytes_ = print_bytes(device_.info());
        prints_.emplace(device_.context(), sizeof(spirv::PrintHeader),
                        print_bytes_ + print_overhead);
    }
    if (!faults_ && !decoder->probes.sites.empty()) {
        faults_.emplace(
            device_.context(), sizeof(spirv::FaultHeader),
            sizeof(spirv::FaultHeader) + (spirv::max_faults * sizeof(spirv::BoundsFault)));
    }
    decoder->pipeline_id = ++last_pipeline_id_;
    return decoders_[decoder->pipeline_id] = decoder;
}

std::uint32_t ReportCollector::next_dispatch_id() {
    return static_cast<std::uint32_t>(dispatches_++ % UINT32_MAX) + 1;
}

void ReportCollector::add_report_buffers(const ReportDecoder& decoder,
                                         spirv::ProbeSettings& settings,
                                         vulkan::Arguments& arguments) {
    settings.kernel = decoder.pipeline_id;
    if (!decoder.probes.formats.empty()) {
        settings.print_words = static_cast<std::uint32_t>(print_bytes_ / 4);
        prints_->add_to(arguments);
    }
    if (!decoder.probes.sites.empty()) faults_->add_to(arguments);
}

/// Passes new messages to the print handler, and then throws a BoundsError if there was a fault.
void ReportCollector::deliver() {
    vulkan::require_vulkan();
    std::optional<std::string> fault;
    try {
        fault = collect();
    } catch (const DeviceError&) {
        deliver_messages();  // Print the messages that were read before the failure.
        throw;
    }
    try {
        deliver_messages();
    } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (fault) pending_fault_ = std::move(fault);
        throw;
    }
    if (fault) throw BoundsError(*fault);
}

/// Empties the report buffers. Queues their messages, and returns the message of a fault, if any.
std::optional<std::string> ReportCollector::collect() {
    const vulkan::FaultCheck::Suppression hold;
    const std::scoped_lock lock(mutex_);
    if ((prints_ && prints_->has_unread()) || (faults_ && faults_->has_unread())) {
        // A pipeline that no kernel or graph holds cannot report again, so its decoder is
        // dropped once this last reading is done.
        std::vector<std::uint32_t> unused;
        for (const auto& [pipeline_id, decoder] : decoders_) {
            if (decoder.use_count() == 1) unused.push_back(pipeline_id);
        }
        if (prints_) prints_->read_and_reset([this](Words words) { read_prints(words); });
        if (faults_) faults_->read_and_reset([this](Words words) { read_faults(words); });
        for (const std::uint32_t pipeline_id : unused) decoders_.erase(pipeline_id);
    }
    return std::exchange(pending_fault_, {});
}

/// Returns the decoder for a report. Throws if the id is unknown or `in_range` is false: without
/// robust buffer access, a shader's stray write can corrupt a report buffer.
const ReportDecoder& ReportCollector::decoder_for(std::uint32_t pipeline_id, bool in_range) const {
    const auto found = decoders_.find(pipeline_id);
    if (in_range && found != decoders_.end()) return *found->second;
    throw Error(
        "A shader has written over the reports of printf or checked mode. Look for a stray "
        "pointer, or run with PUMICE_CHECK=1.");
}

void ReportCollector::read_prints(Words words) const {
    const auto header = pop_front<spirv::PrintHeader>(words);
    const std::uint64_t end = std::min<std::uint64_t>(header.words, print_bytes_ / 4);
    std::vector<std::string> messages;
    for (std::size_t at = 0; at < end;) {
        const auto& formats = decoder_for(words[at]).probes.formats;
        decoder_for(words[at], words[at + 1] < formats.size());
        const spirv::PrintFormat& format = formats[words[at + 1]];
        messages.push_back(format.text(words.subspan(at + 2, format.words())));
        at += 2 + format.words();
    }
    const std::uint64_t dropped = header.dropped_low | std::uint64_t{header.dropped_high} << 32U;
    if (dropped != 0) {
        messages.push_back(cat("pumice: ", dropped, dropped == 1 ? " message" : " messages",
                               " of printf dropped: the limit between two waits is ", print_bytes_,
                               " bytes. Print less, or raise it with PUMICE_PRINTF_BYTES."));
    }
    queue_messages(std::move(messages));
}

void ReportCollector::read_faults(Words words) {
    const auto header = pop_front<spirv::FaultHeader>(words);
    std::vector<spirv::BoundsFault> faults(std::min(header.faults, spirv::max_faults));
    if (faults.empty() || pending_fault_) return;
    for (spirv::BoundsFault& fault : faults) fault = pop_front<spirv::BoundsFault>(words);
    const spirv::BoundsFault lowest =
        std::ranges::min(faults, {}, [](const spirv::BoundsFault& it) {
            return std::tuple(it.invocation[2], it.invocation[1], it.invocation[0]);
        });
    const std::size_t sites = decoder_for(lowest.kernel).probes.sites.size();
    const ReportDecoder& decoder = decoder_for(lowest.kernel, lowest.site - 1 < sites);
    pending_fault_ = bounds_error_message(decoder.shader, decoder.probes.sites[lowest.site - 1],
                                          lowest, header.invocations);
}

}  // namespace pumice::runtime
