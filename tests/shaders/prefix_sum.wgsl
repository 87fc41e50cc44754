//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -compute-dispatch 2,1,1

// Each workgroup scans its own four values through workgroup memory.

//TEST_INPUT: set values = ubuffer(data=[3 -1 4 1  5 9 -2 6], stride=4)
@group(0) @binding(0) var<storage> values: array<i32>;
//TEST_INPUT: set sums = out ubuffer(count=8, stride=4)
@group(0) @binding(1) var<storage, read_write> sums: array<i32>;

var<workgroup> tile: array<i32, 4>;

@compute @workgroup_size(4)
fn scan(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    tile[lane] = values[id.x];
    workgroupBarrier();
    var sum = 0;
    for (var i = 0u; i <= lane; i++) {
        sum += tile[i];
    }
    sums[id.x] = sum;
}

// CHECK: type: int32_t
// CHECK-NEAR: 3 2 6 7
// CHECK-NEAR: 5 14 12 18
// CHECK-EMPTY:
