#version 450
// Zeroes a texture of any format. IMAGE and TEXEL are the types for floats or for integers, and
// PIXEL is that of a coordinate.

layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0) writeonly uniform IMAGE target;

void main() {
    PIXEL pixel = PIXEL(gl_GlobalInvocationID);
    if (all(lessThan(pixel, imageSize(target)))) imageStore(target, pixel, TEXEL(0));
}
