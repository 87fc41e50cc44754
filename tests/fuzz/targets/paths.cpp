// Member paths, and slices of what they name. The input is "PATH", or "PATH FIRST COUNT STEP".

#include <sstream>

#include "fuzz/targets/targets.hpp"
#include "layout/packing/matching.hpp"
#include "layout/types/shapes.hpp"
#include "support/runtime_array.hpp"

namespace pumice::fuzz {
namespace {

void check_place(const Layout& place) {
    const Type& type = *place.type();
    promise(type.extent <= type.size, "a type holds its scalars");
    promise(place.offset() + type.size >= place.offset(), "a place has an end");
    if (!place.path().starts_with("lights") && !place.path().empty()) {
        promise(type.extent == 0 || place.offset() + type.extent <= sample_block()->size,
                "a fixed member lies in its block");
    }
    if (has_runtime_array(type) || type.count > 1000) return;
    std::uint64_t end = 0;
    for (const layout::ByteRun& run : layout::data_runs(type)) {
        promise(run.offset >= end, "the runs of a place do not overlap");
        end = run.offset + run.size;
    }
    promise(end <= type.size, "the runs of a place lie in it");
    layout::host_array_type(place.type());
}

}  // namespace

const TypePtr& sample_block() {
    static const TypePtr block = [] {
        const TypePtr f32 = scalar_type(Scalar::f32);
        const TypePtr vec3 = vector_type(f32, 3);
        const TypePtr light = struct_type({{"color", 0, vec3},
                                           {"id", 12, scalar_type(Scalar::u32)},
                                           {"on", 16, scalar_type(Scalar::boolean, {.size = 4})},
                                           {"h", 20, vector_type(scalar_type(Scalar::f16), 2)}},
                                          32);
        const TypePtr wrapped = struct_type({{"only", 0, array_type(light, 2, 32)}});
        return struct_type({{"n", 0, scalar_type(Scalar::i8)},
                            {"p", 8, pointer_type(f32)},
                            {"columns", 16, matrix_type(f32, 3, 2, 16, false)},
                            {"rows", 48, array_type(matrix_type(f32, 2, 3, 16, true), 2, 32)},
                            {"grid", 112, array_type(array_type(f32, 3, 16), 2, 48)},
                            {"nest", 208, array_type(wrapped, 2, 64)},
                            {"odd[0].name", 336, scalar_type(Scalar::f64)},
                            {"none", 344, array_type(light, 0, 32)},
                            {"lights", 352, array_type(light, {}, 32)}});
    }();
    return block;
}

bool paths(std::string_view input) {
    const Layout block(sample_block(), "");
    const std::string_view path = input.substr(0, input.find(' '));
    std::uint64_t first = 0, count = 0, step = 0;
    std::istringstream numbers{std::string(input.substr(path.size()))};
    const bool sliced = static_cast<bool>(numbers >> first >> count >> step);

    return accepts([&] {
        const Layout place = block[path];
        check_place(place);
        promise(accepts([&] {
                    const Layout again = block[place.path()];
                    promise(
                        again.offset() == place.offset() && same_type(*again.type(), *place.type()),
                        "a place's own path leads to it");
                }),
                "a place's own path is a path");
        if (!sliced) return;
        const Layout slice = place.slice(first, count, step);
        check_place(slice);
        if (count == 0) return;
        promise(slice[count - 1].offset() == place[first + ((count - 1) * step)].offset(),
                "a slice's elements are those of the whole");
    });
}

}  // namespace pumice::fuzz
