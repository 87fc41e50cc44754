// The C++ API as a program uses it. Behaviour that Python also reaches is tested from there.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Api, AVectorHoldsTheResultAndIsUploadedAtEachDispatch) {
    Words data = random_words(1000);
    const Words start = data;
    const Kernel kernel = step();
    kernel.set("data", data);
    kernel.run(data.size(), {{"step", Record{{"scale", 3}, {"add", 7}}}});
    EXPECT_EQ(data, stepped(start, 3, 7));

    const Words other = random_words(1000, 2);
    std::copy(other.begin(), other.end(), data.begin());
    kernel.set("step.add", 9);
    kernel.dispatch(16);
    EXPECT_EQ(data, stepped(other, 3, 9));
}

TEST(Api, AConstVectorCannotTakeAResult) {
    const Words data = random_words(10);
    EXPECT_THAT([&] { step().set("data", data); },
                ThrowsMessage<BindingError>(HasSubstr("read-only")));
}

TEST(Api, AFailedSetChangesNoBinding) {
    const Words start = random_words(64);
    const Buffer data(start), other(start);
    const Kernel kernel = step();
    kernel.set({{"data", data}, {"scale", 3}, {"add", 7}});
    EXPECT_THROW(kernel.set({{"data", other}, {"scale", 5}, {"add", 0.5}}), BindingError);
    kernel.dispatch(1);
    EXPECT_EQ(words_of(data), stepped(start, 3, 7));
    EXPECT_EQ(words_of(other), start);
}

TEST(Api, BindingsCarryOverToClonesAndOtherKernels) {
    const Words start = random_words(64);
    const Buffer data(start);
    const Kernel kernel = step();
    kernel.set({{"data", data}, {"step", Record{{"scale", 3}, {"add", 1}}}, {"add", 7}});
    const Kernel clone = kernel.clone(), rebound = step();
    rebound.set(kernel.bindings());
    kernel.set("scale", 100);
    clone.dispatch(1);
    rebound.dispatch(1);
    EXPECT_EQ(words_of(data), stepped(stepped(start, 3, 7), 3, 7));
}

TEST(Api, AnExceptionEndsARecording) {
    const Words start = random_words(64);
    const Buffer data(start);
    EXPECT_THROW(record([&] { data.read(); }), Error);
    const Graph graph = record([&] { step().run(64, {{"data", data}, {"scale", 3}, {"add", 7}}); });
    graph.replay();
    EXPECT_EQ(data.read_async().result().to_vector<std::uint32_t>(), stepped(start, 3, 7));
}

TEST(Api, ThreadsMakeRunReadAndDropOnOneDevice) {
    const Kernel shared = step();
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (unsigned seed = 0; seed < 8; ++seed) {
        threads.emplace_back([&shared, seed] {
            const Kernel kernel = shared.clone();
            for (std::uint32_t round = 0; round < 30; ++round) {
                const Words start = random_words(1 + (round * round * 97), seed);
                const Buffer data(start);
                kernel.run(start.size(), {{"data", data}, {"scale", seed}, {"add", round}});
                EXPECT_EQ(words_of(data), stepped(start, seed, round));
            }
        });
    }
}

}  // namespace
}  // namespace pumice
