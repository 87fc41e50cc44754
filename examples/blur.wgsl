// A box blur. Beyond the image's edge it repeats the edge's pixels.

override radius: i32 = 10;

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var blurred: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let centre = vec2i(id.xy);
    let last = vec2i(textureDimensions(source)) - 1;
    if any(centre > last) {
        return;
    }
    var sum = vec4f();
    for (var dy = -radius; dy <= radius; dy++) {
        for (var dx = -radius; dx <= radius; dx++) {
            sum += textureLoad(source, clamp(centre + vec2i(dx, dy), vec2i(), last), 0);
        }
    }
    let side = f32(2 * radius + 1);
    textureStore(blurred, centre, sum / (side * side));
}
