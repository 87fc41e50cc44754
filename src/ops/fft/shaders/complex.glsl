// The complex type C, and the arrays that every kernel of the transform has. The kernel declares
// the block `arguments`, which starts with ARRAYS, between this file and its first use of ITEM.
// Index is the type that counts the elements of a batch. The points of one transform fit a uint.

#extension GL_EXT_control_flow_attributes : require
#include "arrays.glsl"

#if DOUBLE
#define R double
#define C dvec2
#define SIZE 16
#else
#define R float
#define C vec2
#define SIZE 8
#endif

DECLARE_ARRAY(source, C, SIZE, 0, readonly)
DECLARE_ARRAY(target, C, SIZE, 1, writeonly)
DECLARE_ARRAY(table, C, SIZE, 2, readonly)
#define ARRAYS uint first_group; uvec2 source; uvec2 target; uvec2 table
#define WORKGROUP Index(arguments.first_group + gl_WorkGroupID.x)

C times(C a, C b) { return C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
C times_minus_i(C a) { return C(a.y, -a.x); }
C conjugate(C a) { return C(a.x, -a.y); }

// Swapping the two parts of every input and every output turns a transform into its inverse.
C swapped_if(bool swap, C a) { return swap ? a.yx : a; }

// ROOT is the k-th power of a root of unity, from the two-level table that starts at index `first`:
// see append_roots in tables.hpp.
C corrected(C coarse, C fine) { return coarse + times(coarse, fine); }
#define ROOT(first, bits, k)                                        \
    corrected(ITEM(table, (first) + (1u << (bits)) + ((k) >> (bits))), \
              ITEM(table, (first) + ((k) & ((1u << (bits)) - 1u))))
