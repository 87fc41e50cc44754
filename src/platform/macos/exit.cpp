// macOS does not tell an exit handler the exit status, so one that ended the process early could
// turn a failure into a success. Every handler therefore runs. That matters only if a CPU driver is
// still busy at exit, or if a child that was forked under the validation layer calls `exit`.

#include "platform/exit.hpp"

#include "platform/process.hpp"

namespace pumice::platform {

void skip_exit_handlers_of_libraries() {}

void skip_earlier_exit_handlers_after_fork() {}

}  // namespace pumice::platform
