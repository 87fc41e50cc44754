#pragma once

// Converts Slang's types to pumice's. There are two descriptions to combine. Slang's reflection has
// the names and shapes of the source (the declared type), but only its SPIR-V (the lowered type) is
// sure to have the offsets that the code uses.

#include <string>

#include "compile/slang/library.hpp"
#include "pumice/type.hpp"

namespace pumice::compile {

/// A Slang type layout, paired with the type as it was declared. The layout alone does not show
/// that a type is an enum, an Optional or a descriptor handle.
struct SlangType {
    slang::TypeLayoutReflection* layout = nullptr;
    slang::TypeReflection* declared = nullptr;

    static SlangType of(slang::VariableLayoutReflection* variable);

    slang::TypeReflection::Kind kind() const { return layout->getKind(); }
    /// Returns the type's name as a user would write it.
    std::string name() const;
    /// Returns whether this is a DescriptorHandle<T>.
    bool is_handle() const;
    /// Returns the type inside an array, a buffer, a block or a pointer. Its layout may be null.
    SlangType element() const;
    std::string field_name(unsigned index) const;
};

Scalar scalar_of(slang::TypeReflection::ScalarType scalar);

/// Returns `uint[]`, the type given to untyped buffers such as ByteAddressBuffer.
TypePtr word_array();

/// Returns the plain data in a type, with the offsets from Slang's reflection, or null if it has
/// none.
TypePtr data_type(const SlangType& type);

/// Lays `type` out with each scalar aligned only to its own size, as the payload of an interface
/// value stores it.
TypePtr tightly_packed(const TypePtr& type);

/// Returns `declared` with the offsets, strides and lengths of `lowered`, its type in the SPIR-V.
/// If `declared` is null or does not correspond, returns `lowered` with its matrices transposed to
/// Slang's convention.
TypePtr with_layout_of(const TypePtr& declared, const TypePtr& lowered);

/// Returns whether a type has a descriptor handle anywhere in it.
bool holds_handles(const Type& type);
/// Returns a block's type without its descriptor handles, which are separate parameters.
TypePtr without_handles(const TypePtr& block);

}  // namespace pumice::compile
