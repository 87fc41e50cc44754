// The least work that still depends on the dispatch before it.
@group(0) @binding(0) var<storage, read_write> state: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    state[id.x] = state[id.x] * 3u + 1u;
}
