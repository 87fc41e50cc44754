#pragma once

// The terminal, and the requests to stop that come from it or from other processes.

namespace pumice::platform {

/// Whether standard error is a terminal, on which a line can be redrawn.
bool stderr_is_terminal();

/// Makes the next request to stop (Ctrl-C, or SIGTERM) set `stop_requested` instead of ending the
/// process. A second request still ends it, and one that the process ignores stays ignored.
void defer_stop_requests();

/// Undoes `defer_stop_requests`. A request that has already come stays noted.
void allow_stop_requests();

bool stop_requested();

/// Ends the process as the deferred request would have, which is how a shell knows to stop its
/// script too.
[[noreturn]] void obey_stop_request();

}  // namespace pumice::platform
