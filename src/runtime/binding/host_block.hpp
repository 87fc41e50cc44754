#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/block_state.hpp"
#include "runtime/binding/host_value.hpp"

namespace pumice::runtime {

/// The binding of a uniform, storage or push-constant block whose contents come from host values.
///
/// The caller may bind the block member by member, so it maps ranges of bytes to the values that
/// were last bound to them, and a value lives while it has a range. The block is staged if any
/// value is more than a copy or has Buffers, and is otherwise uploaded once after each change. What
/// the shader writes to a copy stays on the device, in a BlockState, until those bytes are bound
/// again.
class HostBlock final : public Binding {
public:
    /// Makes a block with no values. `parameter` must outlive it.
    HostBlock(const Parameter& parameter, Device device);
    /// Makes a block with the values and the state of `other`, for the same parameter of another
    /// kernel.
    HostBlock(const Parameter& parameter, const HostBlock& other);

    /// Binds a value. What it replaces is set aside until `commit` or `revert` is called.
    void set(const std::shared_ptr<HostValue>& value);
    /// Makes the calls of `set` so far final, and releases the values that they replaced. With
    /// `release_views`, it calls HostValue::release_views on the new values.
    void commit(bool release_views);
    /// Undoes the calls of `set` since the last `commit`.
    void revert();

    /// Fills `out` with the bytes from `start` on. Any that no value supplies is a preset or zero.
    void pack(std::uint64_t start, std::span<std::byte> out) const;

    /// Returns whether the shader writes the block, in which case each dispatch needs `argument`.
    bool is_written() const { return !parameter_.writes.empty(); }
    /// Returns whether Buffers supply any members, so that only `argument` gives all the contents.
    bool has_buffer_members() const;
    /// Returns whether any of what the shader writes here reaches the caller.
    bool returns_results() const;
    /// Returns the values in force, oldest first.
    std::vector<HostValue*> values() const;

    bool is_staged() const override;
    bool can_be_recorded() const override;
    void check_contents() const override;
    Argument argument() const override;
    void find_changes(const Argument& argument, std::vector<OutputArray>& changed) const override;
    void write_back(const Argument& argument) const override;
    void list_outputs(std::string_view name, std::vector<OutputArray>& outputs) const override;
    void list_values(std::string_view name, Record& values) const override;
    std::optional<Layout> first_unbound_member() const override;
    void list_pointees(vulkan::ResourceUse use,
                       std::vector<vulkan::ResourceUse>& uses) const override;

private:
    /// A Span is the bytes from its key in `spans_` up to `end`, which `value` supplies.
    struct Span {
        std::uint64_t end;
        std::shared_ptr<HostValue> value;
    };
    using Spans = std::map<std::uint64_t, Span>;
    /// An Undo records one change to the span at `begin`: it was removed, its value was replaced,
    /// or, if neither is set, it was inserted.
    struct Undo {
        std::uint64_t begin = 0;
        Spans::node_type removed{};
        std::shared_ptr<HostValue> replaced{};
    };

    void assign(std::uint64_t begin, std::uint64_t end, const std::shared_ptr<HostValue>& value);
    void insert(std::uint64_t begin, Span span);
    Spans::const_iterator first_span_after(std::uint64_t offset) const;
    bool covers(std::uint64_t begin, std::uint64_t end) const;
    std::optional<Layout> first_unbound_in(const Layout& place) const;
    std::uint64_t packed_size() const;
    vulkan::MemoryPtr updated_state() const;
    void copy_buffer_members(vulkan::Memory& block) const;
    std::uint64_t readable_size(const HostValue& value) const;
    std::vector<std::byte> read_result(const HostValue& value, vulkan::Memory& memory) const;

    const Parameter& parameter_;
    Device device_;
    Spans spans_;
    std::uint64_t next_sequence_ = 0;
    /// It changes as a dispatch is prepared, like the contents of a bound Buffer.
    mutable BlockState state_;

    // The rest records the calls of `set` since the last `commit`.

    std::vector<Undo> undo_log_;
    BlockState committed_state_;
    /// The new values that are more than copies.
    std::vector<std::shared_ptr<HostValue>> new_views_;
};

/// The state of one parameter of a kernel.
struct BoundParameter {
    /// Null while the parameter is unbound.
    BindingPtr binding;
    /// The same object as `binding` if that is a HostBlock, through which it is edited. Else null.
    HostBlock* host_block = nullptr;
    /// The descriptor that `binding` last produced. It has no resource if a new one is needed.
    Binding::Argument argument;
    /// Whether `binding` is a Buffer of which the shader gets a copy: see
    /// buffers/buffer_binding.hpp.
    bool is_gathered = false;
};

}  // namespace pumice::runtime
