// What reductions and subscripts need. library.hpp explains the format.
