#include "pumice/function.hpp"

#include <algorithm>

#include "function/argument_types.hpp"
#include "function/function_state.hpp"
#include "pumice/error.hpp"

namespace pumice {
namespace {

const Value& returned_value(const FunctionResult& result) {
    if (!result.value) throw TypeError("The function returns no value.");
    return *result.value;
}

bool any_parameter(const function::FunctionState& state, std::string_view name, bool written) {
    return std::ranges::any_of(state.all_parameters(), [&](const compile::FunctionParameter& it) {
        return it.name == name && (!written || it.direction != compile::Direction::in);
    });
}

}  // namespace

Array FunctionResult::array() const {
    const auto* on_host = returned_value(*this).get_if<Array>();
    return on_host != nullptr ? *on_host : buffer().read();
}

Buffer FunctionResult::buffer() const {
    const Value& returned = returned_value(*this);
    const std::optional<Buffer> on_device = function::buffer_in(returned);
    return on_device ? *on_device : Buffer(returned, device);
}

Function Shader::function(std::string_view name) const { return {*this, name}; }

Function Shader::function(std::string_view name, const FunctionOptions& options) const {
    return {*this, name, options};
}

Function::Function(const Shader& shader, std::string_view name, const FunctionOptions& options)
    : state_(std::make_shared<function::FunctionState>(shader, std::string(name), options)) {}

FunctionResult Function::call(const List& arguments, const CallOptions& options) const {
    const Value* out = options.out ? &*options.out : nullptr;
    return state_->run(state_->resolve({arguments, options.named, out}), options.bind);
}

const Shader& Function::shader() const { return state_->shader; }
const std::string& Function::name() const { return state_->name; }
const FunctionOptions& Function::options() const { return state_->options; }

std::vector<std::string> Function::signatures() const {
    std::vector<std::string> texts;
    for (const function::Callable* overload : state_->overloads())
        texts.push_back(overload->declaration.text);
    return texts;
}

bool Function::has_parameter(std::string_view name) const {
    return any_parameter(*state_, name, false);
}

bool Function::writes(std::string_view name) const { return any_parameter(*state_, name, true); }

TypePtr Function::parameter_type(std::string_view name) const {
    TypePtr type;
    for (const compile::FunctionParameter& parameter : state_->all_parameters()) {
        if (parameter.name != name) continue;
        if (!parameter.type || (type && !same_type(*type, *parameter.type))) return nullptr;
        type = parameter.type;
    }
    return type;
}

}  // namespace pumice
