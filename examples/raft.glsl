// Pumice floats. This is a Shadertoy shader that repeats every four seconds; drag to move the sun.
//
//     pumice play examples/raft.glsl

const float TAU = 6.2831853, PERIOD = 4.0;
const int WAVES = 5;

vec3 color;
float pixel;

vec3 rgb(int hex) { return vec3(hex >> 16, hex >> 8 & 255, hex & 255) / 255.0; }
float hash(float n) { return fract(sin(n * 12.9898) * 437.585); }
mat2 rotation(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }

// Paints where a signed distance is negative. The edge has few shades, which keeps a GIF small.
void paint(float edge, vec3 ink) {
    color = mix(color, ink, round(clamp(0.5 - edge / pixel, 0.0, 1.0) * 3.0) / 3.0);
}

void sky(vec2 p, vec2 sun) {
    color = rgb(0x3d2c63);
    int rings[6] = int[](0x5b3573, 0x8a3f7a, 0xc4537a, 0xee7b6f, 0xfaae72, 0xfff0c2);
    for (int i = 0; i < 6; i++) {
        paint(distance(p, sun) - 0.13 * pow(1.62, float(5 - i)), rgb(rings[i]));
    }
}

void volcano(vec2 p, float phase) {
    for (float i = 0.0; i < 7.0; i++) {
        float age = fract(phase + i / 7.0);
        vec2 centre = vec2(-0.4 * age * age + 0.05 * age * sin(i * 4.0), 0.36 * age - 0.02);
        float radius = 0.075 * sin(age * TAU / 2.0) * (0.8 + 0.4 * hash(i));
        paint(distance(p, centre) - radius, rgb(0xc9a0b8));
    }
    float cone = max(p.y - 0.3 * (exp(-3.6 * max(abs(p.x) - 0.045, 0.0)) - 1.0), p.y) * 0.8;
    paint(cone, rgb(0x2c2150));
    paint(max(cone, 0.02 - 0.25 * p.y + 0.012 * sin(p.y * 60.0) - p.x), rgb(0x4a2d62));
    paint(max(cone, -p.y - 0.03 - 0.016 * sin(p.x * 130.0)), rgb(0xff6b3d));
}

// The height of a wave, where 0 is the furthest and 1 the nearest.
float wave(float x, float near, float phase) {
    float along = x * mix(22.0, 5.0, sqrt(near)) + near * 23.0;
    return -0.09 - 0.33 * pow(near, 1.3) + mix(0.004, 0.03, near) *
        (sin(along - TAU * phase) + 0.35 * sin(2.3 * along + 2.0 * TAU * phase));
}

void stone(vec2 p, float x, float size, float near, float phase) {
    float height = wave(x, near, phase);
    float slope = (wave(x + size, near, phase) - wave(x - size, near, phase)) / (2.0 * size);
    p = rotation(-atan(slope)) * (p - vec2(x, height + 0.3 * size)) / size;
    float angle = atan(p.y, p.x) + x * 9.0;
    float outline = length(p * vec2(0.8, 1.1)) - 1.0 + 0.06 * sin(3.0 * angle) + 0.04 * sin(5.0 * angle);
    paint(outline * size, rgb(0xb89ba5));
    paint(max(outline, distance(p, vec2(0.4, 0.4)) - 1.15) * size, rgb(0xf6dfc8));
    for (float i = 1.0; i < 16.0; i++) {
        vec2 pore = sqrt(i / 17.0) * vec2(1.15, 0.8) * rotation(i * 2.4 + x)[0];
        paint((distance(p, pore) - 0.04 - 0.08 * hash(i + x)) * size, rgb(0x7d6488));
    }
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    pixel = 1.0 / iResolution.y;
    vec2 p = (fragCoord - iResolution.xy / 2.0) * pixel;
    vec2 sun = iMouse.x > 0.0 ? (iMouse.xy - iResolution.xy / 2.0) * pixel : vec2(0.42, 0.02);
    float phase = iTime / PERIOD;

    sky(p, sun);
    volcano(p - vec2(-0.42, 0.17), phase);
    for (int i = 0; i < WAVES; i++) {
        float near = float(i) / float(WAVES - 1);
        if (i == 1) stone(p, 0.62, 0.025, near, phase);
        if (i == 2) stone(p, -0.5, 0.05, near, phase);
        if (i == 3) stone(p, 0.1, 0.12, near, phase);
        float surface = p.y - wave(p.x, near, phase);
        vec3 water = mix(rgb(0x3f8fa6), rgb(0x142850), near);
        paint(surface, mix(rgb(0xffc58f), rgb(0x4a86b0), near));
        paint(surface + 0.003 + 0.012 * exp(-6.0 * pow(abs(p.x - sun.x), 2.0)), water);
    }
    fragColor = vec4(color, 1.0);
}
