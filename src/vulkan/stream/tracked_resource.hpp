#pragma once

// Resource tracking: what the stream knows about each object that commands refer to.
//
// A batch does not hold references to its resources, which would cost an atomic operation for each
// resource of each command. Instead every resource records the last batch that used it. That tells
// the host what to wait for before it reads or writes the resource, and when the Vulkan objects can
// be destroyed after the last C++ reference has gone.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "vulkan/stream/deletion_queue.hpp"
#include "vulkan/stream/hazards.hpp"
#include "vulkan/stream/queue.hpp"

namespace pumice::vulkan {

class Context;

/// A Usage records when a resource was last read and written. The stream's lock guards it.
struct Usage {
    /// The times on the HazardTracker's clock, which decide where barriers go.
    AccessTimes access_times;
    /// The last batch that used the resource in any way, and the last that wrote it.
    Ticket last_use = 0, last_write = 0;
    /// The number of calls of TrackedResource::begin_sharing that have not been ended.
    std::uint32_t share_count = 0;
    /// This is set if sharing has ended, but the ExternalApi may still have work queued on it.
    bool external_work_pending = false;
    /// This is set for mapped memory, which the host may read once a batch has written it.
    bool is_read_by_host = false;

    /// Returns whether a command that touches the resource must synchronize with another library.
    bool is_shared() const { return share_count > 0 || external_work_pending; }
    /// Notes a use by the batch `ticket`. If the resource `is_shared`, the caller must wait for the
    /// ExternalApi before it submits that batch.
    void note_use(Ticket ticket, bool writes) {
        last_use = ticket;
        if (writes) last_write = ticket;
        external_work_pending = false;
    }
};

/// Contents says whether a buffer or an image holds data that may be read.
enum class Contents : std::uint8_t {
    defined,
    /// It was made empty, and nothing has written it. The caller knows that, so it may be read.
    undefined,
    /// It was `undefined` when a graph recorded a write to it. Any write defines it.
    undefined_until_replay,
    /// It was made while a graph was recorded, and that graph writes it. A replay defines it, and
    /// so does a transfer that overwrites all of it.
    made_by_replay,
    /// An upload failed after it had changed a part. Overwriting all of it defines it.
    partly_written,
};

struct ResourceUse;

/// This is the base class of all that commands refer to: buffers, images, samplers and pipelines.
/// An instance is always owned by a shared_ptr, and keeps its device open.
class TrackedResource : public std::enable_shared_from_this<TrackedResource> {
public:
    explicit TrackedResource(std::shared_ptr<Context> context, const Usage& usage = {});
    TrackedResource(const TrackedResource&) = delete;
    TrackedResource& operator=(const TrackedResource&) = delete;
    virtual ~TrackedResource();

    const std::shared_ptr<Context>& context() const { return context_; }

    /// Returns a copy of the usage record. It takes the stream's lock.
    Usage usage() const;
    /// Waits for all the commands that have used this object so far.
    void wait_until_unused() const;

    Contents contents() const { return contents_.load(std::memory_order_relaxed); }
    void set_contents(Contents contents) { contents_.store(contents, std::memory_order_relaxed); }
    /// Throws an Error if the contents are a result that no replay has made, or are partly written,
    /// or if the resource `is_handed_out`.
    void require_readable() const;
    /// Notes that some of the resource has been written, or may be at any time.
    void note_write();

    /// Sets Usage::is_read_by_host, while no other thread has this object.
    void set_read_by_host(bool is_read) { own_usage_.is_read_by_host = is_read; }

    /// Between these two calls another library may use the memory at any time, and commands that
    /// touch it are synchronized as memory/external.hpp describes. The pairs may nest.
    void begin_sharing();
    void end_sharing() noexcept;
    /// Returns whether `begin_sharing` has been called on this very object, and not been ended.
    bool is_exported() const { return export_count_.load(std::memory_order_relaxed) > 0; }

    /// Returns whether the VkBuffer or VkImage is an application's, which pumice must not free.
    bool is_wrapped() const { return is_wrapped_; }
    /// Returns whether an application may be using the resource, so that pumice must not: see
    /// interop/handover.hpp.
    bool is_handed_out() const { return is_handed_out_.load(std::memory_order_relaxed); }

    /// Returns the name that debuggers and profilers show: see Resource::name.
    std::string name() const;
    void set_name(std::string_view name);
    /// Sets the name, unless the object has one.
    void suggest_name(std::string_view name) {
        if (!named_.load(std::memory_order_relaxed)) set_name(name);
    }

protected:
    /// Gives up the object's Vulkan objects and memory, which go once the device has finished with
    /// them. A derived class calls this from its destructor. Context::release calls it earlier, and
    /// makes Vulkan's functions ignore the second call.
    virtual void destroy_objects() noexcept = 0;
    /// Throws a BindingError if a wrapped resource lacks a usage flag that this access needs.
    virtual void require_usage_for(const ResourceUse& /*use*/) const {}
    /// Sets `is_wrapped`, while no other thread has this object.
    void mark_wrapped() { is_wrapped_ = true; }
    /// Returns the usage record for giving up the resource. If an application may still be using
    /// memory of pumice's, its last use is the `closing_ticket`.
    Usage final_usage() const;

    /// An override passes the name and its Vulkan handle to Context::set_debug_name.
    virtual void set_debug_name(const std::string& /*name*/) const {}

    /// Takes over the record of a recycled buffer, before any command has used this object.
    void inherit(const Usage& usage) { own_usage_ = usage; }

    /// Notes that shaders may reach this resource through its device address. Which resources a
    /// pointer leads to is not known, so from then on they all share one Usage, which every
    /// command that follows pointers updates.
    void mark_addressable();

    /// Runs `deleter` once the device has finished with this object. `bytes` is how much memory
    /// the deleter frees.
    void destroy_when_unused(Deleter deleter, std::uint64_t bytes = 0) const noexcept;

private:
    friend class Context;
    friend class Encoder;
    friend class Recording;
    friend class Stream;

    /// Returns whether the present Contents rule out this access. A shader that writes a resource
    /// may read it too.
    bool refuses(StageGroup stage_group, bool writes) const;
    bool is_addressable() const;
    /// Throws the Error for contents that cannot be read. The caller holds the stream's lock.
    [[noreturn]] void throw_unreadable() const;

    std::shared_ptr<Context> context_;
    Usage own_usage_;
    /// This points to `own_usage_`, or after `mark_addressable` to TrackingState::addressable.
    Usage* usage_ = &own_usage_;
    /// The stream's lock guards the name, since Vulkan forbids naming an object while another call
    /// uses it.
    std::string name_;
    std::atomic<std::uint32_t> export_count_ = 0;
    std::atomic<bool> named_ = false;
    bool is_wrapped_ = false;
    /// This changes only under the stream's lock.
    std::atomic<bool> is_handed_out_ = false;
    std::atomic<Contents> contents_ = Contents::defined;
};

/// A ResourceUse says how one command accesses one resource.
struct ResourceUse {
    TrackedResource* resource = nullptr;
    StageGroup stage_group = StageGroup::compute;
    bool writes = false;
};

}  // namespace pumice::vulkan
