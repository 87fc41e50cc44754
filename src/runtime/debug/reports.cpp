#include "runtime/debug/reports.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "compile/unit.hpp"
#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "runtime/debug/printing.hpp"
#include "support/checked.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/memory/mailbox.hpp"
#include "vulkan/stream/fault_check.hpp"
#include "vulkan/stream/waiting_mutex.hpp"

namespace pumice::runtime {

/// What the numbers in a pipeline's reports stand for. Each dispatch uses it, so a graph keeps it.
struct ReportKey : vulkan::Tracked {
    ReportKey(const Device& device, Shader shader, spirv::Probes probes)
        : Tracked(device.context()), shader(std::move(shader)), probes(std::move(probes)) {}

    Shader shader;
    spirv::Probes probes;
    std::uint32_t number = 0;
};

namespace {

using text::cat;
using Words = std::span<const std::uint32_t>;

constexpr std::uint64_t usual_print_bytes = std::uint64_t{4} << 20;
/// A shader's count of words must have room to overshoot.
constexpr std::uint64_t most_print_bytes = std::uint64_t{1} << 30;
constexpr std::uint64_t print_overhead =
    sizeof(spirv::PrintHeader) + (std::uint64_t{4} * spirv::max_message_words);

std::uint64_t print_bytes(const DeviceInfo& device) {
    const std::string given = platform::environment_variable("PUMICE_PRINTF_BYTES");
    if (given.empty()) return usual_print_bytes;
    const std::uint64_t most =
        std::min(most_print_bytes, device.limits.max_storage_binding - print_overhead);
    const std::uint64_t bytes = text::number_in<std::uint64_t>(given).value_or(0);
    if (bytes < 4 || bytes > most) {
        throw LimitError(cat("PUMICE_PRINTF_BYTES is '", given, "', but on ", device.name,
                             " it must be a number from 4 to ", most, "."));
    }
    return bytes / 4 * 4;
}

/// Takes a struct of words from the front.
template <class Struct>
Struct take(Words& words) {
    std::array<std::uint32_t, sizeof(Struct) / 4> own{};
    std::ranges::copy(words.first(own.size()), own.begin());
    words = words.subspan(own.size());
    return std::bit_cast<Struct>(own);
}

std::string index_text(const spirv::BoundsSite& site, const spirv::Fault& fault) {
    const std::uint64_t bits = fault.index_low | (std::uint64_t{fault.index_high} << 32U);
    if (site.unit != 0) {
        return cat("byte offset ", bits * site.unit, ", but its length is ",
                   std::uint64_t{fault.length} * site.unit, " bytes");
    }
    const std::int64_t with_sign =
        site.is_wide ? static_cast<std::int64_t>(bits) : static_cast<std::int32_t>(bits);
    return cat("index ", site.is_signed ? cat(with_sign) : cat(bits), ", but its length is ",
               fault.length);
}

/// "(3, 0, 0)".
std::string triple(const ReportScope::Id& id, std::uint64_t more = 0) {
    return cat("(", id[0] + more, ", ", id[1] + more, ", ", id[2] + more, ")");
}

std::string describe(const ReportKey& key, const spirv::Fault& fault, std::uint32_t invocations) {
    constexpr std::array<std::string_view, 3> accesses{"read of", "write to", "atomic on"};
    const spirv::BoundsSite& site = key.probes.sites.at(fault.site - 1);
    const compile::Source& source = key.shader.unit()->source();
    const std::string name = site.name(fault.outer);
    std::string message =
        cat(site.line != 0 ? cat(site.file, ":", site.line) : source.name, ": out-of-bounds ",
            accesses.at(static_cast<std::size_t>(site.access)), " ",
            name.empty() ? "an array, a vector or a matrix" : cat("'", name, "'"), ": ",
            index_text(site, fault), ", in invocation ", triple(fault.invocation), ".");
    if (const auto line = source.known_line(site.file, site.line)) {
        message += cat("\n    ", *line);
    }
    if (invocations > 1) {
        message += cat("\n  ", invocations, " invocations of that dispatch went out of bounds.");
    }
    if (!std::ranges::equal(fault.invocation, fault.last_wanted, std::less_equal())) {
        return cat(message, "\n  ", triple(fault.last_wanted, 1),
                   " threads were asked for, and this is one of the surplus threads that fill the "
                   "last workgroups. Have the shader return early in those.");
    }
    return cat(message, "\n  The access was skipped. Guard the index",
               site.open_ended ? ", or bind more data." : ".");
}

}  // namespace

/// A device's mailboxes, and the keys to what they hold.
class ReportDesk {
public:
    explicit ReportDesk(Device device)
        : device_(std::move(device)), check_(device_.context()->stream(), [this] { check(); }) {}
    ReportDesk(const ReportDesk&) = delete;
    ReportDesk& operator=(const ReportDesk&) = delete;

    ~ReportDesk() {
        try {
            if (!device_.context()->stream().lost()) check();
        } catch (const std::exception& fault) {
            vulkan::write_late_fault(fault.what());
        } catch (...) {  // NOLINT(bugprone-empty-catch): the wait was interrupted.
        }
    }

    std::shared_ptr<ReportKey> enrol(const Shader& shader, spirv::Probes probes) {
        const auto key = std::make_shared<ReportKey>(device_, shader, std::move(probes));
        const vulkan::FaultCheck::Hold hold;  // Allocating may wait.
        const std::scoped_lock lock(mutex_);
        if (!prints_ && !key->probes.formats.empty()) {
            print_bytes_ = print_bytes(device_.info());
            prints_.emplace(device_.context(), sizeof(spirv::PrintHeader),
                            print_bytes_ + print_overhead);
        }
        if (!faults_ && !key->probes.sites.empty()) {
            faults_.emplace(
                device_.context(), sizeof(spirv::FaultHeader),
                sizeof(spirv::FaultHeader) + (spirv::max_faults * sizeof(spirv::Fault)));
        }
        key->number = ++enrolled_;
        return keys_[key->number] = key;
    }

    std::uint32_t new_dispatch() {
        return static_cast<std::uint32_t>(dispatches_++ % UINT32_MAX) + 1;
    }

    /// Needs no lock: the mailboxes of a key are made before it is handed out, and then stay.
    void add_mailboxes(const ReportKey& key, spirv::ProbeSettings& settings,
                       vulkan::Arguments& arguments) {
        settings.kernel = key.number;
        if (!key.probes.formats.empty()) {
            settings.print_words = static_cast<std::uint32_t>(print_bytes_ / 4);
            prints_->add_to(arguments);
        }
        if (!key.probes.sites.empty()) faults_->add_to(arguments);
    }

private:
    void check() {
        vulkan::require_vulkan();
        std::optional<std::string> fault;
        try {
            fault = collect();
        } catch (const DeviceError&) {
            deliver_messages();  // Those that were read before the failure.
            throw;
        }
        try {
            deliver_messages();
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            if (fault) fault_ = std::move(fault);
            throw;
        }
        if (fault) throw BoundsError(*fault);
    }

    /// Queues the messages, and gives the fault, if there is one.
    std::optional<std::string> collect() {
        const vulkan::FaultCheck::Hold hold;
        const std::scoped_lock lock(mutex_);
        if ((prints_ && prints_->due()) || (faults_ && faults_->due())) {
            // These can run no more, so their last reports are about to be read.
            std::vector<std::uint32_t> spent;
            for (const auto& [number, key] : keys_) {
                if (key.use_count() == 1) spent.push_back(number);
            }
            if (prints_) prints_->empty([this](Words words) { read_prints(words); });
            if (faults_) faults_->empty([this](Words words) { read_faults(words); });
            for (const std::uint32_t number : spent) keys_.erase(number);
        }
        return std::exchange(fault_, {});
    }

    /// Where the device does not confine a shader to its buffers, one can write over a mailbox.
    const ReportKey& key_of(std::uint32_t number, bool fits = true) const {
        const auto found = keys_.find(number);
        if (fits && found != keys_.end()) return *found->second;
        throw Error(
            "A shader has written over the reports of printf or checked mode. Look for a stray "
            "pointer, or run with PUMICE_CHECK=1.");
    }

    void read_prints(Words words) const {
        const auto header = take<spirv::PrintHeader>(words);
        const std::uint64_t end = std::min<std::uint64_t>(header.words, print_bytes_ / 4);
        std::vector<std::string> messages;
        for (std::size_t at = 0; at < end;) {
            const auto& formats = key_of(words[at]).probes.formats;
            key_of(words[at], words[at + 1] < formats.size());
            const spirv::PrintFormat& format = formats[words[at + 1]];
            messages.push_back(format.text(words.subspan(at + 2, format.words())));
            at += 2 + format.words();
        }
        const std::uint64_t dropped = header.dropped_low | std::uint64_t{header.dropped_high}
                                                               << 32U;
        if (dropped != 0) {
            messages.push_back(cat("pumice: ", dropped, dropped == 1 ? " message" : " messages",
                                   " of printf dropped: the limit between two waits is ",
                                   print_bytes_,
                                   " bytes. Print less, or raise it with PUMICE_PRINTF_BYTES."));
        }
        queue_messages(std::move(messages));
    }

    void read_faults(Words words) {
        const auto header = take<spirv::FaultHeader>(words);
        std::vector<spirv::Fault> faults(std::min(header.faults, spirv::max_faults));
        if (faults.empty() || fault_) return;
        for (spirv::Fault& fault : faults) fault = take<spirv::Fault>(words);
        const spirv::Fault lowest = std::ranges::min(faults, {}, [](const spirv::Fault& it) {
            return std::tuple(it.invocation[2], it.invocation[1], it.invocation[0]);
        });
        const std::size_t sites = key_of(lowest.kernel).probes.sites.size();
        fault_ =
            describe(key_of(lowest.kernel, lowest.site - 1 < sites), lowest, header.invocations);
    }

    Device device_;
    std::atomic<std::uint64_t> dispatches_ = 0;
    /// Held while waiting for the mailboxes, so that no wait ends ahead of their reading.
    vulkan::WaitingMutex mutex_{"printf buffer"};
    std::optional<vulkan::Mailbox> prints_, faults_;
    std::uint64_t print_bytes_ = 0;
    std::map<std::uint32_t, std::shared_ptr<ReportKey>> keys_;
    std::uint32_t enrolled_ = 0;
    /// One that has been read, and not yet thrown.
    std::optional<std::string> fault_;
    vulkan::FaultCheck check_;
};

Reporter::Reporter(const Device& device, const Shader& shader, spirv::Probes probes,
                   const Signature& signature)
    : desk_(&device.attachment<ReportDesk>()), key_(desk_->enrol(shader, std::move(probes))) {
    for (const std::size_t parameter : key_->probes.measured) {
        measured_.push_back(signature.descriptor_of[parameter].value_or(0));
    }
}

std::uint32_t Reporter::new_dispatch() const { return desk_->new_dispatch(); }

Reporter::Completed Reporter::complete(vulkan::Arguments arguments,
                                       const ReportScope& scope) const {
    // The host tells the sizes, since drivers get those of large buffers wrong.
    std::vector<std::uint32_t> sizes;
    for (const std::size_t descriptor : measured_) {
        const std::uint64_t range = arguments.descriptors[descriptor].buffer.range;
        sizes.push_back(range > UINT32_MAX ? 0 : static_cast<std::uint32_t>(range));  // A null one.
    }
    spirv::ProbeSettings settings{.first = scope.first,
                                  .last = scope.last,
                                  .dispatch = scope.dispatch != 0 ? scope.dispatch : new_dispatch(),
                                  .last_wanted = scope.last_wanted};
    const std::uint64_t size = round_up(sizeof settings + (4 * sizes.size()), 16);
    const auto memory = vulkan::Memory::make(key_->context(), vulkan::MemoryKind::constants, size);
    arguments.descriptors.push_back(memory->descriptor(0, size));
    arguments.uses.push_back({memory.get()});
    arguments.uses.push_back({key_.get()});
    desk_->add_mailboxes(*key_, settings, arguments);
    std::memcpy(memory->mapped(), &settings, sizeof settings);
    std::ranges::copy(std::as_bytes(std::span(sizes)), memory->mapped() + sizeof settings);
    return {std::move(arguments), memory};
}

}  // namespace pumice::runtime
