#include "compile/slang/hlsl/counters.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/passes/slang/counters.hpp"
#include "support/text.hpp"

namespace pumice::compile::hlsl {
namespace {

using text::cat;

/// The binding after the highest that an entry point has.
std::uint32_t first_free_binding(const spirv::Module& module, const SlangLayout& layout) {
    std::uint32_t next = 0;
    for (const SlangParameter& it : layout.parameters)
        next = std::max(next, it.parameter.binding + 1);
    for (const spirv::Instruction& it : module.globals) {
        if (const auto binding = module.decoration(it.result, spv::Decoration::Binding))
            next = std::max(next, *binding + 1);
    }
    return next;
}

SlangParameter counter_of(const SlangParameter& buffer, std::uint32_t binding) {
    SlangParameter counter = buffer;
    counter.symbol += ".counter";
    counter.parameter.name += ".counter";
    counter.parameter.type_name = "int";
    counter.parameter.type = array_type(scalar_type(Scalar::i32, {.name = "int"}), {}, 4);
    counter.parameter.binding = binding;
    return counter;
}

}  // namespace

void separate_counters(std::span<SlangEntry> entries, std::string_view shader) {
    std::set<std::string> counted;
    std::vector<std::pair<SlangEntry*, spirv::Module>> modules;
    std::vector<std::map<std::string, spirv::Id>> variables;
    for (SlangEntry& entry : entries) {
        if (!entry.layout.has_counter_stand_in) continue;
        spirv::Module& module = modules.emplace_back(&entry, entry.code).second;
        auto made = spirv::separate_counters(module, counter_stand_in);
        const auto is_in_heap = [&](const auto& it) {
            return module.decoration(it.second, spv::Decoration::DescriptorSet) ==
                   entry.layout.heap_set;
        };
        if (!made || std::ranges::any_of(*made, is_in_heap)) {
            throw CompileError(cat(shader,
                                   ": error: cannot tell which buffer's counter is meant. Use it "
                                   "through the buffer's own name, and not through a handle."));
        }
        for (const auto& [symbol, variable] : *made) counted.insert(symbol);
        variables.push_back(std::move(*made));
    }

    for (std::size_t i = 0; i < modules.size(); ++i) {
        auto& [entry, module] = modules[i];
        std::uint32_t binding = first_free_binding(module, entry->layout);
        std::map<std::string, std::uint32_t> bindings;
        for (const std::string& symbol : counted) bindings[symbol] = binding++;
        for (const auto& [symbol, variable] : variables[i])
            module.decorate(variable, spv::Decoration::Binding, {bindings.at(symbol)});
        entry->code = module.words();

        std::vector<SlangParameter>& parameters = entry->layout.parameters;
        // New parameters go last, since handles refer to blocks by position.
        for (std::size_t at = 0, count = parameters.size(); at < count; ++at) {
            const auto found = bindings.find(parameters[at].symbol);
            if (found != bindings.end())
                parameters.push_back(counter_of(parameters[at], found->second));
        }
    }
}

}  // namespace pumice::compile::hlsl
