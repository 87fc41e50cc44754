// Copies the workgroup counts of an indirect dispatch, or writes zeros if one exceeds its limit.

// `first` is the index in `source` of the count for x.
struct PushConstants { limits: vec3<u32>, first: u32 }

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> validated: vec3<u32>;
// For each axis, a count that exceeded the limit, or 0. The host resets it after reading it.
@group(0) @binding(2) var<storage, read_write> rejected: array<u32, 3>;
var<immediate> constants: PushConstants;

@compute @workgroup_size(1)
fn main() {
    let at = constants.first;
    let counts = vec3(source[at], source[at + 1], source[at + 2]);
    validated = select(vec3(0u), counts, all(counts <= constants.limits));
    if any(counts == vec3(0u)) { return; }
    for (var axis = 0; axis < 3; axis++) {
        if counts[axis] > constants.limits[axis] { rejected[axis] = counts[axis]; }
    }
}
