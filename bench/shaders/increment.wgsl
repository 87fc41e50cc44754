// An update in place that is limited only by memory. Nothing in it allows for a large binding.
@group(0) @binding(0) var<storage, read_write> values: array<vec4<f32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&values) {
        values[id.x] += vec4(1.0);
    }
}
