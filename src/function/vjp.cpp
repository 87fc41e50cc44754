// Function::vjp. The front end describes the backward pass as one more plain function, which is
// mapped like any other and gives a gradient for each element of the call. An argument that was
// broadcast needs the sum of those. They are summed piece by piece, so that the memory for them is
// bounded however many elements there are.

#include <algorithm>
#include <span>
#include <utility>

#include "function/argument_types.hpp"
#include "function/function_state.hpp"
#include "function/gradient_sums.hpp"
#include "function/operands.hpp"
#include "layout/packing/values.hpp"
#include "pumice/error.hpp"
#include "pumice/function.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::function {
namespace {

using compile::Direction;
using text::cat;

const Callable& backward_of(FunctionState& state, const compile::FunctionDeclaration& forward) {
    const std::string start = cat("Cannot differentiate ", forward.text, ". ");
    if (!forward.backward) {
        const Language language = state.shader.language();
        throw TypeError(cat(start, language == Language::slang || language == Language::hlsl
                                       ? "Mark it [Differentiable]."
                                       : "Only Slang has derivatives: write it in Slang, and mark "
                                         "it [Differentiable]."));
    }
    if (!forward.backward->unsupported.empty())
        throw TypeError(start + forward.backward->unsupported);
    return state.callable_for(*forward.backward);
}

/// Returns the cotangent of each differentiable output, in the order of the backward pass.
std::vector<const Value*> split_cotangent(const Value& cotangent,
                                          const compile::FunctionDeclaration& forward) {
    std::vector<std::string> outputs;
    if (forward.result && forward.result->is_differentiable) outputs.emplace_back("the result");
    for (const compile::FunctionParameter& parameter : forward.parameters) {
        if (parameter.is_differentiable && parameter.direction != Direction::in)
            outputs.push_back(cat("'", parameter.name, "'"));
    }
    if (outputs.size() == 1) return {&cotangent};
    const auto* list = cotangent.get_if<List>();
    if (list == nullptr || list->size() != outputs.size()) {
        throw TypeError(
            outputs.empty()
                ? cat("Cannot differentiate ", forward.text,
                      ": it has no differentiable result or `out` parameter, so its cotangent can "
                      "only be an empty tuple.")
                : cat(forward.text, " needs a tuple of ", outputs.size(), " cotangents, for ",
                      text::join(outputs), ", but got ", layout::describe(cotangent), "."));
    }
    std::vector<const Value*> all;
    for (const Value& item : *list) all.push_back(&item);
    return all;
}

const Part* member_named(const Part& part, const std::string& name) {
    const std::vector<Member>& members = part.element->members;
    const auto found = std::ranges::find(members, name, &Member::name);
    return found == members.end() ? nullptr : &part.members[found - members.begin()];
}

bool contains(const Part& part, const Part* leaf) {
    return &part == leaf ||
           std::ranges::any_of(part.members, [&](const Part& it) { return contains(it, leaf); });
}

Value read_all(const Value& gradient) {
    const auto* record = gradient.get_if<Record>();
    if (record == nullptr) return buffer_in(gradient).value().read();
    Record arrays;
    for (const auto& [name, member] : *record) arrays.emplace_back(name, read_all(member));
    return arrays;
}

/// One call of `vjp`.
class BackwardCall {
public:
    BackwardCall(FunctionState& state, const Invocation& forward, const Value& cotangent)
        : state_(&state),
          backward_{&backward_of(state, forward.callable->declaration)},
          inputs_(state.options.device),
          gradients_(state.options.device) {
        const compile::FunctionDeclaration& declaration = forward.callable->declaration;
        const std::vector<const Value*> cotangents = split_cotangent(cotangent, declaration);
        auto next_cotangent = cotangents.begin();
        std::vector<std::pair<const Part*, const Value*>> seeds;
        const auto take_cotangent = [&] {
            seeds.emplace_back(next_part(*next_cotangent), *next_cotangent);
            ++next_cotangent;
        };
        if (declaration.result && declaration.result->is_differentiable) take_cotangent();
        for (std::size_t index = 0; index < forward.arguments.size(); ++index) {
            const compile::FunctionParameter& parameter = declaration.parameters[index];
            const Value* value = forward.arguments[index];
            const Part* primal = parameter.direction != Direction::out ? next_part(value) : nullptr;
            if (primal != nullptr) inputs_.add(*primal, *value);
            if (!parameter.is_differentiable) continue;
            if (parameter.direction != Direction::in) take_cotangent();
            if (primal != nullptr) wanted_.push_back({value, primal, next_part(nullptr)});
        }
        shape_ = inputs_.broadcast_shape();
        for (const auto& [part, value] : seeds) add_cotangent(*part, *value);
    }

    /// Returns the gradient of each argument that has one, with the argument's address.
    std::vector<std::pair<const Value*, Value>> run(const Record& bind) {
        const bool to_host = !inputs_.has_device_argument();
        if (to_host) vulkan::Recording::forbid(cat("return host arrays from '", state_->name, "'"));
        std::vector<std::pair<const Value*, Value>> results;
        results.reserve(wanted_.size());
        for (const auto& [argument, primal, gradient] : wanted_)
            results.emplace_back(argument, new_gradient(*gradient, *primal, *argument));
        map_and_sum(*state_, backward_, inputs_, gradients_.items, shape_, bind);
        for (auto& result : results) {
            if (to_host) result.second = read_all(result.second);
        }
        return results;
    }

private:
    /// An argument that has a gradient, and the backward pass's parameters for the two.
    struct Wanted {
        const Value* argument;
        const Part *primal, *gradient;
    };

    const Part* next_part(const Value* value) {
        backward_.arguments.push_back(value);
        return &backward_.callable->parts[backward_.arguments.size() - 1];
    }

    void add_cotangent(const Part& part, const Value& value) {
        inputs_.add(part, value);
        if (inputs_.broadcast_shape() == shape_) return;
        Shape output = shape_;
        output.insert(output.end(), part.shape.begin(), part.shape.end());
        throw ValueError(cat("The ", part.path, " must broadcast to its output's shape ",
                             shape_text(output), ", but has the shape ",
                             shape_text(type_of_argument(value).shape), "."));
    }

    /// Makes the Buffers for a gradient, in the form that its argument has.
    Value new_gradient(const Part& gradient, const Part& primal, const Value& argument) {
        // A user's own Differential type may have other members than its struct.
        const std::vector<Member>& members = gradient.element->members;
        const bool mirrors =
            !members.empty() && std::ranges::all_of(members, [&](const Member& it) {
                return member_named(primal, it.name) != nullptr;
            });
        if (const Part* only = mirrors ? only_member_for(primal, argument) : nullptr)
            return new_gradient(gradient.members.front(), *only, argument);
        if (const auto* record = mirrors ? argument.get_if<Record>() : nullptr) {
            Record made;
            for (const auto& [name, value] : *record) {
                if (const Part* member = member_named(gradient, name))
                    made.emplace_back(name,
                                      new_gradient(*member, *member_named(primal, name), value));
            }
            if (made.size() == members.size()) return made;
            throw TypeError(cat("Give the members of '", primal.path, "' by the names that ",
                                primal.type_name, " has for them."));
        }
        const Buffer buffer = new_buffer(gradient, leading_shape(primal), argument);
        gradients_.add_view(gradient, buffer);
        return buffer;
    }

    Buffer new_buffer(const Part& gradient, Shape shape, const Value& argument) const {
        const Device& device = state_->options.device;
        const TypePtr given = type_of_argument(argument).element;
        const Scalar scalar = gradient.element->scalar;
        if (!given || !is_complex(given->scalar) || !gradient.is_leaf() ||
            !gradient.ends_in_vector() || scalar == Scalar::f16) {
            return new_buffer_for(gradient, shape, device);
        }
        // Complex numbers have stood for vectors of two.
        shape.insert(shape.end(), gradient.shape.begin(), gradient.shape.end() - 1);
        return Buffer::empty(shape, scalar_type(scalar == Scalar::f64 ? Scalar::c128 : Scalar::c64),
                             device);
    }

    /// Returns the shape to which the leading axes of a Part's operands broadcast.
    Shape leading_shape(const Part& primal) const {
        Operands own(state_->options.device);
        for (const Operand& operand : inputs_.items) {
            if (contains(primal, operand.leaf)) own.items.push_back(operand);
        }
        return own.broadcast_shape();
    }

    FunctionState* state_;
    Invocation backward_;
    Operands inputs_, gradients_;
    std::vector<Wanted> wanted_;
    Shape shape_;
};

}  // namespace
}  // namespace pumice::function

namespace pumice {

Gradients Function::vjp(const Value& cotangent, const List& arguments,
                        const CallOptions& options) const {
    vulkan::require_vulkan();
    if (options.out) throw TypeError("vjp takes no 'out': it returns new arrays.");
    state_->check_resources(options.bind);
    function::BackwardCall call(*state_, state_->resolve({arguments, options.named}), cotangent);
    const auto results = call.run(options.bind);

    Gradients gradients;
    const auto add = [&](const Value& argument) {
        const auto found = std::ranges::find_if(
            results, [&](const auto& result) { return result.first == &argument; });
        gradients.push_back(found != results.end() ? std::optional(found->second) : std::nullopt);
    };
    for (const Value& argument : arguments) add(argument);
    for (const auto& named : options.named) add(named.second);
    return gradients;
}

}  // namespace pumice
