// Fuzzes the parsers of //TEST and //TEST_INPUT lines, and the search for each input's target.

#include "testfile/parse/directives.hpp"

#include "fuzz/targets/targets.hpp"
#include "testfile/parse/inputs.hpp"
#include "testfile/run/targets.hpp"

namespace pumice::fuzz {
namespace {

using namespace testfile;

/// A low limit on the inputs' bytes, so that any large allocation is a fault.
constexpr std::uint64_t byte_limit = 1 << 14;

const std::vector<Parameter>& parameters() {
    static const std::vector<Parameter> list{
        {.name = "data", .type = array_type(scalar_type(Scalar::f32), {}, 4)},
        {.name = "scene", .type = sample_block()},
        {.block_name = "Nameless", .type = sample_block()},
        {.name = "maps[0]", .kind = ParameterKind::sampled_texture},
        {.name = "material.filter", .kind = ParameterKind::sampler}};
    return list;
}

/// Looks up the target of every input, and returns the total size of the buffers among them.
std::uint64_t find_all_targets(const TargetFinder& targets, const Target& parent,
                               const std::vector<Input>& inputs, std::uint32_t depth) {
    promise(depth <= 4 * max_input_depth, "inputs nest no deeper than the limit");
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Input& input = inputs[i];
        if (input.kind == Input::Kind::buffer) bytes += input.bytes.size();
        promise(input.kind != Input::Kind::object || input.children.size() == 1,
                "an object has one child");
        promise(input.kind != Input::Kind::resource || input.texture || input.sampler,
                "a resource is a texture or a sampler");
        for (const auto& address : input.addresses) {
            promise(address.first + 8 <= input.bytes.size(), "an address lies in its buffer");
        }
        Target target = parent;
        accepts([&] { target = targets.find(parent, input.name, i); });
        bytes += find_all_targets(targets, target, input.children, depth + 1);
    }
    return bytes;
}

}  // namespace

bool directives(std::string_view input) {
    const TestFile file = TestFile::of("folder/test.slang", input);
    bool sound = true;
    for (const Directive& directive : parse_directives(file)) {
        promise(directive.line >= 1 && directive.line <= file.lines.size(), "a test has a line");
        const auto [x, y, z] = directive.workgroups;
        promise(x * y * z >= 1 && x * y * z <= max_workgroups, "a grid is within the limit");
        sound = sound && directive.problem.empty();
    }
    Inputs inputs;
    if (!accepts([&] { inputs = parse_inputs(file, byte_limit); })) return false;
    promise(find_all_targets(TargetFinder(parameters(), {}), {}, inputs.values, 0) <= byte_limit,
            "buffers are within the limit");
    return sound;
}

}  // namespace pumice::fuzz
