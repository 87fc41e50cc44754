#include "ops/matmul/trials.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <random>
#include <utility>

#include "pumice/timer.hpp"
#include "support/checked.hpp"
#include "support/parallel.hpp"
#include "vulkan/stream/batch_duration.hpp"

namespace pumice::ops {
namespace {

/// The first sample has at most this many multiply-adds. Each later one has `growth` times as many.
constexpr double first_sample_work = 1U << 27U, growth = 8;
/// Samples stop growing before the fastest method would take longer than this.
constexpr double max_sample_seconds = vulkan::max_batch_seconds / 4;

/// Returns the longest length up to `limit` that is aligned as `length` is, to 32 elements.
std::uint64_t shortened(std::uint64_t length, std::uint64_t limit) {
    return length <= limit ? length : limit - ((limit + 32 - (length % 32)) % 32);
}

/// Returns about how many multiply-adds a product takes with the smallest tiles.
double least_work(const Product& product) {
    const auto at_least = [](std::uint64_t length, std::uint64_t least) {
        return static_cast<double>(std::max(length, least));
    };
    return at_least(product.rows, 32) * at_least(product.columns, 32) *
           at_least(product.depth, 16) * static_cast<double>(product.batch.count);
}

/// Halves the batch or the longest axis until the product has at most `work` multiply-adds. The
/// result uses the same memory.
Product shrunk(Product product, double work) {
    while (least_work(product) > work) {
        std::uint64_t& longest = *std::max({&product.depth, &product.rows, &product.columns},
                                           [](const auto* a, const auto* b) { return *a < *b; });
        if (product.batch.count > 1) {
            product.batch.count = divide_up(product.batch.count, 2);
        } else {
            longest = shortened(longest, longest / 2);
        }
    }
    return product;
}

/// Compiles the methods side by side, into plans that run in one piece and one submission.
std::vector<Plan> trial_plans(const Product& product, const std::vector<Method>& methods) {
    std::vector<Plan> plans(methods.size());
    parallel_for(methods.size(), 1, [&](std::uint64_t i, std::uint64_t) {
        // No rate is too high, since samples are short.
        plans[i] = plan_for(product, {methods[i], std::uint64_t{1} << 60U});
        plans[i].is_substantial = false;
    });
    return plans;
}

/// Returns the shortest time of each method in a number of rounds.
std::vector<double> time_methods(const Product& product, const std::vector<Method>& methods,
                                 int rounds) {
    const std::vector<Plan> plans = trial_plans(product, methods);
    // Rounds go through all the methods, so that a clock that is still rising favours none. The
    // first also warms up; after it, those that are far behind drop out.
    std::vector<double> best(methods.size(), std::numeric_limits<double>::infinity());
    const Timer timer(product.c.device());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t i = 0; i < methods.size(); ++i) {
            if (round > 1 && best[i] > 1.5 * std::ranges::min(best)) continue;
            // A short product runs several times, so that the timestamps' own cost decides nothing.
            const int calls = round > 1 && best[i] < 1e-3 ? 4 : 1;
            timer.start();
            for (int call = 0; call < calls; ++call) run(plans[i], product);
            best[i] = std::min(best[i], timer.seconds() / calls);
        }
    }
    return best;
}

/// A TestMatrix is a (width x depth) operand of random integers from -3 to 3, whose products every
/// type sums exactly.
struct TestMatrix {
    TestMatrix(std::uint64_t width, std::uint64_t depth, bool depth_last, std::minstd_rand& random)
        : width(width), depth(depth), depth_last(depth_last), numbers(width * depth) {
        for (int& number : numbers) number = static_cast<int>(random() % 7) - 3;
    }

    int at(std::uint64_t x, std::uint64_t k) const {
        return numbers[depth_last ? (x * depth) + k : (k * width) + x];
    }

    Buffer upload(Scalar type, const Device& device) const {
        if (size_of(type) >= 4) {
            Buffer buffer = Buffer::empty({numbers.size()}, scalar_type(type), device);
            buffer.write(numbers);
            return buffer;
        }
        // These are the bits of 0, 1, 2 and 3 in float16 and in bfloat16.
        constexpr std::array<std::uint32_t, 4> f16{0, 0x3C00, 0x4000, 0x4200},
            bf16{0, 0x3F80, 0x4000, 0x4040};
        const std::uint32_t bits = 8 * size_of(type), per_word = 32 / bits;
        std::vector<std::uint32_t> words(divide_up(numbers.size(), per_word));
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            const int number = numbers[i];
            std::uint32_t encoded = static_cast<std::uint8_t>(number);
            if (type != Scalar::i8) {
                const std::uint32_t magnitude =
                    (type == Scalar::f16 ? f16 : bf16).at(number < 0 ? -number : number);
                encoded = magnitude | (number < 0 ? 0x8000U : 0U);
            }
            words[i / per_word] |= encoded << (i % per_word * bits);
        }
        return Buffer(words, device).view({words.size() * per_word}, scalar_type(type));
    }

    std::uint64_t width, depth;
    bool depth_last;
    std::vector<int> numbers;
};

/// Returns the product of `a` and `b` times a column vector, without forming that product.
std::vector<double> times_vector(const TestMatrix& a, const TestMatrix& b,
                                 const std::vector<double>& vector) {
    std::vector<double> result(a.width);
    for (std::uint64_t k = 0; k < a.depth; ++k) {
        double sum = 0;
        for (std::uint64_t column = 0; column < b.width; ++column)
            sum += b.at(column, k) * vector[column];
        for (std::uint64_t row = 0; row < a.width; ++row) result[row] += a.at(row, k) * sum;
    }
    return result;
}

/// Multiplies random matrices of the shape of `test`, and returns whether the result is right. Each
/// call has numbers of its own. Otherwise the partial sums that one plan left in recycled memory
/// could stand in for those that the next fails to write.
bool is_right(const Plan& plan, Product test, std::minstd_rand& random) {
    const Device device = test.c.device();
    const std::uint64_t rows = test.rows, columns = test.columns;
    const TestMatrix a(rows, test.depth, !test.transpose_a, random),
        b(columns, test.depth, test.transpose_b, random);
    test.a = a.upload(test.input(), device);
    test.b = b.upload(test.input(), device);
    test.c.clear();
    run(plan, test);

    // Freivalds' check compares both sides times a random vector. Doubles hold those sums exactly.
    std::vector<double> weights(columns), sums(rows * columns), actual(rows);
    for (double& weight : weights) weight = static_cast<double>(1 + (random() % 1'000'000));
    test.c.read_into(sums);
    for (std::size_t at = 0; at < sums.size(); ++at)
        actual[at / columns] += sums[at] * weights[at % columns];
    return actual == times_vector(a, b, weights);
}

}  // namespace

std::vector<Method> wrong_methods(const Product& like, const std::vector<Method>& methods) {
    const Device device = like.c.device();
    // These lengths give every method several tiles and steps, and a part of one more.
    const std::uint64_t side = device.info().kind == DeviceKind::cpu ? 104 : 296;
    Product test = like;
    test.rows = shortened(like.rows, side);
    test.columns = shortened(like.columns, side);
    test.depth = shortened(like.depth, side + 200);
    test.c = Buffer::empty({test.rows * test.columns}, scalar_type(sum_type(like.input())), device);
    test.batch = {};
    test.epilogue = {};

    const std::vector<Plan> plans = trial_plans(test, methods);
    std::minstd_rand random(static_cast<std::uint32_t>(test.rows + test.columns + test.depth));
    std::vector<Method> wrong;
    for (std::size_t i = 0; i < methods.size(); ++i) {
        if (!is_right(plans[i], test, random)) wrong.push_back(methods[i]);
    }
    return wrong;
}

Product largest_sample(const Product& product) {
    const DeviceKind kind = product.c.device().info().kind;
    const double side =
        kind == DeviceKind::cpu ? 256 : (kind == DeviceKind::discrete ? 8192 : 2048);
    return shrunk(product, side * side * side);
}

Choice fastest_method(const Product& sample, std::vector<Method> methods) {
    double work = least_work(sample);
    while (work > first_sample_work) work /= growth;
    while (work < least_work(sample)) {
        const std::vector<double> seconds = time_methods(shrunk(sample, work), methods, 2);
        if (std::ranges::min(seconds) * growth > max_sample_seconds) break;
        std::vector<Method> quick;
        for (std::size_t i = 0; i < methods.size(); ++i) {
            if (seconds[i] * growth <= vulkan::max_batch_seconds) quick.push_back(methods[i]);
        }
        methods = std::move(quick);
        work *= growth;
    }

    const Product timed = shrunk(sample, work);
    const std::vector<double> seconds = time_methods(timed, methods, 5);
    const auto best = std::ranges::min_element(seconds);
    const Method& method = methods[best - seconds.begin()];
    // A coarse clock can give a time of 0.
    const double rate = padded_work(timed, method) / std::max(*best, 1e-6);
    return {method, static_cast<std::uint64_t>(std::max(rate, 1.0))};
}

}  // namespace pumice::ops
