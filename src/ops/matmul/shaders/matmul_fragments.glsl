// Declares the cooperative matrices of subgroup scope, called fragments here, which have the
// device's own size: FRAGMENT_M by FRAGMENT_N by FRAGMENT_K. Each subgroup makes a part of the
// tile, PART_M by PART_N, from several of them.

#include "matmul_cooperative.glsl"
#include "subgroups.glsl"

#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define FragmentC coopmat<Sum, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>

const uint fragments_down = PART_M / FRAGMENT_M, fragments_across = PART_N / FRAGMENT_N;
const uint parts_across = TILE_N / PART_N, parts = TILE_M / PART_M * parts_across;
// The subgroups that have the same part each take a slice of the depth.
const uint slices = SUBGROUPS / parts;

// Sums are stored in strips of fragments that lie side by side. These are the fragments in a strip,
// and the chunks of shared memory for one of its lines, padded against bank conflicts, and for all.
const uint strip = ALIGNED_OUTPUT != 0 && fragments_across >= 4 ? 2 : 1;
const uint strip_line = (strip * FRAGMENT_N * 4 + (strip > 1 ? 32 : 0)) / CHUNK_BYTES;
const uint strip_chunks = FRAGMENT_M * strip_line;

// Returns where this subgroup's part starts in the tile.
uvec2 part_start() {
    const uint part = slices == 1 ? subgroup : subgroup % parts;
    return uvec2(part / parts_across * PART_M, part % parts_across * PART_N);
}

uint own_slice() { return slices == 1 ? 0 : subgroup / parts; }
