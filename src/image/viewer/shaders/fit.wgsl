// Scales a picture to fit the frame that a window presents. It is centred, keeps its aspect ratio,
// and shows a checkerboard where it is transparent.

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var frame: texture_storage_2d<rgba8unorm, write>;

const max_taps = 8.0;
const margin_color = vec3f(0.1);

@compute @workgroup_size(16, 16)
fn fit(@builtin(global_invocation_id) id: vec3u) {
    let frame_size = vec2f(textureDimensions(frame));
    let size = vec2f(textureDimensions(picture));
    let texels_per_pixel = max(size.x / frame_size.x, size.y / frame_size.y);
    let inset = floor((frame_size - size / texels_per_pixel) / 2.0 + 0.001);
    let corner = (vec2f(id.xy) - inset) * texels_per_pixel;
    let checker = vec3f(select(0.6, 0.8, ((id.x ^ id.y) & 8u) == 0u));

    // An enlarged picture shows its pixels as squares, and a reduced one is averaged.
    let taps = clamp(ceil(texels_per_pixel - 0.001), 1.0, max_taps);
    var sum = vec3f(0.0);
    for (var y = 0.5; y < taps; y += 1.0) {
        for (var x = 0.5; x < taps; x += 1.0) {
            let at = corner + vec2f(x, y) * texels_per_pixel / taps;
            let color = saturate(textureLoad(picture, vec2i(at), 0));
            let inside = all(at >= vec2f(0.0)) && all(at < size);
            sum += select(margin_color, mix(checker, color.rgb, color.a), inside);
        }
    }
    textureStore(frame, id.xy, vec4f(sum / (taps * taps), 1.0));
}
