#version 460
// A matrix product on KHR_cooperative_matrix. Each subgroup makes PART_M by PART_N of the tile,
// from "fragments" of the device's own size, FRAGMENT_M by FRAGMENT_N by FRAGMENT_K. The operands
// pass through shared memory, so fragments are never loaded from beyond their edges.
//
// Shared memory has room for only one step, which is two fragments deep. Registers act as the
// second buffer: one half is multiplied while the next step is stored and its first half is loaded.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_cooperative.glsl"
#include "subgroups.glsl"
#include "matmul_load.glsl"
#include "matmul_store.glsl"

#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define FragmentC coopmat<Sum, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>

const uint fragments_down = PART_M / FRAGMENT_M, fragments_across = PART_N / FRAGMENT_N;

// Shared memory holds one step of each operand, in the order that it has in global memory. Padding
// at the end of each line puts the lines of a fragment in different banks. It is 16 bytes, since
// coopMatLoad needs a stride that is aligned to that, or to a fragment's line if that is shorter.
const uint padding = 16 / CHUNK_BYTES;
const uint staged_a = CHUNKS(TILE_M) + (TRANSPOSE_A == 0 ? TILE_M : TILE_K) * padding;
const uint staged_b = CHUNKS(TILE_N) + (TRANSPOSE_B != 0 ? TILE_N : TILE_K) * padding;
// After the main loop, the same memory holds one fragment of sums for each subgroup.
const uint sum_chunks = FRAGMENT_M * FRAGMENT_N * 4 / CHUNK_BYTES;
shared Chunk staged[max(staged_a + staged_b, SUBGROUPS * sum_chunks)];

FragmentA from_a[2][fragments_down];
FragmentB from_b[2][fragments_across];
FragmentC sums[fragments_down][fragments_across];

// Returns where this subgroup's part starts in the tile.
uvec2 part_start() {
    const uint across = TILE_N / PART_N;
    return uvec2(subgroup / across * PART_M, subgroup % across * PART_N);
}

// `place` is (width, depth) within the step.
uint staged_index(Operand operand, uvec2 place) {
    const uvec2 at = operand.along_depth ? place : place.yx;
    return (operand.is_b ? staged_a : 0) + at.x * (chunks_in_line(operand) + padding) +
           at.y / chunk_elements;
}

void stage_step() {
    [[unroll]] for (uint i = 0; i < next_a.length(); ++i) {
        staged[staged_index(operand_a, chunk_position(operand_a, own_chunk(operand_a, i)))] =
            next_a[i];
    }
    [[unroll]] for (uint i = 0; i < next_b.length(); ++i) {
        staged[staged_index(operand_b, chunk_position(operand_b, own_chunk(operand_b, i)))] =
            next_b[i];
    }
}

#define LOAD_FRAGMENT(fragment, operand, transposed, place)                                        \
    coopMatLoad(fragment, staged, staged_index(operand, place), chunks_in_line(operand) + padding, \
                transposed != 0 ? gl_CooperativeMatrixLayoutColumnMajor                            \
                                : gl_CooperativeMatrixLayoutRowMajor)

void load_half(uint which) {
    const uvec2 start = part_start();
    const uint k = which * FRAGMENT_K;
    [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
        LOAD_FRAGMENT(from_b[which][j], operand_b, TRANSPOSE_B, uvec2(start.y + j * FRAGMENT_N, k));
    }
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        LOAD_FRAGMENT(from_a[which][i], operand_a, TRANSPOSE_A, uvec2(start.x + i * FRAGMENT_M, k));
    }
}

void multiply_half(uint which, uint first_row, uint end_row) {
    [[unroll]] for (uint i = first_row; i < end_row; ++i) {
        [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
            sums[i][j] = coopMatMulAdd(from_a[which][i], from_b[which][j], sums[i][j]);
        }
    }
}

// Stores a fragment by way of shared memory, since Vulkan does not say which of its elements each
// invocation holds, and the epilogue needs their positions.
void store_fragment(FragmentC fragment, uint matrix, uvec2 start) {
    const uint quads_across = FRAGMENT_N / 4, quads = FRAGMENT_M * quads_across;
    const uint own = subgroup * sum_chunks;
    coopMatStore(fragment, staged, own, sum_chunks / FRAGMENT_M,
                 gl_CooperativeMatrixLayoutRowMajor);
    sync_subgroup();
    [[unroll]] for (uint first = 0; first < quads; first += LANES) {
        const uint quad = first + lane;
        if (quads % LANES != 0 && quad >= quads) break;
#if CHUNK_BYTES == 16
        const uvec4 bits = staged[own + quad];
#else
        const uvec4 bits = uvec4(staged[own + 2 * quad], staged[own + 2 * quad + 1]);
#endif
#if INPUT == INT8
        const SumVector values = ivec4(bits);
#else
        const SumVector values = uintBitsToFloat(bits);
#endif
        store(values, matrix, start.x + quad / quads_across, start.y + quad % quads_across * 4);
    }
    sync_subgroup();
}

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        [[unroll]] for (uint j = 0; j < fragments_across; ++j) sums[i][j] = FragmentC(0);
    }

    fetch_last_step(job);
    stage_step();
    const uint others = (job.end - job.begin - 1) / TILE_K;
    if (others > 0) fetch_step(job, job.begin, true);
    barrier();
    load_half(0);
    [[dont_unroll]] for (uint i = 1; i <= others; ++i) {
        load_half(1);
        multiply_half(0, 0, fragments_down);
        barrier();
        stage_step();
        fetch_step(job, job.begin + min(i, others - 1) * TILE_K, true);
        multiply_half(1, 0, fragments_down / 2);
        barrier();
        load_half(0);
        multiply_half(1, fragments_down / 2, fragments_down);
    }
    load_half(1);
    multiply_half(0, 0, fragments_down);
    multiply_half(1, 0, fragments_down);
    barrier();

    const uvec2 start = uvec2(job.row, job.column) + part_start();
    [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
        [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
            store_fragment(sums[i][j], job.c_matrix, start + uvec2(i * FRAGMENT_M, j * FRAGMENT_N));
        }
    }
}
