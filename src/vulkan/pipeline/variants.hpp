#pragma once

// Variants of a pipeline, for arguments that the driver cannot take with the shader as it is:
//
// - A storage buffer that is too large for a descriptor: see large_bindings.hpp.
// - Any storage buffer that the shader chooses through a variable pointer, on NVIDIA's driver,
//   which then accesses the wrong elements. It is reached by address too.
// - A storage buffer whose range is not whole words, on a driver that rounds ranges up.
// - A storage image or texel buffer that declares no format, bound to a format that the device
//   cannot access without one.
//
// A variant has rewritten code, and is built when a dispatch or a draw first needs it. All other
// arguments run the original pipeline.

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "vulkan/memory/image.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::vulkan {

class LargeBindings;

/// A VariantSource is the code of each of a pipeline's stages, with the bindings that they use.
struct VariantSource {
    std::vector<std::vector<std::uint32_t>> stages;
    std::vector<DescriptorSlot> slots;

    /// Returns a binding number above all those in `slots`.
    std::uint32_t free_binding() const;
};

/// The PipelineNames are what error messages call a pipeline and each of its descriptors.
struct PipelineNames {
    std::string pipeline;
    std::vector<std::string> descriptors;
};

/// This class chooses, builds and keeps the variants of one pipeline. Any thread may use it.
class PipelineVariants {
public:
    /// A Factory creates a pipeline that is like the original, but for its code and bindings.
    using Factory = std::function<std::shared_ptr<TrackedResource>(const VariantSource&)>;

    /// A Selection is a variant, with the arguments to give it.
    struct Selection {
        TrackedResource* pipeline = nullptr;
        Arguments arguments;
        /// The uniform buffers of addresses and of true ranges, if `arguments` refers to them.
        MemoryPtr addresses{}, ranges{};

        template <class Pipeline>
        Pipeline& as() const {
            return static_cast<Pipeline&>(*pipeline);
        }
    };

    /// Returns null if no arguments can need a variant on this device. `robust` says whether the
    /// pipeline has robust buffer access.
    static std::unique_ptr<PipelineVariants> make_if_needed(
        const Context& context, const std::vector<std::span<const std::uint32_t>>& stages,
        std::span<const DescriptorSlot> slots, PipelineNames names, bool robust, Factory factory);

    /// Returns whether `select` always gives a variant, and the original must not be created.
    /// SwiftShader crashes as it compiles a formatless read, which it has for no format.
    bool replaces_original() const { return formatless_.reads; }

    /// Returns the variant for these arguments, or nothing if the original pipeline serves. Throws
    /// a FeatureError if the device can run neither, and a LimitError if the shader cannot reach
    /// all of a buffer.
    std::optional<Selection> select(const Arguments& arguments);

private:
    /// A Key says how a variant differs from the original.
    struct Key {
        /// The bindings that have a storage buffer which is reached by address.
        std::set<std::uint32_t> large_bindings;
        bool exact_ranges = false;
        /// The format to declare for each of these bindings.
        std::map<std::uint32_t, std::string> formats;

        auto operator<=>(const Key&) const = default;
    };

    /// A Variant is a pipeline that has been built for one Key.
    struct Variant {
        std::shared_ptr<TrackedResource> pipeline;
        /// This is null if the Key has no large bindings.
        std::shared_ptr<LargeBindings> large_bindings;
    };

    Key key_for(const Arguments& arguments) const;
    /// Returns the format that a binding must declare, given its descriptors, or an empty string.
    std::string format_to_declare(const Arguments& arguments, ParameterKind kind,
                                  std::span<const Descriptor> descriptors) const;
    Variant build(const Key& key) const;
    /// Appends the true ranges of the storage buffers to the arguments, and returns their memory.
    MemoryPtr add_ranges(Arguments& arguments, const std::shared_ptr<Context>& context) const;

    const Context* context_ = nullptr;
    VariantSource original_;
    PipelineNames names_;
    /// A storage buffer of more bytes than this is reached by address.
    std::uint64_t max_range_ = UINT64_MAX;
    /// These bindings are reached by address whatever their size.
    std::set<std::uint32_t> always_addressed_;
    bool robust_ = true;
    /// This is all false if the device's features cover the shader's formatless accesses.
    FormatlessAccess formatless_;
    Factory factory_;

    std::mutex mutex_;
    std::map<Key, Variant> built_;
};

}  // namespace pumice::vulkan
