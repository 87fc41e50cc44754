#pragma once

#include <functional>

namespace pumice::compile {

/// Runs `work` on a thread with a large stack, waits for it, and rethrows what it throws. Compilers
/// recurse over long expressions, and the caller's own stack may be small.
void on_large_stack(const std::function<void()>& work);

}  // namespace pumice::compile
