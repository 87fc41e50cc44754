#include "ops/matmul/index_checks.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "array/index_faults.hpp"
#include "pumice/error.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

bool mentions(std::span<const Token> tokens, std::string_view name) {
    return std::ranges::find(tokens, name) != tokens.end();
}

/// An IndexChecker holds one expression, taken apart.
class IndexChecker {
public:
    IndexChecker(std::string_view code, const EpilogueArrays& arrays, const ResultShape& shape)
        : tokens_(tokens_of(code)),
          subscripts_(subscripts_of(tokens_)),
          arrays_(arrays),
          shape_(shape) {}

    /// Macros could hide a subscript.
    void refuse_directives() const {
        if (!mentions(tokens_, "#")) return;
        throw CompileError(
            "matmul: an epilogue is one GLSL expression, and cannot have a preprocessor directive. "
            "Pass constants through 'bind'.");
    }

    /// The position along a missing axis is always 0. That is a mistake if it alone indexes an axis
    /// of several elements, or is computed with where the other position never is.
    void refuse_missing_axis() const {
        if (!shape_.missing_axis) return;
        const std::string_view missing = position_names.at(*shape_.missing_axis);
        const std::string_view present = position_names.at(1 - *shape_.missing_axis);
        std::vector<Token> outside_indices = tokens_;
        bool mistaken = false;
        for (const Subscript& subscript : subscripts_) {
            const std::optional<std::uint64_t> length = length_of(subscript);
            const std::span<const Token> index = index_of(subscript);
            if (!length) continue;
            mistaken = mistaken || (*length > 1 && mentions(index, missing) &&
                                    !mentions(index, present) && !mentions(index, "batch"));
            std::ranges::fill(std::span(outside_indices).subspan(subscript.open, index.size() + 1),
                              Token());
        }
        if (!mistaken && (!mentions(outside_indices, missing) || mentions(tokens_, present)))
            return;
        throw BindingError(
            text::cat("matmul: '", *shape_.missing_axis == 0 ? "a" : "b",
                      "' is a vector, so the epilogue's '", missing,
                      "' is always 0. The position along the result's last axis is '", present,
                      "'. Use that, or write 0 if that is what is meant."));
    }

    /// Refuses the index that is certain to go furthest out of range, if there is one.
    void refuse_certain_faults() const {
        std::string message;
        std::int64_t furthest = -1;
        for (const Subscript& subscript : subscripts_) {
            const std::optional<IndexRange> range = range_of(index_of(subscript), shape_.lengths);
            if (subscript.conditional || !range || !length_of(subscript) || is_safe(subscript))
                continue;
            const std::int64_t reach = std::max(range->greatest, -range->least);
            if (reach <= furthest) continue;
            furthest = reach;
            message = text::cat("matmul: '", subscript.name, "' has shape ",
                                shape_text(array_of(subscript)->second.shape()),
                                ", but the epilogue indexes its axis ", subscript.axis, " by '",
                                text_of(index_of(subscript)), "', which ",
                                range->least < 0
                                    ? text::cat("goes down to ", range->least,
                                                ". Indices start at 0, and do not wrap.")
                                    : text::cat("needs a length of ", range->greatest + 1, "."));
        }
        if (!message.empty()) throw BindingError(message);
    }

    std::optional<std::string> checked_code(const Device& device) const {
        // Each bracket of a subscript that needs a check gets a replacement.
        std::vector<std::string> replacements = renamed_tokens();
        const std::vector<std::string> unchecked = replacements;
        bool any = false;
        for (const Subscript& subscript : subscripts_) {
            if (is_safe(subscript)) continue;
            any = true;
            const std::uint32_t site = device.attachment<array::IndexFaults>().add_site(
                {"matmul: out-of-bounds read of " + describe(subscript),
                 "The product is not valid. Guard the index with `?:`, or bind more data."});
            replacements[subscript.open] = "[pumice_index((";
            replacements[subscript.close] =
                text::cat("), ", length_code(subscript, unchecked), ", ", site, "u)]");
        }
        return any ? std::optional(join(replacements, 0, tokens_.size())) : std::nullopt;
    }

private:
    std::span<const Token> index_of(const Subscript& subscript) const {
        return std::span(tokens_).subspan(subscript.open + 1, subscript.close - subscript.open - 1);
    }

    static std::string_view text_of(std::span<const Token> tokens) {
        if (tokens.empty()) return {};
        return {std::to_address(tokens.front().begin()), std::to_address(tokens.back().end())};
    }

    EpilogueArrays::const_iterator array_of(const Subscript& subscript) const {
        return std::ranges::find(arrays_, subscript.name, &EpilogueArrays::value_type::first);
    }

    /// Returns the length that the index must stay below, if it indexes a bound array.
    std::optional<std::uint64_t> length_of(const Subscript& subscript) const {
        const auto array = array_of(subscript);
        if (array == arrays_.end() || subscript.axis >= array->second.shape().size()) return {};
        return array->second.shape()[subscript.axis];
    }

    bool is_safe(const Subscript& subscript) const {
        const std::optional<std::uint64_t> length = length_of(subscript);
        const std::optional<IndexRange> range = range_of(index_of(subscript), shape_.lengths);
        return length && range && range->least >= 0 && std::cmp_less(range->greatest, *length);
    }

    std::string describe(const Subscript& subscript) const {
        const auto part = [&](std::size_t end) {
            return text_of(std::span(tokens_).subspan(subscript.start, end - subscript.start));
        };
        return text::cat(length_of(subscript)
                             ? text::cat("'", subscript.name, "' along its axis ", subscript.axis)
                             : text::cat("'", part(subscript.open), "'"),
                         ", in the epilogue's ", part(subscript.close + 1));
    }

    /// Returns the tokens with the shader's names for the bound arrays.
    std::vector<std::string> renamed_tokens() const {
        std::vector<std::string> renamed(tokens_.begin(), tokens_.end());
        for (std::size_t at = 0; at < tokens_.size(); ++at) {
            const auto array = array_of({.name = tokens_[at]});
            if (array == arrays_.end() || (at > 0 && tokens_[at - 1] == ".")) continue;
            renamed[at] = array_name(array - arrays_.begin());
        }
        return renamed;
    }

    /// Returns GLSL for the length of what is indexed. That of a first axis is a uniform, so that
    /// one kernel serves all its lengths.
    std::string length_code(const Subscript& subscript,
                            const std::vector<std::string>& renamed) const {
        const std::optional<std::uint64_t> length = length_of(subscript);
        if (!length)
            return text::cat("uint(", join(renamed, subscript.start, subscript.open), ".length())");
        return subscript.axis == 0 ? length_name(array_of(subscript) - arrays_.begin())
                                   : text::cat(*length, "u");
    }

    /// Joins a range of replacements for the tokens, with a space wherever the tokens had a gap.
    std::string join(const std::vector<std::string>& replacements, std::size_t first,
                     std::size_t end) const {
        std::string code;
        for (std::size_t at = first; at < end; ++at) {
            if (at > first && tokens_[at - 1].data() + tokens_[at - 1].size() != tokens_[at].data())
                code += ' ';
            code += replacements[at];
        }
        return code;
    }

    std::vector<Token> tokens_;
    std::vector<Subscript> subscripts_;
    const EpilogueArrays& arrays_;
    const ResultShape& shape_;
};

}  // namespace

std::string array_name(std::size_t index) { return text::cat("pumice_array", index); }
std::string length_name(std::size_t index) { return text::cat("pumice_length", index); }

std::optional<std::string> with_index_checks(const std::string& expression,
                                             const EpilogueArrays& arrays, const ResultShape& shape,
                                             const Device& device) {
    const std::string code = without_comments(expression);
    const IndexChecker checker(code, arrays, shape);
    checker.refuse_directives();
    checker.refuse_missing_axis();
    checker.refuse_certain_faults();
    return checker.checked_code(device);
}

}  // namespace pumice::ops
