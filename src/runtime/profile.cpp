#include "pumice/profile.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "pumice/files.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "vulkan/device/open_contexts.hpp"
#include "vulkan/timing/profile_log.hpp"
#include "vulkan/timing/timestamps.hpp"

namespace pumice {

using vulkan::ProfileLog;

/// A ProfileState is what the copies of a Profile share: the log of its latest start.
class runtime::ProfileState {
public:
    explicit ProfileState(std::optional<Device> device) : device_(std::move(device)) {
        if (device_) vulkan::require_timestamps(device_->context()->physical(), "A profile");
    }
    ProfileState(const ProfileState&) = delete;
    ProfileState& operator=(const ProfileState&) = delete;
    ~ProfileState() {
        if (log_) log_->stop();
    }

    void start() {
        vulkan::Recording::forbid("start a profile");
        finish_deferred_work();
        const std::scoped_lock lock(mutex_);
        if (log_) log_->stop();
        log_ = ProfileLog::start(device_ ? device_->context().get() : nullptr);
        is_running_ = true;
    }

    void stop() {
        if (!is_running_.exchange(false)) return;
        const auto deactivate = [](ProfileLog* log) { log->stop(); };
        const std::shared_ptr<ProfileLog> log = this->log();
        const std::unique_ptr<ProfileLog, decltype(deactivate)> stopping(log.get(), deactivate);
        finish_deferred_work();
    }

    /// Waits for the commands that have been timed, and returns the log with their times.
    std::shared_ptr<ProfileLog> finished_log() const {
        if (is_running_) finish_deferred_work();
        for (const auto& context : contexts()) context->stream().deliver_timings();
        return log();
    }

private:
    std::shared_ptr<ProfileLog> log() const {
        const std::scoped_lock lock(mutex_);
        return log_;
    }

    /// Returns the devices that are profiled. A lost one counts only if it was named.
    std::vector<std::shared_ptr<vulkan::Context>> contexts() const {
        if (device_) return {device_->context()};
        auto open = vulkan::open_contexts();
        std::erase_if(open, [](const auto& context) { return context->stream().lost(); });
        return open;
    }

    void finish_deferred_work() const {
        const vulkan::Recording::Pause outside_graphs;
        for (const auto& context : contexts()) context->finish_deferred_work();
    }

    std::optional<Device> device_;
    mutable std::mutex mutex_;
    std::shared_ptr<ProfileLog> log_;
    std::atomic<bool> is_running_ = false;
};

namespace {

std::vector<ProfileEntry> entries_of(const ProfileLog& log, bool kernels) {
    std::vector<ProfileEntry> entries;
    log.with_results([&](const ProfileLog::Results& results) {
        for (const ProfileLog::Total& total : results.totals) {
            if (total.is_kernel == kernels)
                entries.push_back({total.name, total.calls, total.seconds});
        }
    });
    std::ranges::stable_sort(entries, std::greater(), &ProfileEntry::seconds);
    return entries;
}

std::string fixed(double number, int decimals) {
    std::array<char, 64> digits{};
    char* const first = digits.data();
    return {first,
            std::to_chars(first, first + digits.size(), number, std::chars_format::fixed, decimals)
                .ptr};
}

std::string duration_text(double seconds) {
    if (seconds >= 1) return fixed(seconds, 3) + " s ";
    return seconds >= 1e-3 ? fixed(seconds * 1e3, 3) + " ms" : fixed(seconds * 1e6, 1) + " us";
}

/// Returns a line of the table. The name comes last, since it may be of any length.
std::string table_line(const std::array<std::string, 4>& numbers, std::string_view name) {
    constexpr std::array<std::size_t, 4> widths{11, 8, 10, 13};
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
        const std::string& cell = numbers[column];
        line.append(std::max(widths[column], cell.size() + 1) - cell.size(), ' ').append(cell);
    }
    return text::cat(line, "  ", text::printable(name));
}

std::string json_string(std::string_view bytes) {
    constexpr std::string_view hex_digits = "0123456789abcdef";
    std::string quoted = "\"";
    for (const char letter : text::valid_utf8(bytes)) {
        const auto code = static_cast<unsigned char>(letter);
        if (code < ' ') {
            quoted += text::cat("\\u00", hex_digits[code / 16], hex_digits[code % 16]);
            continue;
        }
        if (letter == '"' || letter == '\\') quoted += '\\';
        quoted += letter;
    }
    return quoted + '"';
}

/// Returns the events in Chrome's Trace Event Format, with each device as a process.
std::string trace_of(const ProfileLog::Results& results) {
    std::string json = R"({"traceEvents":[)";
    const auto add = [&](const std::string& event) {
        json.append(json.back() == '[' ? "\n" : ",\n").append(event);
    };
    for (std::size_t track = 0; track < results.tracks.size(); ++track) {
        add(text::cat(R"({"name":"process_name","ph":"M","pid":)", track + 1,
                      R"(,"tid":1,"args":{"name":)", json_string(results.tracks[track].device),
                      "}}"));
    }
    std::vector<std::string> names;
    std::uint64_t calls = 0;
    for (const ProfileLog::Total& total : results.totals) {
        names.push_back(json_string(total.name));
        calls += total.calls;
    }
    for (const ProfileLog::Event& event : results.events) {
        add(text::cat(R"({"name":)", names[event.total], R"(,"cat":")",
                      results.totals[event.total].is_kernel ? "kernel" : "transfer",
                      R"(","ph":"X","ts":)", fixed(event.start * 1e6, 3), R"(,"dur":)",
                      fixed(event.seconds * 1e6, 3), R"(,"pid":)", event.track + 1,
                      R"(,"tid":1})"));
    }
    return json += text::cat("\n", R"(],"otherData":{"omitted_events":)",
                             calls - results.events.size(), "}}\n");
}

}  // namespace

Profile::Profile(const std::optional<Device>& device)
    : state_(std::make_shared<runtime::ProfileState>(device)) {
    start();
}

void Profile::start() const { state_->start(); }
void Profile::stop() const { state_->stop(); }

std::vector<ProfileEntry> Profile::kernels() const {
    return entries_of(*state_->finished_log(), true);
}

std::vector<ProfileEntry> Profile::transfers() const {
    return entries_of(*state_->finished_log(), false);
}

std::string Profile::table() const {
    const std::shared_ptr<ProfileLog> log = state_->finished_log();
    const std::array sections{entries_of(*log, true), entries_of(*log, false)};
    ProfileEntry all{"(total)"};
    for (const std::vector<ProfileEntry>& entries : sections) {
        for (const ProfileEntry& entry : entries) {
            all.calls += entry.calls;
            all.seconds += entry.seconds;
        }
    }
    if (all.calls == 0) return "No work ran on a device during the profile.";
    const auto line_of = [&](const ProfileEntry& entry) {
        const double share = all.seconds > 0 ? entry.seconds / all.seconds : 0;
        return table_line(
            {duration_text(entry.seconds), fixed(100 * share, 1) + "%", std::to_string(entry.calls),
             duration_text(entry.seconds / static_cast<double>(entry.calls))},
            entry.name);
    };
    std::vector<std::string> lines;
    for (std::size_t section = 0; section < sections.size(); ++section) {
        if (sections[section].empty()) continue;
        lines.push_back(table_line({"time", "share", "calls", "per call"},
                                   section == 0 ? "kernel" : "transfer"));
        for (const ProfileEntry& entry : sections[section]) lines.push_back(line_of(entry));
    }
    lines.push_back(line_of(all));
    return text::join(lines, "\n");
}

void Profile::save(const std::filesystem::path& path) const {
    const std::string json = state_->finished_log()->with_results(trace_of);
    write_file(path, std::as_bytes(std::span(json)));
}

Profile profile(const std::function<void()>& body, const std::optional<Device>& device) {
    Profile measured(device);  // If `body` throws, its destructor stops it.
    body();
    measured.stop();
    return measured;
}

}  // namespace pumice
