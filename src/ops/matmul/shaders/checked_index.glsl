// Checks an index of an epilogue. One that is out of range is replaced by 0, and recorded for the
// host, in IndexFaults. Any one fault will do, so invocations overwrite each other's: atomics
// on the host's memory would be too slow if all of them faulted.

layout(set = 2, binding = 0) restrict writeonly buffer PumiceFault { uvec4 pumice_fault; };

uint pumice_index(uint index, uint count, uint site, uint high_word) {
    const bool outside = index >= count;
    if (outside) pumice_fault = uvec4(site, index, count, high_word);
    return outside ? 0u : index;
}

uint pumice_index(uint index, uint count, uint site) {
    return pumice_index(index, count, site, 0u);
}

uint pumice_index(int index, uint count, uint site) {
    return pumice_index(uint(index), count, site, uint(index >> 31));
}
