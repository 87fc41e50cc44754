#pragma once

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

/// One cooperative-matrix multiply-add.
struct MatrixProduct {
    MatrixType a, b, c, result;
    bool saturating = false;
};

/// What a program asks of a device.
struct Requirements {
    std::uint32_t version = 0;  ///< Of SPIR-V, as in a module's header.
    std::vector<std::uint32_t> capabilities;
    std::vector<std::string> extensions;
    /// Vulkan features that no capability settles, such as "shaderSharedFloat32AtomicAdd" and
    /// "scalarBlockLayout".
    std::vector<std::string> features;
    std::uint64_t shared_memory = 0;
    std::vector<MatrixType> matrices;
    std::vector<MatrixProduct> products;
};

/// One entry point as the driver gets it: valid, with its constants fixed, and with every
/// descriptor moved to set 0, so that one push binds them all.
struct Program {
    std::vector<std::uint32_t> code;
    EntryPoint entry;    ///< As the source names it.
    std::string symbol;  ///< The entry point's name in `code`.
    /// All that the shader declares, with `used`, `reads` and `writes` for this entry point.
    std::vector<Parameter> parameters;
    /// For each parameter, its binding in set 0; none if it is unused or the push constants. The
    /// elements of an array of resources share one, as do blocks that alias each other.
    std::vector<std::optional<std::uint32_t>> slots;
    Requirements requirements;
    /// Whether the code reads or writes through device addresses.
    bool reads_pointers = false, writes_pointers = false;
};

}  // namespace pumice::spirv
