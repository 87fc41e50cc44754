#include "inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "binding_paths.hpp"
#include "data_formats.hpp"
#include "output.hpp"
#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "pumice/csv.hpp"
#include "pumice/error.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"
#include "pumice/npz.hpp"
#include "pumice/raw.hpp"
#include "result.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::cli {
namespace {

using text::cat;

constexpr std::string_view standard_input = "-";
/// The choice that takes a stream as raw bytes, which nothing in it could show.
constexpr std::string_view raw_choice = "bytes";

/// A Source is a file, and what follows its name after a colon.
struct Source {
    std::string file, choice{};

    explicit Source(std::string_view text) : file(text) {
        std::error_code ignored;
        if (fs::exists(file, ignored)) return;
        for (auto colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
            const std::string_view front = text.substr(0, colon);
            if (front != standard_input && !data_format_of(front)) continue;
            file = front;
            choice = text.substr(colon + 1);
            return;
        }
    }

    /// Returns whether this is standard input or a pipe, which can be read only once.
    bool is_stream() const {
        std::error_code ignored;
        return file == standard_input || fs::is_fifo(file, ignored) ||
               platform::OpenStream::named_by(file);
    }
    std::string name() const { return file == standard_input ? "standard input" : file; }

    Bytes bytes() const {
        if (!is_stream()) return load_bytes(file);
        static std::map<std::string, Bytes> streams;
        if (!streams.contains(file))
            streams.emplace(file,
                            file == standard_input ? read_standard_input() : load_bytes(file));
        return streams.at(file);
    }
};

/// A Target is what a value is loaded for.
struct Target {
    /// The type in the shader, or null if it is open. A texture is an array of its scalars.
    TypePtr type;
    bool is_texture = false;
};

std::string_view text_of(const Bytes& bytes) {
    return {reinterpret_cast<const char*>(bytes.data.data), bytes.data.count()};
}

TypePtr array_of(const TypePtr& element) { return array_type(element, {}, element->size); }

std::optional<Scalar> scalar_named(std::string_view name) {
    for (std::size_t i = 0; i < scalar_count; ++i) {
        const auto scalar = static_cast<Scalar>(i);
        if (scalar != Scalar::pointer && name == name_of(scalar)) return scalar;
    }
    return std::nullopt;
}

DataFormat format_of_stream(const Source& source) {
    const std::string_view first_word = text::fields(source.choice, ",").front();
    if (first_word == raw_choice || scalar_named(first_word)) return DataFormat::raw;
    const Bytes bytes = source.bytes();
    const std::string_view start = text::trim(text::without_bom(text_of(bytes)));
    if (start.empty()) throw Error(cat("Cannot read '", source.name(), "': it is empty."));
    if (start.starts_with("\x93NUMPY")) return DataFormat::npy;
    if (start.starts_with("PK\x03\x04")) return DataFormat::npz;
    if (start.starts_with('[') || start.starts_with('{')) return DataFormat::json;
    const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
    if (!utf16 && start.find('\0') != start.npos) {
        throw Error(cat("Cannot read '", source.name(), "': it is not JSON, CSV, .npy or .npz. ",
                        "For raw bytes, give --in NAME=-:", raw_choice, "."));
    }
    return DataFormat::csv;
}

/// Returns bytes as an array, given a choice such as "float32,-1,3".
Array typed(const Bytes& bytes, const Source& source) {
    const std::vector<std::string_view> words = text::fields(source.choice, ",");
    const std::optional<Scalar> scalar = scalar_named(words.front());
    if (!scalar) {
        throw UsageError(cat("--in: '", words.front(),
                             "' is not a type. Raw bytes take a type and ", "a shape, as in ",
                             source.file, ":float32,-1,3."));
    }
    Shape shape;
    std::optional<std::size_t> open;
    for (const std::string_view word : std::span(words).subspan(1)) {
        const bool is_open = word == "-1" && !open;
        if (is_open) open = shape.size();
        shape.push_back(is_open ? 1 : parse_count(word, "--in"));
    }
    if (shape.empty()) {
        shape = {1};
        open = 0;
    }
    const std::uint64_t size = bytes.data.count();
    const std::uint64_t step = checked_multiply(product(shape), size_of(*scalar));
    if (open ? step == 0 || size % step != 0 : size != step) {
        throw Error(cat("'", source.name(), "' has ", size, " bytes, but ", source.choice,
                        " takes ", open ? "a multiple of " : "", step, "."));
    }
    if (open) shape[*open] = size / step;
    Array array =
        Array::view(static_cast<const void*>(bytes.data.data), scalar_type(*scalar), shape);
    array.owner = bytes.data.owner;
    return array;
}

/// Returns the bytes that the scalars of a type take, without padding.
std::uint64_t packed_size(const Type& type) {
    if (type.kind == Type::Kind::scalar) return type.size;
    if (type.kind != Type::Kind::structure)
        return type.count * (type.kind == Type::Kind::matrix ? type.columns : 1) *
               packed_size(*type.element);
    std::uint64_t size = 0;
    for (const Member& member : type.members) size += packed_size(*member.type);
    return size;
}

/// Gives a table's (rows, columns) the shape that the shader's type suggests.
Array shaped_for(Array table, const Target& target) {
    if (target.is_texture || table.shape.size() != 2) return table;
    const bool is_array = target.type && target.type->kind == Type::Kind::array;
    const Shape element = is_array ? element_shape(*target.type) : Shape();
    const std::uint64_t rows = table.shape[0];
    const std::uint64_t columns = table.shape[1];
    Shape shape = table.shape;
    if (!element.empty() && element.back() == columns) {
        // Matrices lie one below the other.
        const std::uint64_t each = product(std::span(element).first(element.size() - 1));
        if (each == 0 || rows % each != 0) return table;
        shape = element;
        shape.insert(shape.begin(), rows / each);
    } else if (rows == 1 || columns == 1) {
        shape = {rows * columns};
    }
    Array shaped = Array::view(table.data, table.element, shape);
    shaped.owner = table.owner;
    return shaped;
}

/// A Loader loads one source.
class Loader {
public:
    /// `find_target` is called only for the formats that need it.
    Loader(const Assignment& input, const InputOptions& options,
           std::function<Target()> find_target)
        : name_(input.first),
          member_(name_.substr(name_.rfind('.') + 1)),
          source_(input.second),
          options_(options),
          find_target_(std::move(find_target)) {}

    Value load() const {
        std::optional<DataFormat> format = data_format_of(source_.file);
        if (!format && source_.is_stream()) format = format_of_stream(source_);
        if (!format) return read_image(source_.file, options_.reading);
        if (format == DataFormat::npz) return load_npz();
        if (format == DataFormat::csv) return load_table();
        if (format == DataFormat::raw) return load_raw();
        if (!source_.choice.empty()) {
            throw UsageError(cat("--in: '", source_.name(), "' holds one value, so ':",
                                 source_.choice, "' has nothing to choose from."));
        }
        if (!source_.is_stream())
            return format == DataFormat::npy ? map_npy(source_.file) : load_json(source_.file);
        const Bytes bytes = source_.bytes();
        if (format == DataFormat::npy) return parse_npy(bytes, source_.name());
        return parse_json(text_of(bytes), cat("'", source_.name(), "'"));
    }

private:
    Value load_npz() const {
        const NpzFile file(source_.bytes(), source_.name());
        const std::vector<std::string>& names = file.names();
        std::vector<std::string> unsaved = names;
        for (const Assignment& output : options_.outputs) {
            if (is_replaced_by(output)) std::erase(unsaved, output.first);
        }
        check_not_replaced("arrays", unsaved);

        if (!source_.choice.empty()) return file.read(source_.choice);
        for (const std::string& name : {name_, member_}) {
            if (std::ranges::count(names, name) != 0) return file.read(name);
        }
        if (names.size() == 1) return file.read(names.front());
        const Type* element = find_target_().type.get();
        while (element != nullptr && element->kind == Type::Kind::array)
            element = element->element.get();
        if (element == nullptr || element->kind != Type::Kind::structure) {
            throw Error(text::printable(
                cat("'", source_.name(), "' has no array named '", member_,
                    "'. Choose one with --in ", name_, "=", source_.file,
                    ":ARRAY.\n  It holds: ", names.empty() ? "no arrays" : text::join(names))));
        }
        Record members;
        for (const Member& member : element->members)
            members.emplace_back(member.name, file.read(member.name));
        return members;
    }

    Value load_table() const {
        const Target target = find_target_();
        const Bytes bytes = source_.bytes();
        const CsvTable table = parse_csv(
            text_of(bytes), source_.name(),
            {.type = target.type, .name = member_, .columns = text::split(source_.choice, ",")});
        check_not_replaced("columns", table.other_columns);
        if (!table.warning.empty()) print_error(cat("pumice: ", table.warning));
        return shaped_for(table.values, target);
    }

    Value load_raw() const {
        Bytes bytes = source_.bytes();
        if (!source_.choice.empty() && source_.choice != raw_choice) return typed(bytes, source_);
        const Target target = find_target_();
        if (target.is_texture) {
            throw Error(cat("'", name_,
                            "' is a texture, so its raw bytes need a type and a shape, ", "as in ",
                            source_.file, ":uint8,HEIGHT,WIDTH,CHANNELS."));
        }
        if (!target.type || !target.type->runtime_length) return bytes;
        const std::uint64_t packed = packed_size(*target.type->element);
        if (packed != 0 && packed < target.type->stride && bytes.data.count() % packed == 0 &&
            source_.choice.empty()) {
            print_error(
                cat("pumice: '", source_.name(), "' is read as the shader lays it out, with ",
                    target.type->stride, " bytes for each ", target.type->element->name,
                    ". If it has ", packed, ", give its type and shape, as in ", source_.file,
                    ":float32,-1,3; if not, say so with ", source_.file, ":", raw_choice, "."));
        }
        return bytes;
    }

    bool is_replaced_by(const Assignment& output) const {
        std::error_code missing;
        return !source_.is_stream() && fs::equivalent(source_.file, output.second, missing);
    }

    /// Throws if an output replaces the source, and these parts of it would be lost.
    void check_not_replaced(std::string_view kind, const std::vector<std::string>& parts) const {
        const auto replaces = [&](const Assignment& output) { return is_replaced_by(output); };
        if (parts.empty() || std::ranges::none_of(options_.outputs, replaces)) return;
        throw Error(text::printable(cat("--out would replace '", source_.file, "', and lose its ",
                                        kind, " ", text::join(parts), ". Save to another file.")));
    }

    /// The path that is bound, and its last part.
    std::string name_, member_;
    Source source_;
    const InputOptions& options_;
    std::function<Target()> find_target_;
};

Target target_among(const std::vector<Parameter>& parameters, const std::string& name,
                    const std::function<Layout()>& find_layout) {
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (found != parameters.end() && !found->type)
        return {array_of(scalar_type(found->image.sampled)), true};
    return {unwrapped(find_layout()).type()};
}

}  // namespace

void check_source(std::string_view text) {
    const Source source(text);
    std::error_code ignored;
    if (data_format_of(source.file) || source.is_stream() || fs::is_directory(source.file, ignored))
        return;
    try {
        check_image_extension(source.file);
    } catch (const Error&) {
        throw UsageError(
            cat("'", source.file, "' must be a ", data_extensions, " file, or a picture."));
    }
}

Value load_input(const Kernel& kernel, const Assignment& input, const InputOptions& options) {
    const std::string& name = input.first;
    return Loader(input, options,
                  [&] {
                      return target_among(kernel.parameters(), name,
                                          [&] { return kernel.layout(name); });
                  })
        .load();
}

Value load_input(const Function& function, const Assignment& input, const InputOptions& options) {
    const std::string& name = input.first;
    const std::string root = name.substr(0, name.find_first_of(".["));
    const bool is_argument = function.has_parameter(root);
    const Shader& shader = function.shader();
    Value value = Loader(input, options, [&]() -> Target {
                      if (!is_argument)
                          return target_among(shader.interface().parameters, name,
                                              [&] { return shader.layout(name); });
                      const TypePtr type = function.parameter_type(root);
                      if (!type) return {};
                      const std::size_t dot = name.find('.');
                      const TypePtr part =
                          dot == name.npos ? type : Layout(type, root)[name.substr(dot + 1)].type();
                      return {array_of(part)};
                  }).load();
    const Bytes* bytes = value.get_if<Bytes>();
    if (bytes == nullptr || !is_argument) return value;
    throw Error(cat("'", name, "' is an argument, which has no layout in memory, so its raw bytes ",
                    "need a type and a shape, as in ", input.second, ":float32,-1,3."));
}

}  // namespace pumice::cli
