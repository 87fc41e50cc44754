// Contractions of labelled axes, and Einstein's notation for them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/products/contraction.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/statistics.hpp"
#include "runtime/buffers/buffer_state.hpp"

namespace pumice::numpy {
namespace {

bool contains(const Labels& labels, int label) {
    return std::ranges::find(labels, label) != labels.end();
}

Labels joined(Labels first, const Labels& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// Returns a view whose axes have the labels in `order`. Axes that share a label become their
/// diagonal, an axis whose label is not there is fixed at index 0, and a new label gets length 1.
Buffer arranged(const Buffer& x, const Labels& labels, const Labels& order) {
    const layout::Strided& from = runtime::description_of(x).view;
    layout::Strided view{Shape(order.size(), 1), Strides(order.size()), from.offset};
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
        for (std::size_t source = 0; source < labels.size(); ++source) {
            if (labels[source] != order[axis]) continue;
            view.shape[axis] = from.shape[source];
            view.strides[axis] += from.strides[source];
        }
    }
    return runtime::strided_view_of(x, std::move(view));
}

/// Appends the lengths of some of a tensor's axes to `shape`, and returns their product.
std::int64_t append_lengths(const Tensor& x, const Labels& labels,
                            std::vector<std::int64_t>& shape) {
    std::int64_t count = 1;
    for (const int label : labels) {
        const auto axis = std::ranges::find(x.labels, label) - x.labels.begin();
        shape.push_back(static_cast<std::int64_t>(x.values.shape().begin()[axis]));
        count *= shape.back();
    }
    return count;
}

/// Sums a tensor over the axes whose labels are not `kept`.
Tensor summed_except(const Tensor& x, const Labels& kept) {
    std::vector<std::int64_t> axes;
    Labels labels;
    for (std::size_t axis = 0; axis < x.labels.size(); ++axis) {
        if (contains(kept, x.labels[axis])) {
            labels.push_back(x.labels[axis]);
        } else {
            axes.push_back(static_cast<std::int64_t>(axis));
        }
    }
    if (axes.empty()) return x;
    const Scalar type = summed_as(x.values.dtype()->scalar);
    return {sum(x.values, {.axis = std::move(axes), .dtype = type}), std::move(labels)};
}

/// An Einsum is the parsed operands and output of one call. A letter's label is its code, and the
/// axes of an ellipsis have negative labels, which end at -1.
class Einsum {
public:
    Einsum(std::string_view subscripts, const std::vector<Buffer>& operands)
        : subscripts_(subscripts) {
        std::string terms(subscripts);
        std::erase(terms, ' ');
        const std::size_t arrow = terms.find("->");
        const std::vector<Labels> labels = parse_inputs(terms.substr(0, arrow), operands);
        if (arrow == std::string::npos) {
            find_output(labels);
        } else {
            parse_output(terms.substr(arrow + 2));
        }
        type_ = scalar_of("einsum", operands.front());
        for (const Buffer& x : operands)
            type_ = promote_types(type_, product_type("einsum", operands.front(), x));
        // Only a product that is the last step may be rounded to 16 bits.
        const Scalar type = operands.size() > 2 ? summed_as(type_) : type_;
        for (std::size_t i = 0; i < operands.size(); ++i)
            add_tensor(converted(operands[i], type), labels[i]);
    }

    Buffer evaluate() && {
        const bool is_view = tensors_.size() == 1 && tensors_[0].labels.size() == output_.size();
        while (tensors_.size() > 1) contract_cheapest_pair();
        const Tensor last = summed_except(tensors_[0], output_);
        const Buffer result =
            last.labels == output_ ? last.values : arranged(last.values, last.labels, output_);
        return finished(is_view ? result : array::packed(result), type_);
    }

private:
    [[noreturn]] void fail(std::string_view why) const {
        throw ValueError(text::cat("einsum: in '", subscripts_, "', ", why, "."));
    }

    /// Returns the labels of one term, whose ellipsis, if it has one, stands for `unnamed` axes.
    Labels parse_term(std::string_view term, std::size_t unnamed) const {
        Labels labels;
        const std::size_t ellipsis = term.find("...");
        for (std::size_t at = 0; at < term.size(); ++at) {
            const char letter = term[at];
            if (at == ellipsis) {
                for (int label = -static_cast<int>(unnamed); label < 0; ++label)
                    labels.push_back(label);
                at += 2;
            } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
                labels.push_back(static_cast<unsigned char>(letter));
            } else {
                fail(text::cat("'", term, "' may hold only letters and one '...'"));
            }
        }
        return labels;
    }

    std::vector<Labels> parse_inputs(std::string_view terms, const std::vector<Buffer>& operands) {
        const auto count = static_cast<std::size_t>(std::ranges::count(terms, ',')) + 1;
        if (count != operands.size())
            fail(text::cat("there are ", count, " terms for ", operands.size(), " operands"));
        std::vector<Labels> inputs;
        for (const Buffer& x : operands) {
            const std::string_view term = terms.substr(0, terms.find(','));
            terms.remove_prefix(std::min(term.size() + 1, terms.size()));
            const std::size_t ndim = x.shape().size(), named = parse_term(term, 0).size();
            const std::size_t unnamed = ndim - std::min(named, ndim);
            inputs.push_back(parse_term(term, unnamed));
            if (inputs.back().size() != ndim)
                fail(text::cat("'", term, "' does not fit the shape ", shape_text(x.shape())));
            unnamed_ = std::max(unnamed_, unnamed);
            note_lengths(inputs.back(), x.shape());
        }
        return inputs;
    }

    void note_lengths(const Labels& labels, const Shape& shape) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const int label = labels[axis];
            std::uint64_t& length = lengths_.try_emplace(label, 1).first->second;
            const auto first = std::ranges::find(labels, label) - labels.begin();
            // Operands broadcast against each other, but the axes of a diagonal do not.
            std::uint64_t other = shape.begin()[first];
            if (other == shape[axis] && other != 1 && length != 1) other = length;
            if (other != shape[axis]) {
                fail(text::cat("the axes of '",
                               label < 0 ? "..." : std::string(1, static_cast<char>(label)),
                               "' have lengths ", other, " and ", shape[axis]));
            }
            if (length == 1) length = shape[axis];
        }
    }

    /// Keeps the axes of the ellipsis, and then the letters that occur once, in sorted order.
    void find_output(const std::vector<Labels>& inputs) {
        Labels all;
        for (const Labels& labels : inputs) all = joined(std::move(all), labels);
        for (const auto& [label, length] : lengths_) {
            if (label < 0 || std::ranges::count(all, label) == 1) output_.push_back(label);
        }
    }

    void parse_output(std::string_view term) {
        output_ = parse_term(term, unnamed_);
        if (unnamed_ > 0 && !contains(output_, -1)) fail("the output lacks the operands' '...'");
        for (const int label : output_) {
            if (!lengths_.contains(label)) fail("the output has a letter that no operand has");
            if (std::ranges::count(output_, label) > 1) fail("the output repeats a letter");
        }
    }

    /// Adds an operand, with its diagonals taken, and without the axes along which it is broadcast.
    void add_tensor(const Buffer& x, const Labels& labels) {
        Labels distinct;
        for (std::size_t axis = 0; axis < labels.size(); ++axis) {
            if (!contains(distinct, labels[axis]) && x.shape()[axis] == lengths_.at(labels[axis]))
                distinct.push_back(labels[axis]);
        }
        tensors_.push_back({arranged(x, labels, distinct), distinct});
    }

    /// Returns the labels that are still needed once two of the tensors have been multiplied.
    Labels needed_after(std::size_t first, std::size_t second) const {
        Labels needed = output_;
        for (std::size_t i = 0; i < tensors_.size(); ++i) {
            if (i != first && i != second) needed = joined(std::move(needed), tensors_[i].labels);
        }
        return needed;
    }

    double size_of_product(std::size_t first, std::size_t second) const {
        const Labels needed = needed_after(first, second);
        const Labels both = joined(tensors_[first].labels, tensors_[second].labels);
        double size = 1;
        for (const auto& [label, length] : lengths_) {
            if (contains(both, label) && contains(needed, label))
                size *= static_cast<double>(length);
        }
        return size;
    }

    void contract_cheapest_pair() {
        std::size_t first = 0, second = 1;
        double least = std::numeric_limits<double>::infinity();
        for (std::size_t j = 1; j < tensors_.size(); ++j) {
            for (std::size_t i = 0; i < j; ++i) {
                const double size = size_of_product(i, j);
                if (size >= least) continue;
                least = size;
                first = i;
                second = j;
            }
        }
        const Labels needed = needed_after(first, second);
        const Tensor &a = tensors_[first], &b = tensors_[second];
        tensors_[first] = contract(summed_except(a, joined(needed, b.labels)),
                                   summed_except(b, joined(needed, a.labels)), needed);
        tensors_.erase(tensors_.begin() + static_cast<std::ptrdiff_t>(second));
    }

    std::string_view subscripts_;
    std::map<int, std::uint64_t> lengths_;
    /// The most axes that an ellipsis stands for.
    std::size_t unnamed_ = 0;
    Labels output_;
    std::vector<Tensor> tensors_;
    Scalar type_ = Scalar::boolean;
};

}  // namespace

Tensor contract(const Tensor& a, const Tensor& b, const Labels& kept) {
    Labels batch, rows, summed, columns;
    for (const int label : a.labels) {
        Labels& shared = contains(kept, label) ? batch : summed;
        (contains(b.labels, label) ? shared : rows).push_back(label);
    }
    for (const int label : b.labels) {
        if (!contains(a.labels, label)) columns.push_back(label);
    }
    Labels labels = joined(joined(batch, rows), columns);
    if (summed.empty()) {
        return {
            multiply(arranged(a.values, a.labels, labels), arranged(b.values, b.labels, labels)),
            labels};
    }
    std::vector<std::int64_t> shape, depths;
    const std::int64_t count = append_lengths(a, batch, shape);
    const std::int64_t height = append_lengths(a, rows, shape);
    const std::int64_t width = append_lengths(b, columns, shape);
    const std::int64_t depth = append_lengths(a, summed, depths);
    const Buffer left = arranged(a.values, a.labels, joined(joined(batch, rows), summed));
    const Buffer right = arranged(b.values, b.labels, joined(joined(batch, summed), columns));
    const Buffer product =
        matmul(reshape(left, {count, height, depth}), reshape(right, {count, depth, width}));
    return {reshape(product, shape), std::move(labels)};
}

Buffer einsum(std::string_view subscripts, const std::vector<Buffer>& operands) {
    return Einsum(subscripts, operands).evaluate();
}

}  // namespace pumice::numpy
