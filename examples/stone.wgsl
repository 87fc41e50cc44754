// Draws something like a slice of pumice: warm rock, full of bubbles of several sizes.

// Three numbers from 0 to 1 for each cell of a grid.
fn scatter(cell: vec2i, seed: u32) -> vec3f {
    var bits = vec3u(bitcast<vec2u>(cell), seed) * 747796405u + 2891336453u;
    for (var round = 0; round < 3; round++) {
        bits += bits.yzx * bits.zxy;
        bits ^= bits >> vec3u(15u);
    }
    return vec3f(bits >> vec3u(8u)) / 16777216.0;
}

// Paints one bubble in each cell of a grid over `color`.
fn bubbles(color: vec3f, pixel: vec2f, spacing: f32) -> vec3f {
    let dice = scatter(vec2i(floor(pixel / spacing)), u32(spacing));
    let radius = spacing * mix(0.1, 0.42, dice.z * dice.z);
    let centre = radius + 1.0 + dice.xy * (spacing - 2.0 * radius - 2.0);
    let offset = pixel % spacing - centre;
    let hollow = mix(vec3f(0.05, 0.12, 0.2), vec3f(0.1, 0.5, 0.56), 0.5 + 0.5 * offset.y / radius);
    return mix(color, hollow, saturate(radius - length(offset)));
}

@fragment
fn paint(@builtin(position) pixel: vec4f, @location(0) uv: vec2f) -> @location(0) vec4f {
    var color = mix(vec3f(0.98, 0.86, 0.62), vec3f(0.9, 0.42, 0.3), uv.y);
    color = bubbles(color, pixel.xy, 17.0);
    color = bubbles(color, pixel.xy, 41.0);
    color = bubbles(color, pixel.xy, 96.0);
    return vec4f(color, 1.0);
}
