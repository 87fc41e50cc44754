#include "spirv/passes/drivers/addresses.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>

#include "spirv/ir/builder.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/drivers/declared_capabilities.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Returns whether an instruction computes a pointer, as opposed to passing one on.
bool computes_pointer(const Instruction& it) {
    return is_access_chain(it) || it.op == OpPtrAccessChain || it.op == OpInBoundsPtrAccessChain ||
           it.op == OpConvertUToPtr || it.op == OpBitcast;
}

}  // namespace

Program with_addresses_as_integers(Program program) {
    if (std::ranges::count(declared_capabilities(program.code),
                           spv::Capability::PhysicalStorageBufferAddresses) == 0) {
        return program;
    }
    Module module(program.code);
    const Id pair = module.vector_type(module.uint_type(), 2);
    std::set<Id> address_types;
    for (const Instruction& it : module.globals) {
        if (is_device_address(it)) address_types.insert(it.result);
    }
    replace_in_types(module, address_types, pair);

    // A computed pointer stays one, and gets a copy as a pair. Any other becomes a pair.
    std::map<Id, Id> pair_of, pointer_type_of;
    for (Section* section : {&module.globals, &module.code}) {
        for (auto it = section->begin(); it != section->end(); ++it) {
            if (!address_types.contains(it->type)) continue;
            if (computes_pointer(*it)) {
                pair_of[it->result] = Builder(module, std::next(it)).bitcast(pair, it->result);
                continue;
            }
            if (it->op != OpFunction) pointer_type_of[it->result] = it->type;
            it->type = pair;
            module.undecorate(it->result, spv::Decoration::Aliased);
            module.undecorate(it->result, spv::Decoration::Restrict);
        }
    }
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (is_debug_information(module, *it)) continue;
        for (const std::uint16_t at : it->id_operands) {
            Id& operand = it->operands[at];
            if (passes_pointer_on(*it, at)) {
                if (pair_of.contains(operand)) operand = pair_of.at(operand);
            } else if (pointer_type_of.contains(operand)) {
                operand = Builder(module, it).bitcast(pointer_type_of.at(operand), operand);
            }
        }
    }
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
