#pragma once

// `inspect` and `devices` gather their facts as JSON, and print either that or tables of it.

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "output.hpp"

namespace pumice::cli {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& json) {
    print(json.dump(2, ' ', false, Json::error_handler_t::replace));
}

/// Formats a value as a table's cell: "-" for null, and "8 x 8 x 1" for an array.
inline std::string cell_of(const Json& value) {
    if (value.is_null()) return "-";
    if (value.is_string()) return value.get<std::string>();
    if (!value.is_array()) return value.dump();
    std::string cell;
    for (const Json& item : value) cell += (cell.empty() ? "" : " x ") + cell_of(item);
    return cell;
}

/// Prints a title, then a table with a row for each object and a column for each key. Prints
/// nothing if there are no objects.
inline void print_section(const std::string& title, const Json& objects, const Row& keys) {
    if (objects.empty()) return;
    std::vector<Row> rows{keys};
    for (const Json& object : objects) {
        Row& row = rows.emplace_back();
        for (const std::string& key : keys) row.push_back(cell_of(object[key]));
    }
    print("\n" + title);
    print_table(rows);
}

}  // namespace pumice::cli
