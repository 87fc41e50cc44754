// Arithmetic, comparisons and conversions. library.hpp explains the format.
