// One Stockham stage of fft_tuned.comp, which joins RADIX transforms of DONE points each.
//
// From index TWIDDLES on, the table has the RADIX roots of unity, and then DONE twiddle factors for
// each of a butterfly's inputs but the first.

#define FIRST (DONE == 1)
#define LAST (DONE * RADIX == LENGTH)
#define PER_COLUMN (LENGTH / RADIX)
#define BUTTERFLIES (TILE * PER_COLUMN)
#define ROUNDS ((BUTTERFLIES + THREADS - 1) / THREADS)
#define ACTIVE(item) (BUTTERFLIES % THREADS == 0 || (item) < BUTTERFLIES)

// PLACE gives the column in the tile, and the butterfly in the column.
#if (LAST && WRITES_ROWS) || (!LAST && READS_ROWS)
#define PLACE(item) uvec2((item) / PER_COLUMN, (item) % PER_COLUMN)
#else
#define PLACE(item) uvec2((item) % TILE, (item) / TILE)
#endif

{
    C values[ROUNDS][RADIX];

    [[unroll]] for (uint n = 0; n < ROUNDS; ++n) {
        const uint item = n * THREADS + gl_LocalInvocationIndex;
        if (ACTIVE(item)) {
            const uvec2 place = PLACE(item);
            C v[RADIX];
#if FIRST
            // A tile that reaches past the last column repeats it, and does not store the repeats.
            const Index column = min(first + place.x, arguments.columns - 1);
            const Index stride = READS_ROWS != 0 ? 1 : arguments.source_stride;
            const Index start = start_of(column, LENGTH, stride) + place.y * stride;
            [[unroll]] for (uint i = 0; i < RADIX; ++i)
                v[i] = load(start + i * PER_COLUMN * stride);
            if (arguments.target_stride != arguments.axis_stride) {
                const uint frequency = frequency_of(column);
                [[unroll]] for (uint i = 0; i < RADIX; ++i)
                    v[i] = twiddled(v[i], frequency * (place.y + i * PER_COLUMN));
            }
#else
            v[0] = POINT(place.x, place.y);
            [[unroll]] for (uint i = 1; i < RADIX; ++i) {
                v[i] = times(POINT(place.x, place.y + i * PER_COLUMN),
                             ITEM(table, TWIDDLES + RADIX + (i - 1) * DONE + place.y % DONE));
            }
#endif

#if RADIX % 2 == 0
            butterfly(v);
#else
            // Inputs i and RADIX - i meet conjugate roots, and so do outputs k and RADIX - k.
            C sums[RADIX / 2], differences[RADIX / 2];
            const C head = v[0];
            [[unroll]] for (uint i = 1; i <= RADIX / 2; ++i) {
                sums[i - 1] = v[i] + v[RADIX - i];
                differences[i - 1] = v[i] - v[RADIX - i];
                v[0] += sums[i - 1];
            }
            [[unroll]] for (uint k = 1; k <= RADIX / 2; ++k) {
                C even = head, odd = C(0);
                [[unroll]] for (uint i = 1; i <= RADIX / 2; ++i) {
                    const C root = ITEM(table, TWIDDLES + i * k % RADIX);
                    even += sums[i - 1] * root.x;
                    odd += differences[i - 1] * root.y;
                }
                v[k] = even - times_minus_i(odd);
                v[RADIX - k] = even + times_minus_i(odd);
            }
#endif
            values[n] = v;
        }
    }

#if !FIRST && !LAST
    barrier();
#endif

    [[unroll]] for (uint n = 0; n < ROUNDS; ++n) {
        const uint item = n * THREADS + gl_LocalInvocationIndex;
        const uvec2 place = PLACE(item);
#if LAST
        if (ACTIVE(item) && first + place.x < arguments.columns) {
            const Index stride = WRITES_ROWS != 0 ? 1 : arguments.target_stride;
            const Index start = start_of(first + place.x, LENGTH, stride) + place.y * stride;
            [[unroll]] for (uint i = 0; i < RADIX; ++i)
                store(start + i * DONE * stride, values[n][i]);
        }
#else
        if (ACTIVE(item)) {
            const uint start = place.y / DONE * DONE * RADIX + place.y % DONE;
            [[unroll]] for (uint i = 0; i < RADIX; ++i)
                POINT(place.x, start + i * DONE) = values[n][i];
        }
#endif
    }

#if !LAST
    barrier();
#endif
}

#undef PLACE
#undef RADIX
#undef DONE
#undef TWIDDLES
