// Declarations shared by the two box blur kernels. A blur is two passes: the first along rows, and
// the second, with LAST set, along columns. A row or column is called a line. Each invocation walks
// one segment of one line, and its neighbours walk the lines beside it. Images are bound as storage
// images, which give the stored channels with no grey swizzle or sRGB decoding.
//
//   CLAMP                       Texels beyond the edge repeat the edge, instead of being zero.
//   IMAGE_FORMAT, SUMS_FORMAT   The formats of the image and of the first pass's result.
//   STORE_BITS                  The target is an integer image, for the bits of float16 texels.
//   BATCH                       How many loads are issued together.

#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    int lines;
    int line_length;
    int radius;
    int segment;
    int first_line;
};

#define line (first_line + int(gl_GlobalInvocationID.x))

ivec2 texel_at(int position) { return LAST != 0 ? ivec2(line, position) : ivec2(position, line); }

// Returns how many texels of the window around `position` lie before the line, and how many after.
ivec2 overhang(int position) {
    return max(ivec2(radius - position, position - (line_length - 1) + radius), 0);
}
