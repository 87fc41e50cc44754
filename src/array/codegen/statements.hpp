#pragma once

// The GLSL for the single steps of a generated kernel. codegen.cpp puts them into its loops.
//
// Step 3's value is `v3`, and the array of reference 2 is `array2`. A subscript's value is an
// offset, and `ok3` says whether it may be written to.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "array/grid.hpp"

namespace pumice::array {

class StatementWriter {
public:
    StatementWriter(const Plan& plan, const Grid& grid, const DeviceInfo& device,
                    std::uint32_t fault_site);

    /// Returns the GLSL type in which kernels hold `type`.
    std::string_view type(Scalar type) const;
    /// Returns the name of a routine of the library for that type.
    std::string routine(std::string_view function, Scalar type) const;

    /// Returns the GLSL type of the items of a step's array, and how many bytes each takes.
    std::pair<std::string, std::uint32_t> item_of(const Step& step) const;
    /// Returns the extension that a step's access to its array needs, if any.
    std::string_view extension_for(const Step& step) const;

    /// Returns the expression that reads a `load` step's element at `index`.
    std::string load(const Step& step, std::string_view index) const;
    /// Returns the GLSL type of the vectors of a step's array, and how many bytes each takes.
    std::pair<std::string_view, std::uint32_t> vector_of(const Step& step) const;
    /// Returns the expression that reads the vector at an element's `index`, as a uvec4.
    std::string load_vector(const Step& step, std::string_view index) const;
    /// Returns the statement that writes the uvec4 `words` as the vector at an element's `index`.
    std::string store_vector(const Step& step, std::string_view index,
                             std::string_view words) const;
    /// Returns the expression of element `c` of a `load` step's vector, which is in `words`.
    std::string extract(const Step& step, std::string_view words) const;
    /// Returns the statements that make a `store` step's value element `c` of the vector `words`.
    std::string insert(const Step& step, std::string_view words) const;
    /// Returns the statements of any step but `reduce` and `position`. `index` is its reference's.
    std::string statement(StepId id, std::string_view index) const;

private:
    bool is_pair(Scalar type) const;
    bool has_native_atomic(const Step& step) const;
    std::string item(const Step& step, std::string_view index) const;
    std::string vector_item(const Step& step, std::string_view index) const;
    std::string from_item(const Step& step, std::string_view item) const;
    std::string to_item(const Step& step, std::string_view value) const;
    std::string conversion(Scalar from, Scalar to, const std::string& value) const;
    std::string subscript(StepId id) const;
    std::string atomic(const Step& step, const std::string& index, const std::string& value) const;

    const Plan* plan_;
    const Grid* grid_;
    const DeviceInfo* device_;
    std::uint32_t fault_site_;
};

/// Returns the name of a step's value.
std::string value_of(StepId id);

}  // namespace pumice::array
