#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_debug_printf : require
layout(local_size_x = 4) in;

layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int count; };
struct Part { vec3 at; float weights[2]; };
layout(binding = 0, scalar) buffer Parts { layout(row_major) mat2x3 turn; Part parts[]; } data;
layout(binding = 1) uniform Limits { mat2 scales[2]; uvec2 last; } limits[2];
layout(set = 1, binding = 0) buffer Counts { uint counts[]; } many[];
layout(push_constant) uniform Push { Node head; uint index; };

void main() {
    Part part = data.parts[index];
    part.at.xy = limits[1].scales[index][0] + data.turn[1].xy;
    data.parts[data.parts.length() - 1] = part;
    atomicAdd(many[index].counts[limits[0].last.y], 1);
    head.next.count += 1;
    debugPrintfEXT("%u at %v3f", index, part.at);
}
