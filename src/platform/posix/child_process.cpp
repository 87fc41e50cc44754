#include "platform/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"

namespace pumice::platform {
namespace {

/// The file descriptor at which a child finds its end of the channel.
constexpr int channel_in_child = 3;

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(number_); }

    int number() const { return number_; }

private:
    int number_;
};

}  // namespace

bool Channel::send(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(static_cast<int>(handle_), bytes.data(),
                                    std::min(bytes.size(), max_bytes_per_call), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    }
    return true;
}

void Channel::finish_sending() const { shutdown(static_cast<int>(handle_), SHUT_WR); }

bool Channel::receive(std::span<std::byte> out) const {
    while (!out.empty()) {
        const ssize_t got = recv(static_cast<int>(handle_), out.data(),
                                 std::min(out.size(), max_bytes_per_call), 0);
        if (got == 0 || (got < 0 && errno != EINTR)) return false;
        out = out.subspan(std::max<ssize_t>(got, 0));
    }
    return true;
}

std::vector<bool> Channel::wait_for_any(std::span<const Channel> channels,
                                        std::chrono::milliseconds limit) {
    std::vector<pollfd> polled;
    for (const Channel& it : channels) polled.push_back({static_cast<int>(it.handle_), POLLIN, 0});
    poll(polled.data(), polled.size(), static_cast<int>(limit.count()));
    std::vector<bool> ready(polled.size());
    for (std::size_t i = 0; i < polled.size(); ++i) ready[i] = polled[i].revents != 0;
    return ready;
}

struct ChildProcess::State {
    /// A file, so that a child that prints much never blocks, as it would on a pipe.
    Descriptor output{open_memory_file()};
    std::optional<Descriptor> channel;
    /// 0 once the process has been waited for.
    pid_t id = 0;
};

ChildProcess::ChildProcess(const std::vector<std::string>& command, ChannelEnd end)
    : state_(std::make_unique<State>()) {
    const std::array<int, 2> ends = open_socket_pair();
    state_->channel.emplace(ends[0]);
    const Descriptor far_end(ends[1]);
    const int output = state_->output.number();
    fcntl(output, F_SETFL, O_APPEND);

    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, far_end.number(),
                                     end == ChannelEnd::attached ? channel_in_child : STDIN_FILENO);
    const int error = spawn(state_->id, actions, arguments.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw_error(error);
}

ChildProcess::~ChildProcess() {
    if (state_->id != 0) stop();
}

Channel ChildProcess::channel() const { return Channel(state_->channel->number()); }

std::string ChildProcess::stop() {
    // This does not change the status of a process that is already on its way out.
    kill(state_->id, SIGKILL);
    return wait().value_or("exit status 0");
}

std::optional<std::string> ChildProcess::wait() {
    int status = 0;
    while (waitpid(state_->id, &status, 0) < 0 && errno == EINTR) {
    }
    state_->id = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return {};
    if (!WIFSIGNALED(status)) return "exit status " + std::to_string(WEXITSTATUS(status));
    return "signal " + std::to_string(WTERMSIG(status)) + ", " + strsignal(WTERMSIG(status));
}

ChildProcess::Output ChildProcess::output(std::size_t max_bytes) const {
    const int file = state_->output.number();
    const auto size = static_cast<std::uint64_t>(std::max<off_t>(lseek(file, 0, SEEK_END), 0));
    std::string tail(std::min<std::uint64_t>(size, max_bytes), '\0');
    const std::uint64_t omitted = size - tail.size();
    const ssize_t got = pread(file, tail.data(), tail.size(), static_cast<off_t>(omitted));
    tail.resize(std::max<ssize_t>(got, 0));
    return {std::move(tail), omitted};
}

void ChildProcess::clear_output() {
    if (ftruncate(state_->output.number(), 0) != 0) throw_error();
}

std::optional<Channel> attach_to_parent() {
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(channel_in_child, SOL_SOCKET, SO_TYPE, &type, &size) != 0) return std::nullopt;
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    // The socket closes however the parent ends, even if the main thread here is stuck in a driver.
    std::thread([] {
        wait_for_hang_up(channel_in_child);
        _exit(0);
    }).detach();
    return Channel(channel_in_child);
}

}  // namespace pumice::platform
