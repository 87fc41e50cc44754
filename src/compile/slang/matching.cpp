#include "compile/slang/matching.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "compile/slang/types.hpp"
#include "pumice/error.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using spirv::Declaration;
using spirv::Id;
using spv::Decoration;
using text::cat;

/// Returns whether a parameter is a descriptor with its own binding, unlike push constants and
/// descriptor handles.
bool has_binding(const SlangParameter& reflected) {
    return !reflected.handle && reflected.parameter.kind != ParameterKind::push_constants;
}

bool is_block(ParameterKind kind) {
    return kind == ParameterKind::uniform_buffer || kind == ParameterKind::storage_buffer ||
           kind == ParameterKind::push_constants;
}

/// Returns whether a variable has the name that Slang gives to `symbol`. When Slang compiles via
/// GLSL, "a.b" becomes "a_b_0".
bool has_symbol(const spirv::Module& module, Id variable, std::string symbol) {
    constexpr std::uint32_t glslang = 8;
    if (module.generator() != glslang) return module.name(variable) == symbol;
    std::ranges::replace(symbol, '.', '_');
    return module.name(variable) == symbol + "_0";
}

void rebind(spirv::Module& module, Id variable, std::uint32_t binding) {
    module.undecorate(variable, Decoration::Binding);
    module.decorate(variable, Decoration::Binding, {binding});
}

/// Replaces any byte ranges with one that covers the whole resource.
void widen(std::vector<ByteRange>& ranges) {
    if (!ranges.empty()) ranges = {ByteRange{}};
}

/// Returns the name of the heap array that holds descriptors of this kind, such as "heap_sampler"
/// or "heap_sampled_texture_2d_uint".
std::string heap_name(const Parameter& parameter) {
    std::string name = cat("heap_", name_of(parameter.kind));
    if (is_block(parameter.kind) || parameter.kind == ParameterKind::sampler) return name;
    constexpr std::array dimensions{"_1d", "_2d", "_3d", "_cube", ""};
    const ImageType& image = parameter.image;
    const char* integers = is_signed_integer(image.sampled) ? "_int" : "_uint";
    return cat(name, dimensions.at(static_cast<std::size_t>(image.dimension)),
               image.multisampled ? "_ms" : "", image.arrayed ? "_array" : "",
               is_integer(image.sampled) ? integers : "");
}

/// Makes the parameter for a heap element that the user binds by its index.
SlangParameter indexed_heap_element(Parameter parameter, std::string name) {
    parameter.name = std::move(name);
    parameter.block_name.clear();
    parameter.untyped = is_block(parameter.kind);
    if (parameter.untyped) parameter.type = word_array();
    return {.parameter = std::move(parameter), .writable = true};
}

/// Gives a length to a variable that is an unsized array of descriptors.
void set_length(spirv::Module& module, Id variable, std::uint32_t length) {
    const Id element = module.pointee(variable)[0];
    const Id array = module.type(spv::Op::OpTypeArray, {element, module.uint_constant(length)});
    module[variable].type =
        module.pointer_type(static_cast<spv::StorageClass>(module[variable][0]), array);
    module.move_global(variable, module.globals.end());
}

}  // namespace

void separate_bindings(spirv::Module& module, SlangLayout& layout, std::string_view shader) {
    using Place = std::pair<std::uint32_t, std::uint32_t>;
    std::map<Place, std::vector<Id>> variables;
    std::uint32_t next = 0;
    for (const spirv::Instruction& global : module.globals) {
        if (global.op != spv::Op::OpVariable) continue;
        if (const auto binding = module.decoration(global.result, Decoration::Binding)) {
            const auto set = module.decoration(global.result, Decoration::DescriptorSet);
            variables[{set.value_or(0), *binding}].push_back(global.result);
            next = std::max(next, *binding + 1);
        }
    }
    std::map<Place, std::vector<std::string>> symbols;
    for (const SlangParameter& reflected : layout.parameters) {
        if (!has_binding(reflected) || reflected.parameter.element != 0) continue;
        symbols[{reflected.parameter.set, reflected.parameter.binding}].push_back(reflected.symbol);
        next = std::max(next, reflected.parameter.binding + 1);
    }

    for (const auto& [place, sharers] : symbols) {
        if (sharers.size() == 1) continue;
        std::vector<std::uint32_t> bindings{place.second};
        while (bindings.size() < sharers.size()) bindings.push_back(next++);
        for (const Id variable : variables[place]) {
            const auto owns = [&](const std::string& symbol) {
                return has_symbol(module, variable, symbol);
            };
            if (std::ranges::count_if(sharers, owns) != 1) {
                throw CompileError(cat(shader, ": error: ", text::join(sharers), " share binding ",
                                       place.second, " of set ", place.first,
                                       ". Give each its own with [[vk::binding(n)]]."));
            }
            const auto owner = std::ranges::find_if(sharers, owns);
            rebind(module, variable, bindings[owner - sharers.begin()]);
        }
        for (SlangParameter& reflected : layout.parameters) {
            const auto owner = std::ranges::find(sharers, reflected.symbol);
            if (has_binding(reflected) && owner != sharers.end() &&
                Place(reflected.parameter.set, reflected.parameter.binding) == place) {
                reflected.parameter.binding = bindings[owner - sharers.begin()];
            }
        }
    }
}

SlangMatching::SlangMatching(spirv::Module& module, const SlangLayout& layout,
                             std::uint32_t heap_length)
    : parameters_(layout.parameters) {
    const std::vector<Declaration> declared = spirv::declarations_of(module);
    std::vector<Declaration> variables;
    std::ranges::copy_if(declared, std::back_inserter(variables),
                         [](const Declaration& one) { return one.parameter.element == 0; });

    for (std::size_t i = 0; i < parameters_.size(); ++i) {
        if (has_binding(parameters_[i])) link_descriptor(variables, i);
    }
    std::vector<Declaration> heap;
    for (const Declaration& variable : variables) {
        if (variable.parameter.kind == ParameterKind::push_constants) {
            link_push_constants(module, variable);
        }
        if (std::ranges::find(links_, variable.variable, &Link::variable) != links_.end()) continue;
        if (variable.parameter.optional && variable.parameter.set == layout.heap_set) {
            heap.push_back(variable);
            continue;
        }
        // For what Slang does not reflect, such as GLSL's atomic counters, use the SPIR-V's
        // description.
        for (const Declaration& element : declared) {
            if (element.variable != variable.variable) continue;
            links_.push_back({variable.variable, parameters_.size()});
            parameters_.push_back({.parameter = element.parameter, .writable = true});
        }
    }
    link_heap(module, heap, heap_length);
    fill_handles();

    std::vector<bool> linked(parameters_.size());
    for (const Link& link : links_) linked[link.parameter] = true;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
        Parameter& parameter = parameters_[i].parameter;
        if (is_block(parameter.kind) && !parameter.type) parameter.type = word_array();
        if (!linked[i]) links_.push_back({0, i});
    }
    std::ranges::stable_sort(links_, {}, &Link::variable);
}

void SlangMatching::link(const Declaration& variable, std::size_t index) {
    links_.push_back({variable.variable, index});
    Parameter& parameter = parameters_[index].parameter;
    const Parameter& lowered = variable.parameter;
    parameter.kind = lowered.kind;
    if (!is_block(lowered.kind)) {
        // Slang's SPIR-V does not say whether a texture is a depth texture, but its reflection
        // does.
        const bool depth = parameter.image.depth;
        parameter.image = lowered.image;
        parameter.image.depth = depth;
        if (const std::string& usual = parameters_[index].usual_format;
            lowered.image.format.empty() && !usual.empty()) {
            parameter.image.format = usual;
            parameter.untyped = true;
        }
    } else if (!parameter.untyped) {
        parameter.type = with_layout_of(parameter.type, lowered.type);
    }
}

void SlangMatching::link_descriptor(const std::vector<Declaration>& variables, std::size_t index) {
    const Parameter& parameter = parameters_[index].parameter;
    bool first = true;
    for (const Declaration& variable : variables) {
        const Parameter& lowered = variable.parameter;
        if (lowered.kind == ParameterKind::push_constants || lowered.set != parameter.set ||
            lowered.binding != parameter.binding) {
            continue;
        }
        if (std::exchange(first, false)) {
            link(variable, index);
        } else {
            links_.push_back({variable.variable, index});
        }
    }
}

void SlangMatching::link_push_constants(const spirv::Module& module, const Declaration& variable) {
    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
        if (parameters_[i].parameter.kind != ParameterKind::push_constants) continue;
        if (has_symbol(module, variable.variable, parameters_[i].symbol)) {
            return link(variable, i);
        }
        candidates.push_back(i);
    }
    if (candidates.size() == 1) link(variable, candidates[0]);
}

// Splits the descriptor heap into one array for each kind of descriptor, with an element for each
// handle among the parameters. If the code can also get handles from a buffer or from integers, the
// array starts with extra elements, which the user binds by index.
void SlangMatching::link_heap(spirv::Module& module, const std::vector<Declaration>& heap,
                              std::uint32_t length) {
    const bool handles_in_data = std::ranges::any_of(parameters_, [](const SlangParameter& one) {
        return one.parameter.kind == ParameterKind::storage_buffer && one.parameter.type &&
               holds_handles(*one.parameter.type);
    });
    std::map<std::string, std::vector<const Declaration*>> arrays;
    for (const Declaration& variable : heap)
        arrays[heap_name(variable.parameter)].push_back(&variable);

    std::uint32_t binding = 0;
    for (const auto& [name, variables] : arrays) {
        std::vector<std::size_t> elements;
        for (std::size_t i = 0; i < parameters_.size(); ++i) {
            if (parameters_[i].handle && heap_name(parameters_[i].parameter) == name) {
                elements.push_back(i);
            }
        }
        if (elements.empty() || handles_in_data) {
            for (std::uint32_t i = 0; i < length; ++i) {
                elements.insert(elements.begin() + i, parameters_.size());
                parameters_.push_back(
                    indexed_heap_element(variables[0]->parameter, cat(name, "[", i, "]")));
            }
        }
        for (const Declaration* variable : variables) {
            rebind(module, variable->variable, binding);
            set_length(module, variable->variable, static_cast<std::uint32_t>(elements.size()));
            for (const std::size_t index : elements) links_.push_back({variable->variable, index});
        }
        for (std::uint32_t i = 0; i < elements.size(); ++i) {
            Parameter& parameter = parameters_[elements[i]].parameter;
            parameter.set = variables[0]->parameter.set;
            parameter.binding = binding;
            parameter.element = i;
        }
        ++binding;
    }
    // Parse again to fill in `id_operands` for the new types, which later analyses follow.
    if (!heap.empty()) module = spirv::Module(module.words());
}

void SlangMatching::fill_handles() {
    handle_offsets_.resize(parameters_.size());
    std::set<std::size_t> blocks;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
        const std::optional<SlangParameter::Place>& place = parameters_[i].handle;
        if (!place) continue;
        Parameter& block = parameters_[place->block].parameter;
        const Layout whole(block.type, block.name);
        const std::uint64_t offset = place->path.empty() ? 0 : whole[place->path].offset();
        const std::uint32_t index = parameters_[i].parameter.element;
        block.presets.push_back({offset, index});
        block.presets.push_back({offset + 4, 0});
        handle_offsets_[i] = offset;
        blocks.insert(place->block);
    }
    for (const std::size_t index : blocks) {
        TypePtr& type = parameters_[index].parameter.type;
        type = without_handles(type);
    }
}

std::vector<Declaration> SlangMatching::declarations() const {
    std::vector<Declaration> declarations;
    declarations.reserve(links_.size());
    for (const Link& link : links_) {
        declarations.push_back({parameters_[link.parameter].parameter, link.variable});
    }
    return declarations;
}

std::vector<Parameter> SlangMatching::merge(const std::vector<Parameter>& found) const {
    std::vector<Parameter> merged;
    merged.reserve(parameters_.size());
    for (const SlangParameter& reflected : parameters_) merged.push_back(reflected.parameter);
    for (std::size_t i = 0; i < links_.size(); ++i) {
        const std::size_t index = links_[i].parameter;
        spirv::add_uses(merged[index], found[i]);
        // A handle's declared type says whether it is for depth; the uses of the whole heap do not.
        if (merged[index].kind != ParameterKind::sampled_texture && !parameters_[index].handle)
            merged[index].image.depth |= found[i].image.depth;
    }

    for (std::size_t i = 0; i < merged.size(); ++i) {
        Parameter& parameter = merged[i];
        const std::optional<SlangParameter::Place>& place = parameters_[i].handle;
        if (place || parameter.untyped) {
            widen(parameter.reads);
            widen(parameter.writes);
        }
        if (!place) continue;
        // The uses found are those of the whole heap, so a handle that is declared read-only loses
        // the writes.
        if (!parameters_[i].writable) parameter.writes.clear();
        const std::uint64_t offset = handle_offsets_[i];
        parameter.optional = std::ranges::none_of(merged[place->block].reads, [&](ByteRange range) {
            return range.begin <= offset && offset < range.end;
        });
    }
    return merged;
}

void SlangMatching::merge(spirv::Program& program) const {
    std::vector<Parameter> parameters = merge(program.parameters);
    std::vector<std::optional<std::uint32_t>> slots(parameters.size());
    for (std::size_t i = 0; i < links_.size(); ++i) {
        if (program.slots[i]) slots[links_[i].parameter] = program.slots[i];
    }
    program.parameters = std::move(parameters);
    program.slots = std::move(slots);
}

}  // namespace pumice::compile
