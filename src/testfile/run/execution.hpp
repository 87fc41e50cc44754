#pragma once

// Runs one test in this process: parse, compile, bind, dispatch, dump and check.

#include <cstdint>
#include <filesystem>
#include <string>

#include "pumice/device.hpp"
#include "pumice/testing.hpp"

namespace pumice::testfile {

/// A Verdict is the outcome of one test, with the reason if it did not pass.
struct Verdict {
    TestOutcome outcome = TestOutcome::passed;
    std::string message{};
    /// Whether a DeviceError ended the test. The device may be lost, so do not use it again.
    bool device_failed = false;
};

/// Runs the test at this line of the file. Errors are returned in the verdict, not thrown.
Verdict execute(const std::filesystem::path& path, std::uint32_t line, const Device& device);

}  // namespace pumice::testfile
