// Writes arrays as CSV.

#include <span>
#include <string>
#include <vector>

#include "io/file_errors.hpp"
#include "io/number_text.hpp"
#include "io/tables/csv_columns.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "platform/files.hpp"
#include "pumice/csv.hpp"
#include "pumice/files.hpp"
#include "support/interrupt.hpp"
#include "support/paths.hpp"
#include "support/scalars.hpp"

namespace pumice {
namespace {

using text::cat;

constexpr std::size_t block_size = 1 << 20;

std::string cell_of(const Type& type, const std::byte* data) {
    const Value number = layout::decode(type, data);
    if (const auto* real = number.get_if<double>()) {
        return type.scalar == Scalar::f64 ? io::exact_digits(*real)
                                          : io::exact_digits(static_cast<float>(*real));
    }
    if (const auto* integer = number.get_if<std::int64_t>()) return std::to_string(*integer);
    if (const auto* natural = number.get_if<std::uint64_t>()) return std::to_string(*natural);
    return *number.get_if<bool>() ? "true" : "false";
}

std::string header_of(const std::vector<io::Field>& fields, char separator) {
    std::vector<std::string> names;
    for (const io::Field& field : fields) {
        std::string& name = names.emplace_back(field.names[0]);
        if (name.find_first_of(",;|\t\r\n\"") == name.npos) continue;
        text::replace_all(name, "\"", "\"\"");
        name = cat('"', name, '"');
    }
    return text::join(names, std::string(1, separator)) + '\n';
}

}  // namespace

void save_csv(const std::filesystem::path& path, const Array& array) {
    layout::require_element(array);
    const TypePtr element = layout::host_array_type(array.element).element;
    const std::vector<io::Field> fields = io::fields_of(element);
    for (const io::Field& field : fields) {
        if (is_complex(field.type->scalar))
            throw BindingError("A table has no complex numbers. Use a .npy file.");
    }
    const Array packed = Array::empty(element, array.shape);
    array.copy_to(packed);
    const bool structs = element->kind == Type::Kind::structure;
    const std::uint64_t per_row = structs || array.shape.size() < 2 ? 1 : array.shape.back();
    const char separator = extension_of(path) == ".tsv" ? '\t' : ',';

    replace_file(path, [&](const std::filesystem::path& temporary) {
        io::naming("write", temporary, [&] {
            platform::File file(temporary, platform::File::Mode::write);
            std::string block = structs ? header_of(fields, separator) : "";
            for (std::uint64_t i = 0, count = packed.count(); i < count; ++i) {
                for (const io::Field& field : fields) {
                    block += cell_of(*field.type, packed.data + (i * element->size) + field.offset);
                    block += separator;
                }
                if (!block.empty() && (i + 1) % per_row == 0) block.back() = '\n';
                if (block.size() < block_size) continue;
                file.write(std::as_bytes(std::span(block)));
                block.clear();
                check_interrupt();
            }
            file.write(std::as_bytes(std::span(block)));
        });
    });
}

}  // namespace pumice
