#pragma once

namespace pumice::platform {

/// Makes the `exit` that is under way skip the exit handlers and static destructors of shared
/// libraries, for when a library has threads that still use its statics. The program's own handlers
/// and destructors still run, the standard streams are flushed, and the exit status is kept. Call
/// this from an exit handler, or from a thread-local destructor of the exiting thread.
void skip_exit_handlers_of_libraries();

}  // namespace pumice::platform
