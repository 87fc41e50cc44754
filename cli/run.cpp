// `pumice run`: runs a compute shader on data files.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "collector.hpp"
#include "command.hpp"
#include "inputs.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "profiling.hpp"
#include "pumice/error.hpp"
#include "pumice/printing.hpp"
#include "result.hpp"
#include "run_function.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// Binds values. A mapped file is read-only, so if the shader writes to that binding, a writable
/// copy is bound instead.
void bind_all(const Kernel& kernel, const Record& values) {
    try {
        kernel.set(values);
        return;
    } catch (const BindingError&) {  // NOLINT(bugprone-empty-catch): the loop finds the cause.
    }
    for (const auto& [name, value] : values) {
        try {
            kernel.set(name, value);
        } catch (const BindingError&) {
            if (value.get_if<Array>() == nullptr && value.get_if<Bytes>() == nullptr) throw;
            kernel.set(name, make_result(kernel, name, {.initial = &value}).bound);
        }
    }
}

/// Multiplies counts, and gives the largest number if the product overflows.
std::uint64_t times(std::uint64_t a, std::uint64_t b) {
    return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

class Run : public Command {
public:
    void declare(Arguments& arguments) override {
        kernel_.declare(arguments);
        arguments.insert(
            arguments.end(),
            {{"--threads", "X[,Y[,Z]]", &threads_, "Run this many threads"},
             {"--groups", "X[,Y[,Z]]", &groups_, "Or run this many workgroups"},
             {"--function", "NAME", &function_,
              "Or map this plain function over the inputs; --out FILE saves what it returns"},
             {"--in", "NAME=FILE", &inputs_,
              "Bind a .npy, .npz, .json, .csv, .tsv or .bin file or a picture; - is standard "
              "input"}});
        outputs_.declare(arguments);
        profile_.declare(arguments);
    }

    int run() override {
        const Shape grid = function_.empty() ? parse_grid() : Shape();
        if (!function_.empty()) prepare_function();
        const auto inputs = parse_assignments(inputs_, "--in");
        kernel_.check();
        const Record values = kernel_.values();
        check_inputs(inputs, values);
        outputs_.prepare();
        profile_.prepare(outputs_);
        const bool saves = !outputs_.output_items.empty();
        const auto printed = std::make_shared<std::atomic<bool>>(false);
        if (!saves) {
            set_print_handler([printed](std::string_view message) {
                *printed = true;
                print(message);
            });
        }

        if (!function_.empty()) {
            run_function(function_, kernel_, inputs, outputs_, profile_);
            return 0;
        }

        Kernel kernel = kernel_.build();
        const std::vector<Assignment> files = outputs_.outputs();
        Record bindings;
        for (const Assignment& input : inputs)
            bindings.emplace_back(input.first, load_input(kernel, input, {.outputs = files}));
        const DefaultShapes certain = default_shapes(kernel, bindings, count_of(kernel, grid));
        const DefaultShapes likely = default_shapes(kernel, bindings, unrounded(kernel, grid));
        bindings.insert(bindings.end(), values.begin(), values.end());

        std::string doubt;
        const Collector results = [&] {
            try {
                return Collector(kernel, bindings, outputs_, certain);
            } catch (const BindingError& error) {
                if (likely.array == certain.array) throw;
                doubt = text::cat("\n  ", error.what());
            }
            // Checked mode reports a write beyond an output, if the likely shape was too short.
            KernelOptions options = kernel.options();
            options.checked = true;
            kernel = Kernel(kernel.shader(), options);
            return Collector(kernel, bindings, outputs_, {likely.array, certain.texture});
        }();
        bind_all(kernel, results.bindings());
        results.check_bound(kernel);
        profile_.start(kernel.device());
        try {
            if (groups_.empty()) {
                kernel.run({grid[0], grid[1], grid[2]});
            } else {
                kernel.dispatch(grid[0], grid[1], grid[2]);
            }
            kernel.device().sync();
        } catch (const BindingError& error) {
            throw BindingError(error.what() + results.advice() + doubt);
        } catch (const BoundsError& error) {
            throw BoundsError(error.what() + doubt);
        }
        results.show_unsaved(!saves && !*printed);
        {
            const InterruptGuard interrupt_guard;
            save_all(results.saved());
        }
        profile_.report();
        return 0;
    }

private:
    void prepare_function() {
        if (!threads_.empty() || !groups_.empty() || !kernel_.entry.name.empty()) {
            throw UsageError(
                "--function runs once for each element of its arguments, so it takes no --threads, "
                "--groups or --entry.");
        }
        for (std::string& item : outputs_.output_items) {
            if (item.find('=') == std::string::npos) item.insert(0, "return=");
        }
    }

    Shape parse_grid() const {
        if (threads_.empty() == groups_.empty()) {
            throw UsageError(
                "Say how much to run, with either --threads or --groups, "
                "or name a --function.");
        }
        const std::string_view option = groups_.empty() ? "--threads" : "--groups";
        Shape grid = parse_counts(threads_ + groups_, option);
        if (grid.size() > 3) {
            throw UsageError(text::cat(option, " takes 1 to 3 numbers, not ", grid.size(), "."));
        }
        grid.resize(3, 1);
        return grid;
    }

    ThreadCount count_of(const Kernel& kernel, const Shape& grid) const {
        ThreadCount count{1, 1};
        for (std::size_t axis = 0; axis < grid.size(); ++axis) {
            const std::uint64_t step = groups_.empty() ? 1 : kernel.workgroup_size()[axis];
            const std::uint64_t threads = times(grid[axis], step);
            count.least = times(count.least, threads == 0 ? 0 : threads - step + 1);
            count.most = times(count.most, threads);
        }
        return count;
    }

    /// Returns the counts that --threads may stand for, if it was rounded up to whole workgroups.
    ThreadCount unrounded(const Kernel& kernel, const Shape& grid) const {
        ThreadCount count = count_of(kernel, grid);
        if (!groups_.empty()) return count;
        count.least = 1;
        count.needs_agreement = true;
        for (std::size_t axis = 0; axis < grid.size(); ++axis) {
            const std::uint64_t step = kernel.workgroup_size()[axis];
            const bool whole = grid[axis] > 0 && grid[axis] % step == 0;
            count.least = times(count.least, whole ? grid[axis] - step + 1 : grid[axis]);
        }
        return count;
    }

    static void check_inputs(const std::vector<Assignment>& inputs, const Record& values) {
        std::unordered_set<std::string_view> names;
        for (const auto& [name, value] : values) names.insert(name);
        for (const auto& [name, path] : inputs) {
            check_source(path);
            if (names.contains(name))
                throw UsageError(text::cat("'", name, "' is given by both --in and --set."));
        }
    }

    KernelArguments kernel_;
    OutputArguments outputs_;
    ProfileArgument profile_;
    std::string threads_, groups_, function_;
    std::vector<std::string> inputs_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace pumice::cli
