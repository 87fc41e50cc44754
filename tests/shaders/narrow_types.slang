//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -render-feature half,int64,double

//TEST_INPUT: set halves = out ubuffer(data=[1.5h -0.25h], stride=2)
RWStructuredBuffer<half> halves;
//TEST_INPUT: set bytes = out ubuffer(data=[1 -2 3 -4], stride=1)
RWStructuredBuffer<int8_t> bytes;
//TEST_INPUT: set longs = out ubuffer(data=[1 0x80000000], stride=8)
RWStructuredBuffer<uint64_t> longs;
//TEST_INPUT: set doubles = out ubuffer(stride=8)
RWStructuredBuffer<double> doubles;

[numthreads(1, 1, 1)]
void computeMain() {
    halves[0] *= halves[1];
    // CHECK: type: half
    // CHECK-NEXT: -0.375000
    // CHECK-NEXT: -0.250000
    bytes[0] = bytes[1] * bytes[2];
    // CHECK-NEXT: type: int8_t
    // CHECK-NEAR: -6 -2 3 -4
    longs[0] += 2;
    // CHECK-NEXT: type: uint64_t
    // CHECK-NEAR: 9223372036854775811
    doubles[0] = 1e-12l / 3;
    // CHECK-NEAR(rel=1e-12): 3.333333333333333e-13
}
