// Declarations shared by the two kernels of a radix sort's pass. A pass sorts by one byte of the
// keys, its digit. Each workgroup handles a run of consecutive keys: sort_count.comp makes a
// histogram of the run's digits, the sums of those counts give output positions, and sort_move.comp
// scatters the keys there. No workgroup waits for another.
//
// With SCANNED, a scan of the counts runs between the two kernels. Otherwise a row has so few runs
// that each workgroup adds up the counts itself. This is no argument, since a branch on one makes
// all of sort_move.comp nearly three times slower on NVIDIA's driver.
//
// The keys may be several rows, each of which is sorted by itself. A run lies in one row, and a
// row's counts follow those of the row before, so that one scan serves all.
//
// ELEMENT is FLOAT32, or UINT32 for any integer.
// The including file includes positions.glsl first, and defines ARRAYS as the names of its arrays.

#include "order.glsl"

layout(push_constant) uniform Arguments {
    uint first_run;
    uvec2 ARRAYS;
    uint run_length;
    uint shift;
    // Adding this gives the lowest key of its type the order 0.
    uint bias;
    // All ones for a descending sort, and otherwise zero.
    uint inversion;
    // The number of runs in a row.
    uint runs;
    Position row_length;
} arguments;

const uint digits = 256;

// Returns the key's digit for this pass. All NaNs compare equal and sort last, and -0 equals +0.
// The keys themselves keep their bits.
uint digit_of(uint key) {
    if (ELEMENT == FLOAT32) key = mix(key, 0u, key == sign_bit);
    const uint order = mix(to_order(key) + arguments.bias, ~0u, is_nan(key));
    return (order >> arguments.shift ^ arguments.inversion) & (digits - 1);
}

// Returns a key that has the highest digit in every pass.
uint last_key() {
    const uint lowest = from_order(-arguments.bias);
    return mix(lowest, ELEMENT == FLOAT32 ? ~0u : lowest - 1, arguments.inversion == 0);
}

uint own_row() { return (arguments.first_run + gl_WorkGroupID.x) / arguments.runs; }
uint run_in_row() { return arguments.first_run + gl_WorkGroupID.x - own_row() * arguments.runs; }

Position row_start() { return own_row() * arguments.row_length; }
Position run_column() { return Position(run_in_row()) * arguments.run_length; }
Position run_start() { return row_start() + run_column(); }
uint run_size() {
    return uint(min(Position(arguments.run_length), arguments.row_length - run_column()));
}

// Returns the index in the counts of the entry for a digit and a run of this row. A scan needs them
// by digit, and a workgroup that adds them up reads them faster by run.
Position entry_of(uint digit, uint run) {
    if (SCANNED != 0) return (Position(own_row()) * digits + digit) * arguments.runs + run;
    return (Position(own_row()) * arguments.runs + run) * digits + digit;
}
