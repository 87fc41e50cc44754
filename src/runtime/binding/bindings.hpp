#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/host_block.hpp"
#include "runtime/binding/signature.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// What a program's parameters are bound to. Names are resolved and values checked when they are
/// set, so that running again with the same bindings costs nothing here. Not thread-safe.
class Bindings {
public:
    Bindings(std::shared_ptr<const Signature> signature, Device device,
             vulkan::Engine engine = vulkan::Engine::compute);

    const Signature& signature() const { return *signature_; }

    /// See Kernel::set.
    void set(const Record& values);
    void set(std::string_view name, const Value& value);
    /// Sets, then calls `launch`. If that refuses the bindings, they are as they were before.
    void set_for(const Record& values, const std::function<void()>& launch);
    /// Takes the bindings of `other`, whose parameters are the first ones of this signature.
    void adopt(const Bindings& other);
    Record values() const;

    /// Uploads what needs it. A BindingError if something that is used has no value.
    const vulkan::Arguments& prepare();
    /// Follows each `prepare`, once the work is recorded: brings results back to host arrays.
    void finish();

private:
    struct Slot {
        /// A resource, or else `host`.
        BindingPtr binding;
        HostBlock host;
        /// The descriptor as it stands; with no resource when it is to be made again.
        Binding::Argument argument;

        bool bound() const { return binding || !host.pieces().empty(); }
        bool live() const { return binding ? binding->live() : host.live(); }
    };
    /// A checked value that waits for the others of its call.
    struct Change {
        std::size_t parameter = 0;
        BindingPtr binding;
        std::optional<Piece> piece;
    };

    void stage(std::string_view name, const Value& value);
    void check_aliases() const;
    void commit();
    template <class Stage>
    void change(const Stage& stage_all);
    void check_complete() const;
    void check_live_arrays() const;
    void refresh(std::size_t parameter);
    void note_pointees(const HostBlock& block);
    void fill_gaps();
    std::optional<std::size_t> giver_of(std::size_t descriptor) const;

    std::shared_ptr<const Signature> signature_;
    Device device_;
    vulkan::Engine engine_;
    std::vector<Slot> slots_;
    std::vector<Change> changes_;
    vulkan::Arguments arguments_;
    bool complete_ = false, current_ = false, live_ = false;
};

}  // namespace pumice::runtime
