#include "function/wrapper.hpp"

#include <algorithm>
#include <utility>

#include "function/dialect.hpp"
#include "function/operands.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::function {
namespace {

using text::cat;
using Meaning = Field::Meaning;

constexpr const char* invocation = "pumice_index";

std::string variable_name(std::size_t parameter) { return cat("pumice_value", parameter); }
std::string coordinate_name(std::size_t axis) { return cat("pumice_coordinate", axis); }

/// Returns the scalar in which an array holds a leaf.
Scalar stored_scalar(const Part& leaf) {
    return leaf.element->scalar == Scalar::boolean ? Scalar::u32 : leaf.element->scalar;
}

std::uint32_t unused_set(const Interface& interface) {
    std::uint32_t set = 0;
    while (std::ranges::find(interface.parameters, set, &Parameter::set) !=
           interface.parameters.end()) {
        ++set;
    }
    return set;
}

class WrapperWriter {
public:
    WrapperWriter(const WrapperPlan& plan, const Shader& shader)
        : plan_(plan),
          declaration_(plan.callable->declaration),
          interface_(shader.interface()),
          dialect_(shader.language()) {}

    Wrapper write() {
        const std::string count = field(Meaning::count);
        body_ = cat("if (", invocation, " >= ", count, ") { return; }\n");
        write_coordinates();
        for (std::size_t operand = 0; operand < plan_.accesses.size(); ++operand)
            write_address(operand);
        const std::string call = declare_arguments();
        write_moves(false);
        body_ += declaration_.result
                     ? dialect_.variable(declaration_.result->spelling,
                                         variable_name(declaration_.parameters.size()), call)
                     : cat(call, ";\n");
        write_moves(true);
        declare_resources();
        wrapper_.source = cat(declaration_.prelude, "\n", globals_,
                              dialect_.entry_point(invocation), body_, "}\n");
        return std::move(wrapper_);
    }

private:
    /// Where the values of an operand are: the variable that has the index of the element's first
    /// item, and the strides of the leaf's own axes. For numbers, `strides` lists the values.
    struct Address {
        std::string first{};
        std::vector<std::string> strides{};
    };

    /// Adds a member to the block of numbers, and returns the expression that reads it.
    std::string field(Meaning meaning, std::size_t operand = 0, std::size_t index = 0,
                      Scalar type = Scalar::u32) {
        const std::string name = cat("pumice_n", wrapper_.fields.size());
        const std::size_t size = size_of(type), offset = round_up(wrapper_.block_size, size);
        wrapper_.fields.push_back({meaning, operand, index, offset, size});
        wrapper_.block_size = offset + size;
        members_ += dialect_.member(dialect_.type(type), name);
        return cat(block_name, ".", name);
    }

    void declare_index(const std::string& name, const std::string& value) {
        body_ += dialect_.variable(dialect_.type(Scalar::u32), name, value);
    }

    void write_coordinates() {
        if (plan_.rank == 0) return;
        const std::string rest = coordinate_name(0);
        declare_index(rest, invocation);
        for (std::size_t axis = plan_.rank - 1; axis > 0; --axis) {
            const std::string length = field(Meaning::length, 0, axis);
            declare_index(coordinate_name(axis), cat(rest, " % ", length));
            body_ += cat(rest, " = ", rest, " / ", length, ";\n");
        }
    }

    void write_address(std::size_t operand) {
        const Access& access = plan_.accesses[operand];
        const Part& leaf = *access.leaf;
        if (dialect_.type(leaf.element->scalar).empty()) {
            throw TypeError(cat("Cannot call ", declaration_.text, ": '", leaf.path, "' holds ",
                                leaf.scalar_name,
                                ", which an argument cannot be. Declare a resource of that type, "
                                "and give it in 'bind'."));
        }
        Address& address = addresses_.emplace_back();
        if (access.mode == Access::Mode::numbers) {
            for (std::size_t index = 0; index < product(leaf.shape); ++index) {
                address.strides.push_back(
                    field(Meaning::number, operand, index, number_type(leaf.element->scalar)));
            }
            return;
        }
        std::string first = field(Meaning::offset, operand);
        if (access.mode == Access::Mode::dense) {
            first += cat(" + ", invocation, " * ", product(leaf.shape) / access.width, "u");
        } else {
            for (std::size_t axis = 0; axis < plan_.rank; ++axis)
                first +=
                    cat(" + ", coordinate_name(axis), " * ", field(Meaning::stride, operand, axis));
        }
        address.first = cat("pumice_first", operand);
        declare_index(address.first, first);
        for (std::size_t axis = 0; axis < leaf.shape.size(); ++axis) {
            const std::uint64_t inner = product(std::span(leaf.shape).subspan(axis + 1));
            address.strides.push_back(access.is_packed ? cat(inner / access.width, "u")
                                                       : field(Meaning::own_stride, operand, axis));
        }
    }

    /// Declares a variable for each argument, and returns the call that passes them.
    std::string declare_arguments() {
        std::vector<std::string> arguments;
        for (std::size_t index = 0; index < plan_.arity; ++index) {
            const compile::FunctionParameter& parameter = declaration_.parameters[index];
            const std::string name = variable_name(index);
            if (parameter.is_global) {
                globals_ += dialect_.global(parameter.spelling, name);
            } else {
                body_ += dialect_.variable(parameter.spelling, name);
            }
            arguments.push_back(cat(parameter.before, name, parameter.after));
        }
        return cat(declaration_.callee, "(", text::join(arguments), ")");
    }

    /// A Cursor is a place in a leaf, both in the wrapper's variable and in the operand.
    struct Cursor {
        std::size_t step = 0, axis = 0;
        std::string variable, item;
        /// The position in row-major order, as long as no loop has been opened.
        std::size_t position = 0;
    };

    void write_moves(bool stores) {
        for (std::size_t operand = 0; operand < plan_.accesses.size(); ++operand) {
            const Part& leaf = *plan_.accesses[operand].leaf;
            if (!(stores ? leaf.is_written : leaf.is_read)) continue;
            write_moves(operand, stores,
                        {0, 0, variable_name(leaf.parameter), addresses_[operand].first});
        }
    }

    /// Writes the loads or the stores of all the scalars from `at` on.
    void write_moves(std::size_t operand, bool stores, Cursor at) {
        const Access& access = plan_.accesses[operand];
        const Part& leaf = *access.leaf;
        if (at.step == leaf.steps.size() - (access.width > 1 ? 1 : 0))
            return write_move(operand, stores, at);
        const Step& step = leaf.steps[at.step++];
        if (step.from == Type::Kind::structure) {
            at.variable += cat(".", step.member);
            return write_moves(operand, stores, at);
        }
        const auto along_axis = [&](Cursor next, const std::string& index, std::size_t number) {
            if (access.mode != Access::Mode::numbers && index != "0u")
                next.item += cat(" + ", index, " * ", addresses_[operand].strides[next.axis]);
            next.position = (next.position * leaf.shape[next.axis++]) + number;
            return next;
        };
        const std::uint64_t length = leaf.shape[at.axis];
        if (step.from == Type::Kind::array && product(leaf.shape) > max_unrolled_scalars) {
            const std::string counter = cat("pumice_counter", loops_++);
            Cursor next = along_axis(at, counter, 0);
            next.variable += cat("[", counter, "]");
            body_ += dialect_.loop(counter, length);
            write_moves(operand, stores, next);
            body_ += "}\n";
            return;
        }
        for (std::size_t row = 0; row < length; ++row) {
            Cursor next = along_axis(at, cat(row, "u"), row);
            if (step.from != Type::Kind::matrix) {
                next.variable += step.from == Type::Kind::array ? dialect_.array_element(row)
                                                                : cat("[", row, "]");
                write_moves(operand, stores, next);
                continue;
            }
            for (std::size_t column = 0; column < leaf.shape[next.axis]; ++column) {
                Cursor element = along_axis(next, cat(column, "u"), column);
                element.variable += dialect_.matrix_element(cat(row), cat(column));
                write_moves(operand, stores, element);
            }
        }
    }

    void write_move(std::size_t operand, bool stores, const Cursor& at) {
        const Access& access = plan_.accesses[operand];
        const Part& leaf = *access.leaf;
        const std::string item = access.mode == Access::Mode::numbers
                                     ? addresses_[operand].strides[at.position]
                                     : cat(array_name(access.array), "[", at.item, "]");
        const std::string& source = stores ? at.variable : item;
        const std::string value =
            access.width > 1 ? source
            : stores         ? dialect_.convert(stored_scalar(leaf), {}, source)
                             : dialect_.convert(leaf.element->scalar, leaf.scalar_name, source);
        body_ += cat(stores ? item : at.variable, " = ", value, ";\n");
    }

    void declare_resources() {
        BindingPoint place{unused_set(interface_), 0};
        globals_ += dialect_.uniform_block(block_name, members_, place);
        for (std::size_t& array = wrapper_.array_count;; ++array) {
            const Access* user = nullptr;
            for (const Access& access : plan_.accesses) {
                if (access.mode != Access::Mode::numbers && access.array == array &&
                    (user == nullptr || access.leaf->is_written)) {
                    user = &access;
                }
            }
            if (user == nullptr) return;
            ++place.binding;
            globals_ += dialect_.array(dialect_.type(stored_scalar(*user->leaf), user->width),
                                       array_name(array), place, user->leaf->is_written);
        }
    }

    const WrapperPlan& plan_;
    const compile::FunctionDeclaration& declaration_;
    const Interface& interface_;
    Dialect dialect_;
    Wrapper wrapper_;
    std::vector<Address> addresses_;
    std::string members_, globals_, body_;
    std::size_t loops_ = 0;
};

}  // namespace

std::string array_name(std::size_t index) { return cat("pumice_array", index); }

Wrapper write_wrapper(const WrapperPlan& plan, const Shader& shader) {
    return WrapperWriter(plan, shader).write();
}

}  // namespace pumice::function
