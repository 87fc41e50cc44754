// One function for each width, and the kernel that a user would write around it.

float blend1(float a, float b, float t) { return a + (b - a) * t; }
float4 blend4(float4 a, float4 b, float t) { return a + (b - a) * t; }

[shader("compute")]
[numthreads(256, 1, 1)]
void each1(uint i: SV_DispatchThreadID, StructuredBuffer<float> a, StructuredBuffer<float> b,
           uniform float t, RWStructuredBuffer<float> result) {
    result[i] = blend1(a[i], b[i], t);
}

[shader("compute")]
[numthreads(256, 1, 1)]
void each4(uint i: SV_DispatchThreadID, StructuredBuffer<float4> a, StructuredBuffer<float4> b,
           uniform float t, RWStructuredBuffer<float4> result) {
    result[i] = blend4(a[i], b[i], t);
}
