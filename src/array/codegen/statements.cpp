#include "array/codegen/statements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <vector>

#include "array/arguments.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;
using text::cat;

/// Wraps or rounds a value of `computed_as(type)` to what `type` can hold.
std::string narrowed(Scalar type, const std::string& value) {
    return computed_as(type) == type ? value : cat("narrow_", suffix_of(type), "(", value, ")");
}

/// Returns the word of a vector in which element `c` starts, for elements of `size` bytes.
std::string word_in(std::string_view words, std::uint32_t size) {
    return cat(words, "[c * ", size, "u / 4u]");
}

/// Returns the offset and the number of the bits of element `c` in its word, as two arguments.
std::string bits_in_word(std::uint32_t size) {
    return cat("int(c * ", 8 * size, "u % 32u), ", 8 * size);
}

/// Returns whether all that a kernel does with the elements of its rows is to multiply them, and
/// to add them up. The sign of a NaN among them then has no effect.
bool only_sums_products(const Plan& plan, const Grid& grid) {
    return grid.reads_rows_once && std::ranges::all_of(plan.steps, [](const Step& step) {
               if (step.op == Op::reduce) return static_cast<Reducer>(step.mode) == Reducer::sum;
               return !step.varies || step.op != Op::call || step.routine->name == "multiply_f32";
           });
}

}  // namespace

std::string value_of(StepId id) { return cat("v", id); }

StatementWriter::StatementWriter(const Plan& plan, const Grid& grid, const DeviceInfo& device,
                                 std::uint32_t fault_site)
    : plan_(&plan), grid_(&grid), device_(&device), fault_site_(fault_site) {}

bool StatementWriter::is_pair(Scalar type) const {
    return (type == Scalar::i64 || type == Scalar::u64) && !device_->has("shaderInt64");
}

std::string_view StatementWriter::type(Scalar type) const {
    return is_pair(type) ? "uvec2" : glsl_type_of(type);
}

std::string StatementWriter::routine(std::string_view function, Scalar type) const {
    if (is_pair(type)) return cat(function, "_pair");
    if (const Routine* found = find_routine(function, type)) return found->name;
    throw TypeError(cat(function, " does not take ", name_of(type), "."));
}

bool StatementWriter::has_native_atomic(const Step& step) const {
    const auto combine = static_cast<Combine>(step.mode);
    if (combine == Combine::multiply) return false;
    if (is_integer(step.type)) return size_of(step.type) >= 4;
    return combine == Combine::add &&
           ((step.type == Scalar::f32 && device_->has("shaderBufferFloat32AtomicAdd")) ||
            (step.type == Scalar::f64 && device_->has("shaderBufferFloat64AtomicAdd")));
}

std::pair<std::string, std::uint32_t> StatementWriter::item_of(const Step& step) const {
    const std::uint32_t size = plan_->references[step.slot].size;
    if (is_atomic(step) && !has_native_atomic(step))
        return size == 8 ? std::pair("uint64_t", 8U) : std::pair("uint", 4U);
    if (size < 4) return {cat(is_signed_integer(step.type) ? "int" : "uint", 8 * size, "_t"), size};
    return {std::string(step.type == Scalar::boolean ? "uint" : type(step.type)), size};
}

std::string_view StatementWriter::extension_for(const Step& step) const {
    const std::uint32_t size = item_of(step).second;
    if (size < 4) return size == 1 ? "GL_EXT_shader_8bit_storage" : "GL_EXT_shader_16bit_storage";
    if (!is_atomic(step)) return {};
    if (is_float(step.type) && has_native_atomic(step)) return "GL_EXT_shader_atomic_float";
    return size == 8 ? "GL_EXT_shader_atomic_int64" : "";
}

std::string StatementWriter::item(const Step& step, std::string_view index) const {
    return cat("ITEM(array", step.slot, ", ", index, ")");
}

std::string StatementWriter::from_item(const Step& step, std::string_view item) const {
    if (step.type == Scalar::boolean) return cat("uint(", item, ") != 0u");
    if (computed_as(step.type) == step.type) return std::string(item);
    if (is_float(step.type)) return cat("from_bits_", suffix_of(step.type), "(uint(", item, "))");
    return cat(type(step.type), "(", item, ")");
}

std::string StatementWriter::to_item(const Step& step, std::string_view value) const {
    const std::string stored = item_of(step).first;
    if (step.type == Scalar::boolean) return cat(stored, "(uint(", value, "))");
    if (computed_as(step.type) != step.type && is_float(step.type))
        return cat(stored, "(to_bits_", suffix_of(step.type), "(", value, "))");
    return cat(stored, "(", value, ")");
}

std::string StatementWriter::load(const Step& step, std::string_view index) const {
    if (step.type == Scalar::f16 && step.varies && only_sums_products(*plan_, *grid_))
        return cat("summand_f16(uint(", item(step, index), "), 0u)");
    return from_item(step, item(step, index));
}

std::pair<std::string_view, std::uint32_t> StatementWriter::vector_of(const Step& step) const {
    const std::uint32_t size =
        plan_->references[step.slot].size * grid_->elements_per_load * grid_->rows_per_thread;
    return {size == 4 ? "uint" : size == 8 ? "uvec2" : "uvec4", size};
}

std::string StatementWriter::vector_item(const Step& step, std::string_view index) const {
    return cat("ITEM_AT(vectors", step.slot, ", arguments.array", step.slot, ", ", index, " >> ",
               std::countr_zero(grid_->elements_per_load * grid_->rows_per_thread), ")");
}

std::string StatementWriter::load_vector(const Step& step, std::string_view index) const {
    return cat("uvec4(", vector_item(step, index), vector_of(step).second == 8 ? ", 0u, 0u)" : ")");
}

std::string StatementWriter::store_vector(const Step& step, std::string_view index,
                                          std::string_view words) const {
    return cat(vector_item(step, index), " = ", vector_of(step).first, "(", words, ");\n");
}

std::string StatementWriter::extract(const Step& step, std::string_view words) const {
    const std::uint32_t size = plan_->references[step.slot].size;
    const std::string word = word_in(words, size);
    if (size >= 4) {
        return cat(routine("from_words", step.type), "(uvec4(", word, ", ",
                   size == 8 ? cat(words, "[2u * c + 1u]") : "0u", ", 0u, 0u))");
    }
    if (step.type == Scalar::f16 && only_sums_products(*plan_, *grid_))
        return cat("summand_f16(", word, ", c % 2u)");
    return from_item(step, cat("bitfieldExtract(", is_signed_integer(step.type) ? "int" : "", "(",
                               word, "), ", bits_in_word(size), ")"));
}

std::string StatementWriter::insert(const Step& step, std::string_view words) const {
    const std::uint32_t size = plan_->references[step.slot].size;
    const std::string word = word_in(words, size), value = value_of(step.inputs[0]);
    if (size >= 4) {
        const std::string bits = cat(routine("to_words", step.type), "(", value, ")");
        return cat(word, " = ", bits, ".x;\n",
                   size == 8 ? cat(words, "[2u * c + 1u] = ", bits, ".y;\n") : "");
    }
    return cat(word, " = bitfieldInsert(", word, ", ",
               is_float(step.type) ? cat("to_bits_", suffix_of(step.type)) : "uint", "(", value,
               "), ", bits_in_word(size), ");\n");
}

std::string StatementWriter::conversion(Scalar from, Scalar to, const std::string& value) const {
    if (is_pair(from) && is_pair(to)) return value;
    if (is_pair(to)) return cat(routine("to_pair", from), "(", value, ")");
    const Routine* direct = find_routine(cat("to_", suffix_of(to)), from);
    if (direct == nullptr && computed_as(from) != computed_as(to))
        direct = find_routine(cat("to_", suffix_of(computed_as(to))), from);
    if (direct == nullptr && computed_as(from) != computed_as(to))
        throw TypeError(cat("Cannot convert ", name_of(from), " to ", name_of(to), "."));
    return narrowed(to, direct != nullptr ? cat(direct->name, "(", value, ")") : value);
}

std::string StatementWriter::subscript(StepId id) const {
    const Step& step = plan_->steps[id];
    const auto [index, earlier, condition] =
        std::array{step.inputs[0], step.inputs[1], step.inputs[2]};
    const Scalar given = plan_->steps[index].type;
    const bool is_long = grid_->wide || size_of(given) == 8;
    const std::string whole = is_long ? "uint64_t" : "uint", value = value_of(index);
    const std::string bound = cat(whole, "(arguments.bound", step.slot, ")");
    const std::string wanted = earlier != no_step     ? cat("ok", earlier)
                               : condition != no_step ? value_of(condition)
                                                      : "live";
    std::string position = cat(whole, "(", value, ")");
    if (is_signed_integer(given)) position += cat(" + (", value, " < 0 ? ", bound, " : 0u)");
    const std::string high = size_of(given) == 8        ? cat("uint(", value, " >> 32)")
                             : is_signed_integer(given) ? cat("uint(", value, " >> 31)")
                                                        : "0u";
    const std::string at = cat("at", id), ok = cat("ok", id);
    return cat(whole, " ", at, " = ", position, ";\n",       //
               "bool ", ok, " = ", at, " < ", bound, ";\n",  //
               "if (!", ok, " && live && ", wanted, ") {\nITEM(faults, 0) = uvec4(", fault_site_,
               "u, uint(", value, "), uint(", bound, "), ", high, ");\n",                       //
               grid_->wide ? cat("ITEM(faults, 1) = uvec4(", bound, " >> 32);\n") : "", "}\n",  //
               "Index ", value_of(id), " = (", ok, " ? Index(", at, ") : 0u) * arguments.step",
               step.slot, " + arguments.origin", step.slot,
               earlier != no_step ? " + " + value_of(earlier) : "", ";\n",  //
               ok, " = ", ok, " && ", wanted, ";\n");
}

std::string StatementWriter::atomic(const Step& step, const std::string& index,
                                    const std::string& value) const {
    const std::uint32_t size = plan_->references[step.slot].size;
    if (has_native_atomic(step)) {
        constexpr std::array functions{"", "atomicAdd", "", "atomicMin", "atomicMax"};
        return cat(functions.at(step.mode), "(", item(step, index), ", ", value, ");\n");
    }
    // Compare and swap the word that holds the element, until no other thread has come between.
    constexpr std::array functions{"", "add", "multiply", "minimum", "maximum"};
    const std::string word = item_of(step).first;
    std::string code, slot = item(step, index), old = "seen", updated;
    if (size < 4) {
        code = cat("Index byte = (", index, ") * ", size, "u + arguments.skew", step.slot,
                   ";\nint shift = int(byte & 3u) * 8;\n");
        slot = item(step, "byte >> 2");
        old = cat("bitfieldExtract(", is_signed_integer(step.type) ? "int(seen)" : "seen",
                  ", shift, ", 8 * size, ")");
    }
    const bool plain = size < 4 || step.type == Scalar::boolean || is_integer(step.type);
    const std::string words = size == 8 ? "uvec4(unpackUint2x32(seen), 0, 0)" : "uvec4(seen)";
    old = plain ? cat(type(step.type), "(", from_item(step, old), ")")
                : cat(routine("from_words", step.type), "(", words, ")");
    updated = narrowed(
        step.type, cat(routine(functions.at(step.mode), step.type), "(", old, ", ", value, ")"));
    if (plain) {
        updated = to_item(step, updated);
        if (size < 4) updated = cat("bitfieldInsert(seen, ", updated, ", shift, ", 8 * size, ")");
    } else {
        updated = cat(routine("to_words", step.type), "(", updated, ")");
        updated = size == 8 ? cat("packUint2x32(", updated, ".xy)") : updated + ".x";
    }
    return cat(code, word, " seen = 0u, found = atomicOr(", slot, ", ", word, "(0));\n",
               "do {\nseen = found;\nfound = atomicCompSwap(", slot, ", seen, ", updated,
               ");\n} while (found != seen);\n");
}

std::string StatementWriter::statement(StepId id, std::string_view index) const {
    const Step& step = plan_->steps[id];
    const std::string first = value_of(step.inputs[0]);
    const auto define = [&](const std::string& value) {
        return cat(type(step.type), " ", value_of(id), " = ", value, ";\n");
    };
    switch (step.op) {
        case Op::load:
            return define(load(step, index));
        case Op::coordinate:
            return define(
                cat("arguments.base", step.slot, " + ", type(step.type), "(", index, ")"));
        case Op::constant:
            return define(
                cat("arguments.constant", step.slot, step.type == Scalar::boolean ? " != 0u" : ""));
        case Op::call: {
            std::vector<std::string> inputs;
            for (const StepId input : step.used()) inputs.push_back(value_of(input));
            return define(
                narrowed(step.type, cat(step.routine->name, "(", text::join(inputs), ")")));
        }
        case Op::convert:
            return define(conversion(plan_->steps[step.inputs[0]].type, step.type, first));
        case Op::subscript:
            return subscript(id);
        case Op::gather:
            return define(load(step, cat(index, " + ", first)));
        case Op::store:
            return cat(item(step, index), " = ", to_item(step, first), ";\n");
        case Op::scatter: {
            const std::string at = cat(index, " + ", first), value = value_of(step.inputs[1]);
            return cat("if (ok", step.inputs[0], ") {\n",
                       is_atomic(step) ? atomic(step, at, value)
                                       : cat(item(step, at), " = ", to_item(step, value), ";\n"),
                       "}\n");
        }
        default:
            throw std::logic_error("a reduction is not one statement");
    }
}

}  // namespace pumice::array
