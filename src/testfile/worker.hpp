#pragma once

// A process that runs tests for a TestRunner, one after another.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/child_process.hpp"
#include "pumice/testing.hpp"
#include "testfile/run/execution.hpp"

namespace pumice::testfile {

/// The runner's handle on one worker process. Destroying it kills the process.
class Worker {
public:
    explicit Worker(const std::vector<std::string>& command);

    void start(const TestCase& test, const std::string& device);
    /// Becomes readable when the verdict is there, or the process has ended.
    platform::Channel channel() const { return process_.channel(); }
    /// None if the process has ended. A DeviceError if it could not open the device.
    std::optional<Verdict> verdict();
    /// Kills the process if it is still running, and says how it ended.
    std::string cause_of_death() { return process_.stop(); }
    /// The end of what the process has printed during this test.
    std::string output() const;
    std::uint32_t tests_started() const { return tests_started_; }

private:
    platform::ChildProcess process_;
    std::uint32_t tests_started_ = 0;
};

}  // namespace pumice::testfile
