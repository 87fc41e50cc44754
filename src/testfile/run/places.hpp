#pragma once

// Finds what an input is for, by name or by position, among a kernel's parameters.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"

namespace pumice::testfile {

/// Something that a shader declares. A struct can be both bytes in a block and a set of resources.
struct Place {
    /// Empty for the whole shader.
    std::string path{};
    /// The parameter of this very name.
    std::optional<std::size_t> parameter{};

    /// Its plain data, if `type` is not null.
    std::size_t block = 0;
    std::uint64_t offset = 0;
    TypePtr type{};
};

/// A name or a position that the shader does not have is an Error.
class Places {
public:
    Places(const std::vector<Parameter>& parameters, std::vector<std::string> declaration_order);

    /// A path such as "lights[2].color".
    Place at_path(Place from, std::string_view path) const;
    /// By its path, or if that is empty, the field, element, component or row at this position.
    Place find(const Place& from, std::string_view path, std::uint64_t position) const;
    /// The parameter with exactly this name.
    std::optional<std::size_t> parameter_named(std::string_view name) const;

private:
    Place field(const Place& from, std::string_view name) const;
    Place element(const Place& from, std::uint64_t index) const;
    /// Completes a place whose path is known.
    std::optional<Place> resolved(Place place) const;
    std::vector<std::string> fields_of(const Place& place) const;

    const std::vector<Parameter>* parameters_;
    std::vector<std::string> order_;
};

}  // namespace pumice::testfile
