#version 450
// Zeroes a texture of any format. IMAGE and TEXEL are the types for floats or for integers.

layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0) writeonly uniform IMAGE target;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(pixel, imageSize(target)))) imageStore(target, pixel, TEXEL(0));
}
