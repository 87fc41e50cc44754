// The Player from C++. tests/python/image has the rest of its tests.

#include "pumice/player.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

namespace pumice {
namespace {

TEST(Player, CopiesItsInputsAndFeedsFramesBack) {
    const Shader shader(R"(
        readonly buffer Gains { float gains[]; };
        void mainImage(out vec4 color, vec2 at) {
            color = texelFetch(iChannel0, ivec2(at), 0) + gains[int(at.x)] * vec4(1, iTime, iMouse.xy);
        })");
    std::vector<float> gains{1, 10};
    const Player player(shader, {.size = {2, 1}, .fps = 4, .bind = {{"gains", gains}}});
    gains.assign(2, -1);
    player.step();
    player.set_mouse({.x = 2, .y = 1, .left = true});
    EXPECT_THAT(player.step().read().to_vector<float>(),
                testing::ElementsAre(2, 0.25, 2, 1, 20, 2.5, 20, 1));
}

}  // namespace
}  // namespace pumice
