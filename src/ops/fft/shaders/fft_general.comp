#version 460
// A pass of any length up to CAPACITY, with any radices. It serves small arrays, for which
// compiling a kernel would take far longer than the work, and prime factors that have no butterfly.
//
// Each stage goes from one half of shared memory to the other, and forms every point as a direct
// sum of `radix` terms. The table starts with the powers of the length's root of unity.

#include "pass.glsl"

shared C points[2 * CAPACITY];

// Returns the column in the tile and the point in the column for item `i`, in the order in which
// neighbouring invocations touch neighbouring elements of an array with this stride.
uvec2 place_of(uint i, uint tile, Index stride) {
    return stride == 1 ? uvec2(i / arguments.column_length, i % arguments.column_length)
                       : uvec2(i % tile, i / tile);
}

void main() {
    const uint length = arguments.column_length;
    const Index first = WORKGROUP * arguments.tile;
    const uint tile = uint(min(Index(arguments.tile), arguments.columns - first));
    const uint count = tile * length;

    for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
        const Index stride = arguments.source_stride;
        const uvec2 place = place_of(i, tile, stride);
        const C value = load(start_of(first + place.x, length, stride) + place.y * stride);
        const uint power = frequency_of(first + place.x) * place.y;
        points[place.x * length + place.y] = power == 0 ? value : twiddled(value, power);
    }
    barrier();

    uint from = 0;
    for (uint stage = 0, done = 1; done < length; ++stage) {
        const uint word = stage < 4 ? arguments.radices.x : arguments.radices.y;
        const uint radix = word >> (stage % 4 * 8) & 0xFF;
        const uint span = done * radix;
        for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
            const uint point = i % length;
            const uint turn = point % span * (length / span);
            uint index = from + i - point + point / span * done + point % done;
            C sum = points[index];
            for (uint term = 1, power = 0; term < radix; ++term) {
                index += length / radix;
                power += turn;
                if (power >= length) power -= length;
                sum += power == 0 ? points[index] : times(points[index], ITEM(table, power));
            }
            points[CAPACITY - from + i] = sum;
        }
        barrier();
        from = CAPACITY - from;
        done = span;
    }

    for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
        const Index stride = arguments.target_stride;
        const uvec2 place = place_of(i, tile, stride);
        store(start_of(first + place.x, length, stride) + place.y * stride,
              points[from + place.x * length + place.y]);
    }
}
