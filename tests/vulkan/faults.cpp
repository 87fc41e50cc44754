// Makes each Vulkan call of several small programs fail in turn, in each way that it can.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <thread>

#include "platform/libraries.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "support/environment.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

/// Of a function that is called many times, only this many calls are made to fail.
constexpr std::uint64_t most_calls = 12;

/// Returns whether pumice may ignore a failure of this function, because it can do without it, or
/// calls it only while closing.
bool is_dispensable(const std::string& function) {
    const std::set<std::string> functions{"CreatePipelineCache",  "DeviceWaitIdle",
                                          "GetPipelineCacheData", "QueueWaitIdle",
                                          "ResetDescriptorPool",  "SetDebugUtilsObjectNameEXT"};
    return functions.contains(function);
}

void buffers(const Device& device) {
    const Words start = random_words(700);
    const Buffer buffer(start, device), copy = Buffer::zeros({700}, buffer.dtype(), device);
    const Kernel kernel = step(device);
    run_step(kernel, buffer, 700, 1);
    const Future early = buffer.read_async();
    copy.copy_from(buffer);
    buffer.write(start);
    Words live = start;
    run_step(kernel, live, 700, 2);
    EXPECT_EQ(live, stepped(start, 3, 2));
    EXPECT_EQ(words_of(copy), stepped(start, 3, 1));
    EXPECT_EQ(early.result().to_vector<std::uint32_t>(), stepped(start, 3, 1));
    EXPECT_EQ(words_of(buffer), start);
    device.trim();
}

void graphs(const Device& device) {
    const Words start = random_words(128);
    const Buffer buffer(start, device), counts(Words{2, 1, 1}, device);
    const Kernel kernel = step(device);
    const Timer timer(device);
    const Graph graph = record([&] { run_step(kernel, buffer, 128, 5); }, device);
    graph.replay();
    kernel.dispatch_indirect(counts);
    EXPECT_GE(timer.seconds(), 0);
    EXPECT_EQ(words_of(buffer), stepped(stepped(start, 3, 5), 3, 5));
}

void profiled_graphs(const Device& device) {
    const Words start = random_words(64);
    const Buffer buffer(start, device);
    const Kernel kernel = step(device);
    const Graph inner = record([&] { run_step(kernel, buffer, 64, 1); }, device);
    const Graph outer = record(
        [&] {
            run_step(kernel, buffer, 64, 2);
            inner.replay();
        },
        device);
    outer.replay(2);
    const Profile measured = profile([&] { inner.replay(); }, device);
    EXPECT_EQ(measured.kernels().at(0).calls, 1);
    Words expected = start;
    for (const std::uint32_t add : {2, 1, 2, 1, 1}) expected = stepped(expected, 3, add);
    EXPECT_EQ(words_of(buffer), expected);
}

/// Runs long enough that even on a GPU the wait stops spinning and blocks.
void long_wait(const Device& device) {
    static const Shader shader(R"(
        @group(0) @binding(0) var<storage, read_write> data: u32;
        @compute @workgroup_size(1) fn main() {
            var x = data;
            for (var n = 0u; n < 50000u; n++) { x = x * x + n; }
            data = x;
        })");
    std::uint32_t expected = 7;
    const Buffer buffer(Words{expected}, device);
    const Kernel kernel(shader, {.device = device});
    const int rounds = device.info().kind == DeviceKind::cpu ? 24 : 200;
    for (int round = 0; round < rounds; ++round) {
        kernel.run(1, {{"data", buffer}});
        for (std::uint32_t n = 0; n < 50000; ++n) expected = (expected * expected) + n;
    }
    EXPECT_EQ(words_of(buffer), Words{expected});
}

Texture picture(const Device& device) {
    Words pixels = random_words(64);
    return Texture(Array::view(pixels.data(), scalar_type(Scalar::u8), {8, 8, 4}),
                   {.device = device});
}

void textures(const Device& device) {
    static const Shader shader(R"(
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureSample(source, nearest, at.xy / 8.0);
        })");
    const Texture source = picture(device), target = Texture::empty_like(source);
    const Sampler nearest({.filter = Filter::nearest, .device = device});
    draw(shader, target, {.bind = {{"source", source}, {"nearest", nearest}}});
    EXPECT_EQ(target.read().to_vector<std::uint8_t>(), source.read().to_vector<std::uint8_t>());
}

void texel_buffers(const Device& device) {
    static const Shader shader(R"(#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0, r32ui) uniform uimageBuffer data;
        void main() {
            int i = int(gl_GlobalInvocationID.x);
            imageStore(data, i, imageLoad(data, i) * 3u + 1u);
        })");
    const Words start = random_words(64);
    const Buffer buffer(start, device);
    Kernel(shader, {.device = device}).run(64, {{"data", buffer}});
    EXPECT_EQ(words_of(buffer), stepped(start, 3, 1));
}

void sharing(const Device& device) {
    const Words start = random_words(256);
    const Buffer buffer(start, device);
    const Value tensor = tensor_of(buffer);
    run_step(step(device), buffer, 256, 4);
    if (const auto* array = tensor.get_if<Array>(); array != nullptr && array->writable) {
        EXPECT_EQ(array->to_vector<std::uint32_t>(), stepped(start, 3, 4));
    }
    EXPECT_EQ(words_of(buffer), stepped(start, 3, 4));
}

void reports(const Device& device) {
    static const Shader shader(R"(#version 460
        layout(binding = 0) buffer Data { int data[]; };
        void main() { printf("saw %d", data[gl_GlobalInvocationID.x]); })");
    static std::vector<std::string> messages;
    set_print_handler([](std::string_view message) { messages.emplace_back(message); });
    try {
        device.sync();              // An attempt that failed may have left its reports.
    } catch (const BoundsError&) {  // NOLINT(bugprone-empty-catch)
    }
    messages.clear();
    Kernel(shader, {.device = device, .checked = true}).run(2, {{"data", List{41}}});
    try {
        device.sync();
        ADD_FAILURE() << "No BoundsError.";
    } catch (const BoundsError& error) {
        EXPECT_THAT(error.what(), HasSubstr("'data': index 1"));
    }
    EXPECT_THAT(messages, testing::UnorderedElementsAre("saw 41", "saw 0"));
}

void window(const Device& device) {
    const Window shown;
    shown.show(picture(device));
    EXPECT_TRUE(shown.is_open());
}

/// Starts an X server that ends with this process. Windows has a desktop, but may lack GLFW.
bool start_display() {
#ifdef _WIN32
    return static_cast<bool>(platform::SharedLibrary(file_name_of(platform::Dependency::glfw)));
#else
    // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is fixed.
    static FILE* const server = popen(
        "exec setpriv --pdeathsig TERM Xvfb -displayfd 1 -nolisten tcp -noreset 2>/dev/null", "r");
    std::array<char, 16> number{':'};
    if (server == nullptr || std::fscanf(server, "%14s", &number[1]) != 1) return false;
    unsetenv("WAYLAND_DISPLAY");
    return setenv("DISPLAY", number.data(), 1) == 0;
#endif
}

struct Scenario {
    const char* name;
    void (*run)(const Device&);
    DeviceOptions options{};
    /// If this is set, the calls that open the device fail too.
    bool from_opening = false;
};

std::set<std::string> functions_failed;
std::uint64_t cases_run = 0;

/// Runs a scenario with a fault armed, and returns the message of its DeviceError, if it throws
/// one. In that case it also calls `after` with the device, if that had opened.
std::optional<std::string> attempt(const Scenario& scenario, const spy::Fault& fault,
                                   const std::function<void(const Device&)>& after = {}) {
    std::optional<Device> device;
    spy::expect(scenario.from_opening ? fault : spy::Fault{});
    try {
        device.emplace("", scenario.options);
        if (!scenario.from_opening) spy::expect(fault);
        scenario.run(*device);
        return {};
    } catch (const DeviceError& error) {
        if (device && after) after(*device);
        return error.what();
    }
}

void check_fault(const Scenario& scenario, const spy::Fault& fault) {
    SCOPED_TRACE(testing::Message() << fault.function << ", call " << fault.call << ", result "
                                    << fault.result << (fault.lasts ? ", lasting" : ""));
    const bool loses = fault.result == VK_ERROR_DEVICE_LOST;
    const auto objects = spy::objects();
    const std::optional<std::string> message = attempt(scenario, fault, [&](const Device& device) {
        EXPECT_TRUE(spy::triggered());
        if (loses) {
            EXPECT_THAT([&] { buffers(device); }, ThrowsMessage<DeviceError>(HasSubstr("lost")));
            return;
        }
        spy::expect();
        try {
            scenario.run(device);
        } catch (const DeviceError& error) {
            // These failures drop work that was recorded earlier, so they lose the device.
            const bool cannot_retry = scenario.run == sharing || scenario.run == window ||
                                      scenario.run == profiled_graphs;
            EXPECT_TRUE(fault.function == "EndCommandBuffer" ||
                        (fault.function == "QueueSubmit" && cannot_retry));
            EXPECT_THAT(error.what(), HasSubstr("open a new Device"));
        }
    });
    EXPECT_EQ(spy::objects(), objects);
    if (message) {
        EXPECT_THAT(*message, HasSubstr(loses ? "lost" : "out of memory"));
    } else if (!spy::triggered()) {
        return;  // A poll that was not needed this time.
    } else {
        // A single failure may be overcome, and emptying the pool may make room in memory that is
        // there already. The scenario has then checked its results.
        const bool made_room = fault.function == "AllocateMemory" || fault.function == "MapMemory";
        EXPECT_TRUE(is_dispensable(fault.function) || made_room || !(loses || fault.lasts));
    }
    functions_failed.insert(fault.function);
    ++cases_run;
}

void check_every_call(const Scenario& scenario) {
    SCOPED_TRACE(scenario.name);
    ASSERT_EQ(attempt(scenario, {}), std::nullopt);
    // That run filled the disk cache, so this one makes the calls that later ones will.
    ASSERT_EQ(attempt(scenario, {}), std::nullopt);
    for (const auto& [function, count] : spy::calls()) {
        for (std::uint64_t call = 1; call <= std::min(count, most_calls); ++call) {
            check_fault(scenario, {function, call, VK_ERROR_OUT_OF_DEVICE_MEMORY, true});
            check_fault(scenario, {function, call, VK_ERROR_OUT_OF_HOST_MEMORY, false});
            if (spy::reports_loss(function))
                check_fault(scenario, {function, call, VK_ERROR_DEVICE_LOST});
        }
    }
}

TEST(Faults, EveryCallEndsInAnErrorOrARightResultAndLeaksNothing) {
    spy::expect();
    const DeviceInfo device = Device("").info();
    std::vector<Scenario> scenarios{
        {"opening", [](const Device&) {}, {}, true},
        {"buffers", buffers},
        {"graphs", graphs, {.disable = {"VK_KHR_push_descriptor"}}},
        {"profiled graphs", profiled_graphs},
        {"a long wait", long_wait, {.disable = {"VK_KHR_push_descriptor"}}},
        {"textures", textures},
        {"texel buffers", texel_buffers},
        {"sharing", sharing},
        {"reports", reports},
    };
    // A GPU may not be able to draw on a virtual display.
    const bool shows = device.kind == DeviceKind::cpu && start_display();
    if (shows) scenarios.push_back({"a window", window});
    for (const Scenario& scenario : scenarios) check_every_call(scenario);
    spy::expect();
    std::printf("%ju faults in %zu functions\n", std::uintmax_t{cases_run},
                functions_failed.size());

    // A function that is added to pumice must be reached from here.
    const bool cuda = dlpack_device(Buffer::bytes(4, Device(""))).type != 1;
    for (const std::string& function : spy::fallible_functions()) {
        const auto mentions = [&](auto... words) {
            return ((function.find(words) != std::string::npos) || ...);
        };
        const bool absent =
            (mentions("FdKHR") && !cuda) ||
            (mentions("Swapchain", "Surface", "Fence", "Acquire", "Present", "QueueWait") &&
             !shows) ||
            (mentions("MatrixProperties") && !device.has("cooperativeMatrix")) ||
            (mentions("Flexible") && !device.has("cooperativeMatrixFlexibleDimensions")) ||
            (mentions("PushDescriptor", "ObjectName", "PipelineCache"));
        const bool tested_below = mentions("Instance", "Messenger");
        const bool tested_apart = mentions("Sparse");  // See memory/sparse.cpp.
        EXPECT_TRUE(functions_failed.contains(function) || absent || tested_below || tested_apart)
            << function;
    }
}

TEST(Faults, AWindowMayCloseBeforeItsFirstFrame) {
    spy::expect();
    if (Device("").info().kind != DeviceKind::cpu || !start_display())
        GTEST_SKIP()
            << "needs Xvfb, or glfw3.dll on the PATH, and a CPU driver that can draw on it";
    const Scenario scenario{"a window", window};
    EXPECT_THAT(attempt(scenario, {"AcquireNextImageKHR"}),
                testing::Optional(HasSubstr("out of memory")));
    // An error that the X server has sent ends the process when the next window reads it.
    EXPECT_EQ(attempt(scenario, {}), std::nullopt);
}

TEST(Faults, VulkanStartsAfterFailingTo) {
    const auto start = [] {
        std::vector<spy::Fault> faults{{"EnumerateInstanceExtensionProperties", 1},
                                       {"EnumerateInstanceExtensionProperties", 2},
                                       {"CreateInstance"}};
        if (environment_flag("PUMICE_VALIDATE")) faults.push_back({"CreateDebugUtilsMessengerEXT"});
        for (const spy::Fault& fault : faults) {
            spy::expect(fault);
            EXPECT_THAT(devices, ThrowsMessage<DeviceError>(HasSubstr("out of memory")));
            EXPECT_THAT(spy::objects(), IsEmpty());
        }
        spy::expect();
        buffers(Device(""));
        std::exit(testing::Test::HasFailure() ? 1 : 0);
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has no instance yet.
    EXPECT_EXIT(start(), testing::ExitedWithCode(0), "");
}

TEST(Faults, WorkSurvivesASubmissionThatRunsOutOfMemory) {
    spy::expect();
    const Device device("");
    Words expected = random_words(64);
    const Buffer buffer(expected, device);
    const Kernel kernel = step(device);
    spy::expect({"QueueSubmit", 2, VK_ERROR_OUT_OF_DEVICE_MEMORY, true});
    int refused = 0;
    for (std::uint32_t add = 0; add < 100; ++add) {
        try {
            run_step(kernel, buffer, 64, add);
            expected = stepped(expected, 3, add);
        } catch (const DeviceError&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
    EXPECT_THAT([&] { device.sync(); }, ThrowsMessage<DeviceError>(HasSubstr("out of memory")));
    spy::expect();
    EXPECT_EQ(words_of(buffer), expected);
}

TEST(Faults, AThreadThatWaitsHoldsUpNoOther) {
    spy::expect();
    static const Device* device = nullptr;
    static bool submitted = false;
    const Device own("");
    device = &own;
    // This runs in the middle of a wait.
    set_interrupt_check([] {
        if (std::exchange(submitted, true)) return;
        std::jthread([] {
            Buffer(random_words(64), *device).clear();
            device->flush();
        }).join();
    });
    for (int tries = 0; tries < 1000 && !submitted; ++tries) long_wait(own);
    set_interrupt_check(nullptr);
    EXPECT_TRUE(submitted);
}

TEST(Faults, EveryThreadLearnsOfALossAndTheDefaultDeviceOpensAgain) {
    spy::expect();
    const Device device;
    spy::expect({"QueueSubmit", 40, VK_ERROR_DEVICE_LOST});
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            const auto work = [&] {
                for (;;) long_wait(device);
            };
            EXPECT_THAT(work, ThrowsMessage<DeviceError>(HasSubstr("the device was lost")));
        });
    }
    threads = {};
    spy::expect();
    EXPECT_THAT([&] { device.sync(); }, ThrowsMessage<DeviceError>(HasSubstr("lost")));
    EXPECT_NE(Device(), device);
    buffers(Device());
    EXPECT_NO_THROW(sync());
}

}  // namespace
}  // namespace pumice
