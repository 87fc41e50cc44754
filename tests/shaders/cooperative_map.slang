//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -render-feature cooperative-matrix-per-element-operations

using namespace linalg;

typealias Tile = CoopMat<float, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixAccumulator>;

//TEST_INPUT: set source = ubuffer(data=[0.5 1.5 2.5], count=256, stride=4)
StructuredBuffer<float> source;
//TEST_INPUT: set result = out ubuffer(count=256, stride=4)
RWStructuredBuffer<float> result;

[numthreads(32, 1, 1)]
void computeMain() {
    let tile = Tile.Load<CoopMatMatrixLayout.RowMajor>(source, 0, 16);
    // The lambda captures a vector and an array.
    let weights = float2(200, 2) * source[0];
    float nothing[2] = {source[1], -source[1]};
    let mapped = tile.MapElement((uint row, uint column, float value) =>
                                     value + dot(weights, float2(row, column)) + (nothing[0] + nothing[1]));
    mapped.Store<CoopMatMatrixLayout.RowMajor>(result, 0, 16);
}

// CHECK-NEAR: 0.5 2.5 4.5 3 4 5 6 7 8 9 10 11 12 13 14 15
// CHECK-NEAR: 100 101
// CHECK: 1515.000000
