#pragma once

// The output of printf passes through one queue for the whole process. That keeps the messages in
// order, although the user's print handler is called with no lock held.

#include <string>
#include <vector>

namespace pumice::runtime {

/// Appends messages to the queue, without calling the handler.
void queue_messages(std::vector<std::string> messages);

/// Passes the queued messages to the print handler. Returns at once if another call, on any thread,
/// is already doing so.
void deliver_messages();

}  // namespace pumice::runtime
