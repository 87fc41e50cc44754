// Declarations shared by the kernels of a matrix product c = a b, where `a` is rows x depth and `b`
// is depth x columns. Each workgroup computes one TILE_M x TILE_N tile of c, and goes along the
// depth in steps of TILE_K.
//
// The depth may be cut into `splits` (split-K). Each split then writes a matrix of partial sums,
// with no epilogue, and matmul_sum.comp adds them.
//
//   INPUT, OUTPUT              The element types.
//   TRANSPOSE_A, TRANSPOSE_B   The operand is stored transposed.
//   ALIGNED_A, ALIGNED_B       The operand's stored rows are multiples of 16 bytes long.
//   ALIGNED_OUTPUT             The rows of c can be stored in whole vectors.
//   STORE_WORDS                The output has 16 bits, but the device can only store whole words.
//   EPILOGUE_CHECKS            The epilogue checks an index, so it must see only real elements.

#extension GL_EXT_control_flow_attributes : require

#include "types.glsl"

#if INPUT == INT8
#define INPUT_BYTES 1
#elif INPUT == FLOAT16 || INPUT == BFLOAT16
#define INPUT_BYTES 2
#elif INPUT == FLOAT32 || INPUT == INT32
#define INPUT_BYTES 4
#else
#define INPUT_BYTES 8
#endif

// A SumVector has 16 bytes, the most that one load or store moves.
#if INPUT == FLOAT64
#define Sum double
#define SumVector dvec2
#elif INPUT == INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define Sum int64_t
#define SumVector i64vec2
#elif INPUT == INT8 || INPUT == INT32
#define Sum int
#define SumVector ivec4
#else
#define Sum float
#define SumVector vec4
#endif
const uint vector_length = INPUT_BYTES == 8 ? 2 : 4;

#define STORES_SUMS (OUTPUT == INT32 || OUTPUT == INT64 || OUTPUT == FLOAT64)
#if STORES_SUMS
#define Result Sum
#else
#define Result float
#endif

#if EPILOGUE
// epilogue.cpp generates this file. It declares the user's arrays, and defines `epilogue` with the
// signature below. It comes first, so that a typo in the user's expression cannot refer to one of
// this shader's names.
#include "epilogue_function.glsl"
#else
Result epilogue(Sum value, int row, int column, int batch, int rows, int columns) {
    return Result(value);
}
#endif

layout(push_constant) uniform Arguments {
    // The batch's axes, innermost first, and how many matrices one step along each skips.
    uvec4 batch_shape, a_steps, b_steps;
    uint rows, columns, depth;
    uint splits, split_depth;
    // A long product runs as several dispatches. This is where one starts in the whole grid.
    uint first_x, first_y;
    // See matmul_slices.glsl.
    uint slice_bits, item_count;
    // How many workgroups of matmul_pack.comp work on `a`, and where the panels of `b` start.
    uint a_groups, b_panels;
    // Where c lies in the product that the epilogue sees, and the size of that one's matrices.
    uint first_row, first_column, first_matrix, all_rows, all_columns;
};

#define group_id (gl_WorkGroupID.xy + uvec2(first_x, first_y))

// The tile and the range of depth that one workgroup computes.
struct Job {
    uint a_matrix, b_matrix, c_matrix;
    uint row, column;
    uint begin, end;  // Along the depth.
};

// Returns the job of one split of one product of the batch.
Job job_at(uint batch, uint split, uint row, uint column) {
    Job job = Job(0, 0, batch * splits + split, row, column, split * split_depth, 0);
    job.end = job.begin + min(split_depth, depth - job.begin);
    [[unroll]] for (uint axis = 0; axis < 4; ++axis) {
        if (batch == 0) break;
        job.a_matrix += batch % batch_shape[axis] * a_steps[axis];
        job.b_matrix += batch % batch_shape[axis] * b_steps[axis];
        batch /= batch_shape[axis];
    }
    return job;
}

// Returns the job of a workgroup whose x is its tile, and whose y is its matrix and split.
Job job_of(uvec2 tile) {
    // Tiles are taken column by column within bands of a few rows. Those that run at the same time
    // then form a square, and share most of their operands in the cache.
    const uint band = 8;
    const uvec2 tiles = (uvec2(rows, columns) + tile - 1) / tile;
    const uint band_start = group_id.x / (band * tiles.y) * band;
    const uint band_rows = min(band, tiles.x - band_start);
    const uint within = group_id.x - band_start * tiles.y;
    return job_at(group_id.y / splits, group_id.y % splits,
                  (band_start + within % band_rows) * tile.x, within / band_rows * tile.y);
}
