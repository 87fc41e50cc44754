#pragma once

// One run, from the text of its file to its verdict, in this process.

#include <cstdint>
#include <filesystem>
#include <string>

#include "pumice/device.hpp"
#include "pumice/testing.hpp"

namespace pumice::testfile {

struct Verdict {
    TestOutcome outcome = TestOutcome::passed;
    std::string message{};
    /// The device may be lost, so it is not to be used again.
    bool device_failed = false;
};

/// Runs the test at this line. Every fault ends in the verdict.
Verdict execute(const std::filesystem::path& path, std::uint32_t line, const Device& device);

}  // namespace pumice::testfile
