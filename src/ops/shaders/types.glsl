// The values of the defines that name an element type.
#define FLOAT32 1
#define FLOAT16 2
#define BFLOAT16 3
#define INT8 4
#define INT32 5
#define UINT32 6
