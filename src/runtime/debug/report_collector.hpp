#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "pumice/device.hpp"
#include "pumice/shader.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "vulkan/memory/append_buffer.hpp"
#include "vulkan/stream/fault_check.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::runtime {

/// The format strings and source locations that turn one pipeline's reports into text. Each
/// dispatch lists it among the resources that it uses, so a graph that may still report keeps it
/// alive.
struct ReportDecoder : vulkan::TrackedResource {
    ReportDecoder(const Device& device, Shader shader, spirv::ProbeTables probes)
        : TrackedResource(device.context()), shader(std::move(shader)), probes(std::move(probes)) {}

    Shader shader;
    spirv::ProbeTables probes;
    /// The id with which the pipeline tags its reports.
    std::uint32_t pipeline_id = 0;

private:
    void destroy_objects() noexcept override {}
};

/// The owner of a device's two report buffers, one for printf and one for bounds
/// faults. It reads them at the end of every wait on the device, and when the device closes.
class ReportCollector {
public:
    explicit ReportCollector(Device device);
    ReportCollector(const ReportCollector&) = delete;
    ReportCollector& operator=(const ReportCollector&) = delete;
    ~ReportCollector();

    /// Registers an instrumented pipeline, and allocates any report buffer that it is the first to
    /// need.
    std::shared_ptr<ReportDecoder> add_pipeline(const Shader& shader, spirv::ProbeTables probes);

    std::uint32_t next_dispatch_id();

    /// Appends the report buffers that the pipeline writes to `arguments`, and describes them in
    /// `settings`. It takes no lock, since `add_pipeline` has made them and they are never
    /// replaced.
    void add_report_buffers(const ReportDecoder& decoder, spirv::ProbeSettings& settings,
                            vulkan::Arguments& arguments);

private:
    using Words = std::span<const std::uint32_t>;

    void deliver();
    std::optional<std::string> collect();
    const ReportDecoder& decoder_for(std::uint32_t pipeline_id, bool in_range = true) const;
    void read_prints(Words words) const;
    void read_faults(Words words);

    Device device_;
    std::atomic<std::uint64_t> dispatches_ = 0;
    /// Held while the report buffers are read, so that another thread's wait cannot return before
    /// its reports have been collected.
    vulkan::InterruptibleMutex mutex_{"printf buffer"};
    std::optional<vulkan::AppendBuffer> prints_, faults_;
    std::uint64_t print_bytes_ = 0;
    std::map<std::uint32_t, std::shared_ptr<ReportDecoder>> decoders_;
    std::uint32_t last_pipeline_id_ = 0;
    /// The message of a fault that has been read, but not yet thrown.
    std::optional<std::string> pending_fault_;
    vulkan::FaultCheck after_waits_;
};

}  // namespace pumice::runtime
