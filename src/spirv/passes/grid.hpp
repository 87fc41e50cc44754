#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Where one dispatch lies in a larger grid, in workgroups. The fourth components are padding.
struct GridPart {
    std::array<std::uint32_t, 4> first{};
    std::array<std::uint32_t, 4> total{};
};

constexpr std::string_view grid_parameter = "<grid>";

/// The program, made to run as one part of a grid: its workgroup id, global id and workgroup count
/// are those of the whole. It gains a last parameter, in a slot after all the others, which is a
/// uniform buffer that holds a GridPart.
Program with_grid_offset(const Program& program);

}  // namespace pumice::spirv
