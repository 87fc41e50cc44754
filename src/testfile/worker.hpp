#pragma once

// A process that runs tests for a TestRunner, one after another.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pumice/testing.hpp"
#include "testfile/execution.hpp"

namespace pumice::testfile {

/// Owns a file descriptor.
class Descriptor {
public:
    /// A negative `number` is an Error, from errno.
    explicit Descriptor(int number);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int number() const { return number_; }

private:
    int number_;
};

class Worker {
public:
    explicit Worker(const std::vector<std::string>& command);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    /// Kills the process.
    ~Worker();

    void start(const TestCase& test, const std::string& device);
    /// Becomes readable when the verdict is there, or the process has ended.
    int channel() const { return channel_->number(); }
    /// None if the process has ended. A DeviceError if it could not open the device.
    std::optional<Verdict> verdict();
    /// Kills the process if it is still running, and says how it ended.
    std::string cause_of_death();
    /// The end of what the process has printed during this test.
    std::string output() const;
    std::uint32_t tests_started() const { return tests_started_; }

private:
    Descriptor output_;
    std::optional<Descriptor> channel_;
    pid_t process_ = 0;
    std::uint32_t tests_started_ = 0;
};

}  // namespace pumice::testfile
