#version 460
// Copies pixels between a packed buffer and an image. With TO_IMAGE, each invocation writes one
// texel; without it, each writes one word of the buffer. A pixel has CHANNELS numbers of BITS bits,
// which are floats if REAL is set, and else normalized integers.

layout(local_size_x = 128) in;

layout(push_constant) uniform Arguments { uint threads; };

const uint per_word = 32 / BITS;
const float largest = float(~0u >> (32 - BITS));

#if TO_IMAGE
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1, FORMAT) writeonly uniform image2D image;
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
    return BITS == 32 ? floatBitsToUint(value) : packHalf2x16(vec2(value, 0));
}

void main() {
    const uint id = gl_GlobalInvocationID.x;
    if (id >= threads) return;
#if TO_IMAGE
    vec4 texel = vec4(0);
    for (uint channel = 0; channel < CHANNELS; ++channel) {
        const uint number = id * CHANNELS + channel;
        const int shift = int(number % per_word * BITS);
        texel[channel] = decoded(bitfieldExtract(words[number / per_word], shift, BITS));
    }
    imageStore(image, texel_of(id), texel);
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
