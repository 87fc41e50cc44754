#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/shader.hpp"
#include "pumice/value.hpp"

namespace pumice {

namespace runtime {
class KernelState;
}

/// A count of threads in up to three dimensions.
struct Threads {
    // NOLINTNEXTLINE(google-explicit-constructor): written as `n` or `{x, y}` at the call.
    Threads(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) : x(x), y(y), z(z) {}
    std::uint64_t x, y, z;
};

struct KernelOptions {
    /// Needed only if the shader has several compute entry points.
    std::string entry{};
    /// Specialization or `override` constants, by name.
    Record constants{};
    Device device{};
    /// The subgroup size to run with; 0 for the device's usual one.
    std::uint32_t subgroup_size = 0;
    /// False promises that the shader stays inside its buffers, so the device need not check.
    bool bounds_checks = true;
    /// Checked mode, which `PUMICE_CHECK=1` turns on for every kernel: the wait that follows an
    /// access outside a buffer throws a BoundsError.
    bool checked = false;
};

/// One entry point of a shader, ready to run, with its bindings. Copies share the bindings.
class PUMICE_API Kernel {
public:
    explicit Kernel(const Shader& shader, const KernelOptions& options = {});

    /// Binds values until they are bound again. A name is a resource, a block, a member of a
    /// nameless block, a uniform or the push constants, or a path such as "dims.x".
    ///
    /// An Array is not copied: it is uploaded at each dispatch and, if the shader writes to it,
    /// holds the result when the dispatch returns. Its memory must last as long as the binding.
    /// Numbers, Lists and Records are copied now. On an error no binding has changed.
    void set(const Record& bindings) const;
    void set(std::string_view name, const Value& value) const;

    /// Runs this many workgroups.
    void dispatch(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) const;
    /// Binds, then runs at least this many threads, in whole workgroups.
    void run(Threads threads, const Record& bindings = {}) const;
    /// Runs as many workgroups as the first three 32-bit integers of `counts` say at the time.
    void dispatch_indirect(const Buffer& counts) const;

    /// A Kernel with the same pipeline and bindings, which can then be bound apart from this one.
    Kernel clone() const;

    const Shader& shader() const;
    const KernelOptions& options() const;
    const Device& device() const { return options().device; }
    const std::string& entry() const;
    std::array<std::uint32_t, 3> workgroup_size() const;
    /// The shader's parameters as this entry point, with these constants, sees them.
    const std::vector<Parameter>& parameters() const;
    /// The layout of a block or member, with the lengths that the constants give.
    Layout layout(std::string_view name) const;
    /// What is bound now, in a form that `set` takes.
    Record bindings() const;

    /// For pumice's own layers.
    const std::shared_ptr<runtime::KernelState>& state() const { return state_; }
    explicit Kernel(std::shared_ptr<runtime::KernelState> state) : state_(std::move(state)) {}

private:
    std::shared_ptr<runtime::KernelState> state_;
};

}  // namespace pumice
