#pragma once

// The object behind a Function handle. callable.hpp gives the steps of a call.

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "function/callable.hpp"
#include "function/launch.hpp"
#include "function/overloads.hpp"
#include "function/wrapper.hpp"
#include "pumice/function.hpp"
#include "runtime/binding/names.hpp"

namespace pumice::function {

/// A FunctionState holds the overloads of one name, and the kernels of their wrappers. It is
/// thread-safe, and keeps both for as long as it lives.
class FunctionState {
public:
    FunctionState(Shader shader, std::string name, FunctionOptions options);

    /// Returns the overloads that are not generic.
    std::span<const Callable* const> overloads() const { return overloads_; }
    /// Returns the parameters of all overloads. Those of a generic may lack their types.
    std::vector<compile::FunctionParameter> all_parameters() const;
    /// Chooses the overload, or the specialization of a generic, that fits the arguments.
    Invocation resolve(const GivenArguments& given);
    /// Returns the one Callable of a declaration.
    const Callable& callable_for(compile::FunctionDeclaration declaration);
    WrapperKernel& kernel_for(const WrapperPlan& plan);

    /// Throws a BindingError if `bind` names anything but the shader's own resources.
    void check_resources(const Record& bind) const;
    /// Maps the function over its arguments. New arrays are Buffers if an argument is on the
    /// device, or if `keep_on_device`.
    FunctionResult run(const Invocation& call, const Record& bind, bool keep_on_device = false);

    const Shader shader;
    const std::string name;
    const FunctionOptions options;

private:
    /// The candidates for calls of a generic whose long axes have these lengths, where 0 is any.
    struct Specialization {
        Shape lengths;
        std::vector<const Callable*> candidates;
    };

    std::vector<const Callable*> callables_for(compile::Overloads found);

    /// The shader's own resources, without those of any wrapper.
    runtime::NameTable resources_;
    std::vector<const Callable*> overloads_;
    bool has_generic_ = false;

    /// This guards the maps. It is never held while a compiler runs.
    std::mutex mutex_;
    std::map<std::string, std::unique_ptr<Callable>> callables_;
    /// The candidates for recent calls of a generic, by a description of their arguments.
    std::multimap<std::string, Specialization> specializations_;
    std::map<WrapperPlan, std::unique_ptr<WrapperKernel>> kernels_;
};

}  // namespace pumice::function
