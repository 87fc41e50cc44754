// c = a b, for float16 matrices and a float32 result. Each subgroup computes one M x N tile of c.
// The host defines M, N and K as a shape that the device has, and SUBGROUP as its subgroup size.

using namespace linalg;

typealias TileA = CoopMat<half, MemoryScope.Subgroup, M, K, CoopMatMatrixUse.MatrixA>;
typealias TileB = CoopMat<half, MemoryScope.Subgroup, K, N, CoopMatMatrixUse.MatrixB>;
typealias TileC = CoopMat<float, MemoryScope.Subgroup, M, N, CoopMatMatrixUse.MatrixAccumulator>;

[numthreads(SUBGROUP, 1, 1)]
void multiply(uint2 tile: SV_GroupID,
              StructuredBuffer<half> a,
              StructuredBuffer<half> b,
              RWStructuredBuffer<float> c,
              uniform uint inner,
              uniform uint columns) {
    let row = tile.y * M;
    let column = tile.x * N;
    var sum = TileC(0.0);
    for (uint k = 0; k < inner; k += K) {
        let left = TileA.Load<CoopMatMatrixLayout.RowMajor>(a, row * inner + k, inner);
        let right = TileB.Load<CoopMatMatrixLayout.RowMajor>(b, k * columns + column, columns);
        sum = coopMatMulAdd<float, false>(left, right, sum);
    }
    sum.Store<CoopMatMatrixLayout.RowMajor>(c, row * columns + column, columns);
}
