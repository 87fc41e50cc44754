#include "pumice/shader.hpp"

#include "compile/unit.hpp"
#include "layout/packing/matching.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "runtime/buffers/nested_buffers.hpp"

namespace pumice {

Shader::Shader(std::string_view source, const ShaderOptions& options)
    : unit_(compile::from_source(source, options)) {}

Shader::Shader(std::span<const std::uint32_t> spirv)
    : Shader({reinterpret_cast<const char*>(spirv.data()), spirv.size_bytes()},
             {.language = Language::spirv}) {}

Shader Shader::load(const std::filesystem::path& path, const ShaderOptions& options) {
    return Shader(compile::from_file(path, options));
}

const std::string& Shader::name() const { return unit_->name(); }
Language Shader::language() const { return unit_->language(); }
const Interface& Shader::interface() const { return unit_->interface(); }

Layout Shader::layout(std::string_view name) const {
    return runtime::NameTable(this->name(), interface().parameters).layout(name);
}

Buffer Shader::buffer(std::string_view name, const std::optional<Value>& value,
                      std::optional<std::uint64_t> count, const Device& device) const {
    const Layout place = layout(name);
    const Type& type = *place.type();
    if (type.kind != Type::Kind::scalar || type.scalar != Scalar::pointer || !type.element) {
        return Buffer::with_layout(place, value, count, device);
    }
    // For a pointer, make a Buffer of its target type: one value if that fits, or else an array.
    const Layout one(type.element, place.path());
    if (one.size() == 0 || layout::runtime_array(one))
        return Buffer::with_layout(one, value, count, device);
    const Layout many(array_type(type.element, {}, type.stride != 0 ? type.stride : one.size()),
                      place.path());
    if (count) return Buffer::with_layout(many, value, count, device);
    try {
        return Buffer::with_layout(one, value, count, device);
    } catch (const BindingError&) {
        return Buffer::with_layout(many, value, count, device);
    }
}

std::vector<std::uint32_t> Shader::spirv(std::string_view entry, const Record& constants) const {
    return unit_->module(entry, runtime::with_buffers_read(constants));
}

}  // namespace pumice
