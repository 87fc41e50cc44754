#version 460
// A matrix product on the workgroup-scope matrices of NV_cooperative_matrix2, for which the driver
// does the staging through shared memory.

#extension GL_GOOGLE_include_directive : require
#pragma use_vulkan_memory_model

#include "matmul.glsl"
#include "matmul_cooperative.glsl"
#extension GL_NV_cooperative_matrix2 : require
#include "matmul_store.glsl"

layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer A { Element a[]; };
layout(binding = 1) readonly buffer B { Element b[]; };

#define TileA coopmat<Element, gl_ScopeWorkgroup, TILE_M, TILE_K, gl_MatrixUseA>
#define TileB coopmat<Element, gl_ScopeWorkgroup, TILE_K, TILE_N, gl_MatrixUseB>
#define TileOf(type) coopmat<type, gl_ScopeWorkgroup, TILE_M, TILE_N, gl_MatrixUseAccumulator>

// These macros list the axes of an operand in memory order, and add the tensor view that undoes a
// transposition.
#if TRANSPOSE_A
#define A_AXES(width, depth) depth, width
#define A_VIEW(view) , view
#else
#define A_AXES(width, depth) width, depth
#define A_VIEW(view)
#endif
#if TRANSPOSE_B
#define B_AXES(width, depth) width, depth
#define B_VIEW(view) , view
#else
#define B_AXES(width, depth) depth, width
#define B_VIEW(view)
#endif
#define SPAN(start, length) start, length

// A tensor layout that reads zeros and drops writes beyond the edges. Its first axis is the batch,
// since a matrix need not start at a multiple of 16 bytes, as an element offset must.
#define Checked tensorLayoutNV<3, gl_CooperativeMatrixClampModeConstantNV>
#define CHECKED(matrix, axes)                                                                     \
    setTensorLayoutDimensionNV(createTensorLayoutNV(3, gl_CooperativeMatrixClampModeConstantNV), \
                               matrix + 1, axes)

// Masks off low bits that the host knows to be zero, so that the compiler can prove alignment and
// move 16 bytes at a time.
uint aligned(uint elements, bool along_memory) {
    return ALIGNED_A * ALIGNED_B != 0 && along_memory ? elements & ~uint(16 / INPUT_BYTES - 1) : elements;
}

// The lengths of the operands, and where a tile starts in them.
struct Axes {
    uint rows, row, a_depth;
    uint columns, column, b_depth;
};

Axes axes_of(Job job) {
    const bool a_transposed = TRANSPOSE_A != 0, b_transposed = TRANSPOSE_B != 0;
    return Axes(aligned(rows, a_transposed), aligned(job.row, a_transposed),
                aligned(depth, !a_transposed), aligned(columns, !b_transposed),
                aligned(job.column, !b_transposed), aligned(depth, b_transposed));
}

#define A_SLICE(axes, k) A_AXES(SPAN(axes.row, TILE_M), SPAN(aligned(k, true), TILE_K))
#define B_SLICE(axes, k) B_AXES(SPAN(axes.column, TILE_N), SPAN(aligned(k, true), TILE_K))

TileOf(Sum) sums;

// Multiplies one step with no bounds checks. The driver overlaps loads with products only within
// unrolled code.
#define MULTIPLY_INSIDE(k)                                                                         \
    {                                                                                              \
        TileA from_a;                                                                              \
        TileB from_b;                                                                              \
        coopMatLoadTensorNV(from_a, a, a_start,                                                    \
                            sliceTensorLayoutNV(a_layout, A_SLICE(axes, k)) A_VIEW(swapped));      \
        coopMatLoadTensorNV(from_b, b, b_start,                                                    \
                            sliceTensorLayoutNV(b_layout, B_SLICE(axes, k)) B_VIEW(swapped));      \
        sums = coopMatMulAdd(from_a, from_b, sums);                                                \
    }

// Multiplies the full steps of a tile that lies inside the product, and returns the depth reached.
uint multiply_inside(Job job) {
    const Axes axes = axes_of(job);
    const uint a_start = aligned(job.a_matrix * rows * depth, true);
    const uint b_start = aligned(job.b_matrix * columns * depth, true);
    tensorLayoutNV<2> a_layout =
        setTensorLayoutDimensionNV(createTensorLayoutNV(2), A_AXES(axes.rows, axes.a_depth));
    tensorLayoutNV<2> b_layout =
        setTensorLayoutDimensionNV(createTensorLayoutNV(2), B_AXES(axes.columns, axes.b_depth));
    tensorViewNV<2, false, 1, 0> swapped = createTensorViewNV(2, false, 1, 0);

    const uint stretch = 8 * TILE_K;
    uint k = job.begin & ~uint(TILE_K - 1);
    [[dont_unroll]] for (; k + stretch <= job.end; k += stretch) {
        [[unroll]] for (uint i = 0; i < stretch; i += TILE_K) MULTIPLY_INSIDE(k + i)
    }
    [[dont_unroll]] for (; k + TILE_K <= job.end; k += TILE_K) MULTIPLY_INSIDE(k)
    return k;
}

void multiply_checked(Job job, uint begin) {
    const Axes axes = axes_of(job);
    Checked a_layout = CHECKED(job.a_matrix, A_AXES(axes.rows, axes.a_depth));
    Checked b_layout = CHECKED(job.b_matrix, B_AXES(axes.columns, axes.b_depth));
    tensorViewNV<3, false, 0, 2, 1> swapped = createTensorViewNV(3, false, 0, 2, 1);
    [[dont_unroll]] for (uint k = begin; k < job.end; k += TILE_K) {
        TileA from_a;
        TileB from_b;
        coopMatLoadTensorNV(from_a, a, 0,
                            sliceTensorLayoutNV(a_layout, job.a_matrix, 1, A_SLICE(axes, k))
                                A_VIEW(swapped));
        coopMatLoadTensorNV(from_b, b, 0,
                            sliceTensorLayoutNV(b_layout, job.b_matrix, 1, B_SLICE(axes, k))
                                B_VIEW(swapped));
        sums = coopMatMulAdd(from_a, from_b, sums);
    }
}

// Applies the epilogue to one element. Without MATRIX_STORE the device has no cooperative matrix of
// the output's type, so this stores the element too.
Sum finish_element(const in uint row, const in uint column, const in Sum value,
                   const in uint top, const in uint left, const in uint matrix) {
#if MATRIX_STORE
#if EPILOGUE_CHECKS && !INSIDE
    if (top + row >= rows || left + column >= columns) return value;
#endif
    return apply_epilogue(value, matrix, min(top + row, rows - 1),
                          min(left + column, columns - 1));
#else
    store(value, matrix, top + row, left + column);
    return value;
#endif
}

void main() {
    Job job = job_of(uvec2(TILE_M, TILE_N));
    sums = TileOf(Sum)(0);
#if INSIDE
    // The product is aligned and at least a tile in size, so the last tiles can step back to
    // overlap their neighbours. Then only the end of the depth needs checks.
    job.row = min(job.row, rows - TILE_M);
    job.column = min(job.column, columns - TILE_N);
    multiply_checked(job, multiply_inside(job));
#else
    multiply_checked(job, job.begin);
#endif

#if EPILOGUE || !MATRIX_STORE
    coopMatPerElementNV(sums, sums, finish_element, job.row, job.column, job.c_matrix);
#endif
#if MATRIX_STORE
#if INSIDE && ALIGNED_OUTPUT
    tensorLayoutNV<2> c_layout =
        setTensorLayoutDimensionNV(createTensorLayoutNV(2), rows, columns & ~7u);
    coopMatStoreTensorNV(TileOf(Stored)(sums), c, job.c_matrix * rows * columns & ~7u,
                         sliceTensorLayoutNV(c_layout, job.row, TILE_M, job.column & ~7u, TILE_N));
#else
    Checked c_layout = CHECKED(job.c_matrix, SPAN(rows, columns));
    coopMatStoreTensorNV(TileOf(Stored)(sums), c, 0,
                         sliceTensorLayoutNV(c_layout, job.c_matrix, 1, job.row, TILE_M,
                             job.column, TILE_N));
#endif
#endif
}
