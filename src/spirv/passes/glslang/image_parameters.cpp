#include "spirv/passes/glslang/image_parameters.hpp"

#include <iterator>
#include <map>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

bool points_to_image(const Module& module, Id value) {
    return module.type_of(value).op == OpTypePointer &&
           element_type_of(module, value).op == OpTypeImage;
}

bool has_format(const Module& module, Id pointer) {
    constexpr std::size_t format = 6;
    return element_type_of(module, pointer)[format] != word(spv::ImageFormat::Unknown);
}

/// Changes the type of a function's parameter, and of what its code derives from that parameter.
void retype(Module& module, Position function, std::size_t index, Id type) {
    Words signature = module[(*function)[1]].operands;
    signature[index] = type;
    function->operands[1] = module.type(OpTypeFunction, signature);
    std::next(function, static_cast<std::ptrdiff_t>(index))->type = type;
    for (auto it = function; it->op != OpFunctionEnd; ++it) {
        if ((it->op != OpLoad && !is_access_chain(*it)) || !points_to_image(module, (*it)[0]))
            continue;
        it->type = it->op == OpLoad ? module.pointee((*it)[0]).result
                                    : module.pointer_type(spv::StorageClass::UniformConstant,
                                                          element_type_of(module, (*it)[0]).result);
    }
}

}  // namespace

void give_image_parameters_formats(Module& module, std::string_view shader) {
    std::map<Id, Position> functions;
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op == OpFunction) functions[it->result] = it;
    }
    // A parameter may be passed on, so this repeats until nothing changes.
    Id mismatched = 0;
    for (bool changed = true; changed;) {
        changed = false;
        mismatched = 0;
        for (const Instruction& call : module.code) {
            const auto callee =
                call.op == OpFunctionCall ? functions.find(call[0]) : functions.end();
            if (callee == functions.end()) continue;
            auto parameter = std::next(callee->second);
            for (std::size_t index = 1; index < call.operands.size(); ++index, ++parameter) {
                const Id type = module[call[index]].type;
                if (type == parameter->type || !points_to_image(module, call[index])) continue;
                mismatched = parameter->result;
                if (has_format(module, mismatched) || !has_format(module, call[index])) continue;
                retype(module, callee->second, index, type);
                changed = true;
            }
        }
    }
    if (mismatched == 0) return;
    throw CompileError(text::cat(shader, ": error: the parameter '", module.name(mismatched),
                                 "' is given images of different formats. Write a function for "
                                 "each format, or declare the images with none."));
}

}  // namespace pumice::spirv
