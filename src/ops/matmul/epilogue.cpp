#include "ops/matmul/epilogue.hpp"

#include <algorithm>
#include <array>

#include "layout/packing/matching.hpp"
#include "layout/packing/values.hpp"
#include "ops/operands.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/scanning.hpp"

namespace pumice::ops {
namespace {

/// The file name under which the expression is compiled, and so appears in messages.
constexpr std::string_view file_name = "epilogue";
constexpr std::array<std::string_view, 6> builtin_names{"value", "row",  "column",
                                                        "batch", "rows", "columns"};
constexpr std::string_view blanks = " \t\r\n";

void check_name(const std::string& name) {
    if (name.empty() || (name[0] >= '0' && name[0] <= '9') ||
        !std::ranges::all_of(name, text::is_identifier_char)) {
        throw BindingError(text::cat("matmul: '", name,
                                     "' cannot be a name in an epilogue. Use letters, digits and "
                                     "'_', and start with a letter."));
    }
    if (std::ranges::find(builtin_names, name) != builtin_names.end()) {
        throw BindingError(
            text::cat("matmul: an epilogue has a '", name, "' of its own. Bind another name."));
    }
}

/// Returns the type that a host array is converted to, which every device can read.
Scalar wide_type(Scalar scalar) {
    if (scalar == Scalar::boolean || scalar == Scalar::u32) return scalar;
    return is_integer(scalar) ? Scalar::i32 : Scalar::f32;
}

/// Returns a Buffer for a value that the epilogue reads, and uploads it if it is on the host.
Buffer to_device(const std::string& name, const Value& value, const Device& device) {
    const auto upload_as = [&](const TypePtr& type) {
        return Buffer::with_layout(Layout(type, name), value, {}, device);
    };
    if (layout::is_number(value)) return upload_as(layout::buffer_type(value));
    const Operand operand("matmul", name, value, device);
    operand.require_one_binding();
    if (value.get_if<Array>() != nullptr && operand.dtype()->kind == Type::Kind::scalar) {
        const TypePtr element = scalar_type(wide_type(operand.dtype()->scalar));
        return upload_as(layout::buffer_type(operand.shape(), element));
    }
    operand.require_type({Scalar::f32, Scalar::f16, Scalar::bf16, Scalar::i32, Scalar::u32,
                          Scalar::i16, Scalar::u16, Scalar::i8, Scalar::u8, Scalar::boolean});
    return operand.buffer();
}

std::string member_name(std::size_t index) { return text::cat("pumice_array", index); }

/// Returns the GLSL that declares a storage buffer for the array with this index.
std::string declaration(const Buffer& buffer, std::size_t index) {
    const Scalar scalar = buffer.dtype()->scalar;
    // The first axis is a run-time array, so that one kernel serves all its lengths.
    std::string axes = buffer.shape().empty() ? "" : "[]";
    for (std::size_t axis = 1; axis < buffer.shape().size(); ++axis) {
        axes += text::cat("[", std::max<std::uint64_t>(buffer.shape()[axis], 1), "]");
    }
    return text::cat(scalar == Scalar::bf16 ? "#extension GL_EXT_bfloat16 : require\n" : "",
                     "layout(set = 1, binding = ", index, ") restrict readonly buffer PumiceArray",
                     index, " { ", name_of(scalar), scalar == Scalar::boolean ? " " : "_t ",
                     member_name(index), axes, "; };\n");
}

/// Returns the part of an expression that is certain to be evaluated: all before the first
/// conditional operator or comment. White space is removed.
std::string always_evaluated(std::string expression) {
    for (const char* mark : {"?", "&&", "||", "//", "/*"}) {
        expression.resize(std::min(expression.find(mark), expression.size()));
    }
    std::erase_if(expression, [](char c) { return blanks.find(c) != std::string_view::npos; });
    return expression;
}

/// Returns the subscripts that `code` starts with: "row" and "i[0]" for "[row][i[0]]+1".
std::vector<std::string_view> leading_indices(std::string_view code) {
    std::vector<std::string_view> indices;
    std::size_t depth = 0, start = 0;
    for (std::size_t at = 0; at < code.size() && (depth > 0 || code[at] == '['); ++at) {
        if (code[at] == '[' && depth++ == 0) start = at + 1;
        if (code[at] == ']' && --depth == 0) indices.push_back(code.substr(start, at - start));
    }
    return indices;
}

}  // namespace

Epilogue::Epilogue(const std::string& expression, const Record& arrays, const Device& device)
    : expression_(expression.substr(0, expression.find_last_not_of(blanks) + 1)) {
    if (expression_.empty()) {
        if (arrays.empty()) return;
        throw BindingError(
            text::cat("matmul: '", arrays[0].first, "' is bound, but there is no epilogue."));
    }
    // The user's names are macros around the expression alone, so they cannot clash with ours.
    std::string defines, undefines;
    function_ = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
    for (const auto& [name, value] : arrays) {
        check_name(name);
        const std::size_t index = arrays_.size();
        function_ +=
            declaration(arrays_.emplace_back(name, to_device(name, value, device)).second, index);
        defines += text::cat("#define ", name, " ", member_name(index), "\n");
        undefines += text::cat("#undef ", name, "\n");
    }
    function_ += text::cat(
        "Result epilogue(const Sum value, const int row, const int column, const int batch,\n"
        "                const int rows, const int columns) {\nreturn (\n",
        defines, "#include \"", file_name, "\"\n", undefines, ");\n}\n");
}

bool Epilogue::reads(const Buffer& buffer) const {
    return std::ranges::any_of(arrays_,
                               [&](const auto& array) { return array.second.overlaps(buffer); });
}

void Epilogue::check_lengths(std::uint64_t rows, std::uint64_t columns,
                             std::uint64_t batches) const {
    const auto length_for = [&](std::string_view index) -> std::uint64_t {
        if (index == "row") return rows;
        if (index == "column") return columns;
        return index == "batch" ? batches : 0;
    };
    const std::string code = always_evaluated(expression_);
    for (const auto& [name, buffer] : arrays_) {
        const Shape& shape = buffer.shape();
        for (auto at = code.find(name); at != std::string::npos; at = code.find(name, at + 1)) {
            if (at > 0 && text::is_identifier_char(code[at - 1])) continue;
            const auto indices = leading_indices(std::string_view(code).substr(at + name.size()));
            for (std::size_t axis = 0; axis < std::min(indices.size(), shape.size()); ++axis) {
                const std::uint64_t needed = length_for(indices[axis]);
                if (shape[axis] >= needed) continue;
                throw BindingError(text::cat("matmul: '", name, "' has shape ", shape_text(shape),
                                             ", but the epilogue indexes its axis ", axis, " by '",
                                             indices[axis], "', which needs a length of ", needed,
                                             "."));
            }
        }
    }
}

Kernel Epilogue::kernel_for(Variant variant, const Device& device) const {
    variant.define({{"EPILOGUE", !expression_.empty()}});
    variant.includes = {{"epilogue_function.glsl", function_},
                        {std::string(file_name), expression_ + "\n"}};
    variant.bounds_checks = !arrays_.empty();
    try {
        Kernel kernel = ops::kernel_for(variant, device);
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            kernel.set(member_name(i), arrays_[i].second.as_bytes());
        }
        return kernel;
    } catch (const CompileError& error) {
        if (expression_.empty()) throw;
        throw CompileError(explain(error.what()));
    }
}

std::string Epilogue::explain(const std::string& message) const {
    // Only the first error is shown, with its line and caret, since the others follow from it. An
    // expression that is unfinished or has the wrong type fails in the code after it, and that
    // error is moved to the end of the expression.
    const std::size_t caret = message.find(" ^\n");
    std::string explained = caret == std::string::npos ? message : message.substr(0, caret + 2);
    if (!message.starts_with(text::cat(file_name, ":"))) {
        constexpr std::string_view severity = "error: ";
        const std::string cause = message.substr(0, message.find('\n'));
        const std::string line = expression_.substr(expression_.rfind('\n') + 1);
        explained = text::cat(file_name, ":", 1 + std::ranges::count(expression_, '\n'), ":",
                              line.size() + 1, ": ",
                              cause.substr(std::min(cause.find(severity), cause.size())), "\n  ",
                              line, "\n  ", std::string(line.size(), ' '), "^");
    }
    std::vector<std::string> names(builtin_names.begin(), builtin_names.end());
    std::string shapes;
    for (const auto& [name, buffer] : arrays_) {
        names.push_back(name);
        if (buffer.shape().size() < 2) continue;
        shapes += text::cat(" '", name, "' has shape ", shape_text(buffer.shape()),
                            ", and takes a pair of brackets for each axis.");
    }
    return text::cat(explained, "\nAn epilogue is one GLSL expression of ", text::join(names), ".",
                     shapes);
}

}  // namespace pumice::ops
