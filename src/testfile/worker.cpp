// Both ends of the protocol between the runner and a worker process. A message is a list of
// strings, each sent after its length. A request is {file, line, device, working folder}, and a
// reply is {status, message}.

#include "testfile/worker.hpp"

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice {
namespace testfile {
namespace {

using text::cat;
using Message = std::vector<std::string>;

constexpr std::size_t longest_text = std::size_t{1} << 16;
constexpr std::size_t longest_output = std::size_t{1} << 16;
// A reply's status is the name of a TestOutcome, or one of these.
constexpr std::string_view device_failed = "device failed";
constexpr std::string_view no_device = "no device";

[[noreturn]] void fail_to_start(const std::system_error& error, std::string_view what) {
    throw Error(cat("Cannot start ", what, ": ", error.code().message(), "."));
}

/// Sends a message. If the other process has ended, the next `receive` reports that.
void send_message(platform::Channel channel, const Message& message) {
    std::string bytes;
    for (const std::string& text : message) {
        const auto size = static_cast<std::uint32_t>(std::min(text.size(), longest_text));
        bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(text, 0, size);
    }
    channel.send(std::as_bytes(std::span(bytes)));
}

std::optional<Message> receive(platform::Channel channel, std::size_t count) {
    Message message(count);
    for (std::string& text : message) {
        std::uint32_t size = 0;
        if (!channel.receive(std::as_writable_bytes(std::span(&size, 1))) || size > longest_text)
            return std::nullopt;
        text.resize(size);
        if (!channel.receive(std::as_writable_bytes(std::span(text)))) return std::nullopt;
    }
    return message;
}

Message answer(const Message& request, std::optional<Device>& device) {
    try {
        if (!device) device = Device::shared(request[2]);
    } catch (const Error& error) {
        return {std::string(no_device), error.what()};
    }
    // The runner may have changed its working folder since it started this worker.
    std::error_code removed;
    fs::current_path(request[3], removed);
    const Verdict verdict =
        execute(request[0], parse_number<std::uint32_t>(request[1]).value_or(0), *device);
    return {std::string(verdict.device_failed ? device_failed : name_of(verdict.outcome)),
            verdict.message};
}

}  // namespace

Worker::Worker(const std::vector<std::string>& command) try : process_(command) {
} catch (const std::system_error& error) {
    fail_to_start(error, cat("the test worker ", command[0]));
}

void Worker::start(const TestCase& test, const std::string& device) {
    try {
        if (tests_started_++ != 0) process_.clear_output();
    } catch (const std::system_error& error) {
        fail_to_start(error, "a test");
    }
    std::error_code removed;
    send_message(channel(), {test.file.string(), std::to_string(test.line), device,
                             fs::current_path(removed).string()});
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

std::string Worker::output() const {
    auto [tail, omitted] = process_.output(longest_output);
    text::replace_all(tail, "\r\n", "\n");  // Python on Windows ends its lines so.
    return omitted == 0 ? tail : cat("(", omitted, " earlier bytes are left out.)\n", tail);
}

}  // namespace testfile

void serve_tests() {
    using namespace testfile;
    const std::optional<platform::Channel> runner = platform::attach_to_parent();
    if (!runner) throw Error("A test worker can only be started by the test runner.");
    std::optional<Device> device;
    while (const std::optional<Message> request = receive(*runner, 4)) {
        const Message reply = answer(*request, device);
        std::fflush(nullptr);
        send_message(*runner, reply);
    }
    std::_Exit(0);
}

}  // namespace pumice
