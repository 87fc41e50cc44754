#version 460
// A matrix product in ordinary arithmetic. Each invocation keeps PART_M by PART_N sums in
// registers, as square blocks that are one SumVector wide.
//
// The operands pass through STAGES stages of shared memory. With two, one is filled while the other
// is read. With one, each step has a second barrier, but twice as many workgroups fit on a core.

#extension GL_GOOGLE_include_directive : require

#include "matmul.glsl"

const uint threads_down = TILE_M / PART_M, threads_across = TILE_N / PART_N;
const uint threads = threads_down * threads_across;
layout(local_size_x = threads) in;
#define thread gl_LocalInvocationIndex

#if INPUT_BYTES >= 4
#define CHUNK_BYTES 16
#elif INPUT == INT8
#define CHUNK_BYTES 4
#else
#define CHUNK_BYTES 8
#endif
#include "matmul_steps.glsl"
#include "matmul_store.glsl"

const uint n = vector_length;

// Both are [stage][depth][width]. The spare column spreads transposing stores over the banks.
shared SumVector a_stages[STAGES][TILE_K][TILE_M / n + 1];
shared SumVector b_stages[STAGES][TILE_K][TILE_N / n + 1];

#define STAGE(operand, steps)                                                            \
    [[unroll]] for (uint i = 0; i < own_chunks(operand); ++i) {                          \
        const uvec2 at = own_position(operand, i);                                       \
        const Chunk chunk = own_chunk(operand, i, job, k, whole);                        \
        SumVector values;                                                                \
        [[unroll]] for (uint j = 0; j < n; ++j) values[j] = element_of(chunk, j);        \
        if (operand.along_depth) {                                                       \
            [[unroll]] for (uint j = 0; j < n; ++j) {                                    \
                steps[at.y + j][at.x / n][at.x % n] = values[j];                         \
            }                                                                            \
        } else {                                                                         \
            steps[at.y][at.x / n] = values;                                              \
        }                                                                                \
    }

// Stores the step that `fetch_step` loaded for the same arguments.
void stage_step(uint stage, Job job, uint k, bool whole) {
    STAGE(operand_a, a_stages[stage])
    STAGE(operand_b, b_stages[stage])
    barrier();
}

// 32 neighbouring threads form 4 rows of 8, which read few distinct words of shared memory.
const uint patch_across = threads_across < 8 ? threads_across : 8;
const uint patch_down = threads_down < 32 / patch_across ? threads_down : 32 / patch_across;

SumVector sums[PART_M][PART_N / n];

void multiply(uint stage, uint y, uint x) {
    [[unroll]] for (uint k = 0; k < TILE_K; ++k) {
        SumVector from_a[PART_M / n], from_b[PART_N / n];
        [[unroll]] for (uint i = 0; i < PART_M / n; ++i) {
            from_a[i] = a_stages[stage][k][y + i * threads_down];
        }
        [[unroll]] for (uint j = 0; j < PART_N / n; ++j) {
            from_b[j] = b_stages[stage][k][x + j * threads_across];
        }
        [[unroll]] for (uint i = 0; i < PART_M; ++i) {
            [[unroll]] for (uint j = 0; j < PART_N / n; ++j) {
                sums[i][j] += from_a[i / n][i % n] * from_b[j];
            }
        }
    }
}

#if !ALIGNED_OUTPUT
shared SumVector outgoing[threads];
#endif

// Stores one vector of each invocation. That of the first starts at `row` and `column`. Unaligned
// rows take single sums, which change hands first, so that neighbours store neighbouring ones.
void store_vector(SumVector values, uint matrix, uint row, uint column, uint y, uint x) {
#if ALIGNED_OUTPUT
    store(values, matrix, row + y * n, column + x * n);
#else
    barrier();
    outgoing[y * threads_across + x] = values;
    barrier();
    const uint line = threads_across * n;
    [[unroll]] for (uint i = 0; i < n; ++i) {
        const uint at = i * threads + thread;
        store(outgoing[at / n][at % n], matrix, row + at / line * n, column + at % line);
    }
#endif
}

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    // In a full patch, pairs of neighbours read the same vector of `b`, which NVIDIA broadcasts.
    const uint lane = patch_down == 4 && patch_across == 8
                          ? (thread >> 1 & 7) | (thread & 1) << 3 | (thread & 16)
                          : thread;
    const uint patch_index = thread / (patch_down * patch_across);
    const uint patches_across = threads_across / patch_across;
    const uint y = patch_index / patches_across * patch_down + lane / patch_across % patch_down;
    const uint x = patch_index % patches_across * patch_across + lane % patch_across;

    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        [[unroll]] for (uint j = 0; j < PART_N / n; ++j) sums[i][j] = SumVector(0);
    }

    uint stage = 0;
    fetch_step(job, last_step(job), false);
    stage_step(0, job, last_step(job), false);
    [[dont_unroll]] for (uint k = job.begin; k + TILE_K < job.end; k += TILE_K) {
        fetch_step(job, k, true);
        multiply(stage, y, x);
        if (STAGES == 1) barrier();
        stage = (stage + 1) % STAGES;
        stage_step(stage, job, k, true);
    }
    multiply(stage, y, x);

    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        [[unroll]] for (uint j = 0; j < PART_N / n; ++j) {
            store_vector(sums[i][j], job.c_matrix, job.row + i / n * threads_down * n + i % n,
                         job.column + j * threads_across * n, y, x);
        }
    }
}
