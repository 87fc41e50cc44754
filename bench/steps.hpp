#pragma once

// What the two C++ contenders in the dispatch benchmark share.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <vector>

namespace steps {

constexpr int chain_length = 10000;
using State = std::array<std::uint32_t, 64>;

/// The state that shaders/step.wgsl should have reached.
class Model {
public:
    Model() { std::generate(state_.begin(), state_.end(), std::mt19937(1)); }

    const State& state() const { return state_; }
    void advance(int count) { pending_ += count; }

    void check(const State& actual) {
        for (; pending_ > 0; --pending_) {
            for (std::uint32_t& value : state_) value = (value * 3) + 1;
        }
        if (actual != state_) throw std::runtime_error("wrong result");
    }

private:
    State state_{};
    int pending_ = 0;
};

/// The median, after two runs to warm up.
template <class Work>
double microseconds(int repeats, const Work& work) {
    std::vector<double> times;
    for (int run = -2; run < repeats; ++run) {
        const auto start = std::chrono::steady_clock::now();
        work();
        const std::chrono::duration<double, std::micro> time =
            std::chrono::steady_clock::now() - start;
        if (run >= 0) times.push_back(time.count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

/// Times a contender and prints JSON. `chain` and `replay` each run `chain_length` steps and wait;
/// `round_trip` runs one and brings the state to the host; `read` gives the state.
template <class Contender>
void measure(Contender& contender, Model& model, int repeats) {
    const auto per_call = [&](int runs, int length, void (Contender::*work)()) {
        const double time = microseconds(runs, [&] {
            (contender.*work)();
            model.advance(length);
        });
        model.check(contender.read());
        return time / length;
    };
    const double chain = per_call(repeats, chain_length, &Contender::chain);
    const double replay = per_call(repeats, chain_length, &Contender::replay);
    const double round_trip = per_call(100 * repeats, 1, &Contender::round_trip);
    std::printf("{\"chain\": %f, \"replay\": %f, \"round_trip\": %f}\n", chain, replay, round_trip);
}

}  // namespace steps
