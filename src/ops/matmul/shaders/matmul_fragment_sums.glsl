// Holds a subgroup's fragments of sums, and stores them. They go by way of the shared array
// `staged`, since Vulkan does not say which elements of a fragment each invocation holds, and the
// epilogue needs their positions. The slices are added on the way.

#include "matmul_store.glsl"

#ifdef SUMS_ARE_TRANSPOSED
const int sums_layout = gl_CooperativeMatrixLayoutColumnMajor;
#else
const int sums_layout = gl_CooperativeMatrixLayoutRowMajor;
#endif

FragmentC sums[fragments_down][fragments_across];

void clear_sums() {
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        [[unroll]] for (uint j = 0; j < fragments_across; ++j) sums[i][j] = FragmentC(0);
    }
}

// Neighbouring invocations store neighbouring runs of a line: vectors, or single sums if the rows
// of c are unaligned.
#if ALIGNED_OUTPUT
#define Run SumVector
const uint run_length = 4;
#else
#define Run Sum
const uint run_length = 1;
#endif

Run staged_run(uint owner, uint line, uint column) {
    const uint words = CHUNK_BYTES / 4;
    const uint at = owner * strip_chunks + line * strip_line + column / words;
#if !ALIGNED_OUTPUT
    const uint bits = staged[at][column % words];
#elif CHUNK_BYTES == 16
    const uvec4 bits = staged[at];
#else
    const uvec4 bits = uvec4(staged[at], staged[at + 1]);
#endif
#if INPUT == INT8
    return Run(bits);
#else
    return uintBitsToFloat(bits);
#endif
}

void sync_slices() {
    if (slices == 1) sync_subgroup(); else barrier();
}

void store_strip(uint matrix, uvec2 start) {
    const uint across = strip * FRAGMENT_N / run_length, runs = FRAGMENT_M * across;
    const uint part = subgroup - own_slice() * parts, stride = slices * LANES;
    // Unrolling a few at a time keeps several stores in flight, and the code short.
    const uint rounds = (runs + stride - 1) / stride, unrolled = min(rounds, 8);
    [[dont_unroll]] for (uint first = 0; first < rounds; first += unrolled) {
        [[unroll]] for (uint i = 0; i < unrolled; ++i) {
            const uint run = (first + i) * stride + own_slice() * LANES + lane;
            if (runs % stride != 0 && run >= runs) break;
            const uint line = run / across, column = run % across * run_length;
            Run total = staged_run(part, line, column);
            [[unroll]] for (uint slice = 1; slice < slices; ++slice) {
                total += staged_run(part + slice * parts, line, column);
            }
            store(total, matrix, start.x + line, start.y + column);
        }
    }
}

void store_sums(Job job) {
    const uvec2 start = uvec2(job.row, job.column) + part_start();
    [[unroll]] for (uint i = 0; i < fragments_down; ++i) {
        [[unroll]] for (uint first = 0; first < fragments_across; first += strip) {
            [[unroll]] for (uint j = 0; j < strip; ++j) {
                coopMatStore(sums[i][first + j], staged,
                             subgroup * strip_chunks + j * FRAGMENT_N * 4 / CHUNK_BYTES, strip_line,
                             sums_layout);
            }
            sync_slices();
            store_strip(job.c_matrix, start + uvec2(i * FRAGMENT_M, first * FRAGMENT_N));
            sync_slices();
        }
    }
}
