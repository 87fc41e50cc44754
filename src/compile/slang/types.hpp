#pragma once

// The types of a Slang source. Slang's reflection has their names and shapes, while its SPIR-V has
// lowered ones; but only the SPIR-V's offsets are sure to be those that the code uses.

#include <string>

#include "compile/slang/library.hpp"
#include "pumice/type.hpp"

namespace pumice::compile {

/// A type with its layout. The layout's own type has lost what `declared` still says: that it is
/// an enum, an Optional or a descriptor handle.
struct SlangType {
    slang::TypeLayoutReflection* layout = nullptr;
    slang::TypeReflection* declared = nullptr;

    static SlangType of(slang::VariableLayoutReflection* variable);

    slang::TypeReflection::Kind kind() const { return layout->getKind(); }
    /// As a user would write it.
    std::string name() const;
    bool is_handle() const;
    /// Of an array, a buffer, a block or a pointer. Its layout is null if Slang gives none.
    SlangType element() const;
    std::string field_name(unsigned index) const;
};

Scalar scalar_of(slang::TypeReflection::ScalarType scalar);

/// What a buffer of no type is taken for.
TypePtr word_array();

/// The plain data in a type, with the offsets of Slang's reflection, or null if it holds none.
TypePtr data_type(const SlangType& type);

/// `type` with each scalar at the next multiple of its size, as a value of an interface holds it.
TypePtr tightly_packed(const TypePtr& type);

/// `declared` with the offsets, strides and lengths of `lowered`, which the SPIR-V has for it. If
/// `declared` is null or does not correspond, `lowered` with its matrices as Slang has them.
TypePtr with_layout_of(const TypePtr& declared, const TypePtr& lowered);

bool holds_handles(const Type& type);
/// The block without its descriptor handles, which are parameters of their own.
TypePtr without_handles(const TypePtr& block);

}  // namespace pumice::compile
