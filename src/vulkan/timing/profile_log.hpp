#pragma once

// The results of a pumice::Profile.
//
// While a log is active, the Encoder puts timestamps around each labelled command, and keeps them
// in its BatchTimings. They reach the log once the batch has finished.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pumice::vulkan {

class Context;

/// A CommandLabel is what a profile calls a command. A command with no name is not timed.
struct CommandLabel {
    /// The text must last as long as any graph that holds the command.
    std::string_view name{};
    /// This is set for a dispatch or a draw, unless that only moves data.
    bool is_kernel = false;
};

/// A ProfileLog adds up the device time of commands by their labels. Any thread may use it.
class ProfileLog {
public:
    /// A Total sums up all the commands that have one label.
    struct Total {
        std::string name;
        bool is_kernel = false;
        std::uint64_t calls = 0;
        double seconds = 0;
    };
    /// A Track is the timeline of one device, which starts at its first command.
    struct Track {
        std::string device;
        std::uint64_t latest_tick = 0;
        double latest_start = 0;
    };
    /// An Event is one command. It refers to its Total and its Track by index.
    struct Event {
        std::uint32_t total = 0, track = 0;
        double start = 0, seconds = 0;
    };
    struct Results {
        std::vector<Total> totals;
        std::vector<Track> tracks;
        std::vector<Event> events;
    };
    /// Later commands count only in the totals, so that a long profile does not grow.
    static constexpr std::size_t max_events = 250'000;

    /// Makes a log of one device, or of all if `context` is null, and activates it.
    static std::shared_ptr<ProfileLog> start(const Context* context);
    /// Deactivates the log. The commands that were recorded before still reach it.
    void stop();

    static bool any_active() { return active_count_.load(std::memory_order_relaxed) != 0; }
    static std::vector<std::shared_ptr<ProfileLog>> active_for(const Context& context);

    /// Adds a command that ran between two timestamps. Each device's come in order.
    void add(Context& context, const CommandLabel& label, std::uint64_t begin, std::uint64_t end);
    /// Calls `read(const Results&)`, during which nothing is added.
    template <class Read>
    auto with_results(const Read& read) const {
        const std::scoped_lock lock(mutex_);
        return read(results_);
    }

private:
    static inline std::atomic<std::size_t> active_count_ = 0;

    const Context* context_ = nullptr;
    mutable std::mutex mutex_;
    Results results_;
    std::map<std::pair<std::string, bool>, std::uint32_t> total_by_label_;
    std::map<std::uint64_t, std::uint32_t> track_by_stream_;
};

}  // namespace pumice::vulkan
