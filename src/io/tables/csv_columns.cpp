#include "io/tables/csv_columns.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::io {
namespace {

using text::cat;
using Names = std::vector<std::string>;

constexpr std::size_t max_fields = 1 << 14;
constexpr std::uint64_t most_components = 4;

void add_fields(const TypePtr& type, std::uint64_t offset, const std::string& name,
                std::vector<Field>& fields) {
    const layout::Dimensions inner = layout::dimensions_of(type);
    const std::uint64_t count = product(inner.shape);
    if (count > max_fields || fields.size() + count > max_fields) {
        throw LimitError(cat("A row of ", type->name, " would have more than ", max_fields,
                             " columns, the limit for CSV. Use a .npy file."));
    }
    const auto member_of = [](const std::string& whole, std::string_view part) {
        return cat(whole, whole.empty() ? "" : ".", part);
    };
    for (std::uint64_t index = 0; index < count; ++index) {
        std::string subscripts;
        std::uint64_t place = offset;
        for (std::uint64_t axis = inner.shape.size(), rest = index; axis-- > 0;) {
            subscripts.insert(0, cat("[", rest % inner.shape[axis], "]"));
            place += rest % inner.shape[axis] * static_cast<std::uint64_t>(inner.strides[axis]);
            rest /= inner.shape[axis];
        }
        Names own{name + subscripts};
        if (inner.element->kind == Type::Kind::structure) {
            for (const Member& member : inner.element->members)
                add_fields(member.type, place + member.offset, member_of(own[0], member.name),
                           fields);
            continue;
        }
        if (inner.shape.size() == 1 && count <= most_components) {
            for (const std::string_view letters : {"xyzw", "rgba"})
                own.push_back(member_of(name, letters.substr(index, 1)));
        }
        fields.push_back({std::move(own), inner.element, place});
    }
}

/// Returns a name without what people vary in it: case, and the marks between its words.
std::string simplified(std::string_view name) {
    std::string result = text::lower(name);
    std::erase_if(result,
                  [](char it) { return std::string_view(" _.[]#").find(it) != std::string::npos; });
    return result;
}

/// A Header finds columns by their names.
class Header {
public:
    explicit Header(const CsvRows& rows) : rows_(rows) {
        for (std::size_t column = 0; column < rows.header().size(); ++column) {
            exact_.emplace(rows.header()[column], column);
            simple_.emplace(simplified(rows.header()[column]), column);
        }
    }

    /// Returns the column that has one of these names, preferring one that is spelled just so.
    std::optional<std::size_t> find(const Names& names) const {
        for (const auto* index : {&exact_, &simple_}) {
            for (const std::string& name : names) {
                const std::string key = index == &exact_ ? name : simplified(name);
                if (index->count(key) > 1)
                    rows_.fail(
                        0, cat("several columns are named ", quoted_cell(name), ". Rename one."));
                if (const auto found = index->find(key); found != index->end())
                    return found->second;
            }
        }
        return std::nullopt;
    }

    /// Returns a column for each field, or nothing if one has none.
    std::vector<std::size_t> find_all(const std::vector<Field>& fields) const {
        std::vector<std::size_t> columns;
        for (const Field& field : fields) {
            const auto column = find(field.names);
            if (!column) return {};
            columns.push_back(*column);
        }
        return columns;
    }

    std::size_t require(const Names& names, std::string_view purpose) const {
        if (const auto column = find(names)) return *column;
        const Names known(rows_.header().begin(), rows_.header().end());
        rows_.fail(0, text::printable(cat("no column is named ", quoted_cell(names[0]), purpose,
                                          ".", text::suggestion(names[0], known),
                                          "\n  The header has: ", text::join(known))));
    }

private:
    const CsvRows& rows_;
    std::multimap<std::string, std::size_t> exact_, simple_;
};

}  // namespace

std::vector<Field> fields_of(const TypePtr& type, const std::string& name) {
    std::vector<Field> fields;
    add_fields(type, 0, name, fields);
    return fields;
}

std::vector<std::size_t> columns_for_members(const CsvRows& rows, const Type& element,
                                             const std::vector<Field>& fields,
                                             const CsvOptions& options) {
    if (!options.columns.empty())
        rows.fail(
            0, cat("the columns for ", element.name, " are chosen by the names of its members."));
    if (rows.header().empty()) {
        if (fields.size() == 1 && rows.width() == 1) return {0};
        Names names;
        for (const Field& field : fields) names.push_back(field.names[0]);
        rows.fail(0, cat("the members of ", element.name, " are matched by name. Add the header ",
                         text::join(names, std::string(1, rows.separator()))));
    }
    const Header header(rows);
    std::vector<std::size_t> columns;
    std::set<std::size_t> taken;
    for (const Field& field : fields) {
        columns.push_back(header.require(field.names, cat(", which ", element.name, " needs")));
        if (!taken.insert(columns.back()).second) {
            rows.fail(0, cat("the column ", quoted_cell(rows.header()[columns.back()]),
                             " fits two members of ", element.name, ". Give each its own."));
        }
    }
    return columns;
}

std::vector<std::size_t> columns_for_numbers(const CsvRows& rows, const CsvOptions& options) {
    const Header header(rows);
    std::vector<std::size_t> columns;
    columns.reserve(rows.width());
    for (const std::string& name : options.columns) columns.push_back(header.require({name}, ""));
    if (!columns.empty()) return columns;

    TypePtr element = options.type ? options.type : scalar_type(Scalar::f64);
    if (element->kind == Type::Kind::array) element = element->element;
    if (!rows.header().empty() && product(layout::dimensions_of(element).shape) <= rows.width()) {
        if (!options.name.empty()) columns = header.find_all(fields_of(element, options.name));
        if (columns.empty() && element->kind == Type::Kind::vector) {
            std::vector<Field> components = fields_of(element);
            for (Field& component : components) component.names.erase(component.names.begin());
            columns = header.find_all(components);
        }
        if (!columns.empty()) return columns;
    }
    const auto is_blank = [](std::string_view name) { return simplified(name).empty(); };
    if (const auto nameless = std::ranges::find_if(rows.header(), is_blank);
        nameless != rows.header().end()) {
        rows.fail(0, cat("column ", nameless - rows.header().begin() + 1,
                         " has no name, so it may only number the rows. ",
                         "Name it, or choose the other columns, as in table.csv:x,y."));
    }
    columns.resize(rows.width());
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
}

}  // namespace pumice::io
