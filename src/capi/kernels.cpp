// Kernels and functions.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "capi/values.hpp"
#include "support/text.hpp"

using namespace pumice;
using namespace pumice::capi;

namespace {

/// A Call holds the arguments of a function in the form that the C++ API takes them.
struct Call {
    Call(const pumice_value* arguments, uint64_t count, const pumice_call_options* given) {
        for (const pumice_value& argument : items(arguments, count, "arguments")) {
            if (argument.name != nullptr) {
                const std::string_view name = utf8(argument.name, "an argument's name");
                options.named.emplace_back(name, value_of(&argument, name));
            } else if (options.named.empty()) {
                positional.push_back(
                    value_of(&argument, text::cat("argument ", positional.size())));
            } else {
                throw InvalidArgument(text::cat("the argument after '", options.named.back().first,
                                                "' needs a name too."));
            }
        }
        const pumice_call_options rest = options_or_default(given);
        if (rest.out != nullptr) options.out = value_of(rest.out, "out");
        options.bind = record_of(rest.bind, rest.bind_count, "bind");
    }

    List positional;
    CallOptions options;
};

/// Returns a new handle to the value, or null if there is none.
std::unique_ptr<pumice_data> data_of(std::optional<Value> value) {
    return value ? std::make_unique<pumice_data>(std::move(*value)) : nullptr;
}

}  // namespace

void pumice_kernel_release(pumice_kernel* kernel) { delete kernel; }
void pumice_function_release(pumice_function* function) { delete function; }

pumice_status pumice_kernel_create(const pumice_shader* shader, const pumice_device* device,
                                   const pumice_kernel_options* options, pumice_kernel** kernel) {
    return create(__func__, kernel, [&] {
        const Shader& source = object_of(shader, "shader");
        const pumice_kernel_options given = options_or_default(options);
        return Kernel(source, {.entry = std::string(optional_utf8(given.entry, "entry")),
                               .constants = record_of(given.constants, given.constant_count,
                                                      "constants", Use::kept),
                               .device = device_or_default(device),
                               .subgroup_size = given.subgroup_size,
                               .bounds_checks = given.no_bounds_checks == 0,
                               .checked = given.checked != 0});
    });
}

pumice_status pumice_kernel_clone(const pumice_kernel* kernel, pumice_kernel** clone) {
    return create(__func__, clone, [&] { return object_of(kernel, "kernel").clone(); });
}

pumice_status pumice_kernel_get_entry_point(const pumice_kernel* kernel,
                                            pumice_entry_point_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Kernel& it = object_of(kernel, "kernel");
        const auto [x, y, z] = it.workgroup_size();
        return pumice_entry_point_info{it.entry().c_str(), PUMICE_STAGE_COMPUTE, {x, y, z}};
    });
}

pumice_status pumice_kernel_layout(const pumice_kernel* kernel, const char* name, uint64_t* offset,
                                   pumice_type** type) {
    return give_layout(__func__, offset, type,
                       [&] { return object_of(kernel, "kernel").layout(utf8(name, "name")); });
}

pumice_status pumice_kernel_run(const pumice_kernel* kernel, uint64_t x, uint64_t y, uint64_t z,
                                const pumice_value* bindings, uint64_t count) {
    return guard(__func__, [&] {
        object_of(kernel, "kernel").run({x, y, z}, record_of(bindings, count, "bindings"));
    });
}

pumice_status pumice_kernel_set(const pumice_kernel* kernel, const pumice_value* bindings,
                                uint64_t count) {
    return guard(__func__, [&] {
        object_of(kernel, "kernel").set(record_of(bindings, count, "bindings", Use::kept));
    });
}

pumice_status pumice_kernel_dispatch(const pumice_kernel* kernel, uint64_t x, uint64_t y,
                                     uint64_t z) {
    return guard(__func__, [&] { object_of(kernel, "kernel").dispatch(x, y, z); });
}

pumice_status pumice_kernel_dispatch_indirect(const pumice_kernel* kernel,
                                              const pumice_buffer* counts) {
    return guard(__func__, [&] {
        object_of(kernel, "kernel").dispatch_indirect(object_of(counts, "counts"));
    });
}

pumice_status pumice_function_create(const pumice_shader* shader, const pumice_device* device,
                                     const char* name, const pumice_function_options* options,
                                     pumice_function** function) {
    return create(__func__, function, [&] {
        const pumice_function_options given = options_or_default(options);
        return object_of(shader, "shader")
            .function(utf8(name, "name"),
                      {.constants =
                           record_of(given.constants, given.constant_count, "constants", Use::kept),
                       .device = device_or_default(device),
                       .bounds_checks = given.no_bounds_checks == 0,
                       .checked = given.checked != 0});
    });
}

pumice_status pumice_function_call(const pumice_function* function, const pumice_value* arguments,
                                   uint64_t count, const pumice_call_options* options,
                                   pumice_data** result, pumice_data** outputs) {
    clear(result, outputs);
    return guard(__func__, [&] {
        const Call call(arguments, count, options);
        FunctionResult made = object_of(function, "function").call(call.positional, call.options);
        // With `out`, the value may be a view of the caller's memory, which no handle may keep.
        auto value = call.options.out ? nullptr : data_of(std::move(made.value));
        if (outputs != nullptr) *outputs = new pumice_data(std::move(made.outputs));
        if (result != nullptr) *result = value.release();
    });
}

pumice_status pumice_function_vjp(const pumice_function* function, const pumice_value* cotangent,
                                  const pumice_value* arguments, uint64_t count,
                                  const pumice_call_options* options, pumice_data** gradients) {
    return guard(__func__, [&] {
        const std::span<pumice_data*> outputs = items(gradients, count, "gradients");
        std::ranges::fill(outputs, nullptr);
        const Call call(arguments, count, options);
        Gradients made = object_of(function, "function")
                             .vjp(value_of(cotangent, "cotangent"), call.positional, call.options);
        std::vector<std::unique_ptr<pumice_data>> handles(count);
        for (std::size_t i = 0; i < count; ++i) handles[i] = data_of(std::move(made.at(i)));
        for (std::size_t i = 0; i < count; ++i) outputs[i] = handles[i].release();
    });
}
