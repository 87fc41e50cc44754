#include "compile/slang/functions/functions.hpp"

#include <algorithm>
#include <utility>

#include "compile/slang/functions/backward.hpp"
#include "compile/slang/functions/declarations.hpp"
#include "compile/slang/functions/generics.hpp"
#include "compile/slang/functions/lookup.hpp"
#include "compile/slang/session.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;

bool takes_same_types(const FunctionDeclaration& a, const FunctionDeclaration& b) {
    if (!a.unsupported.empty() || !b.unsupported.empty()) return a.text == b.text;
    return std::ranges::equal(a.parameters, b.parameters, {}, &FunctionParameter::spelling,
                              &FunctionParameter::spelling);
}

/// Collects the declarations that answer one query.
class Collector {
public:
    Collector(const SlangScope& scope, const FunctionQuery& query)
        : scope_(&scope), query_(&query) {}

    Overloads collect() {
        const FunctionName name = parse_function_name(query_->name);
        std::vector<slang::FunctionReflection*> found = scope_->functions(name.base);
        if (found.empty()) return {.other_names = scope_->function_names()};
        // Slang prefers a plain function to a generic that takes the same types.
        std::ranges::stable_partition(found, [](auto* it) { return !is_generic(it); });
        for (slang::FunctionReflection* function : found) {
            if (is_generic(function)) {
                add_generic(function, name);
            } else if (name.arguments.empty()) {
                add({function, name.base});
            }
        }
        if (overloads_.declarations.empty() && !overloads_.has_generic) {
            refuse(found[0], name, cat("It is not generic. Name it as '", name.base, "'."));
        }
        return std::move(overloads_);
    }

private:
    void add_generic(slang::FunctionReflection* function, const FunctionName& name) {
        if (needs_arguments(function, name)) {
            overloads_.has_generic = true;
            if (!query_->arguments) return;
        }
        const Specializations made = specialize(
            *scope_, function, name, query_->arguments.value_or(std::vector<ArgumentType>()));
        for (const Callee& callee : made.callees) add(callee);
        if (made.callees.empty()) refuse(function, name, made.failure);
    }

    void add(const Callee& callee) {
        FunctionDeclaration declaration = describe_function(*scope_, callee);
        if (declaration.is_differentiable) {
            declaration.backward =
                std::make_shared<const FunctionDeclaration>(backward_pass(*scope_, declaration));
        }
        std::vector<FunctionDeclaration>& all = overloads_.declarations;
        const auto is_same = [&](const auto& it) { return takes_same_types(it, declaration); };
        if (std::ranges::none_of(all, is_same)) all.push_back(std::move(declaration));
    }

    void refuse(slang::FunctionReflection* function, const FunctionName& name, std::string reason) {
        overloads_.declarations.push_back({.callee = name.base,
                                           .text = signature_of(function, name.base),
                                           .parameters = parameters_without_types(function),
                                           .unsupported = std::move(reason)});
    }

    const SlangScope* scope_;
    const FunctionQuery* query_;
    Overloads overloads_;
};

}  // namespace

Overloads slang_functions(const Source& source, const FunctionQuery& query) {
    Overloads overloads;
    inspect_slang(source, [&](slang::ISession& session, slang::IModule& module) {
        const SlangScope scope(session, module, source);
        overloads = Collector(scope, query).collect();
    });
    return overloads;
}

Source with_wrapper_as_entry(Source source) {
    source.text += cat("\n\n", std::exchange(source.wrapper, {}));
    source.options.slang.entry_points = {wrapper_entry};
    source.options.slang.specialize_entry.clear();
    return source;
}

std::string failed_call_message(const Source& source, const std::string& message) {
    const bool is_hidden = message.find("not accessible") != std::string::npos;
    return cat(source.name, ": error: the shader compiles, but not with this call. ",
               is_hidden ? "The main file must see the function and every member of its structs: "
                           "make them public."
                         : "Slang generates code only for what is called, so the function may use "
                           "something that a compute shader or these types do not allow.",
               " Lines after ", 1 + std::ranges::count(source.text, '\n'),
               " are pumice's code for the call.\n", message);
}

}  // namespace pumice::compile
