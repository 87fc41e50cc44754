#pragma once

namespace pumice::platform {

/// Has `handler` run during `exit`, before those that were registered earlier, and while the other
/// threads of the process are still alive.
void at_exit(void (*handler)());

/// Whether the system kills all other threads before it runs a shared library's static destructors,
/// the handlers that it gave to std::atexit, and its thread-local destructors for the exiting
/// thread. Windows does, so none of those can wait for a thread there.
bool exit_kills_threads_first();

/// Makes the `exit` that is under way skip the exit handlers and static destructors of shared
/// libraries, for when a library has threads that still use its statics. The program's own handlers
/// and destructors still run, the standard streams are flushed, and the exit status is kept. Call
/// this from an exit handler, or from a thread-local destructor of the exiting thread.
void skip_exit_handlers_of_libraries();

}  // namespace pumice::platform
