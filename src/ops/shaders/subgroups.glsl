// Declares a workgroup of SUBGROUPS full subgroups, of LANES invocations each. The host defines
// both with Variant::with_subgroups.

#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

const uint threads = SUBGROUPS * LANES;
layout(local_size_x = threads) in;

// Vulkan does not say how gl_LocalInvocationIndex maps to subgroups, so it is never used.
#define lane gl_SubgroupInvocationID
#define thread (gl_SubgroupID * LANES + lane)

// Orders a subgroup's use of shared memory. subgroupBarrier() would wait for buffers too.
void sync_subgroup() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease);
}
