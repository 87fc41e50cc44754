// Moves the 16 bytes that a lane has of an operand's fragment to and from plain words.

const uint lane_elements = 16 / INPUT_BYTES;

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
