#include "ops/kernels.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "runtime/device_cache.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/embedded.hpp"

namespace pumice::ops {
namespace {

/// The files in ops/shaders, which any operation may include. Any other include comes from the
/// operation's own folder.
constexpr std::array<std::string_view, 3> shared_includes{"order.glsl", "subgroups.glsl",
                                                          "types.glsl"};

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

Kernel compile(const Variant& variant, const Device& device) {
    const std::string_view source = embedded("ops/" + variant.file);
    const std::string folder = variant.file.substr(0, variant.file.find('/') + 1);
    ShaderOptions options{.language = Language::glsl,
                          .defines = variant.defines,
                          .name = variant.file.substr(folder.size()),
                          .includes = variant.includes};
    add_includes(source, folder, options.includes);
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
    if (device.limits.min_subgroup_size != device.limits.max_subgroup_size) {
        subgroup_size = subgroup_size_for(device);
    }
    return define({{"SUBGROUPS", count}, {"LANES", subgroup_size_for(device)}});
}

Kernel kernel_for(const Variant& variant, const Device& device) {
    const auto make = [&](const Device& owner) { return compile(variant, owner); };
    return runtime::DeviceCache<Kernel>::get(device, cache_key(variant), make).clone();
}

std::uint32_t subgroup_size_for(const DeviceInfo& device) {
    const DeviceLimits& limits = device.limits;
    const bool offers_32 = limits.min_subgroup_size <= 32 && 32 <= limits.max_subgroup_size;
    return offers_32 ? 32 : limits.subgroup_size;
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
        default:
            throw std::logic_error("no kernel takes this type");
    }
}

}  // namespace pumice::ops
