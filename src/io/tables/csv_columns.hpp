#pragma once

// Pairs the columns of a table with the scalars of a shader's type, by the names in the header.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/tables/csv_rows.hpp"
#include "pumice/csv.hpp"

namespace pumice::io {

/// A Field is one scalar of an element, which takes one column.
struct Field {
    /// The names that its column may have. The first, such as "color[0]", is the one that is
    /// written. Others are "color.x" and "color.r".
    std::vector<std::string> names;
    /// The scalar's type, and its place in the element.
    TypePtr type;
    std::uint64_t offset = 0;
};

/// Returns the Fields of a value called `name`. Throws a LimitError if they are too many.
std::vector<Field> fields_of(const TypePtr& type, const std::string& name = {});

/// Returns the column for each Field of the struct `element`.
std::vector<std::size_t> columns_for_members(const CsvRows& rows, const Type& element,
                                             const std::vector<Field>& fields,
                                             const CsvOptions& options);

/// Returns the columns for plain numbers: those that `options` lists, or those named after the
/// value or after the components of its vectors, or else all.
std::vector<std::size_t> columns_for_numbers(const CsvRows& rows, const CsvOptions& options);

}  // namespace pumice::io
