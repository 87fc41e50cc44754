// Applies the epilogue to sums, converts them to OUTPUT, and stores them in c.

#include "float16.glsl"

#if STORE_WORDS
#define Stored uint
#define StoredVector uvec2
#elif STORES_SUMS
#define Stored Sum
#define StoredVector SumVector
#elif OUTPUT == FLOAT32
#define Stored float
#define StoredVector vec4
#else
#extension GL_EXT_shader_16bit_storage : require
#if OUTPUT == FLOAT16
#define Stored float16_t
#define StoredVector f16vec4
#else
#define Stored uint16_t
#define StoredVector u16vec4
#endif
#endif

#if STORE_WORDS
layout(binding = 2) restrict buffer C { Stored c[]; };
#else
layout(binding = 2) restrict writeonly buffer C { Stored c[]; };
#endif
layout(binding = 2) restrict writeonly buffer CVectors { StoredVector c_vectors[]; };

Result apply_epilogue(Sum value, uint matrix, uint row, uint column) {
    return epilogue(value, int(first_row + row), int(first_column + column),
                    int(first_matrix + matrix), int(all_rows), int(all_columns));
}

#if OUTPUT == BFLOAT16
// Converts to the bits of a bfloat16, rounding to nearest with ties to even.
uint encode(float result) {
    const uint bits = floatBitsToUint(result);
    return (bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7FC0u : (bits + 0x7FFFu + (bits >> 16 & 1)) >> 16;
}
#elif STORE_WORDS
#define encode float16_bits
#else
#define encode Result
#endif

void store(Sum value, uint matrix, uint row, uint column) {
    if (row >= rows || column >= columns) return;
    const uint index = (matrix * rows + row) * columns + column;
#if STORE_WORDS
    // The other half of the word may belong to another invocation.
    const uint shift = index % 2 * 16;
    atomicAnd(c[index / 2], ~(0xFFFFu << shift));
    atomicOr(c[index / 2], encode(apply_epilogue(value, matrix, row, column)) << shift);
#else
    c[index] = Stored(encode(apply_epilogue(value, matrix, row, column)));
#endif
}

// Stores consecutive elements of a row. `column` is a multiple of their number.
void store(SumVector values, uint matrix, uint row, uint column) {
#if ALIGNED_OUTPUT
    if (row >= rows || column >= columns) return;
#define ENCODED(i) encode(apply_epilogue(values[i], matrix, row, column + i))
#if STORE_WORDS
    const uvec2 encoded = uvec2(ENCODED(0) | ENCODED(1) << 16, ENCODED(2) | ENCODED(3) << 16);
#elif OUTPUT == BFLOAT16
    const uvec4 encoded = uvec4(ENCODED(0), ENCODED(1), ENCODED(2), ENCODED(3));
#elif INPUT_BYTES == 8
    const SumVector encoded = SumVector(ENCODED(0), ENCODED(1));
#elif OUTPUT == INT32
    const ivec4 encoded = ivec4(ENCODED(0), ENCODED(1), ENCODED(2), ENCODED(3));
#else
    const vec4 encoded = vec4(ENCODED(0), ENCODED(1), ENCODED(2), ENCODED(3));
#endif
    c_vectors[(matrix * rows + row) * (columns / vector_length) + column / vector_length] =
        StoredVector(encoded);
#else
    [[unroll]] for (uint i = 0; i < vector_length; ++i) store(values[i], matrix, row, column + i);
#endif
}
