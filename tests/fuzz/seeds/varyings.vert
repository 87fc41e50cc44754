#version 450
struct Pair { vec2 a; ivec3 b[2]; };
layout(location = 0) out Pair pair;
layout(location = 3) out Block { mat2 turn; float t; } block;
layout(location = 6, component = 2) out float part;
layout(location = 7) out dvec3 far;

void main() {
    pair.b[gl_VertexIndex].x = 1;
    block.t = part = 2;
    far = dvec3(3);
    gl_Position = vec4(gl_InstanceIndex);
}
