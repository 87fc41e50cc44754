#include "spirv/passes/tiling/tiling.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/rewriting.hpp"
#include "spirv/passes/tiling/image_code.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

/// The members of the uniform block `tile_parameter`, in order.
enum class Field : std::uint8_t { origin, size, first, last, halo, pass };

TypePtr tile_type() {
    const TypePtr pair = vector_type(scalar_type(Scalar::i32), 2);
    std::vector<Member> members;
    for (const char* name : {"origin", "size", "first", "last", "halo"}) {
        members.push_back({name, members.size() * pair->size, pair});
    }
    members.push_back({"pass", members.size() * pair->size, scalar_type(Scalar::u32)});
    return struct_type(members, 0, "Tile");
}

TypePtr report_type() {
    const TypePtr number = scalar_type(Scalar::u32);
    return struct_type({{"pass", offsetof(TileReport, pass), number},
                        {"reach_x", offsetof(TileReport, reach_x), number},
                        {"reach_y", offsetof(TileReport, reach_y), number},
                        {"foreign_access", offsetof(TileReport, foreign_access), number}},
                       sizeof(TileReport), "TileReport");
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
        for (const std::size_t input : tiling.inputs) images_.insert(variable_of(input));
        target_ = variable_of(tiling.target);
        images_.insert(target_);
        tile_ = add_hidden_buffer(program, module_, std::string(tile_parameter),
                                  ParameterKind::uniform_buffer, tile_type());
        report_ = add_hidden_buffer(program, module_, std::string(report_parameter),
                                    ParameterKind::storage_buffer, report_type());
    }

    void run() {
        lower_sampling_to_fetches(
            module_, [&](Id variable) { return images_.contains(variable); },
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

    Id field(Builder& code, Field which) const {
        return code.load(code.access(tile_, {word(which)}));
    }

    /// Adds a private variable and stores `value` in it.
    Id private_copy(Builder& code, Id value) {
        const Id variable = module_.add_variable(StorageClass::Private, module_[value].type);
        code.emit(OpStore, 0, {variable, value});
        return variable;
    }

    void write_prologue() {
        Vec2Code code(Builder::at_entry(module_));
        // Copies, so that no driver reads the uniform again inside a loop.
        origin_ = private_copy(code, field(code, Field::origin));
        size_ = private_copy(code, field(code, Field::size));
        lowest_ = private_copy(code, field(code, Field::first));
        highest_ = private_copy(code, field(code, Field::last));
        foreign_access_ = private_copy(code, module_.constant(OpConstantFalse, code.boolean));
        group_ = builtin_variable(module_, spv::BuiltIn::WorkgroupId);
    }

    void rewrite(Position at) {
        const Id variable = image_variable(module_, (*at)[0]);
        if (!images_.contains(variable)) return;
        Vec2Code code(module_, at);
        if (at->op == OpImageQuerySize || at->op == OpImageQuerySizeLod) {
            Module::replace(*at, code.bitcast(at->type, code.load(size_)));
            return;
        }
        if (at->op != OpImageFetch && at->op != OpImageRead && at->op != OpImageWrite &&
            at->op != OpImageTexelPointer) {
            throw Untileable("it samples the image with a projection, a comparison or sparsely");
        }
        Id position = code.xy((*at)[1]);
        if (const Id offset =
                take_offset(*at, at->op == OpImageFetch || at->op == OpImageRead ? 2 : 3)) {
            position = code.calculate(OpIAdd, position, code.xy(offset));
        }
        at->operands[1] = variable == target_ ? target_coordinate(code, position)
                                              : input_coordinate(code, position);
    }

    /// Converts a position in the image to one in the window. A position outside the image becomes
    /// (-1, -1), which is out of bounds in the window too.
    Id in_window(Vec2Code& code, Id position, Id in_image) const {
        return code.select(in_image, code.calculate(OpISub, position, code.load(origin_)),
                           code.ints(-1));
    }

    /// Returns the window coordinate for an access to the target, and notes whether the pixel
    /// belongs to another workgroup.
    Id target_coordinate(Vec2Code& code, Id position) {
        const auto side = [&](std::size_t axis) {
            return module_.int_constant(
                static_cast<std::int32_t>(program_->entry.workgroup_size[axis]));
        };
        const Id sides = module_.constant(OpConstantComposite, code.int2, {side(0), side(1)});
        const Id corner = code.calculate(OpIMul, code.xy(code.load(group_)), sides);
        const Id own = code.inside(code.calculate(OpISub, position, corner), sides);
        const Id in_image = code.inside(position, code.load(size_));
        const Id foreign =
            code.calculate(OpLogicalAnd, in_image, code.emit(OpLogicalNot, code.boolean, {own}));
        code.emit(
            OpStore, 0,
            {foreign_access_, code.calculate(OpLogicalOr, code.load(foreign_access_), foreign)});
        return in_window(code, position, in_image);
    }

    /// Grows the bounding box of the loads to include `position`.
    void note_load(Vec2Code& code, Id position) const {
        code.emit(OpStore, 0,
                  {lowest_, code.calculate(GLSLstd450SMin, {code.load(lowest_), position})});
        code.emit(OpStore, 0,
                  {highest_, code.calculate(GLSLstd450SMax, {code.load(highest_), position})});
    }

    /// Returns the window coordinate for a load from an input, and notes the load.
    Id input_coordinate(Vec2Code& code, Id position) const {
        if (!tiling_->periodic) {
            note_load(code, position);
            return code.calculate(OpISub, position, code.load(origin_));
        }
        const Id size = code.load(size_);
        const Id in_image = code.inside(position, size);
        const Id first = field(code, Field::first);
        // Twice the distance from the middle of the dispatch.
        const Id away = code.calculate(OpISub, code.calculate(OpIAdd, position, position),
                                       code.calculate(OpIAdd, first, field(code, Field::last)));
        const Id back = code.emit(OpSNegate, code.int2, {size});
        Id shift = code.select(code.compare(OpSLessThan, away, back), size, code.ints(0));
        shift = code.select(code.compare(OpSGreaterThan, away, size), back, shift);
        const Id nearest = code.calculate(OpIAdd, position, shift);
        note_load(code, code.select(in_image, nearest, first));
        return in_window(code, nearest, in_image);
    }

    /// Returns how far this invocation's loads went beyond the rectangle of the dispatch.
    Id reach(Vec2Code& code) const {
        Id lowest = code.load(lowest_);
        Id highest = code.load(highest_);
        if (!tiling_->periodic) {
            const Id edge = code.calculate(OpISub, code.load(size_), code.ints(1));
            lowest = code.calculate(GLSLstd450SMax, {lowest, code.ints(0)});
            highest = code.calculate(GLSLstd450SMin, {highest, edge});
        }
        return code.calculate(GLSLstd450SMax,
                              {code.calculate(OpISub, field(code, Field::first), lowest),
                               code.calculate(OpISub, highest, field(code, Field::last))});
    }

    /// Merges a fault into the report, unless an earlier pass has reported one.
    void write_report(Vec2Code& code, Id distances, Id foreign_access) {
        const Id number = module_.uint_type();
        const Id zero = code.number(0);
        const Id pass = field(code, Field::pass);
        const Id earlier =
            code.atomic(OpAtomicCompareExchange, code.access(report_, {0}), {pass, zero});
        const Id counts =
            code.calculate(OpLogicalOr, code.emit(OpIEqual, code.boolean, {earlier, zero}),
                           code.emit(OpIEqual, code.boolean, {earlier, pass}));
        const auto distance = [&](std::uint32_t axis) {
            return code.bitcast(
                number, code.emit(OpCompositeExtract, module_.int_type(), {distances, axis}));
        };
        const std::array values{distance(0), distance(1),
                                code.select(foreign_access, module_.uint_constant(1), zero)};
        for (std::uint32_t i = 0; i < values.size(); ++i) {
            code.atomic(OpAtomicUMax, code.access(report_, {i + 1}),
                        {code.select(counts, values[i], zero)});
        }
    }

    void write_epilogue(Id function) {
        Vec2Code code(module_, module_.code.end());
        code.begin_function(function, module_.type(OpTypeVoid), {});
        const Id distances = reach(code);
        const Id foreign_access = code.load(foreign_access_);
        const Id too_far =
            code.emit(OpAny, code.boolean,
                      {code.compare(OpSGreaterThan, distances, field(code, Field::halo))});
        const Id faulty = code.calculate(OpLogicalOr, too_far, foreign_access);
        code.return_if(faulty, [&] { write_report(code, distances, foreign_access); });
        code.end_function();
    }

    Program* program_;
    const Tiling* tiling_;
    Module module_;
    std::set<Id> images_;
    Id target_ = 0, tile_ = 0, report_ = 0, group_ = 0;
    /// Private variables. `lowest_` and `highest_` are the corners of the bounding box of the
    /// loads.
    Id origin_ = 0, size_ = 0, lowest_ = 0, highest_ = 0, foreign_access_ = 0;
};

}  // namespace

Program with_tiling(const Program& program, const Tiling& tiling) {
    Program tiled = program;
    Tiler(tiled, tiling).run();
    return with_grid_offset(tiled);
}

}  // namespace pumice::spirv
