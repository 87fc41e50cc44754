//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type
//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -profile cs_6_2

// All three are in register 0, of different kinds.

//TEST_INPUT: cbuffer(data=[3.0 0.5]):name=Line
cbuffer Line : register(b0) { float slope; float intercept; };
//TEST_INPUT: ubuffer(data=[1.0 -2.0 4.0]):name=xs
ByteAddressBuffer xs : register(t0);
//TEST_INPUT: ubuffer(count=3, stride=4):out,name=ys
RWStructuredBuffer<float> ys : register(u0);

[numthreads(3, 1, 1)]
void CSMain(uint3 id : SV_DispatchThreadID) {
    ys[id.x] = slope * asfloat(xs.Load(4 * id.x)) + intercept;
}

// CHECK-NEAR: 3.5 -5.5 12.5
