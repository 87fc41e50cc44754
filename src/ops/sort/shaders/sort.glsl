// Declarations shared by the two kernels of a radix sort's pass. A pass sorts by one byte of the
// keys, its digit. Each workgroup handles a run of consecutive keys: sort_count.comp makes a
// histogram of the run's digits, a scan turns all counts into output positions, and sort_move.comp
// scatters the keys there. No workgroup waits for another.
//
// With ROWS, the keys are several rows, each of which is sorted by itself. A run lies in one row, and
// a row's counts follow those of the row before, so that one scan serves all.

#include "order.glsl"

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(push_constant) uniform Arguments {
    // The number of keys in a row.
    uint count;
    uint run_length;
    uint shift;
    // The number of runs in a row, and the first run of this dispatch.
    uint runs, first_run;
};

const uint digits = 256;

// Returns the key's digit for this pass. All NaNs compare equal and sort last, and -0 equals +0.
// The keys themselves keep their bits.
uint digit_of(uint key) {
    if (ELEMENT == FLOAT32 && key == sign_bit) key = 0;
    return (is_nan(key) ? ~0u : to_order(key)) >> shift & (digits - 1);
}

uint own_row() { return ROWS != 0 ? (first_run + gl_WorkGroupID.x) / runs : 0; }
uint run_in_row() { return first_run + gl_WorkGroupID.x - own_row() * runs; }

uint row_start() { return own_row() * count; }
uint run_start() { return row_start() + run_in_row() * run_length; }
uint run_end() { return min(run_start() + run_length, row_start() + count); }

// Returns the index of this run's entry for a digit, in the counts and in the positions.
uint entry_of(uint digit) { return (own_row() * digits + digit) * runs + run_in_row(); }
