#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "vulkan/stream/queue.hpp"
#include "vulkan/stream/stream_mutex.hpp"

namespace pumice::vulkan {

class Context;

/// A Deleter destroys some Vulkan objects. It must not own a reference to the Context, or the
/// device would never close.
using Deleter = std::function<void(Context&)>;

/// A DeletionQueue puts off the destruction of Vulkan objects until the last batch that uses them
/// has finished.
class DeletionQueue {
public:
    DeletionQueue(Context& context, StreamMutex& mutex) : context_(&context), mutex_(&mutex) {}

    /// Queues `deleter` to run once the batch `last_use` has finished. The caller holds the
    /// stream's lock.
    void push(Ticket last_use, Deleter deleter);
    /// Runs the deleters of all batches up to `completed`. The caller must not hold the stream's
    /// lock, and the deleters run without it.
    void run_up_to(Ticket completed);

private:
    Context* context_;
    StreamMutex* mutex_;
    std::multimap<Ticket, Deleter> deleters_;
    /// This lets the usual case, an empty queue, skip the lock.
    std::atomic<bool> has_deleters_ = false;
};

}  // namespace pumice::vulkan
