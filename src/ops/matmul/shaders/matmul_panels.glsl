// The layout of packed operands. A panel is PART_M rows of `a`, or PART_N columns of `b`, over the
// whole depth, and is padded with zeros to whole steps of TILE_K. It holds fragments in the order
// in which a subgroup multiplies them, each as the 16 bytes that every lane has of it.
//
// Nothing here knows which elements those are. It does rely on their being the same in both
// kernels, which Vulkan leaves open, so the host checks a product before it uses them.

#include "matmul_fragment_words.glsl"

// Returns the index of this lane's share of a panel's first fragment at depth `k`.
uint panel_index(bool is_b, uint matrix, uint position, uint k) {
    const uint part = is_b ? PART_N : PART_M, fragments = is_b ? fragments_across : fragments_down;
    const uint count = ((is_b ? columns : rows) + part - 1) / part;
    const uint fragments_deep = (depth + TILE_K - 1) / TILE_K * (TILE_K / FRAGMENT_K);
    const uint panel = matrix * count + min(position / part, count - 1);
    const uint first = is_b ? b_panels + lane : lane;
    return first + (panel * fragments_deep + k / FRAGMENT_K) * (fragments * LANES);
}
