// A Gaussian blur in two steps, for `pumice apply`:
//
//     pumice apply gaussian.wgsl --entry across --then gaussian.wgsl:down in.tif out.tif --constant sigma=10

override sigma: f32 = 2;

@group(0) @binding(0) var source: texture_2d<f32>;
// The first step's result keeps more bits than the picture has, so that it is rounded only once.
@group(0) @binding(1) var halfway: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var result: texture_storage_2d<rgba8unorm, write>;

// Returns the weighted mean along a line through a pixel. The edge's pixels repeat beyond it.
fn blurred(pixel: vec2u, direction: vec2i) -> vec4f {
    let radius = i32(ceil(3 * sigma));
    let last = vec2i(textureDimensions(source)) - 1;
    var sum = vec4f();
    var total = 0.0;
    for (var i = -radius; i <= radius; i++) {
        let weight = exp(-0.5 * f32(i * i) / (sigma * sigma));
        sum += weight * textureLoad(source, clamp(vec2i(pixel) + i * direction, vec2i(), last), 0);
        total += weight;
    }
    return sum / total;
}

@compute @workgroup_size(16, 16)
fn across(@builtin(global_invocation_id) id: vec3u) {
    textureStore(halfway, id.xy, blurred(id.xy, vec2i(1, 0)));
}

@compute @workgroup_size(16, 16)
fn down(@builtin(global_invocation_id) id: vec3u) {
    textureStore(result, id.xy, blurred(id.xy, vec2i(0, 1)));
}
