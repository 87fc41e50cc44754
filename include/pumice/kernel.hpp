#pragma once

// A Kernel runs a compute shader. Make one from a Shader, bind values to the names that the shader
// declares, and dispatch it:
//
//     Kernel kernel(Shader::load("scale.wgsl"));
//     kernel.run(count, {{"data", buffer}, {"factor", 2.0}});
//
// pumice takes care of descriptors, the layout of blocks and barriers. Bindings stay in place from
// one dispatch to the next. A dispatch normally returns before the work has run; it waits if the
// shader writes to a bound host Array.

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

/// A number of threads (shader invocations) in up to three dimensions.
struct Threads {
    // NOLINTNEXTLINE(google-explicit-constructor): written as `n` or `{x, y}` at the call.
    Threads(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) : x(x), y(y), z(z) {}
    std::uint64_t x, y, z;
};

struct KernelOptions {
    /// The name of the entry point. It is needed only if the shader has several compute ones.
    std::string entry{};
    /// Specialization or `override` constants, by name.
    Record constants{};
    Device device{};
    /// The subgroup size to run with; 0 for the device's default.
    std::uint32_t subgroup_size = 0;
    /// False promises that the shader stays inside its buffers, so that the device need not check
    /// its accesses.
    bool bounds_checks = true;
    /// Turns on checked mode: the wait that follows an access outside a buffer throws a
    /// BoundsError. `PUMICE_CHECK=1` turns it on for every kernel.
    bool checked = false;
};

/// A Kernel is one compute entry point of a shader, ready to run on a device, together with its
/// bindings. Copies of a Kernel share the bindings.
class PUMICE_API Kernel {
public:
    explicit Kernel(const Shader& shader, const KernelOptions& options = {});

    /// Binds values, which stay bound until they are replaced. A name is that of a resource, a
    /// block, or a member of a nameless block, a uniform or the push constants; or it is a path
    /// such as "dims.x".
    ///
    /// An Array is not copied: it is uploaded at each dispatch and, if the shader writes to it,
    /// holds the result when the dispatch returns. The same goes for Arrays inside a List or Record
    /// that the shader writes. Like a std::span, such a binding needs its variable for as long as
    /// it is used; `run` has no such need, since it views variables only until it returns.
    ///
    /// All else is copied during this call. Where the shader writes, the copy is an initial value,
    /// and each dispatch goes on from what the last one left. On an error no binding has changed.
    void set(const Record& bindings) const;
    void set(std::string_view name, const Value& value) const;

    /// Runs this many whole workgroups.
    void dispatch(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) const;
    /// Sets `bindings`, then runs exactly this many threads. A shader that uses barriers, workgroup
    /// memory, subgroup, derivative or cooperative operations, or any built-in id or count but the
    /// global id gets whole workgroups. Throws a BindingError if an array that each thread indexes
    /// by its id, with no guard, is too short.
    void run(Threads threads, const Record& bindings = {}) const;
    /// Runs as many workgroups as the first three 32-bit integers of `counts` hold when the
    /// dispatch executes.
    void dispatch_indirect(const Buffer& counts) const;

    /// Returns a Kernel with the same pipeline and its own copy of the bindings.
    Kernel clone() const;

    const Shader& shader() const;
    const KernelOptions& options() const;
    const Device& device() const { return options().device; }
    const std::string& entry() const;
    std::array<std::uint32_t, 3> workgroup_size() const;
    /// Returns the shader's parameters as this entry point, with these constants, sees them.
    const std::vector<Parameter>& parameters() const;
    /// Returns the layout of a block or member, with the array lengths that the constants give.
    Layout layout(std::string_view name) const;
    /// Returns the current bindings, in a form that `set` takes. An initial value that the shader
    /// has written is read back from the device.
    Record bindings() const;

    /// For pumice's internal use.
    const std::shared_ptr<runtime::KernelState>& state() const { return state_; }
    explicit Kernel(std::shared_ptr<runtime::KernelState> state) : state_(std::move(state)) {}

private:
    std::shared_ptr<runtime::KernelState> state_;
};

}  // namespace pumice
