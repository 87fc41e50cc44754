// Declares Position, the type of an index into a whole array, which has 64 bits only with WIDE.

#if WIDE
#define Position uint64_t
#define POSITION_SIZE 8
#else
#define Position uint
#define POSITION_SIZE 4
#endif

// This is ITEM(name, position + n), in a form in which a constant `n` costs no arithmetic.
#ifdef HAS_shaderInt64
#define AFTER(name, position, n) ITEM(name, uint64_t(position) + (n))
#else
#define AFTER(name, position, n) ITEM(name, (position) + (n))
#endif

// Index is the type of the elements of an array of indices, which have INDEX_SIZE bytes.
#if defined(INDEX_SIZE) && INDEX_SIZE == 8
#define Index uint64_t
#else
#define Index uint
#endif

// Returns the invocation's index among those of all the pieces of a dispatch.
#define own_position() (Position(arguments.first_group) * THREADS + gl_GlobalInvocationID.x)

// The values of PAYLOAD, which says what moves with the keys.
#define NOTHING 0
#define VALUES 1
#define INDICES 2
