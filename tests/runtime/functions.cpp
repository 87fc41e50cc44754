// Plain functions, as a C++ program calls them.

#include <gtest/gtest.h>

#include <array>
#include <pumice/pumice.hpp>
#include <random>
#include <vector>

namespace {

struct Particle {
    std::array<float, 2> position;
    double mass;
};
PUMICE_STRUCT(Particle, position, mass);

using pumice::Buffer;

constexpr const char* source = R"(
    struct Particle { mass: f32, position: vec2f }
    fn push(particle: ptr<function, Particle>, by: vec2f) -> f32 {
        particle.position += by;
        return particle.mass * particle.position.x;
    })";

TEST(Function, WritesToStructsAndReturnsAResult) {
    std::mt19937 random(1);
    const auto draw = [&] { return static_cast<float>(random() % 100); };
    std::vector<Particle> particles(300);
    for (Particle& particle : particles) particle = {{draw(), draw()}, draw()};
    const std::vector<Particle> before = particles;

    const pumice::Function push = pumice::Shader(source).function("push");
    const std::vector<float> on_host =
        push(particles, pumice::List{1, 2}).array().to_vector<float>();
    const Buffer out = Buffer::zeros({300}, pumice::type_of<float>());
    const Buffer by(std::array<float, 2>{3, 0});
    EXPECT_EQ(push.call({particles}, {.named = {{"by", by}}, .out = out}).buffer(), out);

    const std::vector<float> on_device = out.read().to_vector<float>();
    for (std::size_t i = 0; i < particles.size(); ++i) {
        const auto& [position, mass] = before[i];
        EXPECT_EQ(on_host[i], mass * (position[0] + 1));
        EXPECT_EQ(on_device[i], mass * (position[0] + 4));
        EXPECT_EQ(particles[i].position, (std::array{position[0] + 4, position[1] + 2}));
    }
    EXPECT_THROW(push(before, by), pumice::ValueError);
}

}  // namespace
