// Joins libFuzzer to the target that PUMICE_FUZZ_TARGET names.

#include <cinttypes>
#include <cstddef>
#include <cstdio>

#include "fuzz/targets/targets.hpp"

namespace {

struct Tally {
    ~Tally() { std::fprintf(stderr, "stat::accepted_inputs: %" PRIu64 "\n", accepted); }
    std::uint64_t accepted = 0;
} tally;

#ifdef PUMICE_FUZZ_SPIRV
constexpr int refused = -1;  // Keeps the input out of the corpus.
#else
constexpr int refused = 0;
#endif

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    if (!pumice::fuzz::PUMICE_FUZZ_TARGET({data, size})) return refused;
    ++tally.accepted;
    return 0;
}

#ifdef PUMICE_FUZZ_SPIRV
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
    if (seed % 16 == 0) return LLVMFuzzerMutate(data, size, room);
    const std::string changed = pumice::fuzz::mutate_spirv({data, size}, seed);
    return changed.size() <= room ? changed.copy(data, room) : size;
}
#endif
