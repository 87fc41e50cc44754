//TEST:COMPARE_COMPUTE(filecheck-buffer=FOUR):-vk -output-using-type -DBINS=4
//TEST:COMPARE_COMPUTE(filecheck-buffer=TWO):-vk -output-using-type -DBINS=2
#version 450

layout(local_size_x = 8) in;

// Inputs with no name go by position.
//TEST_INPUT: ubuffer(data=[0.1 0.9 0.3 0.35 0.6 0.95 0.99 0.2], stride=4)
layout(binding = 0) readonly buffer Samples { float samples[]; };
//TEST_INPUT: ubuffer(count=4, stride=4):out
layout(binding = 1) buffer Bins { uint bins[]; };
//TEST_INPUT: set weight = 10
layout(push_constant) uniform Push { uint weight; };

void main() {
    atomicAdd(bins[uint(samples[gl_GlobalInvocationID.x] * BINS)], weight);
}

// FOUR: type: uint32_t
// FOUR-NEXT: {{^}}20{{$}}
// FOUR-NEXT: 20
// FOUR-NEXT: 10
// FOUR-NEXT: 30

// TWO-COUNT-2: 40
// TWO-NOT: {{[1-9]}}
