#version 460
// target[i] = source[indices[i]], for items of any number of bytes. A thread makes one word.

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Indices { uint indices[]; };
layout(binding = 1) readonly buffer Source { uint source[]; };
layout(binding = 2) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Arguments {
    uint count;
    uint item_bytes;
    uint first_word;
};

// Returns the source bytes that belong at this byte of the target, up to the end of their word.
uint fetch(uint byte) {
    const uint from = indices[byte / item_bytes] * item_bytes + byte % item_bytes;
    return source[from / 4] >> from % 4 * 8;
}

void main() {
    const uint word = first_word + gl_GlobalInvocationID.x;
    const uint bytes = count * item_bytes;
    if (word > (bytes - 1) / 4) return;
    if (item_bytes % 4 == 0) {
        target[word] = fetch(word * 4);
        return;
    }
    uint bits = 0;
    for (uint i = 0; i < min(bytes - word * 4, 4); ++i) {
        bits |= (fetch(word * 4 + i) & 255) << i * 8;
    }
    target[word] = bits;
}
