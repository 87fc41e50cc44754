// Fills `copy` with the words of `source` from index `first` on. Small reads use it.

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> copy: array<u32>;
var<immediate> first: u32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&copy) {
        copy[id.x] = source[first + id.x];
    }
}
