#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer C { float c[]; };

void main() {
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> tile;
    coopMatLoad(tile, c, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(tile, c, 0, 8, gl_CooperativeMatrixLayoutColumnMajor);
}
