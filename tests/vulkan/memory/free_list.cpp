#include "vulkan/memory/free_list.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>

namespace pumice::vulkan {
namespace {

bool any(const PooledMemory& /*pooled*/) { return true; }
bool none(const PooledMemory& /*pooled*/) { return false; }

/// Takes and releases memory of each capacity in turn, and returns how many had to be allocated.
int allocations(FreeList& list, std::initializer_list<std::uint64_t> capacities) {
    int count = 0;
    for (const std::uint64_t capacity : capacities) {
        const MemoryRequest request{MemoryKind::device, capacity, capacity};
        if (!list.take(request, any)) {
            list.note_miss(request);
            ++count;
        }
        list.add({.capacity = capacity}, true);
        list.take_surplus(true);
    }
    return count;
}

TEST(FreeList, GivesTheSmallestUsableMemoryOfTheKind) {
    FreeList list(1000);
    for (const std::uint64_t capacity : {130, 90, 120, 110}) list.add({.capacity = capacity}, true);
    list.add({.capacity = 100, .kind = MemoryKind::image}, true);
    const MemoryRequest request{MemoryKind::device, 100, 125};
    EXPECT_FALSE(list.take(request, none));
    EXPECT_EQ(list.take(request, any).value_or(PooledMemory{}).capacity, 110);
    EXPECT_EQ(list.take(request, any).value_or(PooledMemory{}).capacity, 120);
    EXPECT_FALSE(list.take(request, any));
}

TEST(FreeList, MemoryThatIsNotWantedAgainStaysWithinTheBudget) {
    FreeList list(100);
    EXPECT_EQ(allocations(list, {60, 70, 80, 500, 600, 700}), 6);
    EXPECT_FALSE(list.exceeds_budget());
}

TEST(FreeList, ALoopBeyondTheBudgetSoonStopsAllocating) {
    FreeList list(100);
    for (int step = 0; step < 3; ++step) allocations(list, {500, 300, 70, 60});
    EXPECT_EQ(allocations(list, {500, 300, 70, 60}), 0);
    EXPECT_FALSE(list.take_surplus(false).empty());
    EXPECT_FALSE(list.exceeds_budget());
}

TEST(FreeList, IdleMemoryGoesAndTakesTheAllowanceWithIt) {
    FreeList list(100);
    EXPECT_EQ(allocations(list, {500, 500, 500}), 2);
    EXPECT_TRUE(list.take_idle(any).empty());
    EXPECT_EQ(allocations(list, {500}), 0);
    EXPECT_TRUE(list.take_idle(any).empty());
    EXPECT_TRUE(list.take_idle(none).empty());
    EXPECT_EQ(list.take_idle(any).size(), 1);
    EXPECT_FALSE(list.add({.capacity = 500}, true));
}

}  // namespace
}  // namespace pumice::vulkan
