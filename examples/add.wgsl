// c = a + b, for two row-major tables of integers.

struct Dims {
    x: u32,  // Columns.
    y: u32,  // Rows.
}

@group(0) @binding(0) var<uniform> dims: Dims;

@group(1) @binding(0) var<storage, read> a: array<i32>;
@group(1) @binding(1) var<storage, read> b: array<i32>;
@group(1) @binding(2) var<storage, read_write> c: array<i32>;

// A thread for each cell, in workgroups of 128 threads, which every device allows.
@compute @workgroup_size(16, 8)
fn tiles(@builtin(global_invocation_id) cell: vec3<u32>) {
    if cell.x < dims.x && cell.y < dims.y {
        let i = cell.y * dims.x + cell.x;
        c[i] = a[i] + b[i];
    }
}

// A whole workgroup for each cell. That is slow, and more groups than many devices take at once.
@compute @workgroup_size(1)
fn cells(@builtin(workgroup_id) group: vec3<u32>) {
    c[group.x] = a[group.x] + b[group.x];
}
