// Passes on the workgroup counts of an indirect dispatch, unless one is beyond its limit.

struct Request { most: vec3<u32>, first: u32 }

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> passed: vec3<u32>;
// For each axis, a count that was refused. The host sets it back to 0.
@group(0) @binding(2) var<storage, read_write> refused: array<u32, 3>;
var<immediate> request: Request;

@compute @workgroup_size(1)
fn main() {
    let at = request.first;
    let counts = vec3(source[at], source[at + 1], source[at + 2]);
    passed = select(vec3(0u), counts, all(counts <= request.most));
    if any(counts == vec3(0u)) { return; }
    for (var axis = 0; axis < 3; axis++) {
        if counts[axis] > request.most[axis] { refused[axis] = counts[axis]; }
    }
}
