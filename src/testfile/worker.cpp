// Both ends of the conversation with a worker. A message is a list of strings, each sent after its
// length. A request is {file, line, device, working folder}, and a reply is {status, message}.

#include "testfile/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/test_file.hpp"

namespace pumice {
namespace testfile {
namespace {

using text::cat;
using Message = std::vector<std::string>;

constexpr int channel_in_worker = 3;
constexpr std::size_t longest_text = std::size_t{1} << 16;
constexpr std::size_t longest_output = std::size_t{1} << 16;
// Statuses beside the names of the outcomes.
constexpr std::string_view device_failed = "device failed";
constexpr std::string_view no_device = "no device";

[[noreturn]] void fail_to_start(int error, std::string_view what = "a test worker") {
    throw Error(cat("Cannot start ", what, ": ", std::generic_category().message(error), "."));
}

/// A peer that has gone is noticed by the next `receive`.
void send_message(int channel, const Message& message) {
    std::string bytes;
    for (const std::string& text : message) {
        const auto size = static_cast<std::uint32_t>(std::min(text.size(), longest_text));
        bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(text, 0, size);
    }
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t sent = send(channel, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return;
        done += std::max<ssize_t>(sent, 0);
    }
}

bool receive_bytes(int channel, void* data, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        const ssize_t got = recv(channel, static_cast<char*>(data) + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR)) return false;
        done += std::max<ssize_t>(got, 0);
    }
    return true;
}

std::optional<Message> receive(int channel, std::size_t count) {
    Message message(count);
    for (std::string& text : message) {
        std::uint32_t size = 0;
        if (!receive_bytes(channel, &size, sizeof size) || size > longest_text) return std::nullopt;
        text.resize(size);
        if (!receive_bytes(channel, text.data(), size)) return std::nullopt;
    }
    return message;
}

Message answer(const Message& request, std::optional<Device>& device) {
    try {
        if (!device) device = Device::shared(request[2]);
    } catch (const Error& error) {
        return {std::string(no_device), error.what()};
    }
    // The runner may have moved since it started this worker.
    std::error_code removed;
    std::filesystem::current_path(request[3], removed);
    const Verdict verdict =
        execute(request[0], number_in<std::uint32_t>(request[1]).value_or(0), *device);
    return {std::string(verdict.device_failed ? device_failed : name_of(verdict.outcome)),
            verdict.message};
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
    if (number < 0) fail_to_start(errno);
}

Descriptor::~Descriptor() { close(number_); }

Worker::Worker(const std::vector<std::string>& command)
    : output_(memfd_create("pumice-test-output", MFD_CLOEXEC)) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
    channel_.emplace(ends[0]);
    const Descriptor far_end(ends[1]);
    fcntl(output_.number(), F_SETFL, O_APPEND);

    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.number(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, far_end.number(), channel_in_worker);
    const int error =
        posix_spawnp(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail_to_start(error, cat("the test worker ", command[0]));
}

Worker::~Worker() {
    if (process_ != 0) cause_of_death();
}

void Worker::start(const TestCase& test, const std::string& device) {
    if (tests_started_++ != 0 && ftruncate(output_.number(), 0) != 0) fail_to_start(errno);
    std::error_code removed;
    send_message(channel(), {test.file.string(), std::to_string(test.line), device,
                             std::filesystem::current_path(removed).string()});
}

std::optional<Verdict> Worker::verdict() {
    const std::optional<Message> reply = receive(channel(), 2);
    if (!reply) return std::nullopt;
    const std::string& status = (*reply)[0];
    if (status == no_device) throw DeviceError((*reply)[1]);
    Verdict verdict{TestOutcome::failed, (*reply)[1], status == device_failed};
    for (const TestOutcome outcome : {TestOutcome::passed, TestOutcome::skipped}) {
        if (status == name_of(outcome)) verdict.outcome = outcome;
    }
    return verdict;
}

std::string Worker::cause_of_death() {
    // This does not change the status of a process that is already on its way out.
    kill(process_, SIGKILL);
    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    if (WIFSIGNALED(status))
        return cat("signal ", WTERMSIG(status), ", ", strsignal(WTERMSIG(status)));
    return cat("exit status ", WEXITSTATUS(status));
}

std::string Worker::output() const {
    const off_t size = lseek(output_.number(), 0, SEEK_END);
    std::string text(std::min<std::size_t>(std::max<off_t>(size, 0), longest_output), '\0');
    const ssize_t got = pread(output_.number(), text.data(), text.size(), size - std::ssize(text));
    text.resize(std::max<ssize_t>(got, 0));
    if (size <= std::ssize(text)) return text;
    return cat("(", size - std::ssize(text), " earlier bytes are left out.)\n", text);
}

}  // namespace testfile

void serve_tests() {
    using namespace testfile;
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(channel_in_worker, SOL_SOCKET, SO_TYPE, &type, &size) != 0) {
        throw Error("A test worker can only be started by the test runner.");
    }
    // A crash is a result like any other, which needs no core file.
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    // A test that hangs must not outlive the runner, however that ends.
    std::thread([] {
        pollfd hang_up{channel_in_worker, POLLRDHUP, 0};
        while (poll(&hang_up, 1, -1) <= 0) {
        }
        _exit(0);
    }).detach();

    std::optional<Device> device;
    while (const std::optional<Message> request = receive(channel_in_worker, 4)) {
        const Message reply = answer(*request, device);
        std::fflush(nullptr);
        send_message(channel_in_worker, reply);
    }
    _exit(0);
}

}  // namespace pumice
