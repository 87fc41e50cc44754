#pragma once

// The terminal, and the requests to stop that come from it or from other processes.

#include <cstdio>
#include <string_view>

namespace pumice::platform {

/// Whether standard error is a terminal, on which a line can be redrawn.
bool stderr_is_terminal();

/// Writes UTF-8 text to standard output or error, so that a terminal shows its characters. Returns
/// false if that fails. It does not flush the stream.
bool write_text(std::FILE* stream, std::string_view text);

/// Makes the next request to stop (Ctrl-C, SIGTERM or Ctrl-Break) set `stop_requested` instead of
/// ending the process. A second request still ends it, and one that the process ignores stays
/// ignored.
void defer_stop_requests();

/// Undoes `defer_stop_requests`. A request that has already come stays noted.
void allow_stop_requests();

bool stop_requested();

/// Ends the process as the deferred request would have, which is how a shell knows to stop its
/// script too.
[[noreturn]] void obey_stop_request();

}  // namespace pumice::platform
