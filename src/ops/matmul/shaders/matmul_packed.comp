#version 460
// A matrix product on KHR_cooperative_matrix, from the panels that matmul_pack.comp made. A lane
// loads its share of a fragment as one vector, straight into registers. The main loop thus has no
// shared memory, barriers or edges, and subgroups that use the same panel meet in the L1 cache.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_fragments.glsl"
#include "matmul_panels.glsl"

layout(binding = 0) restrict readonly buffer Panels { uvec4 panels[]; };

shared uvec4 staged[SUBGROUPS * strip_chunks];
#include "matmul_fragment_sums.glsl"

// A step is two fragments deep. One half is loaded while the other is multiplied.
const uint a_half = fragments_down * LANES, b_half = fragments_across * LANES;
uvec4 from_a[2][fragments_down], from_b[2][fragments_across];

void load_half(uint which, uint a_index, uint b_index) {
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        from_a[which][i] = panels[a_index + i * LANES];
    }
    [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
        from_b[which][j] = panels[b_index + j * LANES];
    }
}

void multiply_half(uint which) {
    [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
        FragmentB right;
        FRAGMENT_FROM_WORDS(right, from_b[which][j])
        [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
            FragmentA left;
            FRAGMENT_FROM_WORDS(left, from_a[which][i])
            sums[i][j] = coopMatMulAdd(left, right, sums[i][j]);
        }
    }
}

void main() {
    const Job job = job_of(uvec2(TILE_M, TILE_N));
    clear_sums();
    uint a_index = panel_index(false, job.a_matrix, job.row + part_start().x, job.begin);
    uint b_index = panel_index(true, job.b_matrix, job.column + part_start().y, job.begin);
    load_half(0, a_index, b_index);

    // Vulkan has no prefetch. In its place, the subgroups of a panel load one word in every 64
    // bytes of the step after the next, so that the main loads do not wait for DRAM.
    const uint a_word = subgroup % parts_across * LANES + lane;
    const uint b_word = subgroup / parts_across * LANES + lane;
    uint a_ahead = a_index - lane + 4 * a_half + 4 * a_word;
    uint b_ahead = b_index - lane + 4 * b_half + 4 * b_word;
    uint prefetched = 0;
    uvec2 arriving = uvec2(0);

    // NVIDIA's compiler is sensitive to the order of these statements, by several percent.
    [[dont_unroll]] for (uint k = job.begin; k < job.end; k += TILE_K) {
        load_half(1, a_index + a_half, b_index + b_half);
        multiply_half(0);
        load_half(0, a_index + 2 * a_half, b_index + 2 * b_half);
        multiply_half(1);

        prefetched |= arriving.x | arriving.y;
        if (a_word < a_half / 2) arriving.x = panels[a_ahead].x;
        if (b_word < b_half / 2) arriving.y = panels[b_ahead].x;
        a_ahead += 2 * a_half;
        b_ahead += 2 * b_half;
        a_index += 2 * a_half;
        b_index += 2 * b_half;
    }
    // There are always rows, but the compiler does not know that, and so keeps the prefetches.
    if (rows == 0 && prefetched == 1) return;
    store_sums(job);
}
