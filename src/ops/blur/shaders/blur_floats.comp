#version 460
// A pass of the box blur in floats (see blur.glsl). A sliding window would carry the rounding error
// of a bright texel, or a NaN, down the rest of the line, so nothing is subtracted here. A segment
// is as long as the window, so all of its windows hold one texel, the pivot. The thread sums
// backwards from the pivot, keeping each sum in `partial`, then forwards (van Herk; Gil and
// Werman).

#extension GL_GOOGLE_include_directive : require

#include "blur.glsl"
#include "float16.glsl"

layout(binding = 1, SUMS_FORMAT) restrict uniform image2D partial;
#if LAST
layout(binding = 0, SUMS_FORMAT) restrict readonly uniform image2D source;
#if STORE_BITS
layout(binding = 2, IMAGE_FORMAT) restrict writeonly uniform uimage2D target;
#else
layout(binding = 2, IMAGE_FORMAT) restrict writeonly uniform image2D target;
#endif
#else
layout(binding = 0, IMAGE_FORMAT) restrict readonly uniform image2D source;
#define target partial
#endif

// Each texel is weighted as it is read, so that large values do not overflow.
vec4 load(int position) {
    const int nearest = clamp(position, 0, line_length - 1);
    const vec4 texel = imageLoad(source, texel_at(nearest)) * (1.0 / float(2 * radius + 1));
    return nearest == position ? texel : vec4(0);
}

// Rounds to the nearest value that the target can hold, ties to even, since a device may truncate
// what it stores. STEPS is the integer that stands for 1.0 in a normalized format, and else 0. HALF
// is set for 16-bit formats.
vec4 rounded(vec4 mean) {
#if LAST && STEPS
    return roundEven(mean * STEPS) / STEPS;
#elif LAST && HALF
    const uvec4 bits = floatBitsToUint(mean);
    const vec4 normal = uintBitsToFloat((bits + 0xFFFu + (bits >> 13 & 1u)) & ~0x1FFFu);
    const vec4 subnormal = roundEven(mean * 16777216.0) * (1.0 / 16777216.0);
    const uvec4 magnitude = bits & 0x7FFFFFFFu;
    const vec4 finite = mix(normal, subnormal, lessThan(magnitude, uvec4(0x38800000u)));
    return mix(mean, finite, lessThan(magnitude, uvec4(0x7F800000u)));
#else
    return mean;
#endif
}

void main() {
    if (line >= lines) return;
    const int reach = segment / 2;
    const int first = int(gl_WorkGroupID.y) * segment;
    const int end = min(first + segment, line_length);

    vec4 sum = vec4(0);
    for (int position = min(first + segment, line_length + reach) - 1; position >= first;
         --position) {
        sum += load(position - reach);
        if (position < end) imageStore(partial, texel_at(position), sum);
    }
    memoryBarrierImage();

    const vec4 first_texel = load(0), last_texel = load(line_length - 1);
    sum = vec4(0);
    for (int position = first; position < end; ++position) {
        vec4 mean = imageLoad(partial, texel_at(position)) + sum;
        sum += load(position + reach + 1);
        const ivec2 beyond = CLAMP != 0 ? overhang(position) : ivec2(0);
        if (beyond.x > 0) mean += first_texel * float(beyond.x);
        if (beyond.y > 0) mean += last_texel * float(beyond.y);
#if STORE_BITS
        imageStore(target, texel_at(position),
                   uvec4(float16_bits(mean.r), float16_bits(mean.g), float16_bits(mean.b),
                         float16_bits(mean.a)));
#else
        imageStore(target, texel_at(position), rounded(mean));
#endif
    }
}
