#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "vulkan/hazards.hpp"

namespace pumice::vulkan {

class Context;

/// The number of a batch. The stream's timeline semaphore reaches it when the batch is done.
using Ticket = std::uint64_t;

/// When something was last used. The stream's lock guards it.
struct Usage {
    Stamps stamps;
    Ticket last_use = 0, last_write = 0;

    void note(Ticket ticket, bool writes) {
        last_use = ticket;
        if (writes) last_write = ticket;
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

protected:
    /// Calls `destroy` once the device has finished with this object. It must hold no reference to
    /// the Context, which is still whole when it runs.
    void retire(std::function<void(Context&)> destroy) const noexcept;

private:
    friend class Encoder;
    friend class Stream;

    std::shared_ptr<Context> context_;
    Usage own_usage_;
    /// Its own, until shaders can reach it by address: see Stream::expose.
    Usage* usage_ = &own_usage_;
};

/// What one command does to one resource.
struct Use {
    Tracked* resource = nullptr;
    Engine engine = Engine::compute;
    bool writes = false;
};

}  // namespace pumice::vulkan
