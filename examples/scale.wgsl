// Scales points. Its comments make it a test too: `pumice test scale.wgsl`.
//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

//TEST_INPUT: set scale = 2.5
@group(0) @binding(0) var<uniform> scale: f32;
//TEST_INPUT: set points = out [[1.0, 2.0], [-4.0, 0.5]]
@group(0) @binding(1) var<storage, read_write> points: array<vec2f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&points) { points[id.x] *= scale; }
}

// CHECK-NEAR: 2.5 5  -10 1.25
