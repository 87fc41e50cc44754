#include "ops/matmul/epilogue.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "array/index_faults.hpp"
#include "ops/matmul/epilogue_arrays.hpp"
#include "ops/operands.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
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
                     array_name(index), axes, "; };\n");
}

}  // namespace

Epilogue::Epilogue(const std::string& expression, const Record& arrays, const Device& device)
    : expression_(expression.substr(0, expression.find_last_not_of(blanks) + 1)) {
    if (expression_.empty()) {
        if (arrays.empty()) return;
        throw BindingError(
            text::cat("matmul: '", arrays[0].first, "' is bound, but there is no epilogue."));
    }
    for (const auto& [name, value] : arrays) {
        check_name(name);
        arrays_.emplace_back(name, epilogue_array(name, value, device));
    }
}

bool Epilogue::reads(const Buffer& buffer) const {
    return std::ranges::any_of(arrays_,
                               [&](const auto& array) { return array.second.overlaps(buffer); });
}

void Epilogue::set_shape(const ResultShape& shape, const Device& device) {
    if (empty()) return;
    if (std::ranges::max(shape.lengths) > std::numeric_limits<std::int32_t>::max()) {
        throw LimitError(
            "matmul: an epilogue's 'row', 'column' and 'batch' are ints, so the product must have "
            "fewer than 2^31 of each. Leave the epilogue out, or work in parts.");
    }
    position = {.rows = static_cast<std::uint32_t>(shape.lengths[0]),
                .columns = static_cast<std::uint32_t>(shape.lengths[1])};
    checked_expression_ = with_index_checks(expression_, arrays_, shape, device);
    if (checked_expression_) faults_ = device.attachment<array::IndexFaults>().buffer();
}

void Epilogue::ignore_faults() {
    if (faults_) faults_ = scratch_words(array::IndexFaults::record_words, faults_->device());
}

std::string Epilogue::function(bool with_checks) const {
    // The user's names are macros around the expression alone, so they cannot clash with ours.
    std::string source = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
    std::string defines, undefines, lengths;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
        const auto& [name, buffer] = arrays_[i];
        source += declaration(buffer, i);
        defines += text::cat("#define ", name, " ", array_name(i), "\n");
        undefines += text::cat("#undef ", name, "\n");
        lengths += text::cat("uint ", length_name(i), "; ");
    }
    if (with_checks) source += "#include \"checked_index.glsl\"\n";
    if (with_checks && has_arrays()) {
        source +=
            text::cat("layout(set = 2, binding = 1) uniform PumiceLengths { ", lengths, "};\n");
    }
    return text::cat(
        source,
        "Result epilogue(const Sum value, const int row, const int column, const int batch,\n"
        "                const int rows, const int columns) {\nreturn (\n",
        with_checks ? checked_expression_.value()
                    : text::cat(defines, "#include \"", file_name, "\"\n", undefines),
        ");\n}\n");
}

Kernel Epilogue::compile(Variant variant, bool with_checks, const Device& device) const {
    variant.define({{"EPILOGUE", !expression_.empty()}, {"EPILOGUE_CHECKS", with_checks}});
    variant.includes = {{"epilogue_function.glsl", function(with_checks)},
                        {std::string(file_name), expression_ + "\n"}};
    variant.bounds_checks = has_arrays();
    try {
        return ops::kernel_for(variant, device);
    } catch (const CompileError& error) {
        if (expression_.empty()) throw;
        // The expression as it was written gives an error with the right columns.
        if (with_checks) compile(variant, false, device);
        throw CompileError(explain(error.what()));
    }
}

std::string Epilogue::key() const {
    return empty() ? "" : text::cat(function(faults_.has_value()), expression_);
}

Kernel Epilogue::kernel_for(Variant variant, const Device& device) const {
    return compile(std::move(variant), faults_.has_value(), device);
}

Buffer Epilogue::argument_for(const Parameter& parameter) const {
    if (parameter.set == 1) {
        const auto& [name, array] = arrays_[parameter.binding];
        runtime::check_binding_size(parameter, name, array.count() * stored_element(array)->size,
                                    array.device().info());
        return array;
    }
    if (parameter.binding == 0) return faults_.value();
    const vulkan::MemoryPtr lengths =
        vulkan::Memory::make(faults_.value().device().context(), vulkan::MemoryKind::constants,
                             round_up(4 * arrays_.size(), 16));
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
        const Shape& shape = arrays_[i].second.shape();
        const auto length = static_cast<std::uint32_t>(shape.empty() ? 0 : shape[0]);
        std::memcpy(lengths->mapped() + (4 * i), &length, sizeof length);
    }
    return Buffer(std::make_shared<runtime::BufferState>(
        lengths, runtime::stored_type(Scalar::u32), layout::packed_view({lengths->size() / 4}, 4),
        Buffer::Origin::array));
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
