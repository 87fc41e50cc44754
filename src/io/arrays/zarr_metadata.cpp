#include "io/arrays/zarr_metadata.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "io/npy_header.hpp"
#include "io/number_text.hpp"
#include "layout/packing/axes.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/scalars.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::io {
namespace {

using nlohmann::json;
using text::cat;

constexpr std::uint64_t max_metadata_size = 64 << 20;
constexpr std::size_t max_codecs = 16, max_attribute_depth = 100;
/// A group's message lists so many arrays, from so many levels of folders.
constexpr std::size_t max_listed_arrays = 12, max_listed_depth = 4;

[[noreturn]] void throw_bad_metadata(std::string_view what) {
    throw Error(cat("its Zarr metadata is damaged (", what, ")."));
}

[[noreturn]] void throw_unsupported(std::string_view kind, std::string_view name) {
    throw Error(cat("it uses the ", kind, " '", text::printable(name.substr(0, 60)),
                    "', which pumice does not read. Save it again as plain numbers, with the "
                    "default settings of zarr-python."));
}

json parsed(std::string_view text) {
    json value = json::parse(quote_nonfinite_numbers(text), nullptr, false);
    if (!value.is_object()) throw_bad_metadata("it is not a JSON object");
    return value;
}

/// Returns the JSON in a file, or null if there is no such file.
json load(const fs::path& file) {
    return fs::is_regular_file(file) ? parsed(read_file(file, max_metadata_size)) : json();
}

/// Returns the member of an object, or null if there is none or `object` is something else.
const json& member(const json& object, const char* key) {
    static const json null;
    const auto found = object.find(key);
    return found == object.end() ? null : *found;
}

std::string text_or(const json& value, const char* otherwise) {
    return value.is_string() ? value.get<std::string>() : otherwise;
}

/// Returns the name of a codec, a grid or the like, which may be given as the name alone.
std::string name_of_part(const json& part) {
    return text_or(part.is_object() ? member(part, "name") : part, "");
}

const json& setting(const json& part, const char* key) {
    return member(member(part, "configuration"), key);
}

Shape lengths(const json& list, const char* what) {
    if (!list.is_array() || list.size() > max_type_depth) throw_bad_metadata(what);
    Shape shape;
    for (const json& length : list) {
        if (!length.is_number_unsigned() || length.get<std::uint64_t>() > max_type_size)
            throw_bad_metadata(what);
        shape.push_back(length.get<std::uint64_t>());
    }
    return shape;
}

Shape chunk_lengths(const json& list, const Shape& shape) {
    Shape chunk = lengths(list, "the shape of a chunk");
    if (chunk.size() != shape.size() || product(chunk) == 0)
        throw_bad_metadata("the shape of a chunk");
    return chunk;
}

/// Returns the names in a list of names, or of objects that have one.
std::vector<std::string> names_in(const json& list) {
    std::vector<std::string> names;
    if (list.is_array()) {
        for (const json& item : list) names.push_back(text::printable(name_of_part(item)));
    }
    return names;
}

Codec supported_codec(std::string_view name) {
    constexpr std::string_view prefix = "numcodecs.";
    const auto codec = codec_named(name.starts_with(prefix) ? name.substr(prefix.size()) : name);
    if (!codec) throw_unsupported("codec", name);
    return *codec;
}

char separator_of(const json& value, const char* otherwise) {
    const std::string separator = text_or(value, otherwise);
    if (separator != "." && separator != "/") throw_bad_metadata("the separator of chunk names");
    return separator[0];
}

Value number_of(const json& value) {
    using Limits = std::numeric_limits<double>;
    if (value.is_null()) return 0;
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number_unsigned()) return value.get<std::uint64_t>();
    if (value.is_number_integer()) return value.get<std::int64_t>();
    if (value.is_number()) return value.get<double>();
    const std::string word = text_or(value, "");
    if (word == "NaN") return Limits::quiet_NaN();
    if (word == "Infinity") return Limits::infinity();
    if (word == "-Infinity") return -Limits::infinity();
    throw_bad_metadata("the fill value");
}

std::array<std::byte, 8> fill_value_of(const json& value, const Type& element) {
    // A float may be given as its bits.
    if (const std::string word = text_or(value, ""); word.starts_with("0x")) {
        const auto bits = text::parse_number<std::uint64_t>(word.substr(2), 16);
        if (!bits) throw_bad_metadata("the fill value");
        std::array<std::byte, 8> bytes{};
        std::memcpy(bytes.data(), &*bits, bytes.size());
        if (element.swapped) std::ranges::reverse(std::span(bytes).first(element.size));
        return bytes;
    }
    try {
        return layout::encode(element, number_of(value));
    } catch (const layout::Mismatch&) {
        throw_bad_metadata("the fill value");
    }
}

void read_format_2(const json& root, ZarrMetadata& array) {
    array.grid.chunk_shape = chunk_lengths(member(root, "chunks"), array.grid.shape);
    array.element = parse_npy_scalar(text_or(member(root, "dtype"), "struct"));
    if (is_complex(array.element->scalar)) throw_unsupported("type", array.element->name);
    const std::string order = text_or(member(root, "order"), "");
    if (order != "C" && order != "F") throw_bad_metadata("the order");
    if (order == "F") std::ranges::reverse(array.order);
    array.prefixed_names = false;
    array.separator = separator_of(member(root, "dimension_separator"), ".");
    const auto add = [&](const json& codec) {
        array.codecs.push_back(supported_codec(text_or(member(codec, "id"), "")));
    };
    for (const json& filter : member(root, "filters")) add(filter);
    if (const json& compressor = member(root, "compressor"); !compressor.is_null()) add(compressor);
}

/// Reads the codecs of format 3: transpositions, then "bytes", then codecs of bytes. The first two
/// go to `order` and `element`, and the others are returned.
std::vector<Codec> read_codecs(const json& list, std::vector<std::size_t>& order,
                               TypePtr& element) {
    std::vector<Codec> codecs;
    bool is_bytes = false;
    for (const json& codec : list) {
        const std::string name = name_of_part(codec);
        if (is_bytes) {
            codecs.push_back(supported_codec(name));
        } else if (name == "bytes") {
            const bool big = text_or(setting(codec, "endian"), "") == "big";
            element = scalar_type(element->scalar, {.swapped = big});
            is_bytes = true;
        } else if (name == "transpose" && !order.empty()) {
            const Shape axes = lengths(setting(codec, "order"), "a transposition");
            if (!std::ranges::is_permutation(axes, order)) throw_bad_metadata("a transposition");
            const std::vector<std::size_t> before = order;
            for (std::size_t i = 0; i < axes.size(); ++i) order[i] = before[axes[i]];
        } else {
            throw_unsupported("codec", name);
        }
    }
    if (!is_bytes) throw_bad_metadata("the codecs");
    return codecs;
}

/// Reads the codec that makes shards. What the grid calls chunks are then the shards.
void read_sharding(const json& codec, ZarrMetadata& array) {
    Sharding& sharding = array.sharding.emplace(Sharding{array.grid.chunk_shape});
    array.grid.chunk_shape = chunk_lengths(setting(codec, "chunk_shape"), array.grid.shape);
    for (std::size_t axis = 0; axis < sharding.chunks.size(); ++axis) {
        if (sharding.chunks[axis] % array.grid.chunk_shape[axis] != 0)
            throw_bad_metadata("the shape of a shard");
        sharding.chunks[axis] /= array.grid.chunk_shape[axis];
    }
    sharding.index_at_start = text_or(setting(codec, "index_location"), "end") == "start";
    sharding.index_element = scalar_type(Scalar::u64);
    std::vector<std::size_t> no_axes;
    sharding.index_codecs =
        read_codecs(setting(codec, "index_codecs"), no_axes, sharding.index_element);
    if (sharding.index_codecs.size() > max_codecs ||
        std::ranges::any_of(sharding.index_codecs, [](Codec it) { return it != Codec::crc32c; })) {
        throw_bad_metadata("the codecs of a shard's index");
    }
}

TypePtr element_named(const std::string& name) {
    for (auto i = std::size_t{0}; i <= static_cast<std::size_t>(Scalar::f64); ++i) {
        if (name_of(static_cast<Scalar>(i)) == name) return scalar_type(static_cast<Scalar>(i));
    }
    throw_unsupported("type", name);
}

void read_format_3(const json& root, ZarrMetadata& array) {
    const json& grid = member(root, "chunk_grid");
    if (name_of_part(grid) != "regular") throw_unsupported("chunk grid", name_of_part(grid));
    array.grid.chunk_shape = chunk_lengths(setting(grid, "chunk_shape"), array.grid.shape);
    array.element = element_named(name_of_part(member(root, "data_type")));
    array.axis_names = names_in(member(root, "dimension_names"));
    if (const auto names = names_in(member(root, "storage_transformers")); !names.empty())
        throw_unsupported("storage transformer", names.front());

    const json& keys = member(root, "chunk_key_encoding");
    const std::string naming = name_of_part(keys);
    if (naming != "default" && naming != "v2") throw_unsupported("chunk key encoding", naming);
    array.prefixed_names = naming == "default";
    array.separator = separator_of(setting(keys, "separator"), array.prefixed_names ? "/" : ".");

    const json* codecs = &member(root, "codecs");
    if (codecs->is_array() && codecs->size() == 1 &&
        name_of_part(codecs->front()) == "sharding_indexed") {
        read_sharding(codecs->front(), array);
        codecs = &setting(codecs->front(), "codecs");
    }
    array.codecs = read_codecs(*codecs, array.order, array.element);
}

ZarrMetadata array_of(const json& root) {
    ZarrMetadata array;
    array.grid.shape = lengths(member(root, "shape"), "the shape");
    array.order.resize(array.grid.shape.size());
    std::iota(array.order.begin(), array.order.end(), 0);
    const json& format = member(root, "zarr_format");
    const std::uint64_t version = format.is_number_unsigned() ? format.get<std::uint64_t>() : 0;
    if (version == 2) {
        read_format_2(root, array);
    } else if (version == 3) {
        read_format_3(root, array);
    } else {
        throw Error("it is not of Zarr's format 2 or 3.");
    }
    if (array.codecs.size() > max_codecs) throw_bad_metadata("the codecs");
    array.fill_value = fill_value_of(member(root, "fill_value"), *array.element);
    // This throws if a chunk is larger than any array can be.
    layout::packed_type(array.grid.chunk_shape, array.element);
    return array;
}

/// Returns the metadata of the array or the group in a folder, or null if there is none.
json node_in(const fs::path& folder) {
    for (const char* name : {"zarr.json", ".zarray", ".zgroup"}) {
        if (json node = load(folder / name); !node.is_null()) return node;
    }
    return {};
}

void list_arrays(const fs::path& group, std::size_t depth, std::vector<std::string>& found) {
    std::vector<fs::path> folders;
    for (const fs::path& name : fs::names_in(group)) {
        if (fs::is_directory(fs::symlink_status(group / name))) folders.push_back(group / name);
    }
    std::ranges::sort(folders);
    for (const fs::path& folder : folders) {
        if (found.size() > max_listed_arrays) return;
        const json node = node_in(folder);
        if (node.contains("shape")) {
            found.push_back(cat("'", folder.string(), "' ",
                                shape_text(lengths(member(node, "shape"), "the shape"))));
        } else if (!node.is_null() && depth < max_listed_depth) {
            list_arrays(folder, depth + 1, found);
        }
    }
}

[[noreturn]] void throw_group(const fs::path& group) {
    std::vector<std::string> arrays;
    list_arrays(group, 1, arrays);
    if (arrays.empty()) throw Error("it is a Zarr group that holds no array.");
    if (arrays.size() > max_listed_arrays) arrays.back() = "and more";
    throw Error(cat("it is a Zarr group. Name one of its arrays: ", text::join(arrays), "."));
}

/// Returns the names that OME-Zarr gives to the axes of an array, in the group around it.
std::vector<std::string> ome_axis_names(const fs::path& folder) {
    const fs::path path = fs::canonical(folder);
    const json group = load(path.parent_path() / "zarr.json");
    const json old_attributes = load(path.parent_path() / ".zattrs");
    const json& attributes = group.is_null() ? old_attributes : member(group, "attributes");
    const json& ome = attributes.contains("ome") ? member(attributes, "ome") : attributes;
    for (const json& pyramid : member(ome, "multiscales")) {
        for (const json& level : member(pyramid, "datasets")) {
            if (text_or(member(level, "path"), "") != path.filename().string()) continue;
            // The first versions of OME-Zarr always had these five axes, and did not list them.
            if (!pyramid.contains("axes")) return {"t", "c", "z", "y", "x"};
            return names_in(member(pyramid, "axes"));
        }
    }
    return {};
}

bool nests_deeper(const json& value, std::size_t depth) {
    const auto is_deep = [&](const json& part) { return nests_deeper(part, depth - 1); };
    return value.is_structured() &&
           (depth == 0 || std::any_of(value.begin(), value.end(), is_deep));
}

/// Returns the text of an array's attributes, unless they only name its axes.
std::string attributes_text(const json& attributes) {
    if (attributes.size() == attributes.count("_ARRAY_DIMENSIONS")) return {};
    // Making the text takes a call for each level.
    if (nests_deeper(attributes, max_attribute_depth))
        throw_bad_metadata(cat("its attributes have over ", max_attribute_depth, " levels"));
    return attributes.dump(-1, ' ', true);
}

}  // namespace

std::string ZarrMetadata::file_name(const Shape& position) const {
    std::string name = prefixed_names ? "c" : "";
    for (const std::uint64_t index : position) {
        if (!name.empty()) name += separator;
        name += std::to_string(index);
    }
    return name;
}

ZarrMetadata parse_zarr_metadata(std::string_view text) { return array_of(parsed(text)); }

ZarrMetadata read_zarr_metadata(const fs::path& folder) {
    if (!fs::exists(folder))
        throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
    const json root = node_in(folder);
    if (root.is_null())
        throw Error("it is not a Zarr array, which is a folder with a zarr.json or a .zarray.");
    if (!root.contains("shape")) throw_group(folder);
    ZarrMetadata array = array_of(root);
    const json old_attributes = load(folder / ".zattrs");
    array.attributes =
        attributes_text(old_attributes.is_null() ? member(root, "attributes") : old_attributes);
    if (array.axis_names.empty())
        array.axis_names = names_in(member(old_attributes, "_ARRAY_DIMENSIONS"));
    if (array.axis_names.empty()) array.axis_names = ome_axis_names(folder);
    return array;
}

}  // namespace pumice::io
