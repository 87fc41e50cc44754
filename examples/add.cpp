// Adds two vectors on the device, through each entry point of add.wgsl.
// Give the path of that file, or run this where examples/ is.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <pumice/pumice.hpp>
#include <random>
#include <vector>

namespace {

constexpr std::uint64_t side = 3200;

bool adds(const pumice::Kernel& kernel, pumice::Threads threads) {
    std::minstd_rand random(std::random_device{}());
    std::uniform_int_distribution<std::int32_t> number(-1000, 1000);
    std::vector<std::int32_t> a(side * side), b(a.size()), c(a.size());
    for (std::int32_t& value : a) value = number(random);
    for (std::int32_t& value : b) value = number(random);

    const pumice::Record dims{{"x", side}, {"y", side}};
    kernel.run(threads, {{"a", a}, {"b", b}, {"c", c}, {"dims", dims}});  // c now holds the sum.

    std::size_t wrong = 0;
    for (std::size_t i = 0; i < c.size(); ++i) wrong += c[i] != a[i] + b[i] ? 1 : 0;
    std::printf("%s: %zu of %zu sums are wrong\n", kernel.entry().c_str(), wrong, c.size());
    return wrong == 0;
}

}  // namespace

int main(int argc, char** argv) try {
    const auto shader = pumice::Shader::load(argc > 1 ? argv[1] : "examples/add.wgsl");
    const bool tiles = adds(pumice::Kernel(shader, {.entry = "tiles"}), {side, side});
    const bool cells = adds(pumice::Kernel(shader, {.entry = "cells"}), side * side);
    return tiles && cells ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
    std::puts(error.what());
    return EXIT_FAILURE;
}
