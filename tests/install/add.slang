StructuredBuffer<int> a;
StructuredBuffer<int> b;
RWStructuredBuffer<int> c;

[shader("compute")]
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    c[id.x] = a[id.x] + b[id.x];
}
