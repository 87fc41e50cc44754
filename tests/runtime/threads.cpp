// Eight threads on one device. PUMICE_TEST_SECONDS sets for how long.

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>
#include <thread>

#include "platform/process.hpp"
#include "pumice/dlpack.hpp"
#include "runtime/steps.hpp"

namespace pumice {
namespace {

/// What all the threads use at once.
struct Common {
    Device device{""};
    Kernel kernel = step(device);
    Words table = random_words(512);
    Buffer read_only{table, device};
    /// Each thread has 64 words of it.
    Buffer divided = Buffer::zeros({8, 64}, read_only.dtype(), device);
};

class Worker {
public:
    Worker(const Common& common, unsigned index)
        : common_(&common), index_(index), random_(index), own_(common.kernel.clone()) {}

    void do_something() {
        constexpr std::array jobs{
            &Worker::chain,   &Worker::host_array, &Worker::part,   &Worker::graph, &Worker::future,
            &Worker::texture, &Worker::compile,    &Worker::reduce, &Worker::share, &Worker::tidy};
        // Now and then large enough for chunks and helper threads.
        start_ = random_words(below(50) == 0 ? 700000 : 1 + below(3000), random_());
        add_ = random_();
        (this->*jobs.at(below(jobs.size())))();
    }

private:
    std::uint32_t below(std::size_t bound) { return random_() % bound; }
    const Device& device() const { return common_->device; }
    Words once() const { return stepped(start_, 3, add_); }
    void run(const Kernel& kernel, const Value& data) const {
        run_step(kernel, data, start_.size(), add_);
    }

    void chain() {
        const Buffer buffer(start_, device());
        for (std::uint32_t left = below(30); left > 0; --left) {
            run(left % 2 == 0 ? own_ : common_->kernel, buffer);
            start_ = once();
        }
        EXPECT_EQ(words_of(buffer), start_);
    }

    void host_array() {
        Words data = start_;
        run(common_->kernel, data);
        EXPECT_EQ(data, once());
    }

    void part() {
        const std::uint32_t first = below(448);
        const Buffer mine = common_->divided.at(index_);
        mine.copy_from(common_->read_only.slice(first, 64));
        start_.assign(common_->table.begin() + first, common_->table.begin() + first + 64);
        run(own_, mine);
        EXPECT_EQ(words_of(mine), once());
    }

    void graph() {
        const Buffer buffer(start_, device());
        const Graph recorded = record([&] { run(own_, buffer); }, device());
        recorded.replay();
        recorded.replay();
        EXPECT_EQ(words_of(buffer), stepped(once(), 3, add_));
    }

    void future() {
        const Buffer buffer(start_, device());
        const Timer timer(device());
        run(own_, buffer);
        const Future result = buffer.read_async();
        buffer.clear();
        EXPECT_GE(timer.seconds(), 0);
        EXPECT_EQ(result.result().to_vector<std::uint32_t>(), once());
    }

    void texture() {
        start_.resize(std::min<std::size_t>(start_.size(), 2000));
        const Texture source(Array::of(start_, {1, start_.size()}),
                             {.format = "r32uint", .device = device()});
        const Texture copy = Texture::empty_like(source);
        copy.copy_from(source);
        EXPECT_EQ(copy.read().to_vector<std::uint32_t>(), start_);
    }

    void compile() {
        if (below(4) != 0) return;
        add_ = below(64);
        const std::string number = std::to_string(add_);
        const Shader shader(below(2) == 0 ? R"(#version 460
            layout(local_size_x = 1) in;
            layout(binding = 0) buffer Block { uint data[]; };
            void main() { uint i = gl_GlobalInvocationID.x; data[i] = data[i] * 3u + )" +
                                                number + "u; }"
                                          : R"(
            @group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) i: vec3u) {
                data[i.x] = data[i.x] * 3u + )" +
                                                number + "u; }");
        Words data = start_;
        Kernel(shader, {.device = device()}).run(data.size(), {{"data", data}});
        EXPECT_EQ(data, once());
    }

    void reduce() {
        EXPECT_EQ(ops::reduce(Buffer(start_, device())).read().to<std::uint64_t>(),
                  std::accumulate(start_.begin(), start_.end(), std::uint64_t{0}));
    }

    void share() {
        const Buffer buffer(start_, device());
        const Value tensor = tensor_of(buffer);
        run(own_, buffer);
        const std::optional<Buffer> same = buffer_under(tensor);
        EXPECT_EQ(words_of(same.value_or(buffer)), once());
    }

    void tidy() {
        common_->read_only.set_name("table");
        EXPECT_EQ(common_->read_only.name(), "table");
        EXPECT_GT(device().stats().memory, 0);
        below(10) == 0 ? device().trim() : pumice::sync();
    }

    const Common* common_;
    unsigned index_;
    std::mt19937 random_;
    Kernel own_;
    Words start_;
    std::uint32_t add_ = 0;
};

TEST(Threads, EightShareADeviceAndAllGetRightResults) {
    using Clock = std::chrono::steady_clock;
    const std::string seconds(platform::environment_variable("PUMICE_TEST_SECONDS"));
    const auto end = Clock::now() + std::chrono::seconds(seconds.empty() ? 2 : std::stoi(seconds));
    const Common common;
    std::atomic<std::uintmax_t> jobs = 0;
    std::array<std::jthread, 8> threads;
    for (unsigned index = 0; index < threads.size(); ++index) {
        threads.at(index) = std::jthread([&, index] {
            Worker worker(common, index);
            for (int least = 20; (least > 0 || Clock::now() < end) && !HasFailure(); --least) {
                worker.do_something();
                ++jobs;
            }
        });
    }
    threads = {};
    std::printf("%ju jobs\n", jobs.load());
}

}  // namespace
}  // namespace pumice
