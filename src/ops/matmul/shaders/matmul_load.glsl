// Loads the operands from global memory into registers, never beyond their edges. A chunk is the
// CHUNK_BYTES that an invocation loads at once, and a step is TILE_K of the depth of a tile.

#if CHUNK_BYTES == 16
#define Chunk uvec4
#elif CHUNK_BYTES == 8
#define Chunk uvec2
#else
#define Chunk uint
#endif

const uint chunk_elements = CHUNK_BYTES / INPUT_BYTES;

#if ALIGNED
layout(binding = 0) readonly buffer A { Chunk a[]; };
layout(binding = 1) readonly buffer B { Chunk b[]; };
#elif INPUT_BYTES == 8
layout(binding = 0) readonly buffer A { uvec2 a[]; };
layout(binding = 1) readonly buffer B { uvec2 b[]; };
#else
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) readonly buffer B { uint b[]; };
#endif

// Both operands are handled alike, as (width x depth): the width of `a` is the rows of the product,
// and that of `b` the columns.
struct Operand {
    bool is_b;
    // Whether the depth is the contiguous axis in memory.
    bool along_depth;
    // The width of a tile: TILE_M or TILE_N.
    uint tile;
};
const Operand operand_a = Operand(false, TRANSPOSE_A == 0, TILE_M);
const Operand operand_b = Operand(true, TRANSPOSE_B != 0, TILE_N);

// How many chunks one step of a tile has, and each thread's share.
#define CHUNKS(tile) ((tile) * TILE_K / chunk_elements)
#define OWN_CHUNKS(tile) ((CHUNKS(tile) + threads - 1) / threads)

uint chunks_in_line(Operand operand) {
    return (operand.along_depth ? TILE_K : operand.tile) / chunk_elements;
}

// Returns where a chunk starts in its step, as (width, depth). Chunks are numbered in memory order.
uvec2 chunk_position(Operand operand, uint chunk) {
    const uint line = chunks_in_line(operand);
    const uvec2 place = uvec2(chunk / line, chunk % line * chunk_elements);
    return operand.along_depth ? place : place.yx;
}

// Loads a chunk of the step that starts at depth `k`. Set `whole` if the step ends within the job,
// which skips a check. Elements beyond the job's depth are zero. Those beyond the width are
// arbitrary, since no result is stored there.
Chunk fetch(Operand operand, Job job, uint k, uint chunk, bool whole) {
    const uint width = operand.is_b ? columns : rows;
    const uint start = (operand.is_b ? job.b_matrix : job.a_matrix) * width * depth;
    const uvec2 at = uvec2(operand.is_b ? job.column : job.row, k) + chunk_position(operand, chunk);
#if ALIGNED
    if (!whole && at.y >= job.end) return Chunk(0);
    const uint n = chunk_elements;
    const uint index = start / n + (operand.along_depth
                                        ? min(at.x, width - 1) * (depth / n) + at.y / n
                                        : at.y * (width / n) + min(at.x, width - n) / n);
    return operand.is_b ? b[index] : a[index];
#else
    uvec4 words = uvec4(0);
    [[unroll]] for (uint i = 0; i < chunk_elements; ++i) {
        const uint x = min(at.x + (operand.along_depth ? 0 : i), width - 1);
        const uint y = at.y + (operand.along_depth ? i : 0);
        if (whole || y < job.end) {
            const uint index = start + (operand.along_depth ? x * depth + y : y * width + x);
#if INPUT_BYTES == 8
            const uvec2 element = operand.is_b ? b[index] : a[index];
            words[2 * i] = element.x;
            words[2 * i + 1] = element.y;
#else
            const uint per_word = 4 / INPUT_BYTES, bits = 8 * INPUT_BYTES;
            const uint word = operand.is_b ? b[index / per_word] : a[index / per_word];
            const uint element = word >> index % per_word * bits & ~0u >> (32 - bits);
            words[i / per_word] |= element << i % per_word * bits;
#endif
        }
    }
    return Chunk(words);
#endif
}

// This invocation's chunks of the next step, prefetched while the current step is multiplied.
Chunk next_a[OWN_CHUNKS(TILE_M)], next_b[OWN_CHUNKS(TILE_N)];

// Threads beyond the last chunk repeat earlier ones, which is cheaper than a branch.
uint own_chunk(Operand operand, uint i) {
    const uint chunk = i * threads + thread;
    return CHUNKS(operand.tile) % threads == 0 ? chunk : chunk % CHUNKS(operand.tile);
}

void fetch_step(Job job, uint k, bool whole) {
    [[unroll]] for (uint i = 0; i < next_a.length(); ++i) {
        next_a[i] = fetch(operand_a, job, k, own_chunk(operand_a, i), whole);
    }
    [[unroll]] for (uint i = 0; i < next_b.length(); ++i) {
        next_b[i] = fetch(operand_b, job, k, own_chunk(operand_b, i), whole);
    }
}

// Only the last step can be partial. It is done first, so that the main loop needs no depth check.
void fetch_last_step(Job job) {
    fetch_step(job, job.begin + (job.end - job.begin - 1) / TILE_K * TILE_K, false);
}
