#pragma once

// A Function maps a plain function of a shader over arrays. The source needs no entry point and no
// bindings:
//
//     // fn shade(normal: vec3f, power: f32) -> vec3f
//     const Function shade = Shader::load("brdf.wgsl").function("shade");
//     const Array colours = shade(normals, 40.0).array();
//
// The last axes of each argument are those of its parameter, such as the 3 of a vec3f. The axes in
// front of them broadcast as in NumPy, and the function runs once for each element of that shape.

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/shader.hpp"
#include "pumice/value.hpp"

namespace pumice {

namespace function {
class FunctionState;
}

/// These mean what the KernelOptions of the same names do.
struct FunctionOptions {
    Record constants{};
    Device device{};
    bool bounds_checks = true;
    bool checked = false;
};

struct CallOptions {
    /// Arguments by the names of their parameters.
    Record named{};
    /// The Array or Buffer that receives the result, or a Record of them for a struct.
    std::optional<Value> out{};
    /// The shader's own resources, as Kernel::set takes them. They are bound for this call alone.
    Record bind{};
};

/// A FunctionResult holds the arrays that a call has filled. New ones are Buffers if any argument
/// is on the device, and otherwise host Arrays.
struct PUMICE_API FunctionResult {
    /// What the function returned, or nothing if it returns no value.
    std::optional<Value> value{};
    /// A new array for each `out` parameter that the call left out, in the order of the parameters.
    Record outputs{};

    /// These return `value` on the host and on the device. They copy it only if it is not there.
    Array array() const;
    Buffer buffer() const;
    /// The device that computed the values.
    Device device;
};

/// Gradients has an item for each argument of `Function::vjp`, which is empty if that has no
/// gradient. A Record has a Record of the members that have one.
using Gradients = std::vector<std::optional<Value>>;

/// A Function is a handle to the overloads of one name in a shader. Threads may share it.
class PUMICE_API Function {
public:
    /// Throws a BindingError that lists the shader's functions, if it has none of this name.
    Function(const Shader& shader, std::string_view name, const FunctionOptions& options = {});

    /// Runs the overload that fits the arguments. An `out`, `inout` or pointer parameter writes to
    /// the array that is given for it. With only Buffers to fill, the call does not wait.
    FunctionResult call(const List& arguments, const CallOptions& options = {}) const;
    /// With this, `call({list})` passes one List, and not its items.
    FunctionResult call(std::initializer_list<Value> arguments,
                        const CallOptions& options = {}) const {
        return call(List(arguments), options);
    }
    template <class... Arguments>
    FunctionResult operator()(Arguments&&... arguments) const {
        List values;
        values.reserve(sizeof...(arguments));
        (values.emplace_back(std::forward<Arguments>(arguments)), ...);
        return call(values);
    }

    /// Returns the gradients of a [Differentiable] Slang function: the positional arguments', then
    /// the named ones'. Each has its argument's shape, and is summed over the axes along which that
    /// is broadcast. If the function has several differentiable outputs, `cotangent` is a List for
    /// its result and its `out` and `inout` parameters. No argument is written.
    Gradients vjp(const Value& cotangent, const List& arguments,
                  const CallOptions& options = {}) const;
    Gradients vjp(const Value& cotangent, std::initializer_list<Value> arguments,
                  const CallOptions& options = {}) const {
        return vjp(cotangent, List(arguments), options);
    }

    const Shader& shader() const;
    const std::string& name() const;
    const FunctionOptions& options() const;
    const Device& device() const { return options().device; }
    /// Returns the declaration of each overload that is not generic.
    std::vector<std::string> signatures() const;
    /// These return whether any overload has a parameter of this name, and one that it writes.
    bool has_parameter(std::string_view name) const;
    bool writes(std::string_view name) const;
    /// Returns the type of the parameter of this name, or null if overloads or generics leave it
    /// open.
    TypePtr parameter_type(std::string_view name) const;

private:
    std::shared_ptr<function::FunctionState> state_;
};

}  // namespace pumice
