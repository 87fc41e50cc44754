#version 460
// The steps before, between and after transforms, each of which makes one point from one or two:
// see Step in fft.cpp. The source is (any, source_length, stride), and the target likewise.

#include "complex.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    ARRAYS;
    R scale;
    Index count;
    Index stride;
    uint source_length;
    uint target_length;
    uint step;
    uint swaps_source;
    uint swaps_target;
    uint root_bits;
} arguments;

const uint MULTIPLY = 0, SPLIT = 1, MERGE = 2, MIRROR = 3;

void main() {
    const Index index = WORKGROUP * THREADS + gl_LocalInvocationIndex;
    if (index >= arguments.count) return;
    const Index stride = arguments.stride;
    const uint from = arguments.source_length, to = arguments.target_length;
    const uint k = uint(index / stride % to);
    const Index start = index / stride / to * from * stride + index % stride;
#define SOURCE(point) ITEM(source, start + (point) * stride)

    C value = C(0);
    if (arguments.step == MULTIPLY) {
        if (k < from)
            value = times(swapped_if(arguments.swaps_source != 0, SOURCE(k)), ITEM(table, k));
    } else if (arguments.step == MIRROR) {
        value = k < from ? SOURCE(k) : conjugate(SOURCE(to - k));
        if (k == 0 || 2 * k == to) value.y = 0;
    } else if (arguments.step == SPLIT) {
        if (k == 0 || k == from) {
            const C sums = SOURCE(0);
            value.x = k == 0 ? sums.x + sums.y : sums.x - sums.y;
        } else {
            const C a = SOURCE(k) * R(0.5), b = conjugate(SOURCE(from - k)) * R(0.5);
            value = a + b + times_minus_i(times(a - b, ROOT(0, arguments.root_bits, k)));
        }
    } else {
        const C a = SOURCE(k), b = conjugate(SOURCE(to - k));
        const C root = conjugate(ROOT(0, arguments.root_bits, k));
        value = k == 0 ? C(a.x + b.x, a.x - b.x) : a + b - times_minus_i(times(a - b, root));
    }
    ITEM(target, index) = swapped_if(arguments.swaps_target != 0, value * arguments.scale);
}
