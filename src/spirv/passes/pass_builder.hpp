#pragma once

#include <cstddef>
#include <functional>

#include "spirv/ir/builder.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// A Builder with the additions that passes need: 32-bit unsigned integers ("words"), buffers of
/// words, atomics, and new functions with early returns.
class PassBuilder : public Builder {
public:
    PassBuilder(Module& module, Position before) : Builder(module, before) {}
    explicit PassBuilder(const Builder& builder) : Builder(builder) {}
    /// Starts at the end of the module, to write a new function.
    explicit PassBuilder(Module& module) : Builder(module, module.code.end()) {}

    /// Returns the 32-bit unsigned constant with this value.
    Id number(std::uint64_t value) const;
    /// Emits an OpCompositeExtract of one component of a vector.
    Id component(Id vector, std::uint32_t index);
    /// Emits an OpCompositeConstruct of a vector from scalars.
    Id vector(const Words& components);
    /// Converts any scalar to words. One of up to 32 bits is widened to a single word (a signed
    /// integer is sign-extended, and a float becomes f32); a 64-bit one gives its low and high
    /// words.
    Words to_words(Id scalar);

    /// Returns a pointer to an element of a storage buffer whose only member is an array of words.
    Id word_at(Id buffer, Id index);
    /// Returns a pointer to the word at a constant byte offset in such a buffer.
    Id word_at_byte(Id buffer, std::size_t offset) { return word_at(buffer, number(offset / 4)); }
    /// Emits a relaxed atomic operation on a word, and returns the value that it held before.
    Id atomic(spv::Op op, Id pointer, const Words& values);

    /// Starts a function, whose id comes from `Module::new_id`, and returns its parameters.
    Words begin_function(Id function, Id result_type, const Words& parameter_types);
    /// Starts a function that takes over as the module's only entry point, and returns the former
    /// entry function for it to call.
    Id begin_entry_point();
    /// Ends a function whose result type is void.
    void end_function();
    /// Emits `if (condition) { ...; return; }`, where `write_block` emits the body. In a function
    /// that has a result, the body must end with OpReturnValue. Use this only in a new function.
    void return_if(Id condition, const std::function<void()>& write_block = {});
};

}  // namespace pumice::spirv
