#version 460
// A matrix product of 16-bit floats on NVIDIA's cooperative matrices, in which only `b` passes
// through shared memory. Each subgroup has rows of `a` to itself, and loads them straight into
// fragments. That spares the pass that matmul_packed.comp needs, and is faster while the operands
// fit in the L2 cache. Both are stored in aligned rows, and the depth is whole steps.
//
// This relies on NVIDIA's layout of a 16x16 fragment, so the host checks a product first. Of a
// right-hand fragment, lane 4g + t has columns g and g + 8, at depths 2t, 2t + 1, 2t + 8 and
// 2t + 9. A row of `a` can act as such a column, and the sums then come out transposed. A lane
// loads eight consecutive depths, which is not that order. But any order gives the same sum, if the
// rows of `b` are staged in it too.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_fragments.glsl"
#include "matmul_fragment_words.glsl"
#include "matmul_steps.glsl"

// Shared memory holds two steps of `b`, with a chunk of padding after each row.
const uint line = TILE_N / chunk_elements + 1, stage_chunks = TILE_K * line;
shared uvec4 staged[max(2 * stage_chunks, SUBGROUPS * strip_chunks)];
#define SUMS_ARE_TRANSPOSED
#include "matmul_fragment_sums.glsl"

const uint own_rows = 2 * fragments_down;
uint row_starts[own_rows];
uvec4 from_a[own_rows], coming_a[own_rows];
FragmentA from_b[2][fragments_across];

void fetch_rows(uint k) {
    [[unroll]] for (uint i = 0; i < own_rows; ++i) coming_a[i] = a[row_starts[i] + k / 8];
}

void stage_step(Job job, uint stage) {
    [[unroll]] for (uint i = 0; i < own_chunks(operand_b); ++i) {
        const uvec2 at = own_position(operand_b, i);
        const uint t = at.y / 8, word = at.y / 2 % 4;
        const uint row = 8 * word + 2 * t + at.y % 2;
        staged[stage + row * line + at.x / 8] = own_chunk(operand_b, i, job, 0, true);
    }
}

void load_half(uint which, uint stage) {
    const uint first = stage + which * FRAGMENT_K * line + part_start().y / 8;
    [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
        coopMatLoad(from_b[which][j], staged, first + 2 * j, line,
                    gl_CooperativeMatrixLayoutColumnMajor);
    }
}

void multiply_half(uint which) {
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        const uvec4 upper = from_a[2 * i], lower = from_a[2 * i + 1];
        const uvec4 words = which == 0 ? uvec4(upper.xy, lower.xy) : uvec4(upper.zw, lower.zw);
        FragmentB right;
        FRAGMENT_FROM_WORDS(right, words)
        [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
            sums[i][j] = coopMatMulAdd(from_b[which][j], right, sums[i][j]);
        }
    }
}

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    clear_sums();
    [[unroll]] for (uint i = 0; i < own_rows; ++i) {
        const uint row = min(job.row + part_start().x + 8 * i + lane / 4, rows - 1);
        row_starts[i] = (job.a_matrix * rows + row) * (depth / 8) + lane % 4;
    }

    // Loads run ahead of the products, and at the end they repeat the last step.
    const uint last = job.end - TILE_K;
    fetch_step(operand_b, job, job.begin, true);
    fetch_rows(job.begin);
    stage_step(job, 0);
    fetch_step(operand_b, job, min(job.begin + TILE_K, last), true);
    from_a = coming_a;
    barrier();
    load_half(0, 0);
    uint stage = 0;
    // NVIDIA's compiler is sensitive to the order of these statements, by several percent.
    [[dont_unroll]] for (uint k = job.begin; k < job.end; k += TILE_K) {
        const uint other = stage_chunks - stage;
        stage_step(job, other);
        fetch_step(operand_b, job, min(k + 2 * TILE_K, last), true);
        load_half(1, stage);
        fetch_rows(min(k + TILE_K, last));
        multiply_half(0);
        barrier();
        load_half(0, other);
        multiply_half(1);
        from_a = coming_a;
        stage = other;
    }
    barrier();
    store_sums(job);
}
