// The main function of the test programs that use a device.

#include <gtest/gtest.h>

#include <cstdint>

#include "pumice/device.hpp"

namespace {

/// Fails each test during which the validation layer reports something.
class ValidationCheck : public testing::EmptyTestEventListener {
    void OnTestStart(const testing::TestInfo&) override { before_ = pumice::validation_messages(); }

    void OnTestEnd(const testing::TestInfo&) override {
        EXPECT_EQ(pumice::validation_messages(), before_) << "Vulkan validation reported a fault";
    }

    std::uint64_t before_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    testing::UnitTest::GetInstance()->listeners().Append(new ValidationCheck);
    return RUN_ALL_TESTS();
}
