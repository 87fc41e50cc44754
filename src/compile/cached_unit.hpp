#pragma once

#include <memory>

#include "compile/unit.hpp"

namespace pumice::compile {

/// Returns a Unit that uses the disk cache, and starts a compiler only for what is not cached.
std::shared_ptr<const Unit> compile_cached(Source source);

}  // namespace pumice::compile
