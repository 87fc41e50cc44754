#pragma once

// Scopes for operations that take several commands, and must take effect as if they were one.

#include "vulkan/stream/fault_check.hpp"
#include "vulkan/stream/queue.hpp"

namespace pumice::vulkan {

class Stream;

/// While an Uninterrupted exists, neither Ctrl-C nor a shader's fault ends a wait of this thread,
/// and the thread is not held back by the number of batches in flight. Any wait in the scope should
/// be for the scope's own commands, so that Ctrl-C is not put off for long.
class Uninterrupted {
public:
    /// Waits while too many batches are in flight. That wait can still be interrupted.
    explicit Uninterrupted(Stream& stream);

    Stream& stream() const { return *stream_; }

private:
    Stream* stream_;
    FaultCheck::Suppression suppression_;
    InterruptDeferral deferral_;
};

/// While an ExclusiveAccess exists, no other thread can change the device's memory, whether by a
/// command or through a mapping. The scope is also Uninterrupted, and may be nested.
///
/// The threads that are kept waiting may hold locks of the upper layers, so the scope must use
/// nothing but this layer's commands. Those do not call the DeferredWork, so the caller must call
/// Memory::before_write before the scope begins.
class ExclusiveAccess {
public:
    /// Waits for all the work that the device has been given. That wait can be interrupted.
    explicit ExclusiveAccess(Stream& stream);
    ExclusiveAccess(const ExclusiveAccess&) = delete;
    ExclusiveAccess& operator=(const ExclusiveAccess&) = delete;
    ~ExclusiveAccess();

private:
    Uninterrupted uninterrupted_;
    bool outermost_;
};

}  // namespace pumice::vulkan
