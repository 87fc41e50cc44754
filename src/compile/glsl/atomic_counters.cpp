#include "compile/glsl/atomic_counters.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "compile/glsl/opengl.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

/// A function of counters, and the expression that replaces a call: the text before the counter,
/// between it and any further arguments, and after them all.
struct Operation {
    std::string_view name, before, between, after;
    int operands = 1;
};

constexpr auto operations = std::to_array<Operation>({
    {"atomicCounter", "uint(", "", ")", 0},
    {"atomicCounterIncrement", "atomicAdd(", "", ", 1u)", 0},
    // This one alone returns the new value.
    {"atomicCounterDecrement", "(atomicAdd(", "", ", ~0u) - 1u)", 0},
    {"atomicCounterAdd", "atomicAdd(", ",", ")"},
    {"atomicCounterSubtract", "atomicAdd(", ", 0u - (", "))"},
    {"atomicCounterMin", "atomicMin(", ",", ")"},
    {"atomicCounterMax", "atomicMax(", ",", ")"},
    {"atomicCounterAnd", "atomicAnd(", ",", ")"},
    {"atomicCounterOr", "atomicOr(", ",", ")"},
    {"atomicCounterXor", "atomicXor(", ",", ")"},
    {"atomicCounterExchange", "atomicExchange(", ",", ")"},
    {"atomicCounterCompSwap", "atomicCompSwap(", ",", ")", 2},
});

const Operation* operation_named(std::string_view name) {
    if (name.ends_with("ARB")) name.remove_suffix(3);
    const auto found = std::ranges::find(operations, name, &Operation::name);
    return found == operations.end() ? nullptr : &*found;
}

/// Returns the number of dimensions of a declared variable.
std::size_t rank_of(const Code& code, const Declaration& it, const Declarator& name) {
    std::size_t rank = 0;
    for (const Range lengths : {it.lengths, name.lengths}) {
        for (std::size_t at = lengths.begin; at < lengths.end; at = code.after(at)) ++rank;
    }
    return rank;
}

class CounterRewriter {
public:
    explicit CounterRewriter(Code& code) : code_(code), declarations_(code.declarations()) {}

    void run() {
        for (const Declaration& it : declarations_) {
            if (it.parameters)
                rewrite_function(it);
            else if (code_.find(it.whole, "atomic_uint"))
                rewrite_declaration(it);
        }
        if (!handle_parameters_.empty()) define_handles();
    }

private:
    bool is_counter(const Declaration& it) const { return code_[it.type.begin] == "atomic_uint"; }

    void rewrite_declaration(const Declaration& it) {
        // With no name, it only sets a default offset or precision.
        if (!is_counter(it)) return code_.replace(it.whole, "");
        if (!code_.find(it.qualifiers, "uniform"))
            throw SourceFault(code_, it.type.begin, "an atomic_uint must be a uniform");
        std::string blocks;
        for (const Declarator& name : it.names) {
            ranks_[code_[name.name]] = rank_of(code_, it, name);
            blocks += text::cat("layout(std430) coherent volatile buffer ", block_prefix,
                                code_[name.name], " { highp uint ", code_[name.name],
                                code_.text(name.lengths), code_.text(it.lengths), "; }; ");
        }
        code_.replace(it.whole, blocks);
    }

    void rewrite_function(const Declaration& function) {
        handles_.clear();
        hidden_.clear();
        const std::vector<Declaration> parameters = code_.parameters_of(function);
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            const Declaration& it = parameters[index];
            if (!is_counter(it) && !it.names.empty()) hidden_.insert(code_[it.names[0].name]);
            if (!is_counter(it)) continue;
            if (handle_parameters_.empty()) first_with_handle_ = function.whole.begin;
            handle_parameters_.emplace(code_[function.names[0].name], index);
            const std::string_view name = it.names.empty() ? "" : code_[it.names[0].name];
            code_.replace(it.whole, text::cat("pumice_counter ", name));
            if (!it.names.empty()) handles_[name] = it;
        }
        for (std::size_t at = function.body.begin; at < function.body.end; ++at) {
            if (is_declared_at(at)) hidden_.insert(code_[at]);
            if (code_[at + 1] == "(" && code_.is_identifier(at)) rewrite_call(at);
            if (handles_.contains(code_[at]) && code_[at + 1] == "." && code_[at + 2] == "length")
                rewrite_length(at);
        }
    }

    /// Returns whether the name at `at` follows a type or is assigned to, as a counter never is.
    bool is_declared_at(std::size_t at) const {
        return code_.is_identifier(at - 1) || code_[at - 1] == "]" ||
               (code_[at + 1] == "=" && code_[at - 1] != ".");
    }

    /// Replaces `counters.length()`, for a parameter that is an array.
    void rewrite_length(std::size_t at) {
        const Declaration& it = handles_.at(code_[at]);
        const Range lengths = it.lengths.empty() ? it.names[0].lengths : it.lengths;
        code_.replace({at, at + 5},
                      text::cat("int(", code_.text({lengths.begin + 1, lengths.end - 1}), ")"));
    }

    void rewrite_call(std::size_t callee) {
        const Operation* operation = operation_named(code_[callee]);
        const std::size_t close = code_.after(callee + 1) - 1;
        const std::vector<Range> arguments = code_.items({callee + 2, close});
        for (std::size_t index = 0; index < arguments.size(); ++index) {
            if (handle_parameters_.contains({code_[callee], index})) make_handle(arguments[index]);
        }
        if (operation == nullptr || arguments.empty()) return;
        if (handles_.contains(code_[name_in(arguments[0])])) {
            make_handle(arguments[0]);
            code_.replace(callee, text::cat("pumice_", operation->name));
            handle_operations_.insert(operation);
        } else if (ranks_.contains(code_[name_in(arguments[0])])) {
            code_.replace(Range{callee, callee + 2}, std::string(operation->before));
            if (arguments.size() > 1)
                code_.replace(arguments[0].end, std::string(operation->between));
            code_.replace(close, std::string(operation->after));
        }
    }

    /// Returns the position of the variable that an argument starts with.
    std::size_t name_in(Range argument) const {
        std::size_t at = argument.begin;
        while (code_[at] == "(") ++at;
        return at;
    }

    /// Turns an argument into a handle, if it is a counter, an array of them or an element.
    void make_handle(Range argument) {
        const std::size_t at = name_in(argument);
        const std::string_view name = code_[at];
        std::string handle = text::cat(name, ".number, ", name, ".index");
        if (!handles_.contains(name)) {
            const auto rank = ranks_.find(name);
            if (rank == ranks_.end()) return;
            if (hidden_.contains(name)) {
                throw SourceFault(code_, at,
                                  text::cat("'", name,
                                            "' is both an atomic counter and a variable of this "
                                            "function. Rename the variable"));
            }
            if (rank->second > 1) {
                throw SourceFault(code_, at,
                                  text::cat("'", name,
                                            "': an array of arrays of counters cannot be passed to "
                                            "a function. Give it one dimension"));
            }
            handle = text::cat(numbers_.emplace(name, numbers_.size()).first->second, ", 0");
        }
        if (code_[at + 1] != "[")
            return code_.replace(at, text::cat("pumice_counter(", handle, ")"));
        code_.replace(Range{at, at + 2}, text::cat("pumice_counter(", handle, " + int("));
        code_.replace(code_.after(at + 1) - 1, "))");
    }

    /// Declares the type of handles and its functions before their first use, and defines the
    /// functions after the last counter.
    void define_handles() {
        std::string prototypes = "struct pumice_counter { highp int number, index; }; ";
        std::string definitions;
        for (const Operation* it : handle_operations_) {
            static constexpr std::array parameters{"", ", highp uint pumice_a",
                                                   ", highp uint pumice_a, highp uint pumice_b"};
            static constexpr std::array arguments{"", "pumice_a", "pumice_a, pumice_b"};
            const std::string header =
                text::cat("highp uint pumice_", it->name, "(pumice_counter pumice_handle",
                          parameters.at(it->operands), ")");
            prototypes += header + "; ";
            definitions += text::cat(" ", header, " {");
            for (const auto& [name, number] : numbers_) {
                definitions +=
                    text::cat(" if (pumice_handle.number == ", number, ") return ", it->before,
                              name, ranks_.at(name) == 0 ? "" : "[pumice_handle.index]",
                              it->between, arguments.at(it->operands), it->after, ";");
            }
            definitions += " return 0u; }";
        }
        code_.prepend(first_with_handle_, prototypes);
        code_.append(code_.size() - 1, definitions);
    }

    Code& code_;
    std::vector<Declaration> declarations_;
    /// The number of dimensions of each counter.
    std::map<std::string_view, std::size_t> ranks_;
    /// The numbers of the counters that are passed to functions.
    std::map<std::string_view, std::size_t> numbers_;
    /// The name of each function that takes a counter, with the position of that parameter.
    std::set<std::pair<std::string_view, std::size_t>> handle_parameters_;
    std::size_t first_with_handle_ = 0;
    std::set<const Operation*> handle_operations_;
    /// The parameters of the current function that are counters.
    std::map<std::string_view, Declaration> handles_;
    /// The names that the current function has declared so far, which may hide counters.
    std::set<std::string_view> hidden_;
};

}  // namespace

void rewrite_atomic_counters(Code& code) {
    if (code.has("atomic_uint")) CounterRewriter(code).run();
}

}  // namespace pumice::compile::glsl
