#pragma once

// The whole public API.

#include "pumice/apply.hpp"
#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/error.hpp"
#include "pumice/future.hpp"
#include "pumice/graph.hpp"
#include "pumice/host_type.hpp"
#include "pumice/image_files.hpp"
#include "pumice/interface.hpp"
#include "pumice/json.hpp"
#include "pumice/kernel.hpp"
#include "pumice/npy.hpp"
#include "pumice/shader.hpp"
#include "pumice/testing.hpp"
#include "pumice/texture.hpp"
#include "pumice/timer.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"
