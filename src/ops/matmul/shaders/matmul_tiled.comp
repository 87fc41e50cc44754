#version 460
// A matrix product in ordinary arithmetic. Each invocation keeps PART_M by PART_N sums in
// registers, as blocks of 4 by 4. The operands are double-buffered in shared memory: one stage is
// filled while the other is read.

#extension GL_GOOGLE_include_directive : require

#include "matmul.glsl"

const uint threads_down = TILE_M / PART_M, threads_across = TILE_N / PART_N;
const uint threads = threads_down * threads_across;
layout(local_size_x = threads) in;
#define thread gl_LocalInvocationIndex

#if INPUT == FLOAT32
#define CHUNK_BYTES 16
#elif INPUT == INT8
#define CHUNK_BYTES 4
#else
#define CHUNK_BYTES 8
#endif
#include "matmul_load.glsl"
#include "matmul_store.glsl"

// Both are [stage][depth][width]. The spare column spreads transposing stores over the banks.
shared Sum4 a_stages[2][TILE_K][TILE_M / 4 + 1];
shared Sum4 b_stages[2][TILE_K][TILE_N / 4 + 1];

Sum4 decode(Chunk chunk) {
#if INPUT == FLOAT32
    return uintBitsToFloat(chunk);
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
        const Sum4 values = decode(chunks[i]);                                           \
        if (operand.along_depth) {                                                       \
            [[unroll]] for (uint j = 0; j < 4; ++j) {                                    \
                steps[at.y + j][at.x / 4][at.x % 4] = values[j];                         \
            }                                                                            \
        } else {                                                                         \
            steps[at.y][at.x / 4] = values;                                              \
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

Sum4 sums[PART_M][PART_N / 4];

void multiply(uint stage, uint y, uint x) {
    [[unroll]] for (uint k = 0; k < TILE_K; ++k) {
        Sum4 from_a[PART_M / 4], from_b[PART_N / 4];
        [[unroll]] for (uint i = 0; i < PART_M / 4; ++i) {
            from_a[i] = a_stages[stage][k][y + i * threads_down];
        }
        [[unroll]] for (uint j = 0; j < PART_N / 4; ++j) {
            from_b[j] = b_stages[stage][k][x + j * threads_across];
        }
        [[unroll]] for (uint i = 0; i < PART_M; ++i) {
            [[unroll]] for (uint j = 0; j < PART_N / 4; ++j) {
                sums[i][j] += from_a[i / 4][i % 4] * from_b[j];
            }
        }
    }
}

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    const uint patch_index = thread / (patch_down * patch_across);
    const uint patches_across = threads_across / patch_across;
    const uint y = patch_index / patches_across * patch_down + thread / patch_across % patch_down;
    const uint x = patch_index % patches_across * patch_across + thread % patch_across;

    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        [[unroll]] for (uint j = 0; j < PART_N / 4; ++j) sums[i][j] = Sum4(0);
    }

    uint stage = 0;
    fetch_last_step(job);
    stage_step(0);
    [[dont_unroll]] for (uint k = job.begin; k + TILE_K < job.end; k += TILE_K) {
        fetch_step(job, k, true);
        multiply(stage, y, x);
        stage ^= 1;
        stage_step(stage);
    }
    multiply(stage, y, x);

    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        const uint row = job.row + (y + i / 4 * threads_down) * 4 + i % 4;
        [[unroll]] for (uint j = 0; j < PART_N / 4; ++j) {
            store(sums[i][j], job.c_matrix, row, job.column + (x + j * threads_across) * 4);
        }
    }
}
