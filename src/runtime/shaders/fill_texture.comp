// Stores one colour to every texel of an image. The host defines IMAGE, which is the type of a 3D
// image or of an array of 2D ones, and COLOR, the type of its texels.

layout(local_size_x = 32, local_size_y = 4) in;

layout(binding = 0) writeonly uniform IMAGE image;
layout(push_constant) uniform Arguments { COLOR color; };

const int rows_per_thread = 4;

void main() {
    const ivec3 size = imageSize(image);
    ivec3 texel = ivec3(gl_GlobalInvocationID) * ivec3(1, rows_per_thread, 1);
    if (texel.x >= size.x) return;
    for (int row = 0; row < rows_per_thread && texel.y < size.y; ++row, ++texel.y)
        imageStore(image, texel, color);
}
