#pragma once

// Messages wait in one queue, so that they keep their order although no lock is held for a handler.

#include <string>
#include <vector>

namespace pumice::runtime {

void queue_messages(std::vector<std::string> messages);

/// Empties the queue into the handler, unless some call is doing that already.
void deliver_messages();

}  // namespace pumice::runtime
