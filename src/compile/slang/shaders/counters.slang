// The counters of structured buffers. ../hlsl/counters.hpp says how this module works.

// The set is one that no shader uses, so that the shader's own bindings keep their numbers.
[[vk::binding(0, 4093)]] RWStructuredBuffer<int> pumice_counters;

__intrinsic_op(defaultConstruct) T pumice_zero<T>();

extension<T, L : IBufferDataLayout> RWStructuredBuffer<T, L> {
    // Adds to the counter, and returns its old value.
    [ForceInline] int pumice_count(int step) {
        uint length, stride;
        GetDimensions(length, stride);
        int old;
        InterlockedAdd(pumice_counters[length], step, old);
        return old;
    }

    [ForceInline] uint pumice_IncrementCounter() { return uint(pumice_count(1)); }
    [ForceInline] uint pumice_DecrementCounter() { return uint(pumice_count(-1) - 1); }

    [ForceInline] void Append(T element) { this[pumice_count(1)] = element; }
    [ForceInline] T Consume() {
        int index = pumice_count(-1) - 1;
        return index >= 0 ? this[index] : pumice_zero<T>();
    }
}
