//TEST:COMPARE_COMPUTE:-vk
#version 450

layout(local_size_x = 2) in;

struct Record { uint key; float weight; };

//TEST_INPUT: set records = out ubuffer(data=[0xA 1.5  0xFF -2.0], stride=8)
layout(binding = 0) buffer Records { Record items[]; } records;

void main() {
    uint i = gl_GlobalInvocationID.x;
    records.items[i] = Record(records.items[i].key << 4, records.items[i].weight * 2);
}
