#version 450
// Blocks whose layout differs from that of the host's arrays.
layout(local_size_x = 1) in;

struct Body {
    uint id;
    vec3 position;
    bool alive;
    vec2 uv;
    vec3 velocity;
    float mass;
};

layout(std140, binding = 0) buffer Image { float image[720][1280][3]; };
layout(std430, binding = 1) buffer Points { vec3 points[]; };
layout(std430, binding = 2) buffer Bodies { Body bodies[]; };

void main() {}
