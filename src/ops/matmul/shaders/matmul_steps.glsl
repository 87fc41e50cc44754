// Shares the loading of a step among a workgroup's invocations. A step is TILE_K of the depth of a
// tile. Each invocation holds its chunks of the next one while the current one is multiplied.

#include "matmul_load.glsl"

// How many chunks one step of a tile has, and each invocation's share.
#define CHUNKS(tile) ((tile) * TILE_K / chunk_elements)
#define OWN_CHUNKS(tile) ((CHUNKS(tile) + threads - 1) / threads)

Loaded next_a[OWN_CHUNKS(TILE_M)], next_b[OWN_CHUNKS(TILE_N)];

uint own_chunks(Operand operand) { return OWN_CHUNKS(operand.tile); }

uint chunks_in_line(Operand operand) {
    return (operand.along_depth ? TILE_K : operand.tile) / chunk_elements;
}

// Returns where this invocation's chunk `i` starts in its step, as (width, depth). Invocations
// beyond the last chunk repeat earlier ones, which is cheaper than a branch.
uvec2 own_position(Operand operand, uint i) {
    uint chunk = i * threads + thread;
    if (CHUNKS(operand.tile) % threads != 0) chunk %= CHUNKS(operand.tile);
    const uint line = chunks_in_line(operand);
    const uvec2 place = uvec2(chunk / line, chunk % line * chunk_elements);
    return operand.along_depth ? place : place.yx;
}

// Starts loading the step at depth `k`. Set `whole` if it ends within the job.
void fetch_step(Operand operand, Job job, uint k, bool whole) {
    const uvec2 start = uvec2(operand.is_b ? job.column : job.row, k);
    [[unroll]] for (uint i = 0; i < own_chunks(operand); ++i) {
        const Loaded loaded = load_chunk(operand, job, start + own_position(operand, i), whole);
        if (operand.is_b) next_b[i] = loaded; else next_a[i] = loaded;
    }
}

void fetch_step(Job job, uint k, bool whole) {
    fetch_step(operand_a, job, k, whole);
    fetch_step(operand_b, job, k, whole);
}

// Returns this invocation's chunk `i` of the step that `fetch_step` loaded.
Chunk own_chunk(Operand operand, uint i, Job job, uint k, bool whole) {
    return chunk_of(operand, job, operand.is_b ? next_b[i] : next_a[i],
                    k + own_position(operand, i).y, whole);
}

// Only the last step can be partial. It is done first, so that the main loop needs no depth check.
uint last_step(Job job) { return job.begin + (job.end - job.begin - 1) / TILE_K * TILE_K; }
