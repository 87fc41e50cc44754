// A user's program: `add SHADER` adds two random arrays, and fails if the sum is wrong.

#include <pumice/pumice.hpp>

#include <cstdlib>
#include <vector>

int main(int, char** argv) {
    constexpr std::size_t count = 3200 * 3200;
    std::vector<int> a(count), b(count), c(count), expected(count);
    for (std::size_t i = 0; i < count; ++i) {
        a[i] = std::rand() / 2;
        b[i] = std::rand() / 2;
        expected[i] = a[i] + b[i];
    }
    pumice::Kernel(pumice::Shader::load(argv[1])).run(count, {{"a", a}, {"b", b}, {"c", c}});
    return c == expected ? 0 : 1;
}
