// Writes the keys of an array that is extended by its modes until it holds every window. Each
// invocation writes one key. The axes have the extents of the array, but the strides of the keys.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"
#include "window.glsl"

layout(push_constant) uniform Arguments {
    WINDOW_ARGUMENTS
    Ordering ordering;
} arguments;

void main() {
    const uint id = (arguments.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationIndex;
    if (id >= arguments.count) return;

    // Each step takes the padding of one axis out of the index, from the outermost inwards.
    uint index = id;
    bool beyond = false;
    [[unroll]] for (uint a = 0; a < 3; ++a) {
        if (a < arguments.axis_count) {
            const Axis axis = arguments.axes[a];
            const uint padded = axis.extent + axis.size - 1;
            const uint slice = index / axis.stride, outer = slice / padded;
            int position = int(slice - outer * padded) - axis.before;
            if (uint(position) >= uint(axis.extent)) {
                beyond = beyond || is_constant(axis, position);
                position = position_at(axis, phase_of(axis, position));
            }
            index += (outer * axis.extent + position - slice) * axis.stride;
        }
    }
    const uvec2 bits = LOAD_BITS(index);
    const uvec2 key = to_key(beyond ? arguments.cval : bits, arguments.ordering);
    STORE_BITS(id, key);
}
