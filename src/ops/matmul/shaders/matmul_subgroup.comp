#version 460
// A matrix product on KHR_cooperative_matrix, whose operands pass through shared memory.
//
// That has room for only one step, of which each slice is two fragments deep. Registers act as the
// second buffer: one half is multiplied while the next step is stored and its first half is loaded.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_fragments.glsl"
#include "matmul_staging.glsl"
#include "matmul_fragment_sums.glsl"

FragmentA from_a[2][fragments_down];
FragmentB from_b[2][fragments_across];

void stage_step(Job job, uint k, bool whole) {
    stage_step(operand_a, job, k, whole);
    stage_step(operand_b, job, k, whole);
}

void load_half(uint which) {
    const uvec2 start = part_start();
    const uint k = (2 * own_slice() + which) * FRAGMENT_K;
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

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    clear_sums();

    fetch_step(job, last_step(job), false);
    stage_step(job, last_step(job), false);
    const uint others = (job.end - job.begin - 1) / TILE_K;
    if (others > 0) fetch_step(job, job.begin, true);
    barrier();
    load_half(0);
    [[dont_unroll]] for (uint i = 1; i <= others; ++i) {
        load_half(1);
        multiply_half(0, 0, fragments_down);
        barrier();
        stage_step(job, 0, true);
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
    store_sums(job);
}
