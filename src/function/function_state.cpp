#include "function/function_state.hpp"

#include <algorithm>
#include <utility>

#include "compile/unit.hpp"
#include "function/argument_types.hpp"
#include "function/mapping.hpp"
#include "function/operands.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "spirv/link/constants.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::function {
namespace {

using text::cat;

/// A generic is specialized for shapes, of which a long run may see any number.
constexpr std::size_t max_remembered_specializations = 1024;

FunctionOptions with_plain_constants(FunctionOptions options) {
    options.constants = runtime::with_buffers_read(std::move(options.constants));
    return options;
}

std::vector<compile::ArgumentType> types_of(const GivenArguments& given) {
    std::vector<compile::ArgumentType> types;
    for (const Value& value : given.positional) types.push_back(type_of_argument(value));
    for (const auto& [name, value] : given.named)
        types.emplace_back(type_of_argument(value)).name = name;
    return types;
}

/// Describes arguments, apart from the lengths that no vector or matrix has. The key says only
/// which of those are equal, and each distinct one is added to `lengths`.
std::string key_of(std::span<const compile::ArgumentType> types, Shape& lengths) {
    constexpr std::uint64_t longest_vector = 4;
    std::string key;
    for (const auto& [name, element, shape, is_weak, members] : types) {
        key += cat(name, ":", element ? element->name : "", is_weak ? "?(" : "(");
        for (const std::uint64_t length : shape) {
            const auto position = std::ranges::find(lengths, length) - lengths.begin();
            if (length > longest_vector && position == std::ssize(lengths))
                lengths.push_back(length);
            key += length > longest_vector ? cat("#", position, ",") : cat(length, ",");
        }
        key += ")";
        if (!members.empty()) key += cat("{", key_of(members, lengths), "}");
        if (!element) continue;
        for (const Member& member : element->members) key += cat(member.name, member.type->name);
    }
    return key;
}

/// Returns `lengths` with a 0 for each that is no part of the candidates' generic arguments.
Shape significant(Shape lengths, std::span<const Callable* const> candidates) {
    for (std::uint64_t& length : lengths) {
        const auto mentions = [&](const Callable* it) {
            const compile::FunctionDeclaration& declaration = it->declaration;
            return cat(declaration.callee, declaration.unsupported).find(cat(length)) !=
                   std::string::npos;
        };
        if (std::ranges::none_of(candidates, mentions)) length = 0;
    }
    return lengths;
}

}  // namespace

FunctionState::FunctionState(Shader source, std::string function, FunctionOptions given)
    : shader(std::move(source)),
      name(std::move(function)),
      options(with_plain_constants(std::move(given))),
      resources_(shader.name(), shader.interface().parameters) {
    // This refuses an unknown constant now, rather than at the first call.
    spirv::constant_bits(shader.interface().constants, options.constants, shader.name());
    compile::Overloads found = shader.unit()->functions({name, options.constants});
    has_generic_ = found.has_generic;
    if (found.declarations.empty() && !has_generic_) {
        const std::vector<std::string>& others = found.other_names;
        throw BindingError(cat(shader.name(), " has no function named '", name, "'.",
                               text::suggestion(name, others),
                               others.empty() ? "" : "\n  It has: ", text::join(others)));
    }
    overloads_ = callables_for(std::move(found));
    if (has_generic_ || overloads_.size() > 1) return;
    const compile::FunctionDeclaration& only = overloads_.front()->declaration;
    if (!only.unsupported.empty())
        throw TypeError(cat("Cannot call ", only.text, ". ", only.unsupported));
}

const Callable& FunctionState::callable_for(compile::FunctionDeclaration declaration) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Callable>& callable =
        callables_[cat(declaration.callee, "\n", declaration.text, "\n", declaration.prelude)];
    if (!callable) callable = std::make_unique<Callable>(std::move(declaration));
    return *callable;
}

std::vector<const Callable*> FunctionState::callables_for(compile::Overloads found) {
    std::vector<const Callable*> callables;
    callables.reserve(found.declarations.size());
    for (compile::FunctionDeclaration& declaration : found.declarations)
        callables.push_back(&callable_for(std::move(declaration)));
    return callables;
}

Invocation FunctionState::resolve(const GivenArguments& given) {
    if (!has_generic_) return choose_overload(overloads_, given);
    std::vector<compile::ArgumentType> types = types_of(given);
    Shape lengths;
    const std::string key = key_of(types, lengths);
    const auto fits = [](std::uint64_t known, std::uint64_t length) {
        return known == 0 || known == length;
    };
    std::vector<const Callable*> candidates;
    {
        const std::scoped_lock lock(mutex_);
        for (auto [it, end] = specializations_.equal_range(key); it != end && candidates.empty();
             ++it) {
            if (std::ranges::equal(it->second.lengths, lengths, fits))
                candidates = it->second.candidates;
        }
    }
    if (candidates.empty()) {
        candidates =
            callables_for(shader.unit()->functions({name, options.constants, std::move(types)}));
        const std::scoped_lock lock(mutex_);
        if (specializations_.size() == max_remembered_specializations) specializations_.clear();
        specializations_.emplace(key, Specialization{significant(lengths, candidates), candidates});
    }
    return choose_overload(candidates, given);
}

std::vector<compile::FunctionParameter> FunctionState::all_parameters() const {
    std::vector<compile::FunctionParameter> all;
    const auto add = [&](const compile::FunctionDeclaration& it) {
        all.insert(all.end(), it.parameters.begin(), it.parameters.end());
    };
    for (const Callable* overload : overloads_) add(overload->declaration);
    if (!has_generic_) return all;
    // With no arguments a generic is refused, but its parameters are listed.
    const compile::FunctionQuery query{name, options.constants,
                                       std::vector<compile::ArgumentType>()};
    for (const auto& declaration : shader.unit()->functions(query).declarations) add(declaration);
    return all;
}

WrapperKernel& FunctionState::kernel_for(const WrapperPlan& plan) {
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = kernels_.find(plan); found != kernels_.end()) return *found->second;
    }
    auto made = std::make_unique<WrapperKernel>(shader, name, options, plan);
    const std::scoped_lock lock(mutex_);
    return *kernels_.try_emplace(plan, std::move(made)).first->second;
}

void FunctionState::check_resources(const Record& bind) const {
    for (const auto& [resource, value] : bind) {
        if (!resources_.is_resource_group(resource, value)) resources_.find(resource);
    }
}

FunctionResult FunctionState::run(const Invocation& call, const Record& bind, bool keep_on_device) {
    vulkan::require_vulkan();
    check_resources(bind);
    const std::vector<Part>& parts = call.callable->parts;
    Operands operands(options.device);
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        if (const Value* value = call.arguments[index]) operands.add(parts[index], *value);
    }
    if (call.out != nullptr) operands.add(parts.back(), *call.out);
    const Shape shape = operands.broadcast_shape();

    const bool to_host = !keep_on_device && !operands.has_device_argument();
    const auto add_new = [&](const Part& part) {
        if (to_host) vulkan::Recording::forbid(cat("return a host array from '", name, "'"));
        const Buffer buffer = new_buffer_for(part, shape, options.device);
        operands.add_view(part, buffer);
        return Value(buffer);
    };
    FunctionResult result{.device = options.device};
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        if (call.arguments[index] == nullptr)
            result.outputs.emplace_back(parts[index].path, add_new(parts[index]));
    }
    const bool makes_result = call.callable->declaration.result && call.out == nullptr;
    if (makes_result) result.value = add_new(parts.back());

    map_over(*this, call, operands, shape, bind);
    operands.write_back();
    if (call.out != nullptr) result.value = *call.out;
    if (!to_host) return result;
    // A call that leaves nothing on the device reports its faults and its output before it returns.
    if (call.callable->parts.size() == call.arguments.size() && bind.empty() &&
        vulkan::Recording::active() == nullptr) {
        options.device.sync();
    }
    const auto read = [](Value& value) { value = buffer_in(value).value().read(); };
    if (makes_result) read(result.value.value());
    for (auto& output : result.outputs) read(output.second);
    return result;
}

}  // namespace pumice::function
