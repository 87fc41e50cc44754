// Inclusive scans with any operation, along the middle axis of an array of shape
// (outer, length, inner). A line is the `length` elements with the same outer and inner indices.
//
// A workgroup takes one span of several lines, a tile at a time. `segments` invocations share each
// line's tile, and scan ITEMS consecutive elements each. STAGE says where the result for a line's
// earlier spans comes from:
//
//   SERIAL   There is one span and one segment, so the order of operations is NumPy's.
//   ALONE    There is one span.
//   TOTALS   Nowhere: this stage only writes each span's total.
//   OFFSETS  From those totals.
//
// No identity is needed: places past a line's end repeat its last element, and affect no result.
// Index is the type that counts the array's elements. With QUADS, lines are contiguous and aligned,
// so an invocation moves its elements 16 bytes at a time, except at a line's end.

#define SERIAL 1
#define ALONE 2
#define TOTALS 3
#define OFFSETS 4

layout(local_size_x = THREADS) in;

#if SCALED

// A product of floats keeps its exponent apart. Otherwise a part of a line could overflow where no
// running product does, and 0, 1, 2, ... would give 0 times infinity.
struct Partial {
    Number value;
    int exponent;
};

#if DOUBLE
const int exponent_bias = 1023;
int exponent_of(double x) { return int(unpackDouble2x32(x).y >> 20 & 0x7FF) - exponent_bias; }
double power_of_two(int n) { return packDouble2x32(uvec2(0, n + exponent_bias << 20)); }
#else
const int exponent_bias = 127;
int exponent_of(float x) { return (floatBitsToInt(x) >> 23 & 0xFF) - exponent_bias; }
float power_of_two(int n) { return intBitsToFloat(n + exponent_bias << 23); }
#endif

// Multiplies by 2 to the power `n`. Unlike ldexp, this may overflow.
Number shifted(Number x, int n) {
    n = clamp(n, 2 - 2 * exponent_bias, 2 * exponent_bias - 2);
    precise Number result = x * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
    return result;
}

Partial to_partial(Number x) {
#if COMPLEX
    const int exponent = max(exponent_of(x.x), exponent_of(x.y));
#else
    const int exponent = exponent_of(x);
#endif
    return Partial(shifted(x, -exponent), exponent);
}

Number from_partial(Partial partial) { return shifted(partial.value, partial.exponent); }

Partial combined(Partial a, Partial b) {
    Partial result = to_partial(OPERATION(a.value, b.value));
    result.exponent = clamp(result.exponent + a.exponent + b.exponent, -(1 << 29), 1 << 29);
    return result;
}

#else

#define Partial Number
#define to_partial(x) (x)
#define from_partial(x) (x)
#define combined OPERATION

#endif

#if QUADS
DECLARE_ARRAY(source_quads, uvec4, 16, 0, readonly)
DECLARE_ARRAY(target_quads, uvec4, 16, 1, writeonly)
#endif
DECLARE_ARRAY(source, Number, NUMBER_SIZE, 0, readonly)
#if STAGE == TOTALS
DECLARE_ARRAY(totals, Partial, NUMBER_SIZE * (1 + SCALED), 1, writeonly)
#define ARRAYS source, totals
#else
DECLARE_ARRAY(target, Number, NUMBER_SIZE, 1, writeonly)
#if STAGE == OFFSETS
DECLARE_ARRAY(totals, Partial, NUMBER_SIZE * (1 + SCALED), 2, readonly)
#define ARRAYS source, target, totals
#else
#define ARRAYS source, target
#endif
#endif

layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 ARRAYS;
    Index lines, line_length, inner;
    // `across` neighbouring invocations take neighbouring lines. Both are powers of two.
    uint segments, across;
    uint spans, span_length;
} arguments;

#if STAGE != SERIAL

shared Partial partials[THREADS];

// Leaves in `partials` each invocation's value, combined with those of its line's earlier segments.
void scan_segments(Partial own, uint segment) {
    const uint thread = gl_LocalInvocationIndex;
    barrier();
    partials[thread] = own;
    barrier();
    for (uint reach = 1; reach < arguments.segments; reach *= 2) {
        if (segment >= reach) own = combined(partials[thread - reach * arguments.across], own);
        barrier();
        partials[thread] = own;
        barrier();
    }
}

#endif

const uint words = NUMBER_SIZE / 4, per_quad = 4 / words;

// Reads the ITEMS elements of a line from `first` on, or repeats the one before `end`.
void load(out Partial items[ITEMS], Index line_start, Index first, Index end) {
#if QUADS
    if (first + ITEMS <= end) {
        [[unroll]] for (uint i = 0; i < ITEMS / per_quad; ++i) {
            uvec4 quad = ITEM_AT(source_quads, arguments.source, (line_start + first) / per_quad + i);
            [[unroll]] for (uint j = 0; j < per_quad; ++j) {
                items[i * per_quad + j] = to_partial(FROM_WORDS(quad));
                quad = words == 1 ? quad.yzwx : quad.zwxy;
            }
        }
        return;
    }
#endif
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        const Number number = ITEM(source, line_start + min(first + i, end - 1) * arguments.inner);
        items[i] = to_partial(number);
    }
}

#if STAGE != TOTALS
// Writes the ITEMS elements of a line from `first` on, as far as they are before `end`.
void store(Partial items[ITEMS], Index line_start, Index first, Index end) {
#if QUADS
    if (first + ITEMS <= end) {
        [[unroll]] for (uint i = 0; i < ITEMS / per_quad; ++i) {
            uvec4 quad;
            [[unroll]] for (uint j = 0; j < 4; ++j)
                quad[j] = TO_WORDS(from_partial(items[i * per_quad + j / words]))[j % words];
            ITEM_AT(target_quads, arguments.target, (line_start + first) / per_quad + i) = quad;
        }
        return;
    }
#endif
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        if (first + i < end)
            ITEM(target, line_start + (first + i) * arguments.inner) = from_partial(items[i]);
    }
}
#endif

void main() {
    const uint thread = gl_LocalInvocationIndex, group = arguments.first_group + gl_WorkGroupID.x;
    const uint segments = arguments.segments, across = arguments.across;
    const Index inner = arguments.inner;
    const uint segment = thread / across % segments, first_segment = thread - segment * across;
    const uint span = group % arguments.spans;
    const Index own_line = Index(group / arguments.spans) * (THREADS / segments) +
                           thread / (across * segments) * across + thread % across;
    // Surplus invocations repeat the last line, since they must reach the barriers.
    const bool writes = own_line < arguments.lines;
    const Index line = min(own_line, arguments.lines - 1);
    const Index line_start = line / inner * arguments.line_length * inner + line % inner;
    const Index begin = Index(span) * arguments.span_length;
    const Index end = min(begin + arguments.span_length, arguments.line_length);

    // The result for all before the tile. At the start of a line it is not used.
    Partial carry = to_partial(Number(0));
#if STAGE == OFFSETS
    if (span > 0) {
        const uint each = (span - 1) / segments + 1, first = min(segment * each, span - 1);
        carry = ITEM(totals, first * arguments.lines + line);
        for (uint i = first + 1; i < min(first + each, span); ++i) {
            const Partial total = ITEM(totals, i * arguments.lines + line);
            carry = combined(carry, total);
        }
        scan_segments(carry, segment);
        carry = partials[first_segment + (span - 1) / each * across];
    }
#endif

    for (Index tile = begin; tile < end; tile += segments * ITEMS) {
        const Index first = tile + segment * ITEMS;
        const bool has_carry = tile > (STAGE == TOTALS ? begin : 0);
        Partial items[ITEMS];
        load(items, line_start, first, end);
#if STAGE == SERIAL
        if (has_carry) items[0] = combined(carry, items[0]);
#endif
        [[unroll]] for (uint i = 1; i < ITEMS; ++i) items[i] = combined(items[i - 1], items[i]);

#if STAGE == SERIAL
        carry = items[ITEMS - 1];
#else
        scan_segments(items[ITEMS - 1], segment);
        if (STAGE != TOTALS && (has_carry || segment > 0)) {
            Partial before = carry;
            if (segment > 0) before = partials[thread - across];
            if (segment > 0 && has_carry) before = combined(carry, before);
            [[unroll]] for (uint i = 0; i < ITEMS; ++i) items[i] = combined(before, items[i]);
        }
        const Partial tile_total = partials[first_segment + (segments - 1) * across];
        carry = has_carry ? combined(carry, tile_total) : tile_total;
#endif

#if STAGE != TOTALS
        if (writes) store(items, line_start, first, end);
#endif
    }
#if STAGE == TOTALS
    if (writes && segment == 0) ITEM(totals, span * arguments.lines + line) = carry;
#endif
}
