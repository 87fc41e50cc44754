#pragma once

// A Program is what the compile layer hands to the runtime: the final SPIR-V for one entry point,
// and all that must be known to run it. The runtime checks `requirements` against the device, binds
// the user's values to `parameters`, and creates a pipeline from `code`.
//
// Whatever sets and bindings the source declares, the code has all its descriptors in set 0, so
// that one push-descriptor command binds them. A parameter's binding in that set is called its
// slot.
//
// A Program is plain data, and is stored in the disk cache: a new member must also be listed in
// compile/archive.cpp. `make_program` (linking.hpp) creates one, and passes (passes/rewriting.hpp)
// derive others from it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"

namespace pumice::spirv {

/// A cooperative-matrix type that a program declares.
struct MatrixType {
    enum class Use : std::uint8_t { a, b, accumulator };
    Scalar scalar{};
    MatrixScope scope{};
    std::uint32_t rows = 0, columns = 0;
    Use use{};
};

/// The operand and result types of a cooperative-matrix multiply-add.
struct MatrixProduct {
    MatrixType a, b, c, result;
    bool saturating = false;
};

/// What a device must support to run a program.
struct Requirements {
    std::uint32_t version = 0;  ///< The SPIR-V version, encoded as in a module's header.
    /// The module's spv::Capability values.
    std::vector<std::uint32_t> capabilities;
    std::vector<std::string> extensions;
    /// The Vulkan features that cannot be deduced from the capabilities, such as
    /// "shaderSharedFloat32AtomicAdd" and "scalarBlockLayout".
    std::vector<std::string> features;
    /// The size of the workgroup variables, in bytes.
    std::uint64_t shared_memory = 0;
    std::vector<MatrixType> matrices;
    std::vector<MatrixProduct> products;
};

/// One entry point, ready for the driver: validated, specialized, and stripped of unused code.
struct Program {
    std::vector<std::uint32_t> code;
    EntryPoint entry;    ///< The entry point, under the name that it has in the source.
    std::string symbol;  ///< The entry point's name in `code`.
    /// Every parameter that the shader declares. Their `used`, `reads` and `writes` describe this
    /// entry point alone.
    std::vector<Parameter> parameters;
    /// The binding in set 0 of each parameter. Unused parameters and push constants have none. The
    /// elements of an array of descriptors share a slot, as do blocks that alias each other.
    std::vector<std::optional<std::uint32_t>> slots;
    Requirements requirements;
    /// Whether the code reads or writes through device addresses.
    bool reads_pointers = false, writes_pointers = false;
};

}  // namespace pumice::spirv
