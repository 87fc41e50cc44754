#include "spirv/passes/naga/images.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

// The operands of OpTypeImage.
constexpr std::size_t multisampled_at = 4, sampled_at = 5, format_at = 6;
/// The value of the Sampled operand for a storage image.
constexpr std::uint32_t storage_image = 2;

}  // namespace

void correct_image_instructions(Module& module) {
    for (Instruction& it : module.code) {
        if (it.op != OpImageQuerySizeLod && it.op != OpImageRead) continue;
        const Instruction& image = module.type_of(it[0]);
        if (it.op == OpImageRead) {
            if (image[format_at] == word(spv::ImageFormat::Unknown))
                module.require(spv::Capability::StorageImageReadWithoutFormat);
        } else if (image[multisampled_at] != 0 || image[sampled_at] == storage_image) {
            it = {OpImageQuerySize, it.type, it.result, {it[0]}, {0}};
        }
    }
}

}  // namespace pumice::spirv
