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
#include "matmul_load.glsl"
#include "matmul_store.glsl"

const uint n = vector_length;

// Both are [stage][depth][width]. The spare column spreads transposing stores over the banks.
shared SumVector a_stages[STAGES][TILE_K][TILE_M / n + 1];
shared SumVector b_stages[STAGES][TILE_K][TILE_N / n + 1];

SumVector decode(Chunk chunk) {
#if INPUT == FLOAT32
    return uintBitsToFloat(chunk);
#elif INPUT == FLOAT64
    return dvec2(packDouble2x32(chunk.xy), packDouble2x32(chunk.zw));
#elif INPUT == INT64
    return i64vec2(packInt2x32(ivec2(chunk.xy)), packInt2x32(ivec2(chunk.zw)));
#elif INPUT == INT32
    return ivec4(chunk);
#elif INPUT == FLOAT16
    return vec4(unpackHalf2x16(chunk.x), unpackHalf2x16(chunk.y));
#elif INPUT == BFLOAT16
    return uintBitsToFloat(chunk.xxyy << uvec4(16, 0, 16, 0) & 0xFFFF0000u);
#else
    return ivec4(chunk) << ivec4(24, 16, 8, 0) >> 24;
#endif
}

#define STAGE(operand, chunks, steps)                                                    \
    [[unroll]] for (uint i = 0; i < chunks.length(); ++i) {                              \
        const uvec2 at = chunk_position(operand, own_chunk(operand, i));                 \
        const SumVector values = decode(chunks[i]);                                      \
        if (operand.along_depth) {                                                       \
            [[unroll]] for (uint j = 0; j < n; ++j) {                                    \
                steps[at.y + j][at.x / n][at.x % n] = values[j];                         \
            }                                                                            \
        } else {                                                                         \
            steps[at.y][at.x / n] = values;                                              \
        }                                                                                \
    }

void stage_step(uint stage) {
    STAGE(operand_a, next_a, a_stages[stage])
    STAGE(operand_b, next_b, b_stages[stage])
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

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    // In a full patch, pairs of neighbours read the same vector of `b`, which NVIDIA serves at once.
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
    fetch_last_step(job);
    stage_step(0);
    [[dont_unroll]] for (uint k = job.begin; k + TILE_K < job.end; k += TILE_K) {
        fetch_step(job, k, true);
        multiply(stage, y, x);
        if (STAGES == 1) barrier();
        stage = (stage + 1) % STAGES;
        stage_step(stage);
    }
    multiply(stage, y, x);

    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        const uint row = job.row + (y + i / n * threads_down) * n + i % n;
        [[unroll]] for (uint j = 0; j < PART_N / n; ++j) {
            store(sums[i][j], job.c_matrix, row, job.column + (x + j * threads_across) * n);
        }
    }
}
