#version 460
// Converts an array of numbers of BITS bits to 32 bits each, for a device whose shaders cannot read
// the narrow type. DECODE converts one number, which is in the low bits of `bits`.

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Arguments { uint count; };

void main() {
    const uint index = gl_GlobalInvocationID.x, per_word = 32 / BITS;
    if (index >= count) return;
    const uint bits = bitfieldExtract(source[index / per_word], int(index % per_word * BITS), BITS);
    target[index] = DECODE;
}
