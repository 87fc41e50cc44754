// Loads the operands from global memory into registers, never beyond their ends. A chunk is the
// CHUNK_BYTES that an invocation loads at once: consecutive elements of one stored row.

#if CHUNK_BYTES == 16
#define Chunk uvec4
#elif CHUNK_BYTES == 8
#define Chunk uvec2
#else
#define Chunk uint
#endif

const uint chunk_elements = CHUNK_BYTES / INPUT_BYTES, chunk_words = CHUNK_BYTES / 4;

#if ALIGNED_A
layout(binding = 0) readonly buffer A { Chunk a[]; };
#else
layout(binding = 0) readonly buffer A { uint a[]; };
#endif
#if ALIGNED_B
layout(binding = 1) readonly buffer B { Chunk b[]; };
#else
layout(binding = 1) readonly buffer B { uint b[]; };
#endif

// Both operands are handled alike, as (width x depth): the width of `a` is the rows of the product,
// and that of `b` the columns.
struct Operand {
    bool is_b;
    // Whether the depth is the contiguous axis in memory.
    bool along_depth;
    bool aligned;
    // The width of a tile: TILE_M or TILE_N.
    uint tile;
};
const Operand operand_a = Operand(false, TRANSPOSE_A == 0, ALIGNED_A != 0, TILE_M);
const Operand operand_b = Operand(true, TRANSPOSE_B != 0, ALIGNED_B != 0, TILE_N);

// The words that hold a chunk, as they were loaded. A chunk of narrow elements in an unaligned row
// starts `shift` bits into the first word, and ends in `extra`. `chunk_of` does the shifting, so
// that a kernel need not wait for a load until it uses the chunk.
struct Loaded {
    uvec4 words;
    uint extra, shift;
};

uvec4 as_words(uint chunk) { return uvec4(chunk); }
uvec4 as_words(uvec2 chunk) { return chunk.xyxy; }
uvec4 as_words(uvec4 chunk) { return chunk; }

// Loads the chunk that starts at `at`, which is (width, depth). Elements beyond the width are
// arbitrary, since no result is stored there. If `at` is beyond the job's depth, the chunk is zero.
// Set `whole` if the chunk is known to end within that depth, which skips the checks.
Loaded load_chunk(Operand operand, Job job, uvec2 at, bool whole) {
    Loaded loaded = Loaded(uvec4(0), 0, 0);
    if (!whole && at.y >= job.end) return loaded;
    const uint width = operand.is_b ? columns : rows;
    const uint start = (operand.is_b ? job.b_matrix : job.a_matrix) * width * depth;
    if (operand.aligned) {
        const uint n = chunk_elements;
        const uint index = start / n + (operand.along_depth
                                            ? min(at.x, width - 1) * (depth / n) + at.y / n
                                            : at.y * (width / n) + min(at.x, width - n) / n);
        loaded.words = operand.is_b ? as_words(b[index]) : as_words(a[index]);
        return loaded;
    }
    const uint x = min(at.x, width - 1), last = start + width * depth - 1;
    const uint first = start + (operand.along_depth ? x * depth + at.y : at.y * width + x);
#if INPUT_BYTES < 4
    const uint per_word = 4 / INPUT_BYTES;
    const uint first_word = first / per_word, last_word = last / per_word;
    loaded.shift = first % per_word * (8 * INPUT_BYTES);
#else
    const uint words_each = INPUT_BYTES / 4;
    const uint first_word = first * words_each, last_word = (last + 1) * words_each - 1;
#endif
    const bool inside = whole && operand.along_depth;
#define WORD(index) (operand.is_b ? as_words(b[index]) : as_words(a[index])).x
    [[unroll]] for (uint i = 0; i < chunk_words; ++i) {
        loaded.words[i] = WORD(inside ? first_word + i : min(first_word + i, last_word));
    }
#if INPUT_BYTES < 4
    loaded.extra = WORD(min(first_word + chunk_words, last_word));
#endif
    return loaded;
}

// Finishes what `load_chunk` loaded for the same arguments. Elements beyond the depth become zero.
Chunk chunk_of(Operand operand, Job job, Loaded loaded, uint k, bool whole) {
    uvec4 words = loaded.words;
    if (operand.aligned) return Chunk(words);
#if INPUT_BYTES < 4
    [[unroll]] for (uint i = 0; i < chunk_words; ++i) {
        const uint next = i + 1 < chunk_words ? loaded.words[(i + 1) % 4] : loaded.extra;
        words[i] = words[i] >> loaded.shift | next << 1 << (31 - loaded.shift);
    }
#endif
    if (!whole && operand.along_depth) {
        const int count = int(min(job.end - min(k, job.end), chunk_elements));
        const ivec4 bits = clamp(count * (8 * INPUT_BYTES) - ivec4(0, 32, 64, 96), 0, 32);
        words &= mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, ivec4(32)));
    }
    return Chunk(words);
}

// Returns one element of a chunk.
Sum element_of(Chunk chunk, uint i) {
    const uvec4 words = as_words(chunk);
#if INPUT == FLOAT32
    return uintBitsToFloat(words[i]);
#elif INPUT == FLOAT64
    return packDouble2x32(uvec2(words[2 * i], words[2 * i + 1]));
#elif INPUT == INT64
    return packInt2x32(ivec2(words[2 * i], words[2 * i + 1]));
#elif INPUT == INT32
    return int(words[i]);
#elif INPUT == FLOAT16
    return unpackHalf2x16(words[i / 2])[i % 2];
#elif INPUT == BFLOAT16
    return uintBitsToFloat(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xFFFF0000u);
#else
    return bitfieldExtract(int(words[i / 4]), int(i % 4 * 8), 8);
#endif
}
