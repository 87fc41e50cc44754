@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var filtering: sampler;
struct Tint { colors: array<vec4f, 2> }
@group(0) @binding(3) var<uniform> tint: Tint;

fn look(image: texture_2d<f32>, at: vec2f) -> vec4f {
    return textureSampleLevel(image, filtering, at, 0.0);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var copy = tint;
    workgroupBarrier();
    textureStore(result, id.xy, look(source, vec2f(id.xy)) * copy.colors[id.z]);
}

@fragment
fn paint(@location(0) at: vec2f, @location(1) @interpolate(flat) n: i32) -> @location(0) vec4f {
    if n < 0 { discard; }
    return look(source, at);
}
