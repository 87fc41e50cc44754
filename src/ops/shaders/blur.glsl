// What the box blurs share. A blur is two passes, the first along rows and the LAST along columns.
// A thread walks a stretch of one line, and its neighbours walk the lines beside it. Images are
// bound as storage, which gives the stored channels with no conversion from grey or sRGB.

#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    int lines;
    int line_length;
    int radius;
    int stretch;
};

#define line int(gl_GlobalInvocationID.x)

ivec2 texel_at(int position) { return LAST != 0 ? ivec2(line, position) : ivec2(position, line); }

// How many texels of the window at this position lie before the line, and how many after it.
ivec2 overhang(int position) {
    return max(ivec2(radius - position, position - (line_length - 1) + radius), 0);
}
