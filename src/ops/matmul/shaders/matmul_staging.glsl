// Passes a step of the operands through shared memory into fragments, which are therefore never
// loaded from beyond the operands' edges.

#include "matmul_steps.glsl"

// Shared memory holds the step in the order that it has in global memory. Padding at the end of
// each line puts the lines of a fragment in different banks. It is 16 bytes, since coopMatLoad
// needs a stride that is aligned to that, or to a fragment's line if that is shorter.
const uint padding = 16 / CHUNK_BYTES;
const uint staged_a = CHUNKS(TILE_M) + (TRANSPOSE_A == 0 ? TILE_M : TILE_K) * padding;
const uint staged_b = CHUNKS(TILE_N) + (TRANSPOSE_B != 0 ? TILE_N : TILE_K) * padding;
#ifdef ONE_OPERAND
// The workgroup stages either operand. Less shared memory lets more workgroups run on a core.
const uint b_start = 0;
shared Chunk staged[max(staged_a, staged_b)];
#else
// After the last step, the same memory holds a strip of sums for each subgroup.
const uint b_start = staged_a;
shared Chunk staged[max(staged_a + staged_b, SUBGROUPS * strip_chunks)];
#endif

// `place` is (width, depth) within the step.
uint staged_index(Operand operand, uvec2 place) {
    const uvec2 at = operand.along_depth ? place : place.yx;
    return (operand.is_b ? b_start : 0) + at.x * (chunks_in_line(operand) + padding) +
           at.y / chunk_elements;
}

// Stores the step that `fetch_step` loaded for the same arguments.
void stage_step(Operand operand, Job job, uint k, bool whole) {
    [[unroll]] for (uint i = 0; i < own_chunks(operand); ++i) {
        staged[staged_index(operand, own_position(operand, i))] =
            own_chunk(operand, i, job, k, whole);
    }
}

#define LOAD_FRAGMENT(fragment, operand, transposed, place)                                        \
    coopMatLoad(fragment, staged, staged_index(operand, place), chunks_in_line(operand) + padding, \
                transposed != 0 ? gl_CooperativeMatrixLayoutColumnMajor                            \
                                : gl_CooperativeMatrixLayoutRowMajor)
