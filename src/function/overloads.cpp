#include "function/overloads.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "function/argument_types.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::function {
namespace {

using text::cat;

/// Pairs arguments with parameters by position and by name. Returns what is wrong, if anything.
std::string pair_arguments(const GivenArguments& given, Invocation& call) {
    const compile::FunctionDeclaration& declaration = call.callable->declaration;
    if (!declaration.unsupported.empty()) return declaration.unsupported;
    const auto& parameters = declaration.parameters;
    if (given.positional.size() > parameters.size()) {
        return cat("It takes ", parameters.size(),
                   parameters.size() == 1 ? " argument" : " arguments", ", but got ",
                   given.positional.size(), ".");
    }
    call.arguments.resize(parameters.size());
    std::ranges::transform(given.positional, call.arguments.begin(),
                           [](const Value& value) { return &value; });

    const auto add = [&](std::string_view name, const Value& value) -> std::string {
        const auto found = std::ranges::find(parameters, name, &compile::FunctionParameter::name);
        if (found == parameters.end()) {
            std::vector<std::string> names;
            names.reserve(parameters.size());
            for (const auto& parameter : parameters) names.push_back(parameter.name);
            return cat("It has no parameter named '", name, "'.", text::suggestion(name, names),
                       " The shader's own resources are given in 'bind'.");
        }
        const auto index = static_cast<std::size_t>(found - parameters.begin());
        if (std::exchange(call.arguments[index], &value) == nullptr) return {};
        return cat("'", name, "' is given twice.");
    };
    for (const auto& [name, value] : given.named) {
        if (std::string fault = add(name, value); !fault.empty()) return fault;
    }
    // Some languages allow a parameter that is named `out`.
    if (declaration.result) {
        call.out = given.out;
    } else if (given.out != nullptr && !add("out", *given.out).empty()) {
        return "It returns no value for 'out' to receive.";
    }

    while (!call.arguments.empty() && call.arguments.back() == nullptr &&
           parameters[call.arguments.size() - 1].has_default) {
        call.arguments.pop_back();
    }
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        const compile::FunctionParameter& parameter = parameters[index];
        if (call.arguments[index] != nullptr || parameter.direction == compile::Direction::out)
            continue;
        return cat("'", parameter.name, "' (", parameter.type->name, ") is missing.",
                   parameter.has_default ? " Its default applies only if all later ones do." : "");
    }
    return {};
}

/// A Misfit measures how far arguments are from an overload's parameters. The lowest wins.
struct Misfit {
    int changes_of_kind = 0;
    /// The axes that the parameters take, negated.
    int axes = 0;
    int conversions = 0;

    auto operator<=>(const Misfit&) const = default;
};

int kind_of(Scalar scalar) {
    if (scalar == Scalar::boolean) return 0;
    return is_integer(scalar) ? 1 : 2;
}

/// Adds the cost of converting scalars, and returns whether that is possible. Data on the device is
/// never converted.
bool add_conversion(Scalar given, Scalar wanted, bool is_on_device, Misfit& misfit) {
    if (given == wanted) return true;
    if (is_on_device ? !has_same_bits(given, wanted) : kind_of(given) > kind_of(wanted))
        return false;
    misfit.changes_of_kind += kind_of(wanted) - kind_of(given);
    // The nearest width is best, and any wider type is better than a narrower one.
    const int widening = static_cast<int>(size_of(wanted)) - static_cast<int>(size_of(given));
    misfit.conversions += (widening < 0 ? 32 - (2 * widening) : 2 * widening) +
                          (is_signed_integer(given) != is_signed_integer(wanted) ? 1 : 0);
    return true;
}

bool add_elements(const Part& part, const Type& element, bool is_on_device, Misfit& misfit) {
    if (part.is_leaf()) {
        return element.kind == Type::Kind::scalar &&
               add_conversion(real_type_of(element.scalar), part.element->scalar, is_on_device,
                              misfit);
    }
    if (element.members.size() != part.members.size()) return false;
    for (std::size_t index = 0; index < part.members.size(); ++index) {
        const Member* member = layout::find_member(element, part.element->members[index].name);
        if (member == nullptr ||
            !add_elements(part.members[index], layout::innermost(*member->type), is_on_device,
                          misfit)) {
            return false;
        }
    }
    return true;
}

/// Adds an argument's share to `misfit`, and returns whether it can be given for the Part at all.
/// `outer` has the lengths of the lists that it is in.
bool add_argument(const Part& part, const Value& value, const Shape& outer, Misfit& misfit) {
    if (const Part* member = only_member_for(part, value)) {
        ++misfit.changes_of_kind;
        return add_argument(*member, value, outer, misfit);
    }
    compile::ArgumentType type = type_of_argument(value);
    type.shape.insert(type.shape.begin(), outer.begin(), outer.end());
    if (const auto* record = layout::probe(value).leaf->get_if<Record>()) {
        const std::vector<Member>& members = part.element->members;
        return !part.is_leaf() && record->size() == members.size() &&
               std::ranges::all_of(*record, [&](const auto& entry) {
                   const auto found = std::ranges::find(members, entry.first, &Member::name);
                   return found != members.end() &&
                          add_argument(part.members[found - members.begin()], entry.second,
                                       type.shape, misfit);
               });
    }
    if (!type.element || !has_axes_of(part, shape_for(part, type))) return false;
    misfit.axes -= static_cast<int>(part.shape.size());
    const bool is_on_device = value.get_if<Resource>() != nullptr && !type.shape.empty();
    return add_elements(part, *type.element, is_on_device, misfit);
}

std::optional<Misfit> misfit_of(const Invocation& call) {
    Misfit misfit;
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        const Value* value = call.arguments[index];
        if (value == nullptr) {
            ++misfit.changes_of_kind;
        } else if (!add_argument(call.callable->parts[index], *value, {}, misfit)) {
            return {};
        }
    }
    return misfit;
}

std::string describe_argument(const Value& value) {
    const compile::ArgumentType type = type_of_argument(value);
    if (!type.element || value.get_if<Resource>() == nullptr) return layout::describe(value);
    return cat("a ", type.element->name, " Buffer of shape ", shape_text(type.shape));
}

std::string describe(const GivenArguments& given) {
    std::vector<std::string> items;
    for (const Value& value : given.positional) items.push_back(describe_argument(value));
    for (const auto& [name, value] : given.named)
        items.push_back(cat("'", name, "' as ", describe_argument(value)));
    return items.empty() ? "no arguments" : text::join(items, "; ");
}

}  // namespace

Invocation choose_overload(std::span<const Callable* const> candidates,
                           const GivenArguments& given) {
    std::vector<Invocation> paired;
    std::string faults;
    for (const Callable* candidate : candidates) {
        Invocation call{candidate};
        const std::string fault = pair_arguments(given, call);
        if (candidates.size() == 1) {
            if (fault.empty()) return call;
            throw TypeError(cat("Cannot call ", candidate->declaration.text, ". ", fault));
        }
        faults += cat("\n  ", candidate->declaration.text, fault.empty() ? "" : ": ", fault);
        if (fault.empty()) paired.push_back(std::move(call));
    }
    if (paired.size() == 1) return std::move(paired.front());

    std::optional<Misfit> least;
    std::vector<Invocation*> best;
    for (Invocation& call : paired) {
        const std::optional<Misfit> misfit = misfit_of(call);
        if (!misfit || (least && *misfit > *least)) continue;
        if (misfit != least) best.clear();
        least = misfit;
        best.push_back(&call);
    }
    if (best.size() == 1) return std::move(*best.front());
    if (best.empty())
        throw TypeError(cat("No overload takes ", describe(given), ". There are:", faults));
    std::string equals;
    for (const Invocation* call : best) equals += cat("\n  ", call->callable->declaration.text);
    throw TypeError(cat("Several overloads fit ", describe(given),
                        ". Give arrays of exactly the types of one of these:", equals));
}

}  // namespace pumice::function
