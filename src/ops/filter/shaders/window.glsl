// What the filters' kernels share: their first arguments, the elements of two packed arrays, and
// the modes that continue an array beyond its edges. launch.hpp is the host's side.
//
// SOURCE_SIZE and TARGET_SIZE are the bytes in an element of each array. An element's bits are
// passed around as a uvec2, with the low word first.

#if TARGET_SIZE == 1
#extension GL_EXT_shader_8bit_storage : require
#define Stored uint8_t
#elif TARGET_SIZE == 2
#extension GL_EXT_shader_16bit_storage : require
#define Stored uint16_t
#elif TARGET_SIZE == 4
#define Stored uint
#else
#define Stored uvec2
#endif

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(target, Stored, TARGET_SIZE, 1, writeonly)
#if TARGET_SIZE == 8
#define STORE_BITS(index, bits) ITEM(target, index) = (bits)
#else
#define STORE_BITS(index, bits) ITEM(target, index) = Stored((bits).x)
#endif

// A small element is taken from its word, which any device can read. The bits above it are those of
// its neighbours.
#if SOURCE_SIZE == 8
DECLARE_ARRAY(source, uvec2, 8, 0, readonly)
#define LOAD_BITS(index) ITEM(source, index)
#else
DECLARE_ARRAY(source, uint, 4, 0, readonly)
const uint per_word = 4 / SOURCE_SIZE;
#define LOAD_BITS(index) \
    uvec2(ITEM(source, (index) / per_word) >> (index) % per_word * 8 * SOURCE_SIZE, 0)
#endif

// These are in the order of ops::Mode.
const uint reflect_mode = 0, constant_mode = 1, nearest_mode = 2, mirror_mode = 3, wrap_mode = 4;

// An Axis is an axis of the array along which the window extends. The window for position p covers
// `size` positions from p - before on.
struct Axis {
    int extent;
    uint stride;
    int size, before;
    uint mode;
};

// The window's axes are listed from the outermost to the innermost.
#define WINDOW_ARGUMENTS \
    uint first_group, count; \
    uvec2 source, target, cval; \
    uint axis_count; \
    Axis axes[3];

// Three of the modes continue a line periodically. A phase is a position reduced to the first
// period, which starts with the line itself. This returns that period, or 0 for the other modes.
uint period_of(Axis axis) {
    const uint extent = axis.extent;
    const uint turning = mix(2 * extent, max(2 * extent - 2, 1), axis.mode == mirror_mode);
    const bool turns = axis.mode == reflect_mode || axis.mode == mirror_mode;
    return mix(mix(0u, extent, axis.mode == wrap_mode), turning, turns);
}

int phase_of(Axis axis, int position) {
    const uint period = period_of(axis);
    if (period == 0 || uint(position) < period) return position;
    const uint steps = uint(position < 0 ? -1 - position : position) % period;
    return int(position < 0 ? period - 1 - steps : steps);
}

// Returns the phase a few steps on. So small a quotient is exact in floats, which are quicker. A
// chain of single steps would take SwiftShader's compiler a time that doubles with each.
int phase_after(int phase, int steps, uint period) {
    const int excess = phase + steps - int(period);
    const int periods = int((float(excess) + 0.5) * (1.0 / float(max(period, 1))));
    return mix(phase + steps, excess - periods * int(period), period != 0 && excess >= 0);
}

// Returns the position in the line whose element a phase repeats.
int position_at(Axis axis, int phase) {
    const int last = axis.extent - 1;
    const bool turns = axis.mode == reflect_mode || axis.mode == mirror_mode;
    const int turned = 2 * last + int(axis.mode == reflect_mode) - phase;
    return mix(clamp(phase, 0, last), turned, turns && phase > last);
}

// Returns whether a position has the value `cval`, in place of an element's.
bool is_constant(Axis axis, int position) {
    return axis.mode == constant_mode && uint(position) >= uint(axis.extent);
}
