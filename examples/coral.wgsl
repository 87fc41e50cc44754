// Draws a field as a relief that is lit from the upper left.

@group(0) @binding(0) var field: texture_2d<f32>;
@group(0) @binding(1) var tiling: sampler;
@group(0) @binding(2) var<uniform> peak: f32;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;

fn height(place: vec2f) -> f32 {
    return textureSampleLevel(field, tiling, place, 0).r / peak;
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let place = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(picture));
    let reach = 0.5 / vec2f(textureDimensions(field));
    let across = vec2f(reach.x, 0);
    let down = vec2f(0, reach.y);
    let slope = vec2f(height(place + across) - height(place - across),
                      height(place + down) - height(place - down));
    let light = max(dot(normalize(vec3f(-slope, 0.3)), normalize(vec3f(-1, -1, 1.6))), 0);

    let level = height(place);
    let water = vec3f(0.03, 0.2, 0.3);
    let stone = mix(vec3f(0.9, 0.35, 0.3), vec3f(1, 0.75, 0.55), smoothstep(0.5, 1, level));
    let color = mix(water, stone, smoothstep(0.3, 0.55, level)) * (0.35 + 0.7 * light);
    textureStore(picture, id.xy, vec4f(color + 0.25 * level * pow(light, 40), 1));
}
