// step.wgsl, in Slang.
RWStructuredBuffer<uint> state;

[shader("compute")]
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) { state[id.x] = state[id.x] * 3 + 1; }
