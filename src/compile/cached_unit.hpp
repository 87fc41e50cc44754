#pragma once

#include <memory>

#include "compile/unit.hpp"

namespace pumice::compile {

/// A Unit that answers from the disk cache, and starts a compiler only for what is not there.
std::shared_ptr<const Unit> compile_cached(Source source);

}  // namespace pumice::compile
