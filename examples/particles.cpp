// Simulates an array of structs on the device. The shader pads them; this file never does.
// Give the path of particles.wgsl, or run this where examples/ is.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <pumice/pumice.hpp>
#include <random>
#include <vector>

// Members are matched with the shader's by name. Their order, padding and precision may differ.
struct Particle {
    std::uint16_t bounces;
    double elasticity;
    std::array<float, 3> position, velocity;
};
PUMICE_STRUCT(Particle, position, velocity, elasticity, bounces);

struct World {
    std::array<float, 3> gravity;
    float time_step;
};
PUMICE_STRUCT(World, gravity, time_step);

int main(int argc, char** argv) try {
    constexpr int steps = 200;
    constexpr World world{.gravity = {0, -9.81F, 0}, .time_step = 1.F / 64};

    std::minstd_rand random(1);
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    std::vector<Particle> start(10'000);
    for (Particle& particle : start) {
        particle.elasticity = between(0.5F, 0.9F);
        for (float& coordinate : particle.position) coordinate = between(0, 10);
        for (float& speed : particle.velocity) speed = between(-2, 2);
    }

    const auto shader = pumice::Shader::load(argc > 1 ? argv[1] : "examples/particles.wgsl");
    const pumice::Buffer particles = shader.buffer("particles", start);  // Stays on the device.
    particles.member("[0].velocity.y").write(50);                        // Moves four bytes.

    const pumice::Kernel advance(shader);
    advance.set({{"particles", particles}, {"world", world}});
    for (int step = 0; step < steps; ++step) advance.run(start.size());

    const auto end = particles.read().to_vector<Particle>();

    // Nothing pushes sideways, and only the first particle is still on its way up.
    std::size_t bounces = 0, wrong = 0;
    for (std::size_t i = 0; i < end.size(); ++i) {
        const float drifted =
            start[i].position[0] + (start[i].velocity[0] * steps * world.time_step);
        const bool right =
            std::abs(end[i].position[0] - drifted) < 1e-3F && (end[i].bounces == 0) == (i == 0);
        bounces += end[i].bounces;
        wrong += right ? 0 : 1;
    }
    std::printf("%zu particles bounced %zu times in %d steps; %zu are out of place.\n", end.size(),
                bounces, steps, wrong);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
    std::puts(error.what());
    return EXIT_FAILURE;
}
