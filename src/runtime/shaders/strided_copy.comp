// Copies words of WORD_SIZE bytes between two strided views. strided_copy.cpp puts `#version`, the
// macros and arrays.glsl in front of this text.

#if WORD_SIZE == 16
#define WORD uvec4
#elif WORD_SIZE == 8
#define WORD uvec2
#elif ARRAY_ITEM_SIZE == 4
#define WORD uint
#elif WORD_SIZE == 2
#extension GL_EXT_shader_16bit_storage : require
#define WORD uint16_t
#else
#extension GL_EXT_shader_8bit_storage : require
#define WORD uint8_t
#endif

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(source, WORD, ARRAY_ITEM_SIZE, 0, readonly)
DECLARE_ARRAY(target, WORD, ARRAY_ITEM_SIZE, 1, )

// Strides count words. A negative one wraps around.
struct Axis {
    uint count, source_stride, target_stride;
};

layout(push_constant) uniform Arguments {
    uvec2 source, target;
    uint source_start, target_start, count, rank;
    Axis axes[MAX_RANK];  // The innermost comes first.
} arguments;

void copy_word(uint from, uint to) {
#if WORD_SIZE >= 4
    ITEM(target, to) = ITEM(source, from);
#elif WORD_SIZE == ARRAY_ITEM_SIZE
    ITEM(target, to) = WORD(uint(ITEM(source, from)));
#else
    // The device cannot store so few bytes, and other invocations write the rest of the uint.
    const uint per_uint = 4 / WORD_SIZE, bits = 8 * WORD_SIZE, mask = (1u << bits) - 1;
    const uint value = (ITEM(source, from / per_uint) >> (from % per_uint * bits)) & mask;
    const uint shift = to % per_uint * bits;
    atomicAnd(ITEM(target, to / per_uint), ~(mask << shift));
    atomicOr(ITEM(target, to / per_uint), value << shift);
#endif
}

void main() {
    for (uint turn = 0; turn < WORDS_PER_THREAD; ++turn) {
        uint rest = (gl_WorkGroupID.x * WORDS_PER_THREAD + turn) * THREADS + gl_LocalInvocationID.x;
        if (rest >= arguments.count) return;
        uint from = arguments.source_start, to = arguments.target_start;
        for (uint i = 0; i < arguments.rank; ++i) {
            const uint outer = i + 1 < arguments.rank ? rest / arguments.axes[i].count : 0;
            const uint index = rest - outer * arguments.axes[i].count;
            from += index * arguments.axes[i].source_stride;
            to += index * arguments.axes[i].target_stride;
            rest = outer;
        }
        copy_word(from, to);
    }
}
