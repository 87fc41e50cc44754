// Copies words of `source` to the end of `copy`, for small uploads and downloads. Each word of the
// copy is stored once and whole, which lets the host watch it arrive.

struct Starts {
    source: u32,
    copy: u32,
}

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> copy: array<u32>;
var<immediate> starts: Starts;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if starts.copy + id.x < arrayLength(&copy) {
        copy[starts.copy + id.x] = source[starts.source + id.x];
    }
}
