#include "fuzz/seeds.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "compile/unit.hpp"
#include "fuzz/targets/targets.hpp"
#include "io/images/exif.hpp"
#include "io/npy_header.hpp"
#include "layout/packing/matching.hpp"
#include "layout/types/shapes.hpp"
#include "platform/process.hpp"
#include "pumice/files.hpp"
#include "pumice/json.hpp"
#include "pumice/npz.hpp"
#include "support/temporary_file.hpp"
#include "support/text.hpp"

namespace pumice::fuzz {
namespace {

namespace fs = std::filesystem;
using Seeds = std::vector<std::string>;
using text::cat;

std::vector<fs::path> files_with(const Seeds& extensions) {
    std::vector<fs::path> files;
    for (const char* folder : {"tests/fuzz/seeds", "tests/shaders", "tests/install"}) {
        for (const fs::path& path : fs::directory_iterator(
                 fs::path(platform::environment_variable("PUMICE_SOURCE_DIR")) / folder)) {
            if (std::ranges::count(extensions, path.extension().string()) != 0)
                files.push_back(path);
        }
    }
    std::ranges::sort(files);
    return files;
}

std::vector<fs::path> shaders() { return files_with({".wgsl", ".comp", ".vert", ".slang"}); }

std::string text_of(const fs::path& path) { return read_file(path, 1 << 20); }

/// For each shader, its lines that have `mark`; and each paragraph of the files of this kind.
Seeds excerpts(std::string_view mark, const std::string& extension) {
    Seeds seeds;
    for (const fs::path& path : shaders()) {
        Seeds lines = text::split(text_of(path), "\n");
        std::erase_if(lines, [&](const std::string& it) { return it.find(mark) == it.npos; });
        if (!lines.empty()) seeds.push_back(text::join(lines, "\n"));
    }
    for (const fs::path& path : files_with({extension})) {
        const std::string text = text_of(path);
        for (std::size_t begin = 0, end = 0; end != text.npos; begin = end + 2) {
            end = text.find("\n\n", begin);
            seeds.push_back(text.substr(begin, end - begin));
        }
    }
    return seeds;
}

Seeds directives_seeds() { return excerpts("TEST", ".directives"); }

Seeds rules_seeds() {
    Seeds seeds = excerpts("// CHECK", ".rules");
    for (std::string& seed : seeds) {
        seed += "\ftype: int32_t\n19\n\nwarning 15205: a.slang(3): a is a\n-7 1.000000\n";
    }
    return seeds;
}

Seeds formats_seeds() {
    return {"\x11\x1A\x13\n%-5d of %#llx is %+8.3f%%", "\x53\x05\n%.2v3g in %10.3s",
            "\x10\x04\x12\n%u at %p: %c"};
}

Seeds glsl_seeds() {
    Seeds seeds;
    for (const fs::path& path : files_with({".comp", ".vert"})) seeds.push_back(text_of(path));
    return seeds;
}

Seeds spirv_seeds() {
    Seeds seeds;
    for (const fs::path& path : shaders()) {
        try {
            const std::vector<std::uint32_t> words = compile::from_file(path, {})->module({}, {});
            seeds.emplace_back(reinterpret_cast<const char*>(words.data()), 4 * words.size());
        } catch (const Error&) {
            // Some shaders of other tests need those tests' options.
            if (path.parent_path().filename() == "seeds") throw;
        }
    }
    return seeds;
}

void add_paths(const Layout& place, Seeds& seeds) {
    const Type& type = *place.type();
    seeds.push_back(place.path());
    for (const Member& member : type.members) add_paths(place[member.name], seeds);
    if (type.count < 2 && !type.runtime_length) return;
    seeds.push_back(place.path() + " 0 2 1");
    add_paths(place[1], seeds);
}

Seeds paths_seeds() {
    Seeds seeds{"nest.only.color", "lights[9].h.y", "lights 5 3 100", "nest[0][1].color.b"};
    add_paths(Layout(sample_block(), ""), seeds);
    return seeds;
}

std::string counting_bytes(std::uint64_t size) {
    std::string bytes;
    while (bytes.size() < size) bytes += static_cast<char>(bytes.size() % 61);
    return bytes;
}

/// The sample block and each of its members, as a host holds them.
std::map<std::string, layout::HostArrayType> host_forms() {
    const TypePtr block = layout::with_length(sample_block(), 1);
    std::map<std::string, layout::HostArrayType> forms{{"", layout::host_array_type(block)}};
    for (const Member& member : block->members)
        forms[member.name] = layout::host_array_type(member.type);
    return forms;
}

Seeds npy_seeds() {
    Seeds seeds;
    for (const auto& [name, form] : host_forms()) {
        seeds.push_back(io::npy_preamble(*form.element, form.shape) +
                        counting_bytes(layout::packed_type(form.shape, form.element)->size));
    }
    // What NumPy writes, and pumice does not.
    for (const std::string header :
         {R"({'descr': '>i2', 'fortran_order': True, 'shape': (3L, 2, 2)})",
          R"({"shape": (), 'descr': ('<f2', (2, 3)), u'fortran_order': False})",
          R"({'descr': [(('t', 'a\xe9\n\u20ac'), '>f8', (2,)), ('', '|V3'), ('b', [('c', '|b1')])],
              'fortran_order': True, 'shape': (2, 2)})"}) {
        for (const char version : {1, 3}) {
            std::string length(version == 1 ? 2 : 4, '\0');
            length[0] = static_cast<char>(header.size());
            seeds.push_back(cat(io::npy_magic, version, '\0', length, header, counting_bytes(80)));
        }
    }
    return seeds;
}

Seeds npz_seeds() {
    const std::string bytes = counting_bytes(24);
    const Array array = Array::view(bytes.data(), scalar_type(Scalar::i16), {3, 4});
    const TemporaryFile file(fs::temp_directory_path(), ".npz");
    save_npz(file.path(), {{"a", array}, {"b", array}});
    return {read_file(file.path(), UINT64_MAX)};
}

Seeds csv_seeds() {
    return {"1,2.5,-3e2\n4,nan,18446744\n", "# x y\n1 2\n3  4\n",
            "\xEF\xBB\xBFsep=;\r\n\"a;b\";id;\r\n1,5;2;\r\n;;\r\n",
            "id\ton\tcolor.x\tcolor.y\tcolor[2]\th[0]\th[1]\n1\tTRUE\t1\t2\t3\t4\t5\n"};
}

Seeds zarr_seeds() {
    using namespace std::string_literals;
    // Blosc's header and the offset of its one block, which has 16 shuffled bytes in BloscLZ.
    const std::string blosc =
        "\2\1\x11\2\x10\0\0\0\x10\0\0\0\x20\0\0\0\x14\0\0\0\x08\0\0\0\1xy\xE0\4\1\0z"s;
    return {
        R"({"zarr_format": 2, "shape": [5, 4], "chunks": [2, 4], "dtype": ">u2", "order": "F",
                "fill_value": 3, "filters": null, "compressor": {"id": "blosc"}})"s +
            '\0' + blosc,
        R"({"zarr_format": 3, "shape": [1, 9, 4], "data_type": "float32", "fill_value": "0x7fc0",
                "dimension_names": ["t", "y", "x"], "chunk_key_encoding": "default",
                "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1, 4, 4]}},
                "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [1, 2, 2],
                    "codecs": [{"name": "transpose", "configuration": {"order": [2, 0, 1]}}, "bytes"],
                    "index_codecs": ["bytes", "crc32c"]}}]})"s +
            '\0' + counting_bytes(16)};
}

Seeds exif_seeds() {
    using io::ExifField;
    constexpr std::uint16_t text = 2, integer = 3, rational = 5;
    return {io::exif_bytes({.image = {{271, text, "Maker"},
                                      ExifField::of_numbers(274, integer, {6}),
                                      ExifField::of_numbers(282, rational, {300}),
                                      ExifField::of_numbers(283, rational, {72.5})},
                            .photo = {ExifField::of_numbers(40962, integer, {3})},
                            .gps = {ExifField::of_numbers(2, rational, {51, 28, 40.1})},
                            .interoperability = {{1, text, "R98"}}})};
}

Seeds json_seeds() {
    Seeds seeds{R"([[1, -2.5e3, "NaN"], [true, 18446744073709551615, "-Infinity"]])",
                R"({"lights": {"color": [[1, 2, 3]], "id": [4], "on": [1], "h": [[5, 6]]}})"};
    for (const auto& [name, form] : host_forms()) {
        const std::string bytes =
            counting_bytes(layout::packed_type(form.shape, form.element)->size);
        const Array array = Array::view(bytes.data(), form.element, form.shape);
        seeds.push_back(to_json(name.empty() ? Value(array) : Value(Record{{name, array}})));
    }
    return seeds;
}

}  // namespace

Seeds seeds_for(std::string_view target) {
    const std::map<std::string_view, Seeds (*)()> makers{
        {"csv", csv_seeds},     {"directives", directives_seeds},
        {"exif", exif_seeds},   {"formats", formats_seeds},
        {"glsl", glsl_seeds},   {"json", json_seeds},
        {"npy", npy_seeds},     {"npz", npz_seeds},
        {"paths", paths_seeds}, {"rules", rules_seeds},
        {"spirv", spirv_seeds}, {"zarr", zarr_seeds}};
    return makers.at(target)();
}

}  // namespace pumice::fuzz
