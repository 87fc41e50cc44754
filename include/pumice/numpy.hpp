#pragma once

// NumPy's functions and operators for Buffers, with the names of the Python array API standard.
// docs/arrays.md describes them. pumice.hpp leaves this header out, because it makes `==` compare
// the elements of Buffers.

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/cumulative.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/editing.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/fft.hpp"
#include "pumice/numpy/histograms.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/numerics.hpp"
#include "pumice/numpy/operators.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/random.hpp"
#include "pumice/numpy/searching.hpp"
#include "pumice/numpy/sets.hpp"
#include "pumice/numpy/sorting.hpp"
#include "pumice/numpy/statistics.hpp"
