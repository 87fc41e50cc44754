// Whole .npy files: read, mapped, and written again.

#include "pumice/npy.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <fstream>

#include "fuzz/targets/targets.hpp"
#include "io/npy_header.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/files.hpp"
#include "support/temporary_file.hpp"

namespace pumice::fuzz {
namespace {

/// A file, in memory if the system has such files, with these contents, until the next call.
std::string file_of(std::string_view bytes) {
#ifdef __linux__
    static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("npy", 0));
    std::ofstream(path, std::ios::binary) << bytes;
#else
    static const TemporaryFile file(std::filesystem::temp_directory_path(), ".npy");
    static const std::string path = file.path().string();
    write_file(path, std::as_bytes(std::span(bytes)));
#endif
    return path;
}

/// As `save_npy` writes it.
std::string saved(const Array& array) {
    const TypePtr element = layout::host_array_type(array.element).element;
    const layout::Packing packing(layout::packed_type(array.shape, element), array, "array");
    std::string data(packing.size(), '\0');
    packing.write(0, std::as_writable_bytes(std::span(data)));
    return io::npy_preamble(*element, array.shape) + data;
}

}  // namespace

bool npy(std::string_view input) {
    const std::string path = file_of(input);
    Array array;
    if (!accepts([&] { array = load_npy(path); })) return false;
    promise(array.count() * array.element->size <= input.size(), "the data is in the file");

    std::string first;
    const bool savable = accepts([&] {
        first = saved(array);
        promise(saved(map_npy(path)) == first, "a mapped file has the same values");
        promise(saved(array.copy()) == first, "a copy has the same values");
    });
    if (!savable) return true;
    std::string second;
    promise(accepts([&] { second = saved(load_npy(file_of(first))); }), "a saved file can be read");
    promise(second == first, "a saved file reads back the same");
    return true;
}

}  // namespace pumice::fuzz
