// Correlates an array with a window of weights, in the type Number.
//
// A line is the elements that differ only in their position along the window's first axis. Each
// invocation computes one segment of a line, which is ITEMS consecutive results. The weights come
// in chunks of TAPS along that axis. For each chunk, an invocation loads TAPS + ITEMS - 1 elements
// into registers, and slides the chunk over them.
//
// Consecutive invocations take a band of `across` lines that lie side by side in memory, so that
// their reads coalesce, and then the next segment of those lines, so that the cache holds the
// overlap. Along the last axis, or before a few channels, too few lines lie side by side. With
// STAGED, the workgroup's elements and results then pass through shared memory, in order of address.
//
// Every path adds the same products in the same order, so a result does not depend on the shape of
// the array around it.

#extension GL_GOOGLE_include_directive : require

#include "window.glsl"

// Each chunk has the offset of its first tap along each axis, a mask of the taps that are used, and
// then the weights.
DECLARE_ARRAY(chunks, uint, 4, 2, readonly)
const uint chunk_words = 4 + TAPS * NUMBER_WORDS;

layout(push_constant) uniform Arguments {
    WINDOW_ARGUMENTS
    uvec2 chunks;
    uint chunk_count, lines, across, segments;
    // A sum that is within this fraction of a whole number is taken for that number.
    float tolerance;
} arguments;

#define along arguments.axes[0]
const int span = TAPS + ITEMS - 1;

Number load(uint index) {
    const uvec4 words = uvec4(LOAD_BITS(index), 0, 0);
    return Number(DECODED);
}

void store(uint index, Number sum) {
#if TO_INTEGER
    // Otherwise truncation would lower a flat region by one, if the weights sum to just under 1.
    const Number whole = floor(sum + 0.5);
    sum = mix(sum, whole, abs(sum - whole) <= abs(sum) * arguments.tolerance);
#endif
    const uvec2 bits = ENCODED.xy;
    STORE_BITS(index, bits);
}

Number weight_at(uint word) {
    return TO_NUMBER(uvec4(ITEM(chunks, word), ITEM(chunks, word + NUMBER_WORDS - 1), 0, 0));
}

// The elements that one chunk slides over.
Number elements[span];

// Loads the elements from position `from` on, of the line that begins at index `start`. They are
// `inside` the array, or else need its mode. The whole line may lie `beyond` a constant edge.
void load_elements(uint start, int from, bool inside, bool beyond) {
    uint indices[span];
    if (inside) {
        [[unroll]] for (int i = 0; i < span; ++i) indices[i] = start + (from + i) * along.stride;
    } else {
        const Axis axis = along;
        const int phase = phase_of(axis, from);
        const uint period = period_of(axis);
        [[unroll]] for (int i = 0; i < span; ++i)
            indices[i] = start + position_at(axis, phase_after(phase, i, period)) * axis.stride;
    }
    [[unroll]] for (int i = 0; i < span; ++i) elements[i] = load(indices[i]);
    if (!inside && (beyond || along.mode == constant_mode)) {
        const Number cval = TO_NUMBER(uvec4(arguments.cval, 0, 0));
        const uint own_positions = beyond ? 0 : along.extent;
        [[unroll]] for (int i = 0; i < span; ++i)
            elements[i] = mix(cval, elements[i], uint(from + i) < own_positions);
    }
}

#if STAGED

const uint staged_rounds = ITEMS + ((TAPS - 1) * MAX_STAGED_LINES + THREADS - 1) / THREADS;
shared Number staged[staged_rounds * THREADS];

// Returns the index of the first element in a segment of a band. Segments are counted through all
// the bands, which here have no gaps between them.
uint start_of_segment(uint segment) {
    const uint band = segment / arguments.segments;
    return (band * along.extent + segment % arguments.segments * ITEMS) * along.stride;
}

// Copies `length` elements from index `first` on. Those that are not in the array are never used.
void stage(int first, uint length) {
    Number loaded[staged_rounds];
    [[unroll]] for (uint i = 0; i < staged_rounds; ++i) {
        const int index = first + int(min(i * THREADS + gl_LocalInvocationIndex, length - 1));
        loaded[i] = load(clamp(index, 0, int(arguments.count) - 1));
    }
    [[unroll]] for (uint i = 0; i < staged_rounds; ++i)
        staged[i * THREADS + gl_LocalInvocationIndex] = loaded[i];
    barrier();
}

#endif

void main() {
    const uint thread = gl_LocalInvocationIndex, group = arguments.first_group + gl_WorkGroupID.x;
    const uint across = arguments.across;
    const uint busy_threads = STAGED == 1 ? THREADS / across * across : THREADS;
    const uint id = group * busy_threads + thread, segment = id / across;
    const uint line = segment / arguments.segments * across + id % across;
    const int first = int(segment % arguments.segments) * ITEMS;
    const uint line_start = line / along.stride * along.extent * along.stride + line % along.stride;
    const bool has_work = thread < busy_threads && line < arguments.lines;

#if STAGED
    // The workgroup's results are those from `begin` up to `end`, and this invocation's are at `own`.
    const uint begin = start_of_segment(group * (THREADS / across));
    const uint end = min(start_of_segment((group + 1) * (THREADS / across)), arguments.count);
    const uint own = line_start + first * along.stride - begin;
#else
    if (!has_work) return;
    int positions[3];
    [[unroll]] for (uint a = 1; a < 3; ++a) {
        if (a < arguments.axis_count)
            positions[a] = int(line_start / arguments.axes[a].stride % arguments.axes[a].extent);
    }
#endif

    precise Number sums[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) sums[i] = 0;
    for (uint chunk = 0; chunk < arguments.chunk_count * chunk_words; chunk += chunk_words) {
        const int offset = int(ITEM(chunks, chunk)), from = first + offset;
        const bool inside = from >= 0 && from + span <= along.extent;
#if STAGED
        stage(int(begin) + offset * int(along.stride), end - begin + (TAPS - 1) * along.stride);
        if (has_work && inside) {
            [[unroll]] for (int i = 0; i < span; ++i) elements[i] = staged[own + i * along.stride];
        } else if (has_work) {
            load_elements(line_start, from, false, false);
        }
        barrier();
#else
        uint start = line_start;
        bool beyond = false;
        [[unroll]] for (uint a = 1; a < 3; ++a) {
            if (a < arguments.axis_count) {
                const Axis axis = arguments.axes[a];
                int position = positions[a] + int(ITEM(chunks, chunk + a));
                if (uint(position) >= uint(axis.extent)) {
                    beyond = beyond || axis.mode == constant_mode;
                    position = position_at(axis, phase_of(axis, position));
                }
                start += (position - positions[a]) * axis.stride;
            }
        }
        load_elements(start, from, inside && !beyond, beyond);
#endif

        // Each chunk is summed by itself, which keeps the error of a long window small.
        precise Number parts[ITEMS];
        [[unroll]] for (int i = 0; i < ITEMS; ++i) parts[i] = 0;
        const uint used = ITEM(chunks, chunk + 3);
        [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
            const Number weight = weight_at(chunk + 4 + tap * NUMBER_WORDS);
            if ((used >> tap & 1) != 0) {
                [[unroll]] for (int i = 0; i < ITEMS; ++i)
                    parts[i] = MAD(weight, elements[tap + i], parts[i]);
            }
        }
        [[unroll]] for (int i = 0; i < ITEMS; ++i) sums[i] += parts[i];
    }

#if STAGED
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
        if (has_work && first + i < along.extent) staged[own + i * along.stride] = sums[i];
    }
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        const uint place = i * THREADS + thread;
        if (begin + place < end) store(begin + place, staged[place]);
    }
#else
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
        if (first + i < along.extent) store(line_start + (first + i) * along.stride, sums[i]);
    }
#endif
}
