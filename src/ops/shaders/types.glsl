// The element types, as values for macros such as ELEMENT and INPUT. See `type_macro` in
// kernels.hpp.
#define FLOAT32 1
#define FLOAT16 2
#define BFLOAT16 3
#define INT8 4
#define INT32 5
#define UINT32 6
#define FLOAT64 7
#define INT64 8
