#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/host_value.hpp"

namespace pumice::runtime {

/// The binding of a uniform, storage or push-constant block whose contents come from host values.
///
/// The caller may bind the block member by member, so it holds a list of values, in which later
/// ones overwrite earlier ones. It is staged if any of them is held by reference, and is otherwise
/// uploaded once after each change. It is edited in place, so that changing one member copies none
/// of the others.
class HostBlock final : public Binding {
public:
    /// Makes a block with no values. `parameter` must outlive it.
    HostBlock(const Parameter& parameter, Device device);
    /// Makes a block with the values of `other`, for the same parameter of another kernel.
    HostBlock(const Parameter& parameter, const HostBlock& other);

    /// Adds a value, and sets aside those that it replaces until `commit` or `revert` is called.
    void set(HostValue value);
    /// Makes the calls of `set` so far final, and releases the values that they replaced.
    void commit();
    /// Undoes the calls of `set` since the last `commit`.
    void revert();

    /// Fills `out` with the block's bytes from `start` on. Bytes that no value supplies are zero.
    void pack(std::uint64_t start, std::span<std::byte> out) const;

    bool is_staged() const override;
    void check_contents() const override;
    Argument argument() const override;
    void write_back(const Argument& argument) const override;
    void list_outputs(std::string_view name, std::vector<OutputArray>& outputs) const override;
    void list_values(std::string_view name, Record& values) const override;
    std::optional<Layout> first_unbound_member() const override;
    void list_pointees(vulkan::ResourceUse use,
                       std::vector<vulkan::ResourceUse>& uses) const override;

private:
    std::optional<Layout> first_unbound_in(const Layout& place) const;
    std::uint64_t packed_size() const;

    const Parameter& parameter_;
    Device device_;
    /// The values in force, oldest first, and those that uncommitted calls of `set` have replaced.
    std::vector<HostValue> values_, replaced_;
    /// The sequence numbers of the next value, and of the first that is not committed.
    std::uint64_t next_sequence_ = 0, first_uncommitted_ = 0;
};

/// The state of one parameter of a kernel.
struct BoundParameter {
    /// Null while the parameter is unbound.
    BindingPtr binding;
    /// The same object as `binding` if that is a HostBlock, through which it is edited. Else null.
    HostBlock* host_block = nullptr;
    /// The descriptor that `binding` last produced. It has no resource if a new one is needed.
    Binding::Argument argument;
};

}  // namespace pumice::runtime
