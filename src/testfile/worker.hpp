#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/child_process.hpp"
#include "pumice/testing.hpp"
#include "testfile/run/execution.hpp"

namespace pumice::testfile {

/// A Worker is the runner's handle on a child process that runs tests one after another, in
/// `serve_tests`. Destroying the Worker kills the process.
class Worker {
public:
    explicit Worker(const std::vector<std::string>& command);

    void start(const TestCase& test, const std::string& device);
    /// Returns the channel, which becomes readable when the verdict arrives or the process ends.
    platform::Channel channel() const { return process_.channel(); }
    /// Receives the verdict, or nothing if the process has ended. Throws a DeviceError if the
    /// worker could not open the device.
    std::optional<Verdict> verdict();
    /// Kills the process if it is still running, and says how it ended.
    std::string cause_of_death() { return process_.stop(); }
    /// Returns the last part of what the process has printed during this test.
    std::string output() const;
    std::uint32_t tests_started() const { return tests_started_; }

private:
    platform::ChildProcess process_;
    std::uint32_t tests_started_ = 0;
};

}  // namespace pumice::testfile
