// Turns the chosen columns of a table into an array, and refuses numbers that have two readings.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>

#include "io/tables/csv_columns.hpp"
#include "io/tables/csv_numbers.hpp"
#include "layout/packing/axes.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/csv.hpp"
#include "pumice/error.hpp"
#include "pumice/raw.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using io::CsvRow;
using io::CsvRows;
using io::quoted_cell;
using text::cat;
using Columns = std::vector<std::size_t>;

/// Spreadsheets write larger integers with an exponent, and drop their last digits.
constexpr double largest_float_as_integer = 1e11;

/// A Cell is the text of one cell, and where it is.
struct Cell {
    std::uint64_t line = 0;
    std::size_t column = 0;
    std::string_view text{};
};

[[noreturn]] void fail_at(const CsvRows& rows, const Cell& cell, std::string_view problem) {
    const bool named = !rows.header().empty() && !rows.header()[cell.column].empty();
    rows.fail(cell.line, cat(cell.text.empty() ? "the cell" : quoted_cell(cell.text), " in column ",
                             named ? quoted_cell(rows.header()[cell.column]) : cat(cell.column + 1),
                             " ", problem));
}

/// Returns the number in a cell, or throws an Error that says what is wrong with it.
Value number_in(const CsvRows& rows, const Cell& cell) {
    if (std::optional<Value> number = io::parse_cell(cell.text)) return std::move(*number);
    if (cell.text.empty()) fail_at(rows, cell, "is empty. Give it a number, or nan.");
    const bool has_digits = cell.text.find_first_of("0123456789") != cell.text.npos;
    fail_at(rows, cell,
            has_digits
                ? "is not a plain number. Save it without a unit, a currency or marks between "
                  "thousands, or leave its column out."
                : "is not a number. Give it one, or nan; leave its column out; or if this is "
                  "the header, remove the lines above it.");
}

/// Calls `visit(cell, index)` for the chosen cells of each row.
template <class Visit>
void for_each_cell(const CsvRows& rows, const Columns& columns, const Visit& visit) {
    rows.for_each([&](const CsvRow& row) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
            const std::size_t column = columns[i];
            visit(Cell{row.line, column, column < row.cells.size() ? row.cells[column] : ""}, i);
        }
    });
}

/// A Survey looks at all the numbers before any is stored, since the meaning of one may depend on
/// the others.
class Survey {
public:
    Survey(const CsvRows& rows, const Columns& columns) : rows_(rows) {
        for_each_cell(rows, columns, [&](const Cell& cell, std::size_t /*index*/) { add(cell); });
        check_marks();
    }

    /// Returns the first scalar of int64, uint64 and float64 that holds all the numbers.
    Scalar common_scalar() const {
        if (!has_float_ && !beyond_int64_) return Scalar::i64;
        if (!has_float_ && !has_negative_) return Scalar::u64;
        if (beyond_double_) {
            fail_at(rows_, *beyond_double_,
                    "would be rounded, as no one type holds it and the other numbers. Read its "
                    "column by itself.");
        }
        return Scalar::f64;
    }

private:
    /// A Mark holds the first number that has a point or a comma, and whether any shows that this
    /// is the decimal mark.
    struct Mark {
        std::optional<Cell> first;
        bool is_decimal = false;
    };

    void add(const Cell& cell) {
        const Value number = number_in(rows_, cell);
        has_negative_ = has_negative_ || cell.text.starts_with('-');
        beyond_int64_ = beyond_int64_ || number.get_if<std::uint64_t>() != nullptr;
        if (number.get_if<double>() == nullptr) {
            const std::uint64_t size = magnitude(number);
            if (!beyond_double_ && size > std::uint64_t{1} << 53) beyond_double_ = cell;
            return;
        }
        has_float_ = true;
        const std::size_t at = cell.text.find_first_of(".,");
        if (at == cell.text.npos) return;
        Mark& mark = cell.text[at] == '.' ? point_ : comma_;
        if (!mark.first) mark.first = cell;
        mark.is_decimal = mark.is_decimal || !io::may_group_thousands(cell.text);
    }

    static std::uint64_t magnitude(const Value& integer) {
        if (const auto* natural = integer.get_if<std::uint64_t>()) return *natural;
        const auto* value = integer.get_if<std::int64_t>();
        const auto bits = static_cast<std::uint64_t>(value != nullptr ? *value : 0);
        return value != nullptr && *value < 0 ? -bits : bits;
    }

    void check_marks() const {
        if (point_.first && comma_.first) {
            const bool blame_comma = point_.is_decimal || !comma_.is_decimal;
            const Cell& other = blame_comma ? *point_.first : *comma_.first;
            fail_at(rows_, blame_comma ? *comma_.first : *point_.first,
                    cat("has another mark than ", quoted_cell(other.text), " on line ", other.line,
                        ". Use one decimal mark, and none between thousands."));
        }
        // Spreadsheets that put points between thousands put semicolons between cells.
        const Mark& mark = comma_.first ? comma_ : point_;
        if (!mark.first || mark.is_decimal || (!comma_.first && rows_.separator() != ';') ||
            (!comma_.first && rows_.width() == 1 && !rows_.separator_is_stated())) {
            return;
        }
        std::string whole(mark.first->text);
        whole.erase(whole.size() - 4, 1);
        fail_at(rows_, *mark.first,
                cat("may have a decimal mark, or one between thousands. Write it as ", whole,
                    ", or as ", mark.first->text, "0."));
    }

    const CsvRows& rows_;
    Mark point_, comma_;
    bool has_float_ = false, has_negative_ = false, beyond_int64_ = false;
    std::optional<Cell> beyond_double_;
};

/// Returns the bytes of a cell's number as the scalar `type`.
std::array<std::byte, 8> encoded(const CsvRows& rows, const Cell& cell, const Type& type) {
    Value number = number_in(rows, cell);
    const auto* real = number.get_if<double>();
    // A table does not tell 2.0 from 2: NumPy writes integers as floats unless it is told not to.
    if (real != nullptr && !is_float(type.scalar) && std::trunc(*real) == *real) {
        if (std::abs(*real) >= largest_float_as_integer) {
            fail_at(rows, cell,
                    cat("does not fit ", name_of(type.scalar),
                        ", or may have lost digits. Save it with all its digits and no exponent."));
        }
        number = static_cast<std::int64_t>(*real);
    }
    try {
        return layout::encode(type, number);
    } catch (const layout::Mismatch& mismatch) {
        fail_at(rows, cell, cat("is for a value that ", mismatch.problem));
    }
}

/// Stores the chosen cells of each row in an element of `values`, as `fields` say.
void fill(const CsvRows& rows, const Columns& columns, const std::vector<io::Field>& fields,
          const Array& values) {
    std::byte* row = values.data;
    for_each_cell(rows, columns, [&](const Cell& cell, std::size_t index) {
        const io::Field& field = fields[index];
        std::memcpy(row + field.offset, encoded(rows, cell, *field.type).data(), field.type->size);
        if (index + 1 == fields.size()) row += values.strides[0];
    });
}

/// Returns a warning if a table without a header may also be read in another way. Throws if
/// that way is as likely.
std::string second_reading(const CsvRows& rows, std::string_view file_name,
                           const CsvOptions& options) {
    if (rows.assumes_decimal_commas()) {
        return "is read as one column with decimal commas. If its first line is a title, remove "
               "that; if not, add a first line 'sep=;' to say so.";
    }
    if (!rows.header().empty()) return {};
    bool first = true, counts_up = true, floats_below = rows.height() > 1, pairs = true;
    rows.for_each([&](const CsvRow& row) {
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            const bool integer = io::is_integer_cell(row.cells[i]);
            if (first) counts_up = counts_up && row.cells[i] == std::to_string(i);
            floats_below = floats_below && (first || !integer);
            pairs = pairs && integer && !(i == 1 && row.cells[i].starts_with('-'));
        }
        first = false;
    });
    const std::string numbered =
        cat("starts with the row ", rows.width() == 1 ? "0" : "0, 1, ...",
            ", which may be data or a header by pandas. Save it with header=False, or if it is "
            "data, write 0.0 for its first 0.");
    if (counts_up && floats_below) throw Error(cat("'", file_name, "' ", numbered));
    // Many a single column of integers starts with 0.
    const bool may_be_header = counts_up && rows.width() > 1 && rows.height() > 1;
    const Type* type = options.type.get();
    const bool takes_floats = type == nullptr || (type->kind == Type::Kind::array &&
                                                  type->element->kind == Type::Kind::scalar &&
                                                  is_float(type->element->scalar));
    if (pairs && takes_floats && rows.width() == 2 && rows.separator() == ',' &&
        !rows.separator_is_stated()) {
        return cat(
            "is read as two columns of integers. If its commas are decimal marks, add a first "
            "line 'sep=;', and if not, 'sep=,'.",
            may_be_header ? " It also " + numbered : "");
    }
    return may_be_header ? cat("is read whole, but ", numbered) : "";
}

/// Returns the scalar or the struct of which each value in the table is one, or null if that is
/// open. A struct that only wraps an array, as a GLSL block does, stands for the array.
TypePtr element_for(CsvOptions& options) {
    TypePtr& type = options.type;
    if (!type) return nullptr;
    while (type->members.size() == 1 && type->members[0].type->kind == Type::Kind::array)
        type = type->members[0].type;
    const TypePtr element = layout::dimensions_of(type).element;
    if (has_runtime_array(*element)) {
        throw BindingError(cat("A table cannot fill ", element->name, ", which ends in a run-time ",
                               "array. Bind it to the member '", element->members.back().name,
                               "'."));
    }
    if (is_complex(element->scalar))
        throw BindingError("A table has no complex numbers. Use a .npy file.");
    return layout::host_array_type(element).element;
}

}  // namespace

CsvTable parse_csv(std::string_view text, std::string_view file_name, const CsvOptions& options) {
    CsvOptions wanted = options;
    TypePtr element = element_for(wanted);
    const CsvRows rows(text, file_name, !wanted.columns.empty());
    const bool structs = element && element->kind == Type::Kind::structure;
    std::vector<io::Field> fields = structs ? io::fields_of(element) : std::vector<io::Field>();
    const Columns columns = structs ? io::columns_for_members(rows, *element, fields, wanted)
                                    : io::columns_for_numbers(rows, wanted);
    const Survey survey(rows, columns);
    if (!element) element = scalar_type(survey.common_scalar());
    for (std::size_t i = 0; !structs && i < columns.size(); ++i)
        fields.push_back({{}, element, i * element->size});

    CsvTable table{Array::empty(
        element, structs ? Shape{rows.height()} : Shape{rows.height(), columns.size()})};
    fill(rows, columns, fields, table.values);
    std::vector<bool> chosen(rows.width());
    for (const std::size_t column : columns) chosen[column] = true;
    for (std::size_t column = 0; column < rows.header().size(); ++column) {
        if (!chosen[column]) table.other_columns.emplace_back(rows.header()[column]);
    }
    if (const std::string doubt = second_reading(rows, file_name, wanted); !doubt.empty())
        table.warning = cat("'", file_name, "' ", doubt);
    return table;
}

CsvTable load_csv(const std::filesystem::path& path, const CsvOptions& options) {
    const Array bytes = load_bytes(path).data;
    return parse_csv({reinterpret_cast<const char*>(bytes.data), bytes.count()}, path.string(),
                     options);
}

}  // namespace pumice
