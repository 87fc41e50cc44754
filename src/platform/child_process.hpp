#pragma once

// Child processes: starting one, exchanging bytes with it, and learning how it ended.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pumice::platform {

/// One end of the two-way byte stream between a ChildProcess and its parent. It owns nothing.
class Channel {
public:
    explicit Channel(std::intptr_t handle) : handle_(handle) {}

    /// Sends all the bytes. Returns false if the other process has gone, as `receive` then does.
    bool send(std::span<const std::byte> bytes) const;
    /// Tells the other process that no more bytes will come. None can be received after that.
    void finish_sending() const;
    /// Waits until `out` is full. Returns false if the other process has gone.
    bool receive(std::span<std::byte> out) const;

    /// Waits at most `limit` for any of the channels to have bytes, or to lose its other process,
    /// and tells for each whether that has happened.
    static std::vector<bool> wait_for_any(std::span<const Channel> channels,
                                          std::chrono::milliseconds limit);

private:
    std::intptr_t handle_;
};

/// A running program whose standard output and error are captured. Destroying it kills the program.
class ChildProcess {
public:
    /// Where the child finds its end of the channel.
    enum class ChannelEnd : std::uint8_t {
        attached,        ///< It calls `attach_to_parent`.
        standard_input,  ///< It reads its standard input.
    };

    /// Starts `command`, searching the PATH for its first word. A failure is a std::system_error.
    explicit ChildProcess(const std::vector<std::string>& command,
                          ChannelEnd end = ChannelEnd::attached);
    ~ChildProcess();

    Channel channel() const;

    /// Kills the process if it is still running, and says how it ended: "exit status 1", "signal
    /// 11, Segmentation fault" or "exception 0xC0000005, Access violation". Call it once at most.
    std::string stop();
    /// Waits for the process to end. Says how it did, as `stop` does, unless that was with exit
    /// status 0. Call it instead of `stop`.
    std::optional<std::string> wait();

    /// The last bytes that the process has printed, and the number of earlier ones.
    struct Output {
        std::string tail;
        std::uint64_t omitted = 0;
    };
    Output output(std::size_t max_bytes) const;
    /// Forgets what it has printed so far. A failure is a std::system_error.
    void clear_output();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// In a process that a ChildProcess started, gives the channel to the parent; otherwise nothing.
/// From then on the process ends when its parent does, and a crash leaves no core dump.
std::optional<Channel> attach_to_parent();

}  // namespace pumice::platform
