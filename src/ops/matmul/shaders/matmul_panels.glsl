// The layout of packed operands. A panel is PART_M rows of `a`, or PART_N columns of `b`, over the
// whole depth, and is padded with zeros to whole steps of TILE_K. It holds fragments in the order
// in which a subgroup multiplies them, each as the 16 bytes that every lane has of it.
//
// Nothing here knows which elements those are. It does rely on their being the same in both
// kernels, which Vulkan leaves open, so the host checks a product before it uses them.

const uint lane_elements = 16 / INPUT_BYTES;

// Returns the index of this lane's share of a panel's first fragment at depth `k`.
uint panel_index(bool is_b, uint matrix, uint position, uint k) {
    const uint part = is_b ? PART_N : PART_M, fragments = is_b ? fragments_across : fragments_down;
    const uint count = ((is_b ? columns : rows) + part - 1) / part;
    const uint fragments_deep = (depth + TILE_K - 1) / TILE_K * (TILE_K / FRAGMENT_K);
    const uint panel = matrix * count + min(position / part, count - 1);
    const uint first = is_b ? b_panels + lane : lane;
    return first + (panel * fragments_deep + k / FRAGMENT_K) * (fragments * LANES);
}

// These convert between a word and the elements that it holds.
#if INPUT == FLOAT16
#define WordElements f16vec2
#define elements_of unpackFloat2x16
#define word_of packFloat2x16
#elif INPUT == BFLOAT16
#define WordElements bf16vec2
#define elements_of(word) uintBitsToBFloat16EXT(unpack16(word))
#define word_of(elements) pack32(bfloat16BitsToUintEXT(elements))
#else
#define WordElements i8vec4
#define elements_of(word) unpack8(int(word))
#define word_of(elements) uint(pack32(elements))
#endif
const uint word_elements = 4 / INPUT_BYTES;

// These convert between a fragment and this lane's uvec4 of it.
#define FRAGMENT_FROM_WORDS(fragment, words)                                      \
    [[unroll]] for (uint e = 0; e < lane_elements; ++e) {                         \
        fragment[e] = elements_of(words[e / word_elements])[e % word_elements];   \
    }
#define WORDS_FROM_FRAGMENT(words, fragment)                                      \
    [[unroll]] for (uint w = 0; w < 4; ++w) {                                     \
        WordElements elements;                                                    \
        [[unroll]] for (uint e = 0; e < word_elements; ++e) {                     \
            elements[e] = fragment[w * word_elements + e];                        \
        }                                                                         \
        words[w] = word_of(elements);                                             \
    }
