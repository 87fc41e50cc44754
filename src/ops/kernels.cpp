#include "ops/kernels.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "array/library.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/embedded.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {
namespace {

/// The files in ops/shaders, which any operation may include. Any other include comes from the
/// operation's own folder.
constexpr std::array<std::string_view, 4> shared_includes{"float16.glsl", "order.glsl",
                                                          "subgroups.glsl", "types.glsl"};

/// Adds the embedded files that `source` includes, and theirs, unless `includes` has them already.
void add_includes(std::string_view source, const std::string& folder,
                  std::map<std::string, std::string>& includes) {
    constexpr std::string_view directive = "\n#include \"";
    for (std::size_t at = source.find(directive); at != std::string_view::npos;
         at = source.find(directive, at)) {
        at += directive.size();
        const std::string name(source.substr(at, source.find('"', at) - at));
        if (includes.contains(name)) continue;
        const bool shared = std::ranges::find(shared_includes, name) != shared_includes.end();
        includes[name] = embedded(text::cat("ops/", shared ? "" : folder, name));
        add_includes(includes[name], folder, includes);
    }
}

Kernel compile(const Variant& variant, std::string_view source, const Device& device) {
    const std::string folder = variant.file.substr(0, variant.file.find('/') + 1);
    ShaderOptions options{.language = Language::glsl,
                          .defines = variant.defines,
                          .name = variant.file.substr(folder.size()),
                          .includes = variant.includes};
    add_includes(source, folder, options.includes);
    for (const auto& [name, text] : variant.includes) add_includes(text, folder, options.includes);
    return runtime::builtin_kernel(Shader(source, options),
                                   {.device = device,
                                    .subgroup_size = variant.subgroup_size,
                                    .bounds_checks = variant.bounds_checks});
}

std::string cache_key(const Variant& variant) {
    std::string key = variant.file;
    for (const auto* texts : {&variant.defines, &variant.includes}) {
        for (const auto& [name, text] : *texts) ((key += '\0').append(name) += '\0').append(text);
    }
    return key;
}

}  // namespace

Variant::Variant(std::string_view file, std::initializer_list<Define> defines) : file(file) {
    define(defines);
}

Variant& Variant::define(std::initializer_list<Define> more) {
    for (const Define& one : more) defines[std::string(one.name)] = one.value.view();
    return *this;
}

Variant& Variant::with_subgroups(std::uint32_t count, const DeviceInfo& device) {
    const Subgroups subgroups = subgroups_for(device);
    if (!subgroups.emulated) subgroup_size = subgroups.lanes;
    return define({{"SUBGROUPS", count},
                   {"LANES", subgroups.lanes},
                   {"EMULATED_SUBGROUPS", subgroups.emulated}});
}

Kernel kernel_for(const Variant& variant, const Device& device) {
    const auto make = [&](const Device& owner) {
        return compile(variant, embedded("ops/" + variant.file), owner);
    };
    return runtime::DeviceCache<Kernel>::get(device, cache_key(variant), make).clone();
}

Kernel array_kernel_for(const Variant& variant, const Device& device) {
    const auto make = [&](const Device& owner) {
        // The macros go in the text, where the library looks for the names of its routines.
        std::string code;
        for (const auto& [name, value] : variant.defines)
            code += text::cat("#define ", name, " ", value, "\n");
        code += embedded("ops/" + variant.file);
        Variant rest = variant;
        rest.defines.clear();
        return compile(rest, array::with_library(code, owner.info()), owner);
    };
    return runtime::DeviceCache<Kernel>::get(device, cache_key(variant), make);
}

Subgroups subgroups_for(const DeviceInfo& device) {
    for (const char* feature :
         {"VK_SUBGROUP_FEATURE_BASIC_BIT", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
          "VK_SUBGROUP_FEATURE_BALLOT_BIT", "subgroupSizeControl", "computeFullSubgroups"}) {
        // With AMD's width, any device can test the code for ballots of more than one word.
        if (!device.has(feature)) return {.lanes = 64, .emulated = true};
    }
    const DeviceLimits& limits = device.limits;
    return {.lanes = std::clamp(32U, limits.min_subgroup_size, limits.max_subgroup_size),
            .emulated = false};
}

std::uint32_t max_threads(const DeviceInfo& device) {
    return std::min(device.limits.max_workgroup_threads, device.limits.max_workgroup_size[0]);
}

bool stores(Scalar scalar, const DeviceInfo& device) {
    if (scalar == Scalar::boolean || size_of(scalar) >= 4) return true;
    return device.has(size_of(scalar) == 2 ? "storageBuffer16BitAccess"
                                           : "storageBuffer8BitAccess");
}

bool computes_with(Scalar scalar, const DeviceInfo& device) {
    scalar = real_type_of(scalar);
    if (scalar == Scalar::boolean || size_of(scalar) == 4) return true;
    if (scalar == Scalar::f16) return device.has("shaderFloat16");
    if (scalar == Scalar::bf16) return device.has("shaderBFloat16Type");
    if (scalar == Scalar::f64) return device.has("shaderFloat64");
    return device.has(text::cat("shaderInt", 8 * size_of(scalar)));
}

std::string_view type_macro(Scalar scalar) {
    switch (scalar) {
        case Scalar::f32:
            return "FLOAT32";
        case Scalar::f16:
            return "FLOAT16";
        case Scalar::bf16:
            return "BFLOAT16";
        case Scalar::i8:
            return "INT8";
        case Scalar::i32:
            return "INT32";
        case Scalar::u32:
            return "UINT32";
        case Scalar::f64:
            return "FLOAT64";
        case Scalar::i64:
            return "INT64";
        default:
            throw std::logic_error("no kernel takes this type");
    }
}

}  // namespace pumice::ops
