#version 460
// A matrix product for operands that are hardly reused: thin, shallow or small matrices. Each
// invocation loads its own block of them straight into registers, in steps that are one chunk deep,
// STAGES steps at a time.

#extension GL_GOOGLE_include_directive : require

#include "matmul.glsl"
#include "matmul_load.glsl"
#include "matmul_slices.glsl"

const uint n = chunk_elements;

// These give how many chunks hold one step of a block, and where each starts as (width, depth).
#define BLOCK_CHUNKS(along_depth, width) ((along_depth) ? (width) : ((width) + n - 1) / n * n)
uvec2 chunk_start(Operand operand, uint chunk) {
    return operand.along_depth ? uvec2(chunk, 0) : uvec2(chunk / n * n, chunk % n);
}

Chunk from_a[BLOCK_CHUNKS(TRANSPOSE_A == 0, PART_M)];
Chunk from_b[BLOCK_CHUNKS(TRANSPOSE_B != 0, PART_N)];

Chunk block_chunk(Operand operand, Job job, uint k, uint chunk, bool whole) {
    const uvec2 at = uvec2(operand.is_b ? job.column : job.row, k) + chunk_start(operand, chunk);
    return chunk_of(operand, job, load_chunk(operand, job, at, whole), at.y, whole);
}

#define ELEMENT(operand, chunks, x, y) \
    (operand.along_depth ? element_of(chunks[x], y) : element_of(chunks[x / n * n + y], x % n))

void multiply_step(Job job, uint k, bool whole) {
    [[unroll]] for (uint i = 0; i < from_b.length(); ++i) {
        from_b[i] = block_chunk(operand_b, job, k, i, whole);
    }
    [[unroll]] for (uint i = 0; i < from_a.length(); ++i) {
        from_a[i] = block_chunk(operand_a, job, k, i, whole);
    }
    [[unroll]] for (uint y = 0; y < n; ++y) {
        [[unroll]] for (uint i = 0; i < PART_M; ++i) {
            [[unroll]] for (uint j = 0; j < PART_N; ++j) {
                sums[i][j] += ELEMENT(operand_a, from_a, i, y) * ELEMENT(operand_b, from_b, j, y);
            }
        }
    }
}

void main() {
    const Item item = own_item(SLICES_FIRST != 0);
    const Job job = job_at(item.matrix, group_id.y, item.row, item.column);
    const uint stride = slices * n;
    uint k = job.begin + item.slice * n;
    [[dont_unroll]] for (; k + (STAGES - 1) * stride + n <= job.end; k += STAGES * stride) {
        [[unroll]] for (uint i = 0; i < STAGES; ++i) multiply_step(job, k + i * stride, true);
    }
    [[dont_unroll]] for (; k < job.end; k += stride) multiply_step(job, k, false);
    store_sums(item, splits, group_id.y);
}
