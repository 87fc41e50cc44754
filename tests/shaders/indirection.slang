//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -render-feature has-ptr,bindless

struct Link { int* target; };

//TEST_INPUT: set first = ubuffer(data=[11 12])
uniform int* first;
//TEST_INPUT: set links = ubuffer(data=[first])
StructuredBuffer<Link> links;
//TEST_INPUT: set second = ubuffer(data=[21 22])
uniform StructuredBuffer<int>.Handle second;
//TEST_INPUT: set third = ubuffer(data=[31 32])
uniform StructuredBuffer<int>.Handle third;
//TEST_INPUT: set found = out ubuffer(count=6, stride=4, counter=1)
AppendStructuredBuffer<int> found;

[numthreads(1, 1, 1)]
void computeMain() {
    found.Append(first[0]);
    found.Append(links[0].target[1]);
    found.Append(second[1]);
    found.Append(third[0]);
}

// CHECK-NEAR: 0 11 12 22 31 0
