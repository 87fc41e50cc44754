// Declarations shared by the two kernels of a radix sort's pass. A pass sorts by one byte of the
// keys, its digit. Each workgroup handles a run of consecutive keys: sort_count.comp makes a
// histogram of the run's digits, a scan turns all counts into output positions, and sort_move.comp
// scatters the keys there. No workgroup waits for another.

#include "order.glsl"

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(push_constant) uniform Arguments {
    uint count;
    uint run_length;
    uint shift;
    // The number of runs in all, and the first one of this dispatch.
    uint runs, first_run;
};

const uint digits = 256;

// Returns the key's digit for this pass. All NaNs compare equal and sort last, and -0 equals +0.
// The keys themselves keep their bits.
uint digit_of(uint key) {
    if (ELEMENT == FLOAT32 && key == sign_bit) key = 0;
    return (is_nan(key) ? ~0u : to_order(key)) >> shift & (digits - 1);
}

uint own_run() { return first_run + gl_WorkGroupID.x; }

// Returns the index of this run's entry for a digit, in the counts and in the positions.
uint entry_of(uint digit) { return digit * runs + own_run(); }
