#include "spirv/reflect/varyings.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;

/// More locations than any device has, which bounds the walk over a large array.
constexpr std::uint32_t max_locations = 1024;

/// Walks the type of one input or output variable, and records each location that it occupies.
struct LocationWalker {
    const Module* module;
    std::map<std::uint32_t, Varying>* found;
    /// The next location to fill. It is empty for a built-in.
    std::optional<std::uint32_t> location;
    std::uint32_t first_component;

    void add(const Instruction& type) {
        if (type.op == OpTypeStruct) {
            for (std::uint32_t member = 0; member < type.operands.size(); ++member) {
                if (const auto own = module->decoration(type.result, member, Decoration::Location))
                    location = own;
                add((*module)[type[member]]);
            }
        } else if (type.op == OpTypeArray || type.op == OpTypeMatrix) {
            const std::uint64_t count =
                type.op == OpTypeMatrix ? type[1] : module->literal(type[1]).value_or(1);
            for (std::uint64_t i = 0; i < count && location.value_or(max_locations) < max_locations;
                 ++i) {
                const auto before = location;
                add((*module)[type[0]]);
                if (location == before) break;  // A huge array of empty structs would never end.
            }
        } else if (type.op == OpTypeVector) {
            add_numbers((*module)[type[0]], type[1]);
        } else {
            add_numbers(type, 1);
        }
    }

    void add_numbers(const Instruction& scalar, std::uint32_t count) {
        if (!location) return;
        Varying& varying = (*found)[*location];
        if (scalar.op == OpTypeInt) varying.kind = scalar[1] != 0 ? Scalar::i32 : Scalar::u32;
        varying.components = std::max(varying.components, first_component + count);
        *location += count > 2 && scalar[0] == 64 ? 2 : 1;
    }
};

}  // namespace

Varyings varyings_of(const Program& program) {
    const Module module(program.code);
    std::set<Id> touched;
    for (const Instruction* it : reachable_code(module)) {
        for (const std::uint16_t index : it->id_operands) touched.insert((*it)[index]);
    }
    Varyings result;
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable || !touched.contains(it.result)) continue;
        const bool input = it[0] == word(spv::StorageClass::Input);
        if (!input && it[0] != word(spv::StorageClass::Output)) continue;
        LocationWalker{&module, input ? &result.inputs : &result.outputs,
                       module.decoration(it.result, Decoration::Location),
                       module.decoration(it.result, Decoration::Component).value_or(0)}
            .add(module.pointee(it.result));
    }
    return result;
}

}  // namespace pumice::spirv
