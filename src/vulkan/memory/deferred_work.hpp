#pragma once

// The hook by which a higher layer puts off work, and still gets the results of program order.
//
// Deferred work has inputs, which are buffers, and a result, which is a Memory that has no VkBuffer
// yet. It must run before its result is used, and before anything writes to one of its inputs. The
// commands of this layer call the hook at those moments. Work that a thread defers while it records
// a graph belongs to that graph, and all other work belongs to the stream.

#include <cstdint>
#include <memory>
#include <span>

#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

class Memory;

/// This is the interface of the one object that holds a device's deferred work. Its functions
/// record commands, so they must be called without the stream's lock.
class DeferredWork {
public:
    virtual ~DeferredWork() = default;

    /// Allocates a Memory that `is_deferred`, and records the commands that fill it.
    virtual void produce(Memory& result) = 0;
    /// If the work for `result` only copies one element that is in other memory, this returns that
    /// memory and sets the element's `offset`. Otherwise it returns null. The element does not
    /// change for as long as `result` stays deferred.
    virtual std::shared_ptr<Memory> source_of_copy(Memory& result, std::int64_t& offset) = 0;
    /// Records the work that reads any resource which one of `uses` writes.
    virtual void before_writes(std::span<const ResourceUse> uses) = 0;
    /// Records all the work of the graph that this thread is recording, or else of the stream.
    virtual void finish() = 0;
    /// Drops the work of the graph that this thread is recording.
    virtual void abandon_graph() noexcept = 0;
};

}  // namespace pumice::vulkan
