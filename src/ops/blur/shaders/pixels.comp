#version 460
// Copies pixels between a packed buffer and an image. With TO_IMAGE, each invocation writes one
// texel; without it, each writes one word of the buffer. A pixel has CHANNELS numbers of BITS bits,
// which are floats if REAL is set, and else normalized integers. With STORE_BITS, the image that
// is written has an integer format, and takes the bits as they are.

#extension GL_GOOGLE_include_directive : require

#include "float16.glsl"

layout(local_size_x = 128) in;

layout(push_constant) uniform Arguments { uint threads, first_thread; };

const uint per_word = 32 / BITS;
const float largest = float(~0u >> (32 - BITS));

#if TO_IMAGE
layout(binding = 0) readonly buffer Words { uint words[]; };
#if STORE_BITS
layout(binding = 1, FORMAT) writeonly uniform uimage2D image;
#else
layout(binding = 1, FORMAT) writeonly uniform image2D image;
#endif
#else
layout(binding = 0) writeonly buffer Words { uint words[]; };
layout(binding = 1, FORMAT) readonly uniform image2D image;
#endif

ivec2 texel_of(uint pixel) {
    const uint width = imageSize(image).x;
    return ivec2(pixel % width, pixel / width);
}

float decoded(uint bits) {
    if (REAL == 0) return float(bits) / largest;
    return BITS == 32 ? uintBitsToFloat(bits) : unpackHalf2x16(bits).x;
}

uint encoded(float value) {
    if (REAL == 0) return uint(value * largest + 0.5);
    return BITS == 32 ? floatBitsToUint(value) : float16_bits(value);
}

void main() {
    const uint id = first_thread + gl_GlobalInvocationID.x;
    if (id >= threads) return;
#if TO_IMAGE
    uvec4 bits = uvec4(0);
    for (uint channel = 0; channel < CHANNELS; ++channel) {
        const uint number = id * CHANNELS + channel;
        const int shift = int(number % per_word * BITS);
        bits[channel] = bitfieldExtract(words[number / per_word], shift, BITS);
    }
#if STORE_BITS
    imageStore(image, texel_of(id), bits);
#else
    imageStore(image, texel_of(id),
               vec4(decoded(bits.r), decoded(bits.g), decoded(bits.b), decoded(bits.a)));
#endif
#else
    uint word = 0;
    for (uint i = 0; i < per_word; ++i) {
        const uint number = id * per_word + i;
        const ivec2 place = texel_of(number / CHANNELS);
        if (place.y == imageSize(image).y) break;
        word |= encoded(imageLoad(image, place)[number % CHANNELS]) << i * BITS;
    }
    words[id] = word;
#endif
}
