#include "spirv/passes/tiling/tiling.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/rewriting.hpp"
#include "spirv/passes/tiling/image_code.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

constexpr std::size_t header_words = sizeof(TileReport) / 4, bounds_words = sizeof(LoadBounds) / 4;

TypePtr tile_type(const Tiling& tiling) {
    constexpr std::uint64_t vector_stride = 16;
    const TypePtr vector = vector_type(scalar_type(Scalar::i32), tiling.axes);
    std::vector<Member> members{{"pass", 0, scalar_type(Scalar::u32)}};
    for (std::size_t i = 0; i < window_fields * (tiling.targets.size() + tiling.inputs.size()); ++i)
        members.push_back({text::cat("field", i), (1 + i) * vector_stride, vector});
    return struct_type(members, 0, "Tile");
}

TypePtr report_type(const Tiling& tiling) {
    std::vector<Member> members(header_words + (bounds_words * tiling.inputs.size()));
    for (std::size_t i = 0; i < members.size(); ++i)
        members[i] = {text::cat("word", i), 4 * i, scalar_type(Scalar::u32)};
    return struct_type(members, 0, "TileReport");
}

/// Whether an instruction accesses or queries the image that its first operand is or points to.
bool uses_image(const Instruction& it) {
    return it.op == OpImageTexelPointer ||
           opcode_in_range(it, OpImageSampleImplicitLod, OpImageWrite) ||
           opcode_in_range(it, OpImageQuerySizeLod, OpImageQueryLod) ||
           opcode_in_range(it, OpImageSparseSampleImplicitLod, OpImageSparseDrefGather) ||
           it.op == OpImageSparseRead || it.op == OpImageSampleFootprintNV;
}

/// The pass itself. It adds a prologue that sets up private variables, rewrites each access to a
/// tiled image, and adds an epilogue that writes the report.
class Tiler {
public:
    Tiler(Program& program, const Tiling& tiling)
        : program_(&program), tiling_(&tiling), module_(with_image_calls_inlined(program.code)) {
        const auto add_window = [&](std::size_t parameter, Addressing addressing) {
            window_of_[variable_of(parameter)] = windows_.size();
            windows_.push_back({.index = windows_.size(), .addressing = addressing});
        };
        for (const TiledInput& input : tiling.inputs) add_window(input.parameter, input.addressing);
        for (const std::size_t target : tiling.targets) add_window(target, Addressing::exact);
        tile_ = add_hidden_buffer(program, module_, std::string(tile_parameter),
                                  ParameterKind::uniform_buffer, tile_type(tiling));
        report_ = add_hidden_buffer(program, module_, std::string(report_parameter),
                                    ParameterKind::storage_buffer, report_type(tiling));
    }

    void run() {
        lower_sampling_to_fetches(
            module_, tiling_->axes, [&](Id variable) { return window_of_.contains(variable); },
            [&](Id variable) { return sampling_of(variable); });
        write_prologue();
        const Id epilogue = module_.new_id();
        call_at_exit(module_, epilogue);
        for (auto it = module_.code.begin(); it != module_.code.end(); ++it) {
            if (uses_image(*it)) rewrite(it);
        }
        write_epilogue(epilogue);
        finish_pass(*program_, module_);
    }

private:
    /// The Windows of the inputs come first, and then those of the targets.
    struct Window {
        std::size_t index = 0;
        Addressing addressing = Addressing::exact;
        /// Private variables. `lowest` and `highest` are the corners of the loads' bounding box.
        Id origin = 0, size = 0, lowest = 0, highest = 0;
    };

    /// Returns a parameter's global variable, or 0 if the shader does not use it.
    Id variable_of(std::size_t parameter) const {
        const std::optional<std::uint32_t>& slot = program_->slots[parameter];
        if (!slot) return 0;
        if (std::ranges::count(program_->slots, slot) > 1) {
            throw Untileable(
                text::cat("'", program_->parameters[parameter].name,
                          "' is in an array, or shares its binding with another resource"));
        }
        return module_.variable_at(0, *slot);
    }

    Sampling sampling_of(Id variable) const {
        const auto slot = module_.decoration(variable, spv::Decoration::Binding);
        for (const auto& [parameter, sampling] : tiling_->samplers) {
            if (program_->slots[parameter] == slot && variable_of(parameter) == variable)
                return sampling;
        }
        return {};
    }

    Id field(Builder& code, const Window& window, WindowField which) const {
        const std::size_t member = 1 + (window.index * window_fields) + word(which);
        return code.load(code.access(tile_, {static_cast<std::uint32_t>(member)}));
    }

    /// Adds a private variable and stores `value` in it.
    Id private_copy(Builder& code, Id value) {
        const Id variable = module_.add_variable(StorageClass::Private, module_[value].type);
        code.emit(OpStore, 0, {variable, value});
        return variable;
    }

    void write_prologue() {
        CoordinateCode code(Builder::at_entry(module_), tiling_->axes);
        // Copies, so that no driver reads the uniform again inside a loop.
        for (Window& window : windows_) {
            window.origin = private_copy(code, field(code, window, WindowField::origin));
            window.size = private_copy(code, field(code, window, WindowField::size));
            window.lowest = private_copy(code, field(code, window, WindowField::first));
            window.highest = private_copy(code, field(code, window, WindowField::last));
        }
        foreign_access_ = private_copy(code, module_.constant(OpConstantFalse, code.boolean));
        group_ = builtin_variable(module_, spv::BuiltIn::WorkgroupId);
    }

    void rewrite(Position at) {
        const auto found = window_of_.find(image_variable(module_, (*at)[0]));
        if (found == window_of_.end()) return;
        const Window& window = windows_[found->second];
        CoordinateCode code(Builder(module_, at), tiling_->axes);
        if (at->op == OpImageQuerySize || at->op == OpImageQuerySizeLod) {
            Module::replace(*at, code.bitcast(at->type, code.load(window.size)));
            return;
        }
        if (at->op != OpImageFetch && at->op != OpImageRead && at->op != OpImageWrite &&
            at->op != OpImageTexelPointer) {
            throw Untileable("it samples the image with a projection, a comparison or sparsely");
        }
        Id position = code.coordinates((*at)[1]);
        if (const Id offset =
                take_offset(*at, at->op == OpImageFetch || at->op == OpImageRead ? 2 : 3)) {
            position = code.calculate(OpIAdd, position, code.coordinates(offset));
        }
        at->operands[1] = window.index < tiling_->inputs.size()
                              ? input_coordinate(code, window, position)
                              : target_coordinate(code, window, position);
    }

    /// Converts a position in the image to one in the window. A position outside the image becomes
    /// -1 on each axis, which is out of bounds in the window too.
    static Id in_window(CoordinateCode& code, const Window& window, Id position, Id in_image) {
        return code.select(in_image, code.calculate(OpISub, position, code.load(window.origin)),
                           code.ints(-1));
    }

    /// Returns the window coordinate for an access to a target, and notes whether the pixel belongs
    /// to another workgroup.
    Id target_coordinate(CoordinateCode& code, const Window& window, Id position) {
        Words lengths;
        for (std::size_t axis = 0; axis < code.axes; ++axis) {
            lengths.push_back(module_.int_constant(
                static_cast<std::int32_t>(program_->entry.workgroup_size[axis])));
        }
        const Id sides = module_.constant(OpConstantComposite, code.int_vector, lengths);
        const Id corner = code.calculate(OpIMul, code.coordinates(code.load(group_)), sides);
        const Id own = code.inside(code.calculate(OpISub, position, corner), sides);
        const Id in_image = code.inside(position, code.load(window.size));
        const Id foreign =
            code.calculate(OpLogicalAnd, in_image, code.emit(OpLogicalNot, code.boolean, {own}));
        code.emit(
            OpStore, 0,
            {foreign_access_, code.calculate(OpLogicalOr, code.load(foreign_access_), foreign)});
        return in_window(code, window, position, in_image);
    }

    /// Grows the bounding box of the loads to include `position`, if `counts` is 0 or true.
    static void note_load(CoordinateCode& code, const Window& window, Id position, Id counts = 0) {
        for (const auto& [corner, extreme] : {std::pair{window.lowest, GLSLstd450SMin},
                                              std::pair{window.highest, GLSLstd450SMax}}) {
            const Id before = code.load(corner);
            const Id after = code.calculate(extreme, {before, position});
            code.emit(OpStore, 0,
                      {corner, counts != 0 ? code.select(counts, after, before) : after});
        }
    }

    /// Returns the window coordinate for a load from an input, and notes the load.
    Id input_coordinate(CoordinateCode& code, const Window& window, Id position) const {
        if (window.addressing == Addressing::direct) {
            note_load(code, window, position);
            return code.calculate(OpISub, position, code.load(window.origin));
        }
        const Id size = code.load(window.size);
        const Id in_image = code.inside(position, size);
        if (window.addressing == Addressing::periodic) {
            // Twice the distance from the centre.
            const Id away = code.calculate(OpISub, code.calculate(OpIAdd, position, position),
                                           field(code, window, WindowField::centre));
            const Id back = code.emit(OpSNegate, code.int_vector, {size});
            Id shift = code.select(code.compare(OpSLessThan, away, back), size, code.ints(0));
            shift = code.select(code.compare(OpSGreaterThan, away, size), back, shift);
            position = code.calculate(OpIAdd, position, shift);
        }
        note_load(code, window, position, in_image);
        return in_window(code, window, position, in_image);
    }

    /// Adds this invocation's LoadBounds for an input to `words`, which are indexed as the report
    /// is. Returns whether its loads left the window.
    Id add_bounds(CoordinateCode& code, const Window& window, std::map<std::size_t, Id>& words) {
        Id lowest = code.load(window.lowest);
        Id highest = code.load(window.highest);
        if (window.addressing == Addressing::direct) {
            const Id edge = code.calculate(OpISub, code.load(window.size), code.ints(1));
            lowest = code.calculate(GLSLstd450SMax, {lowest, code.ints(0)});
            highest = code.calculate(GLSLstd450SMin, {highest, edge});
        }
        const std::array biased{code.calculate(OpISub, code.ints(report_bias), lowest),
                                code.calculate(OpIAdd, code.ints(report_bias), highest)};
        const std::size_t first = header_words + (window.index * bounds_words);
        for (std::size_t corner = 0; corner < biased.size(); ++corner) {
            for (std::uint32_t axis = 0; axis < code.axes; ++axis) {
                words[first + (corner * bounds_words / 2) + axis] =
                    code.bitcast(module_.uint_type(), code.component(biased[corner], axis));
            }
        }
        const Id beyond = code.calculate(
            OpLogicalOr, code.compare(OpSLessThan, lowest, field(code, window, WindowField::first)),
            code.compare(OpSGreaterThan, highest, field(code, window, WindowField::last)));
        return code.emit(OpAny, code.boolean, {beyond});
    }

    /// Merges a fault into the report, unless an earlier pass has reported one.
    void write_report(CoordinateCode& code, const std::map<std::size_t, Id>& words) {
        const auto place = [&](std::size_t index) {
            return code.access(report_, {static_cast<std::uint32_t>(index)});
        };
        // With an empty window every invocation comes here, and few have anything new to tell.
        Id is_known = module_.constant(OpConstantTrue, code.boolean);
        for (const auto& [index, value] : words) {
            const Id reported = code.atomic(OpAtomicLoad, place(index), {});
            is_known = code.calculate(OpLogicalAnd, is_known,
                                      code.compare(OpULessThanEqual, value, reported));
        }
        code.return_if(is_known);
        const Id zero = code.number(0);
        const Id pass = code.load(code.access(tile_, {0}));
        const Id earlier = code.atomic(OpAtomicCompareExchange, place(0), {pass, zero});
        code.return_if(code.calculate(OpLogicalAnd, code.compare(OpINotEqual, earlier, zero),
                                      code.compare(OpINotEqual, earlier, pass)));
        for (const auto& [index, value] : words) code.atomic(OpAtomicUMax, place(index), {value});
    }

    void write_epilogue(Id function) {
        CoordinateCode code(Builder(module_, module_.code.end()), tiling_->axes);
        code.begin_function(function, module_.type(OpTypeVoid), {});
        Id faulty = code.load(foreign_access_);
        std::map<std::size_t, Id> words{{offsetof(TileReport, foreign_access) / 4,
                                         code.select(faulty, code.number(1), code.number(0))}};
        for (const Window& window : windows_ | std::views::take(tiling_->inputs.size()))
            faulty = code.calculate(OpLogicalOr, faulty, add_bounds(code, window, words));
        code.return_if(code.emit(OpLogicalNot, code.boolean, {faulty}));
        write_report(code, words);
        code.end_function();
    }

    Program* program_;
    const Tiling* tiling_;
    Module module_;
    std::vector<Window> windows_;
    /// The index of the window that each tiled image's variable holds.
    std::map<Id, std::size_t> window_of_;
    Id tile_ = 0, report_ = 0, group_ = 0, foreign_access_ = 0;
};

}  // namespace

Program with_tiling(const Program& program, const Tiling& tiling) {
    Program tiled = program;
    Tiler(tiled, tiling).run();
    return with_grid_offset(tiled);
}

}  // namespace pumice::spirv
