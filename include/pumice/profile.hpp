#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class ProfileState;
}

/// A ProfileEntry sums up the calls of one kernel, or of one kind of transfer.
struct ProfileEntry {
    /// A user's kernel is named "SHADER:ENTRY", and an array expression after its operations.
    std::string name;
    std::uint64_t calls = 0;
    /// The time of all the calls together, on the device's own clock.
    double seconds = 0;
};

/// A Profile measures each command that any thread gives between `start` and `stop`, including
/// those of replayed graphs and of array expressions that are still deferred at `stop`. Meanwhile
/// the commands run one at a time, so the whole may take longer than without a Profile.
///
/// Work for a device that has no timestamps is a FeatureError. The results can be read at any time,
/// which waits for the work so far.
class PUMICE_API Profile {
public:
    /// Makes a Profile of one device, or of all that are used, and starts it.
    explicit Profile(const std::optional<Device>& device = {});

    /// Discards the results, and starts again.
    void start() const;
    void stop() const;

    /// Returns the dispatches and draws by kernel, the one that took longest in all first.
    std::vector<ProfileEntry> kernels() const;
    /// Returns the copies and clears on the device in the same way.
    std::vector<ProfileEntry> transfers() const;
    /// Returns both as a table for printing.
    std::string table() const;
    /// Writes the first 250,000 commands as a Chrome trace, through `replace_file`. Perfetto and
    /// chrome://tracing show such a file.
    void save(const std::filesystem::path& path) const;

private:
    std::shared_ptr<runtime::ProfileState> state_;
};

/// Calls `body`, and returns a Profile of the work that was given meanwhile.
PUMICE_API Profile profile(const std::function<void()>& body,
                           const std::optional<Device>& device = {});

}  // namespace pumice
