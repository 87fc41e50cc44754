// The image API from C++: textures, files, `apply` and `draw`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "pumice/apply.hpp"
#include "pumice/draw.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Pixels = std::vector<std::uint8_t>;

constexpr std::int64_t width = 53, height = 37;

Pixels noise() {
    Pixels pixels(width * height * 4);
    std::mt19937 random(1);
    std::ranges::generate(pixels, [&] { return static_cast<std::uint8_t>(random()); });
    return pixels;
}

Array image_of(Pixels& pixels) { return Array::of(pixels, {height, width, 4}); }

/// `part` of an image that repeats without end.
Pixels cut(const Pixels& pixels, const Rect& part) {
    Pixels result;
    for (std::int64_t y = part.y; y < part.y + part.height; ++y) {
        for (std::int64_t x = part.x; x < part.x + part.width; ++x) {
            const auto pixel = pixels.begin() + (4 * ((y % height * width) + (x % width)));
            result.insert(result.end(), pixel, pixel + 4);
        }
    }
    return result;
}

/// Each pass takes the pixel that lies 3 to the right and 2 down, around the edges.
Kernel roll(const Device& device = {}) {
    return Kernel(Shader(R"(
        @group(0) @binding(0) var src: texture_2d<f32>;
        @group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            let at = (id.xy + vec2u(3, 2)) % textureDimensions(src);
            textureStore(dst, id.xy, textureLoad(src, at, 0));
        })"),
                  {.device = device});
}

Shader mirror() {
    return Shader(R"(
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureLoad(picture, textureDimensions(picture) - 1 - vec2u(at.xy), 0).abgr;
        })");
}

TEST(Texture, PartsShareItsMemoryAndReadsKeepTheirMoment) {
    Pixels pixels = noise();
    const Texture texture(image_of(pixels));
    EXPECT_EQ(texture.format(), "rgba8unorm");
    EXPECT_EQ(texture.size(), (Size{width, height}));

    const Future before = texture.read_async();
    const Texture corner = texture.region({0, 0}, {20, 10});
    corner.copy_from(texture.region({5, 3}, {20, 10}));
    EXPECT_EQ(before.result().to_vector<std::uint8_t>(), pixels);
    EXPECT_EQ(corner.read().to_vector<std::uint8_t>(), cut(pixels, {5, 3, 20, 10}));
    EXPECT_THROW(texture.region({50, 0}, {4, 1}), BindingError);
}

TEST(ImageFiles, KeepEveryPixelAndAreRefusedWhenCutShort) {
    const ScratchFolder folder;
    Pixels pixels = noise();
    const Texture texture(image_of(pixels));
    for (const char* name : {"a.png", "a.TIF", "a.webp", "a.npy"}) {
        SCOPED_TRACE(name);
        const std::filesystem::path path = folder.path() / name;
        texture.save(path);
        EXPECT_EQ(Texture::load(path).read().to_vector<std::uint8_t>(), pixels);
        std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
        EXPECT_THAT([&] { read_image(path); }, ThrowsMessage<Error>(HasSubstr(name)));
    }
}

TEST(ImageFiles, ThinningSkipsPixels) {
    Pixels pixels = noise();
    const Array thin = thinned(image_of(pixels), 20);
    ASSERT_EQ(thin.shape, (Shape{13, 18, 4}));
    const Pixels kept = thin.to_vector<std::uint8_t>();
    EXPECT_EQ(Pixels(kept.end() - 4, kept.end()), cut(pixels, {51, 36, 1, 1}));
    EXPECT_THROW(thinned(image_of(pixels), 0), BindingError);
}

TEST(Apply, GivesTheSameWholeOrInTiles) {
    Pixels pixels = noise();
    const Array image = image_of(pixels);
    const Pixels expected = cut(pixels, {9, 6, width, height});
    const Kernel kernel = roll();
    EXPECT_EQ(apply(kernel, image, {.passes = 3}).to_vector<std::uint8_t>(), expected);
    EXPECT_EQ(apply(kernel, Texture(image), {.passes = 3}).read().to_vector<std::uint8_t>(),
              expected);
    EXPECT_EQ(apply(kernel, image, {.region = Rect{40, 30, 13, 5}}).to_vector<std::uint8_t>(),
              cut(pixels, {43, 32, 13, 5}));

    const ApplyStats stats =
        apply_into(kernel, image, image, {.passes = 3, .halo = 3, .tile = {16}});
    EXPECT_EQ(pixels, expected);
    EXPECT_EQ(stats.sweeps, 3);
    EXPECT_GE(stats.tiles, 3 * 4 * 3);
}

TEST(Apply, TakesAPipelineFromFileToFile) {
    const ScratchFolder folder;
    Pixels pixels = noise();
    write_image(folder.path() / "in.tif", image_of(pixels));
    const ApplyPipeline steps{{roll()}, {.kernel = roll(), .passes = 2, .size = {20, 10}}};
    const Array expected =
        apply(roll(), apply(roll(), apply(roll(), image_of(pixels)), {.size = {20, 10}}));
    apply_into(steps, folder.path() / "in.tif", folder.path() / "out.png", {.tile = {8}});
    EXPECT_EQ(read_image(folder.path() / "out.png").to_vector<std::uint8_t>(),
              expected.to_vector<std::uint8_t>());
    EXPECT_EQ(apply({{roll()}, {.kernel = roll(), .size = {20, 10}}}, image_of(pixels))
                  .to_vector<std::uint8_t>(),
              cut(pixels, {6, 4, 20, 10}));
}

/// A store that says nothing of where its pixels lie.
class HiddenStore final : public PixelStore {
public:
    explicit HiddenStore(const Array& pixels) : real_(pixels) {}

    Shape shape() const override { return real_.shape(); }
    TypePtr dtype() const override { return real_.dtype(); }
    Array read(const Rect& part) override { return real_.read(part).copy(); }
    void write(const Rect& part, const Array& pixels) override { real_.write(part, pixels); }

private:
    ArrayStore real_;
};

TEST(Apply, WorksInPlaceThroughTwoStores) {
    Pixels pixels = noise();
    const Pixels expected = cut(pixels, {3, 2, width, height});
    HiddenStore image(image_of(pixels));
    HiddenStore out(image_of(pixels));
    apply_into(roll(), image, out, {.tile = {16}});
    EXPECT_EQ(pixels, expected);
}

TEST(Apply, SaysWhichHaloIsNeeded) {
    Pixels pixels = noise();
    const auto run = [&] { apply(roll(), image_of(pixels), {.halo = 1, .tile = {16}}); };
    EXPECT_THAT(run, ThrowsMessage<LimitError>(HasSubstr("at least 3 pixels")));
}

TEST(Draw, FillsEachTargetWithOneShader) {
    Pixels pixels = noise();
    const Shader shader = mirror();
    const Texture once = Texture::empty({width, height}), twice = Texture::empty({width, height});
    draw(shader, once, {.bind = {{"picture", image_of(pixels)}}});
    draw(shader, twice, {.bind = {{"picture", once}}});
    EXPECT_EQ(once.read().to_vector<std::uint8_t>(), Pixels(pixels.rbegin(), pixels.rend()));
    EXPECT_EQ(twice.read().to_vector<std::uint8_t>(), pixels);
}

TEST(Draw, KeptPipelinesDoNotKeepADeviceOpen) {
    Pixels pixels = noise();
    std::weak_ptr<vulkan::Context> context;
    {
        const Device device("");
        context = device.context();
        const Texture target = Texture::empty({width, height}, {.device = device});
        draw(mirror(), target, {.bind = {{"picture", image_of(pixels)}}});
        std::ranges::reverse(pixels);
        EXPECT_EQ(apply(roll(device), target).read().to_vector<std::uint8_t>(),
                  cut(pixels, {3, 2, width, height}));
    }
    EXPECT_TRUE(context.expired());
}

}  // namespace
}  // namespace pumice
