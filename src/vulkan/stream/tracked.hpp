#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "vulkan/stream/hazards.hpp"

namespace pumice::vulkan {

class Context;

/// The number of a batch. The stream's timeline semaphore reaches it when the batch is done.
using Ticket = std::uint64_t;

/// When something was last used. The stream's lock guards it.
struct Usage {
    Stamps stamps;
    Ticket last_use = 0, last_write = 0;
    /// How many Loans there are of it.
    std::uint32_t loans = 0;
    /// Whether CUDA may still be at work on it, although its Loan has ended.
    bool returned = false;

    bool on_loan() const { return loans > 0 || returned; }
    /// A command that finds it on loan takes a turn, which waits for CUDA.
    void note(Ticket ticket, bool writes) {
        last_use = ticket;
        if (writes) last_write = ticket;
        returned = false;
    }
};

/// The base of whatever commands refer to: memory, images, samplers, pipelines. Always owned by a
/// shared_ptr. Batches hold no reference to it; its destructor calls `retire` instead.
class Tracked : public std::enable_shared_from_this<Tracked> {
public:
    explicit Tracked(std::shared_ptr<Context> context, const Usage& usage = {})
        : context_(std::move(context)), own_usage_(usage) {}
    Tracked(const Tracked&) = delete;
    Tracked& operator=(const Tracked&) = delete;
    virtual ~Tracked() = default;

    const std::shared_ptr<Context>& context() const { return context_; }

    /// See Resource::name.
    std::string name() const;
    void set_name(std::string_view name);
    /// Names it, unless it has a name.
    void suggest_name(std::string_view name) {
        if (!named_.load(std::memory_order_relaxed)) set_name(name);
    }

protected:
    /// Passes a name on to Context::label, with the object's handle.
    virtual void label(const std::string& /*name*/) const {}

    /// Calls `destroy` once the device has finished with this object. It must hold no reference to
    /// the Context, which is still whole when it runs. `bytes` is the memory that it frees.
    void retire(std::function<void(Context&)> destroy, std::uint64_t bytes = 0) const noexcept;

private:
    friend class Encoder;
    friend class Stream;

    std::shared_ptr<Context> context_;
    Usage own_usage_;
    /// Its own, until shaders can reach it by address: see Stream::expose.
    Usage* usage_ = &own_usage_;
    /// The stream's lock guards it, since Vulkan forbids naming an object that another call uses.
    std::string name_;
    std::atomic<bool> named_ = false;
};

/// What one command does to one resource.
struct Use {
    Tracked* resource = nullptr;
    Engine engine = Engine::compute;
    bool writes = false;
};

}  // namespace pumice::vulkan
