#include "run_function.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "inputs.hpp"
#include "interrupt.hpp"
#include "pumice/error.hpp"
#include "pumice/function.hpp"
#include "saving.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

constexpr const char* result_name = "return";

std::string_view root_of(std::string_view path) { return path.substr(0, path.find_first_of(".[")); }

bool declares(const Shader& shader, std::string_view name) {
    return std::ranges::any_of(shader.interface().parameters, [&](const Parameter& parameter) {
        return root_of(parameter.name) == name || parameter.block_name == name ||
               (parameter.type && std::ranges::find(parameter.type->members, name, &Member::name) !=
                                      parameter.type->members.end());
    });
}

/// Puts a value at a path such as "light.power", inside a Record for each struct on the way.
void insert_at(Record& record, std::string_view path, const Value& value) {
    const std::size_t dot = path.find('.');
    const std::string name(path.substr(0, dot));
    Value* existing = find_named(record, name);
    if (existing != nullptr && (dot == std::string_view::npos || !existing->get_if<Record>()))
        throw UsageError(text::cat("'", name, "' is given both whole and by its members."));
    if (dot == std::string_view::npos) {
        record.emplace_back(name, value);
        return;
    }
    if (existing == nullptr) existing = &record.emplace_back(name, Record()).second;
    Record members = *existing->get_if<Record>();
    insert_at(members, path.substr(dot + 1), value);
    *existing = std::move(members);
}

/// A FunctionCall sorts the options of the command line into arguments, resources and results.
class FunctionCall {
public:
    FunctionCall(Function function, const Record& inputs, const OutputArguments& outputs)
        : function_(std::move(function)), files_(outputs.outputs()) {
        const auto shapes = outputs.shapes();
        for (const auto& [name, file] : files_) {
            const Value* initial = find_named(inputs, name);
            const Shape* shape = find_named(shapes, name);
            if (name != result_name && is_resource(name)) {
                add_written_resource(name, initial, shape);
            } else if (shape != nullptr) {
                throw UsageError(
                    text::cat("--shape names '", name, "', whose shape is that of the arguments."));
            } else if (initial != nullptr) {
                add_written_argument(name, *initial);
            }
        }
        for (const auto& [name, value] : inputs) {
            if (find_named(files_, name) != nullptr) continue;
            if (is_resource(name)) {
                options_.bind.emplace_back(name, value);
            } else if (function_.writes(root_of(name))) {
                throw UsageError(text::cat("The function writes to '", name,
                                           "'. To save that, add --out ", name, "=FILE."));
            } else {
                insert_at(options_.named, name, value);
            }
        }
    }

    void run() {
        const FunctionResult result = [&] {
            try {
                return function_.call({}, options_);
            } catch (const BindingError& error) {
                // A file that no --out names is mapped as read-only.
                if (std::string_view(error.what()).find("read-only") == std::string_view::npos)
                    throw;
                throw BindingError(text::cat(error.what(), "\n  To save it, add --out NAME=FILE."));
            }
        }();
        function_.device().sync();
        if (result.value) results_.emplace_back(result_name, *result.value);
        results_.insert(results_.end(), result.outputs.begin(), result.outputs.end());
    }

    /// Saves the results that --out names, and shows the others.
    void deliver() const {
        std::vector<SavedArray> saved;
        std::vector<std::string> names;
        for (const auto& result : results_) names.push_back(result.first);
        for (const auto& [name, file] : files_) {
            const Value* value = find_named(results_, name);
            if (value == nullptr) {
                throw BindingError(text::cat("--out names '", name, "', but '", function_.name(),
                                             "' gives ",
                                             names.empty() ? "nothing" : text::join(names), "."));
            }
            // A resource's raw bytes keep the shader's layout.
            const auto* resource = value->get_if<Resource>();
            const bool raw = resource != nullptr && data_format_of(file) == DataFormat::raw;
            saved.push_back(
                {name, file, raw ? Buffer::from(*resource)->as_bytes().read() : on_host(*value)});
        }
        for (const auto& [name, value] : results_) {
            if (find_named(files_, name) == nullptr)
                show_unsaved(name, on_host(value), files_.empty());
        }
        const InterruptGuard interrupt_guard;
        save_all(saved);
    }

private:
    static Array on_host(const Value& value) {
        const auto* array = value.get_if<Array>();
        return array != nullptr ? *array : Buffer::from(*value.get_if<Resource>()).value().read();
    }

    bool is_resource(std::string_view path) const {
        return !function_.has_parameter(root_of(path)) &&
               declares(function_.shader(), root_of(path));
    }

    void add_written_resource(const std::string& name, const Value* initial, const Shape* shape) {
        const Buffer buffer = function_.shader().buffer(
            name, initial != nullptr ? std::optional(*initial) : std::nullopt,
            shape != nullptr ? std::optional(product(*shape)) : std::nullopt, function_.device());
        options_.bind.emplace_back(name, buffer);
        results_.emplace_back(name, buffer);
    }

    void add_written_argument(const std::string& name, const Value& initial) {
        if (function_.has_parameter(root_of(name)) && !function_.writes(root_of(name))) {
            throw UsageError(text::cat("--out names '", name, "', but '", function_.name(),
                                       "' never writes to it."));
        }
        const auto* array = initial.get_if<Array>();
        if (array == nullptr) {
            throw UsageError(
                text::cat("The function writes to '", name,
                          "', so give its first values in a .npy, .npz or .csv file."));
        }
        insert_at(options_.named, name, results_.emplace_back(name, array->copy()).second);
    }

    Function function_;
    std::vector<Assignment> files_;
    CallOptions options_;
    Record results_;
};

}  // namespace

void run_function(const std::string& name, const KernelArguments& kernel,
                  const std::vector<Assignment>& inputs, const OutputArguments& outputs,
                  ProfileArgument& profile) {
    const Shader shader = kernel.shader.load();
    const Device device = kernel.device.open();
    const Function function = shader.function(
        name, {.constants = kernel.entry.constants(), .device = device, .checked = kernel.checks});
    const std::vector<Assignment> files = outputs.outputs();
    Record values;
    for (const Assignment& input : inputs)
        values.emplace_back(input.first, load_input(function, input, {.outputs = files}));
    for (auto& value : kernel.values()) values.push_back(std::move(value));
    FunctionCall call(function, values, outputs);
    profile.start(device);
    call.run();
    call.deliver();
    profile.report();
}

}  // namespace pumice::cli
