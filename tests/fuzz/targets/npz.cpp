// Whole .npz files, of which every array is read.

#include "pumice/npz.hpp"

#include "fuzz/targets/targets.hpp"

namespace pumice::fuzz {

bool npz(std::string_view input) {
    return accepts([&] {
        const NpzFile file({Array::view(input.data(), scalar_type(Scalar::u8), {input.size()})},
                           "a");
        for (const std::string& name : file.names()) file.read(name).copy();
    });
}

}  // namespace pumice::fuzz
