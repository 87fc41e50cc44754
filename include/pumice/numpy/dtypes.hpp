#pragma once

#include "pumice/numpy/arguments.hpp"
