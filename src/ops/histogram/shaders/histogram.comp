// Sums weights by bin. Each workgroup adds a span of the values into its own bins in shared memory,
// and writes those as one row of `sums`. Without WEIGHTED, every weight is 1.
//
// With EDGES, a value's bin is the last whose left edge is not above it. Without, the values are
// the bins' indices. Values that are in no bin are left out.

#if SWAPS && SUM_SIZE == 8
#extension GL_EXT_shader_atomic_int64 : require
#define Cell uint64_t
#define to_cell doubleBitsToUint64
#define from_cell uint64BitsToDouble
#elif SWAPS
#define Cell uint
#define to_cell floatBitsToUint
#define from_cell uintBitsToFloat
#else
#extension GL_EXT_shader_atomic_float : enable
#define Cell Sum
#define from_cell Sum
#endif

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(values, Value, VALUE_SIZE, 0, readonly)
DECLARE_ARRAY(sums, Sum, SUM_SIZE, 1, writeonly)
#if EDGES
DECLARE_ARRAY(edges, Value, VALUE_SIZE, 2, readonly)
#endif
#if WEIGHTED
DECLARE_ARRAY(weights, Weight, WEIGHT_SIZE, 2 + EDGES, readonly)
#endif
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 values, sums;
#if EDGES
    uvec2 edges;
#endif
#if WEIGHTED
    uvec2 weights;
#endif
    uint count, bins, span_length;
    // If there is room, each bin has several cells, so that fewer invocations meet in one.
    uint copies;
} arguments;

shared Cell cells[CAPACITY];

// With SWAPS, the device cannot add floats atomically, so a sum's bits are swapped until no other
// invocation has come between.
void add_to_bin(uint bin, Sum weight) {
    const uint cell = bin * arguments.copies + (gl_LocalInvocationIndex & arguments.copies - 1);
#if SWAPS
    Cell expected = Cell(0);
    for (;;) {
        const Cell sum = to_cell(from_cell(expected) + weight);
        const Cell found = atomicCompSwap(cells[cell], expected, sum);
        if (found == expected) return;
        expected = found;
    }
#else
    atomicAdd(cells[cell], weight);
#endif
}

#if EDGES
// Returns the bin of a value that is within the edges. The guess is nearly always right for bins of
// equal width, but only the edges decide.
uint bin_of(Value value, int guess) {
    uint low = 0, high = arguments.bins - 1;
    const uint bin = uint(clamp(guess, 0, int(high)));
    const Value left = ITEM(edges, bin), right = ITEM(edges, bin + 1);
    if (LESS_EQUAL(left, value) && !LESS_EQUAL(right, value)) return bin;
    while (low < high) {
        const uint middle = (low + high + 1) / 2;
        if (LESS_EQUAL(ITEM(edges, middle), value)) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}
#endif

void main() {
    const uint thread = gl_LocalInvocationIndex, group = arguments.first_group + gl_WorkGroupID.x;
    const uint bins = arguments.bins, copies = arguments.copies;
    for (uint cell = thread; cell < bins * copies; cell += THREADS) cells[cell] = Cell(0);
    barrier();

#if EDGES
    const Value lowest = ITEM(edges, 0), highest = ITEM(edges, bins);
    const Value density = Value(bins) / (highest - lowest);
#endif
    const uint begin = group * arguments.span_length;
    const uint end = min(begin + arguments.span_length, arguments.count);
    for (uint i = begin + thread; i < end; i += THREADS) {
        const Value value = ITEM(values, i);
#if WEIGHTED
        const Sum weight = Sum(ITEM(weights, i));
#else
        const Sum weight = Sum(1);
#endif
#if EDGES
        if (!LESS_EQUAL(lowest, value) || !LESS_EQUAL(value, highest)) continue;
        add_to_bin(bin_of(value, int((value - lowest) * density)), weight);
#else
        if (uint(value) < bins) add_to_bin(uint(value), weight);
#endif
    }
    barrier();
    for (uint bin = thread; bin < bins; bin += THREADS) {
        Sum sum = Sum(0);
        for (uint i = 0; i < copies; ++i) sum += from_cell(cells[bin * copies + i]);
        ITEM(sums, group * bins + bin) = sum;
    }
}
