// Declares a workgroup of SUBGROUPS full subgroups, of LANES invocations each, and the subgroup
// operations that kernels may use. The host defines the macros with Variant::with_subgroups.
//
// With EMULATED_SUBGROUPS, a subgroup is just LANES consecutive invocations, which exchange their
// values through shared memory. Each operation then has barriers, so the whole workgroup must reach
// it together.

#extension GL_KHR_memory_scope_semantics : require

const uint threads = SUBGROUPS * LANES;
layout(local_size_x = threads) in;

// A ballot has a bit for each lane. Its other bits are zero.
const uint ballot_words = (LANES + 31) / 32;

#if !EMULATED_SUBGROUPS

#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require

// Vulkan does not say how gl_LocalInvocationIndex maps to subgroups, so it is never used.
#define subgroup gl_SubgroupID
#define lane gl_SubgroupInvocationID
#define thread (subgroup * LANES + lane)
#define lower_lanes gl_SubgroupLtMask
#define higher_lanes gl_SubgroupGtMask

#define lanes_with subgroupBallot
#define lowest_lane subgroupBallotFindLSB
#define sum_of_lanes subgroupAdd
#define sum_of_lower_lanes subgroupExclusiveAdd
#define from_last_lane(value) subgroupBroadcast(value, LANES - 1)

// Orders a subgroup's use of shared memory. subgroupBarrier() would wait for buffers too.
void sync_subgroup() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease);
}

#else

#define thread gl_LocalInvocationIndex
#define subgroup (thread / LANES)
#define lane (thread % LANES)
#define lower_lanes first_lanes(lane)
#define higher_lanes (first_lanes(LANES) & ~first_lanes(lane + 1))

#define sum_of_lanes(value) sum_of_first_lanes(value, LANES)
#define sum_of_lower_lanes(value) sum_of_first_lanes(value, lane)

// Unrolled loops would have hundreds of barriers, which take CPU drivers minutes to compile.
#define unroll dont_unroll

shared uint lane_values[SUBGROUPS][LANES];

void sync_subgroup() { barrier(); }

// Puts each lane's value in `lane_values`, once the last operation has finished reading them.
void exchange(uint bits) {
    barrier();
    lane_values[subgroup][lane] = bits;
    barrier();
}

// Returns a ballot of the first `count` lanes.
uvec4 first_lanes(uint count) {
    const ivec4 bits = clamp(int(count) - ivec4(0, 32, 64, 96), 0, 32);
    return mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, ivec4(32)));
}

uvec4 lanes_with(bool condition) {
    exchange(0);
    if (condition) atomicOr(lane_values[subgroup][lane / 32], 1u << lane % 32);
    barrier();
    uvec4 ballot = uvec4(0);
    for (uint i = 0; i < ballot_words; ++i) ballot[i] = lane_values[subgroup][i];
    return ballot;
}

uint lowest_lane(uvec4 ballot) {
    // findLSB gives -1 for an empty word, which is the largest unsigned number.
    const uvec4 lanes = uvec4(findLSB(ballot)) | uvec4(0, 32, 64, 96);
    return min(min(lanes.x, lanes.y), min(lanes.z, lanes.w));
}

#define DEFINE_ARITHMETIC(Type, to_word, from_word)                                     \
    Type sum_of_first_lanes(Type value, uint count) {                                   \
        exchange(to_word(value));                                                       \
        Type sum = Type(0);                                                             \
        for (uint i = 0; i < count; ++i) sum += from_word(lane_values[subgroup][i]);    \
        return sum;                                                                     \
    }                                                                                   \
    Type from_last_lane(Type value) {                                                   \
        exchange(to_word(value));                                                       \
        return from_word(lane_values[subgroup][LANES - 1]);                             \
    }
DEFINE_ARITHMETIC(uint, uint, uint)
DEFINE_ARITHMETIC(float, floatBitsToUint, uintBitsToFloat)

#endif
