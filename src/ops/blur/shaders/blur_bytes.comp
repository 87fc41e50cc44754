#version 460
// A pass of the box blur of an 8-bit image (see blur.glsl). The window slides: one texel enters and
// one leaves. Sums are integers, so nothing drifts, and the LAST pass rounds the exact mean.

#extension GL_GOOGLE_include_directive : require

#include "blur.glsl"

#if LAST
layout(binding = 0, SUMS_FORMAT) restrict readonly uniform uimage2D source;
layout(binding = 1, IMAGE_FORMAT) restrict writeonly uniform image2D target;
#else
layout(binding = 0, IMAGE_FORMAT) restrict readonly uniform image2D source;
layout(binding = 1, SUMS_FORMAT) restrict writeonly uniform uimage2D target;
#endif

uvec4 load(int position) {
    const int nearest = clamp(position, 0, line_length - 1);
#if LAST
    const uvec4 texel = imageLoad(source, texel_at(nearest));
#else
    const uvec4 texel = uvec4(imageLoad(source, texel_at(nearest)) * 255.0 + 0.5);
#endif
    return CLAMP != 0 || nearest == position ? texel : uvec4(0);
}

void store(int position, uvec4 sum) {
#if LAST
    // A float division gives the quotient to within one, and the remainder corrects it.
    const int area = (2 * radius + 1) * (2 * radius + 1);
    ivec4 mean = ivec4(vec4(sum) * (1.0 / float(area)));
    mean += ivec4(greaterThan(ivec4(sum - uvec4(mean) * uint(area)), ivec4(area / 2)));
    imageStore(target, texel_at(position), vec4(mean) * (1.0 / 255.0));
#else
    imageStore(target, texel_at(position), sum);
#endif
}

void main() {
    if (line >= lines) return;
    const int first = int(gl_WorkGroupID.y) * segment;
    const int end = min(first + segment, line_length);

    // Sum the window that is centred one texel before the segment.
    const ivec2 beyond = overhang(first - 1);
    uvec4 sum = load(-1) * uint(beyond.x) + load(line_length) * uint(beyond.y);
    const int window_end = min(first + radius, line_length);
    for (int start = max(first - 1 - radius, 0); start < window_end; start += BATCH) {
        [[unroll]] for (int i = 0; i < BATCH; ++i) {
            sum += load(start + i) * uint(start + i < window_end);
        }
    }

    for (int start = first; start < end; start += BATCH) {
        uvec4 changes[BATCH];
        [[unroll]] for (int i = 0; i < BATCH; ++i) {
            changes[i] = load(start + i + radius) - load(start + i - radius - 1);
        }
        [[unroll]] for (int i = 0; i < BATCH; ++i) {
            sum += changes[i];
            if (start + i < end) store(start + i, sum);
        }
    }
}
