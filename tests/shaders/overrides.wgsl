//TEST:COMPARE_COMPUTE(filecheck-buffer=SCALE):-vk -output-using-type -entry scale
//TEST:COMPARE_COMPUTE(filecheck-buffer=SHIFT):-vk -output-using-type -entry shift

struct Settings { count: u32, offset: vec2f }

//TEST_INPUT: set factor = 2.5
override factor: f32 = 1.0;
//TEST_INPUT: set settings = {count: 2, offset: [10.0, -20.0]}
@group(0) @binding(0) var<uniform> settings: Settings;
//TEST_INPUT: set points = out [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
@group(0) @binding(1) var<storage, read_write> points: array<vec2f>;

@compute @workgroup_size(4)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < settings.count { points[id.x] *= factor; }
}
// SCALE-NEAR: 2.5 5  7.5 10  5 6

@compute @workgroup_size(4)
fn shift(@builtin(global_invocation_id) id: vec3u) {
    if id.x < settings.count { points[id.x] += settings.offset; }
}
// SHIFT-NEAR: 11 -18  13 -16  5 6
