// Divides work among a workgroup's invocations for kernels that share no operands. An item is a
// block of PART_M by PART_N sums, and `slices` invocations each sum a slice of its depth. This file
// adds the slices in shared memory, in a fixed order, and stores the totals. Without SLICED there
// is one slice, which is stored straight from registers.

#include "matmul_store.glsl"

layout(local_size_x = THREADS) in;
#define thread gl_LocalInvocationIndex
#define slices (1u << slice_bits)
#define item_bits (findMSB(THREADS) - slice_bits)

Sum sums[PART_M][PART_N];

// Shared memory takes a few rows of every block at a time. The odd stride spreads them over banks.
const uint round_rows = clamp((INPUT_BYTES == 8 ? 8 : 16) / PART_N, 1, PART_M);
const uint round_stride = round_rows * PART_N | 1;
shared Sum partial[THREADS * round_stride];
// The matrix, row and column at which each item starts.
shared uint item_starts[3][THREADS];

struct Item {
    uint index, slice;
    uint matrix, row, column;
    bool exists;
};

// Returns this invocation's item. They are numbered along rows, and then through the batch.
// Neighbouring invocations take neighbouring slices of one item if `slices_first`. Items beyond
// the last repeat it, and are not stored.
Item own_item(bool slices_first) {
    Item item;
    item.index = slices_first ? thread >> slice_bits : thread & ((1u << item_bits) - 1);
    item.slice = slices_first ? thread & (slices - 1) : thread >> item_bits;
    const uvec2 blocks = (uvec2(rows, columns) - 1) / uvec2(PART_M, PART_N) + 1;
    const uint wanted = (group_id.x << item_bits) + item.index;
    const uint number = min(wanted, item_count - 1), line = number / blocks.y;
    item.matrix = line / blocks.x;
    item.row = (line - item.matrix * blocks.x) * PART_M;
    item.column = (number - line * blocks.y) * PART_N;
    item.exists = wanted == number;
    if (SLICED != 0 && item.slice == 0) {
        item_starts[0][item.index] = item.matrix;
        item_starts[1][item.index] = item.exists ? item.row : rows;
        item_starts[2][item.index] = item.column;
    }
    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
        [[unroll]] for (uint j = 0; j < PART_N; ++j) sums[i][j] = Sum(0);
    }
    return item;
}

// Adds up the slices in `partial`, eight at a time, and stores the totals as rows from `top` on.
void store_round(uint top, uint matrix_step, uint matrix_offset) {
    const uint totals = round_rows * PART_N << item_bits;
    for (uint left = slices;;) {
        const uint fan_in = min(left, 8);
        left /= fan_in;
        barrier();
        for (uint task = thread; task < totals * left; task += THREADS) {
            const uint j = task % PART_N, item = task / PART_N & ((1u << item_bits) - 1);
            const uint rest = task / PART_N >> item_bits, i = rest % round_rows;
            const uint owner = (rest / round_rows << item_bits) + item;
            const uint at = owner * round_stride + i * PART_N + j;
            Sum total = partial[at];
            if (fan_in > 1) {
                [[unroll]] for (uint n = 1; n < 8; ++n) {
                    if (n < fan_in) total += partial[at + (n * left << item_bits) * round_stride];
                }
            }
            if (left > 1) {
                partial[at] = total;
            } else {
                store(total, item_starts[0][item] * matrix_step + matrix_offset,
                      item_starts[1][item] + top + i, item_starts[2][item] + j);
            }
        }
        if (left == 1) return;
    }
}

// Stores every item. Matrix `m` of the batch goes to `m * matrix_step + matrix_offset` of c.
void store_sums(Item item, uint matrix_step, uint matrix_offset) {
#if !SLICED
    if (!item.exists) return;
    const uint matrix = item.matrix * matrix_step + matrix_offset;
    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
#if ALIGNED_OUTPUT
        [[unroll]] for (uint j = 0; j < PART_N; j += vector_length) {
            SumVector values;
            [[unroll]] for (uint e = 0; e < vector_length; ++e) values[e] = sums[i][j + e];
            store(values, matrix, item.row + i, item.column + j);
        }
#else
        [[unroll]] for (uint j = 0; j < PART_N; ++j) {
            store(sums[i][j], matrix, item.row + i, item.column + j);
        }
#endif
    }
#else
    const uint own = ((item.slice << item_bits) + item.index) * round_stride;
    [[dont_unroll]] for (uint top = 0; top < PART_M; top += round_rows) {
        if (top > 0) barrier();
        // Registers can only be indexed by constants.
        [[unroll]] for (uint i = 0; i < PART_M; ++i) {
            if (i / round_rows * round_rows != top) continue;
            [[unroll]] for (uint j = 0; j < PART_N; ++j) {
                partial[own + i % round_rows * PART_N + j] = sums[i][j];
            }
        }
        store_round(top, matrix_step, matrix_offset);
    }
#endif
}
