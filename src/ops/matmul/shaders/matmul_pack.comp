#version 460
// Copies both operands into panels, for matmul_packed.comp. Each workgroup takes one step of one
// panel, with a subgroup for each FRAGMENT_K of it. Those of `a` come first.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_fragments.glsl"
#define ONE_OPERAND
#include "matmul_staging.glsl"
#include "matmul_panels.glsl"

layout(binding = 2) restrict writeonly buffer Panels { uvec4 packed_words[]; };

void pack(Operand operand, uint group) {
    const uint steps = (depth + TILE_K - 1) / TILE_K;
    const uint panels = ((operand.is_b ? columns : rows) + operand.tile - 1) / operand.tile;
    // Neighbouring workgroups read neighbouring memory.
    const uint matrix = group / (steps * panels), within = group % (steps * panels);
    const uint position = (operand.along_depth ? within / steps : within % panels) * operand.tile;
    const uint k = (operand.along_depth ? within % steps : within / panels) * TILE_K;
    const Job job = Job(matrix, matrix, 0, position, position, 0, depth);
    fetch_step(operand, job, k, false);
    stage_step(operand, job, k, false);
    barrier();

    const uint own = subgroup * FRAGMENT_K;
    const uint first = panel_index(operand.is_b, matrix, position, k + own);
    uvec4 words;
    if (operand.is_b) {
        [[unroll]] for (uint j = 0; j < fragments_across; ++j) {
            FragmentB fragment;
            LOAD_FRAGMENT(fragment, operand_b, TRANSPOSE_B, uvec2(j * FRAGMENT_N, own));
            WORDS_FROM_FRAGMENT(words, fragment)
            packed_words[first + j * LANES] = words;
        }
    } else {
        [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
            FragmentA fragment;
            LOAD_FRAGMENT(fragment, operand_a, TRANSPOSE_A, uvec2(i * FRAGMENT_M, own));
            WORDS_FROM_FRAGMENT(words, fragment)
            packed_words[first + i * LANES] = words;
        }
    }
}

void main() {
    if (group_id.x < a_groups) {
        pack(operand_a, group_id.x);
    } else {
        pack(operand_b, group_id.x - a_groups);
    }
}
