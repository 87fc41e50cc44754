// What the two kernels of a radix sort's pass share. A pass sorts by one byte of the keys. Each
// workgroup has a run of keys; sort_count.comp counts the run's digits, a scan turns the counts
// into positions, and sort_move.comp moves the keys there. No workgroup waits for another.

#include "order.glsl"

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(push_constant) uniform Arguments {
    uint count;
    uint run_length;
    uint shift;
};

const uint digits = 256;

// Keys move with their bits unchanged, but all NaNs are equal and last, and the zeros are equal.
uint digit_of(uint key) {
    if (ELEMENT == FLOAT32 && key == sign_bit) key = 0;
    return (is_nan(key) ? ~0u : to_order(key)) >> shift & (digits - 1);
}

// Where this run's entry for a digit is, among the counts and among the positions.
uint entry_of(uint digit) { return digit * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
