// A data-flow analysis that follows every pointer or handle derived from a resource's variable.
// Barriers and write-back depend on the result, so an instruction that is not understood counts as
// both reading and writing the whole resource.

#include "spirv/reflect/usage.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/reflect/reflection.hpp"
#include "spirv/reflect/types.hpp"
#include "support/runtime_array.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// What an instruction does with a pointer or a handle that is one of its operands.
enum class Effect : std::uint8_t {
    none,
    narrows,   ///< The result points to a part of the same object.
    forwards,  ///< The result refers to the same object.
    moves,     ///< The result may point anywhere in the block.
    calls,     ///< The operand is passed to a function.
    escapes,   ///< The operand goes where the analysis cannot follow it.
    reads,     ///< This and the next two access exactly the object pointed to.
    writes,
    updates,
    reads_onward,  ///< This and the next access anything from there to the block's end.
    writes_onward,
    unknown,
};

bool uses_sampler(const Instruction& it) {
    return (opcode_in_range(it, OpImageSampleImplicitLod, OpImageDrefGather) ||
            opcode_in_range(it, OpImageSparseSampleImplicitLod, OpImageSparseDrefGather)) &&
           it.op != OpImageFetch && it.op != OpImageSparseFetch;
}

Effect effect_of(const Instruction& it, std::size_t operand) {
    if (uses_sampler(it) || it.op == OpImageFetch || it.op == OpImageSparseFetch ||
        it.op == OpImageRead || it.op == OpImageSparseRead) {
        return Effect::reads;
    }
    if (opcode_in_range(it, OpImageQueryFormat, OpImageQuerySamples) ||
        opcode_in_range(it, OpPtrEqual, OpPtrDiff)) {
        return Effect::none;
    }
    if (is_atomic(it) && it.op != OpAtomicLoad && it.op != OpAtomicStore) return Effect::updates;
    switch (it.op) {
        case OpArrayLength:
        case OpUntypedArrayLengthKHR:
            return Effect::none;
        case OpAccessChain:
        case OpInBoundsAccessChain:
            return Effect::narrows;
        case OpCopyObject:
        case OpPhi:
        case OpSelect:
        case OpSampledImage:
        case OpImage:
        case OpImageTexelPointer:
        case OpCompositeExtract:
            return Effect::forwards;
        case OpPtrAccessChain:
        case OpInBoundsPtrAccessChain:
        case OpUntypedAccessChainKHR:
        case OpUntypedInBoundsAccessChainKHR:
        case OpUntypedPtrAccessChainKHR:
        case OpBitcast:
            return Effect::moves;
        case OpFunctionCall:
            return Effect::calls;
        case OpReturnValue:
        case OpConvertPtrToU:
        case OpCompositeConstruct:
        case OpCompositeInsert:
        case OpVariable:
            return Effect::escapes;
        case OpLoad:
        case OpAtomicLoad:
            return Effect::reads;
        case OpStore:
            return operand == 0 ? Effect::writes : Effect::escapes;
        case OpAtomicStore:
        case OpImageWrite:
            return Effect::writes;
        case OpCopyMemory:
            return operand == 0 ? Effect::writes : Effect::reads;
        case OpCooperativeMatrixLoadKHR:
        case OpCooperativeMatrixLoadNV:
        case OpCooperativeMatrixLoadTensorNV:
        case OpCooperativeVectorLoadNV:
        case OpCooperativeVectorMatrixMulNV:
        case OpCooperativeVectorMatrixMulAddNV:
            return Effect::reads_onward;
        case OpCooperativeMatrixStoreKHR:
        case OpCooperativeMatrixStoreNV:
        case OpCooperativeMatrixStoreTensorNV:
        case OpCooperativeVectorStoreNV:
            return Effect::writes_onward;
        default:
            return Effect::unknown;
    }
}

bool compares_depth(const Instruction& it) {
    switch (it.op) {
        case OpImageSampleDrefImplicitLod:
        case OpImageSampleDrefExplicitLod:
        case OpImageSampleProjDrefImplicitLod:
        case OpImageSampleProjDrefExplicitLod:
        case OpImageDrefGather:
        case OpImageSparseSampleDrefImplicitLod:
        case OpImageSparseSampleDrefExplicitLod:
        case OpImageSparseDrefGather:
            return true;
        default:
            return false;
    }
}

std::uint64_t end_of(const Type& type, std::uint64_t begin) {
    return has_runtime_array(type) ? ByteRange::endless : begin + type.size;
}

/// Sorts the ranges, and merges those that overlap or touch.
void merge(std::vector<ByteRange>& ranges) {
    std::ranges::sort(ranges, {}, &ByteRange::begin);
    std::vector<ByteRange> merged;
    for (const ByteRange& range : ranges) {
        if (!merged.empty() && range.begin <= merged.back().end) {
            merged.back().end = std::max(merged.back().end, range.end);
        } else {
            merged.push_back(range);
        }
    }
    ranges = std::move(merged);
}

/// The part of a resource that a pointer or handle may refer to.
struct Region {
    std::uint64_t begin = 0, end = ByteRange::endless;
    /// The type of the object at `begin`, or null once a dynamic index has made that unknown.
    const Type* type = nullptr;
    /// Whether this is one column of the matrix `type`.
    bool column = false;
    /// Whether this is a whole array of descriptors, which has not been indexed yet.
    bool array = false;
    /// The element of an array of descriptors, if a constant index has chosen it.
    std::optional<std::uint64_t> element{};

    auto key() const { return std::tie(begin, end, type, column, array, element); }
    bool operator<(const Region& other) const { return key() < other.key(); }

    /// Applies one index of an access chain. `index` is empty if it is not a constant.
    void narrow(std::optional<std::uint64_t> index) {
        if (std::exchange(array, false)) {
            element = index;
            return;
        }
        const Type* whole = std::exchange(type, nullptr);
        if (whole == nullptr || !index) return;
        if (whole->kind == Type::Kind::structure) {
            const Member& member = whole->members.at(*index);
            move_to(begin + member.offset, *member.type);
        } else if (whole->kind == Type::Kind::matrix && !column) {
            if (whole->row_major || *index >= whole->columns) return;
            begin += *index * whole->stride;
            end = begin + (whole->count * whole->element->size);
            type = whole;
            column = true;
        } else if (*index < whole->count) {
            const std::uint64_t stride = column ? whole->element->size : whole->stride;
            move_to(begin + (*index * stride), *whole->element);
        }
    }

    void move_to(std::uint64_t offset, const Type& part) {
        begin = offset;
        end = end_of(part, offset);
        type = &part;
        column = false;
    }
};

/// The def-use chains of the reachable code: the instructions and operand positions that use each
/// id, and the parameters of each function.
struct DefUse {
    explicit DefUse(const Module& module) {
        Id function = 0;
        for (const Instruction* it : reachable_code(module)) {
            if (it->op == OpFunction) function = it->result;
            if (it->op == OpFunctionParameter) parameters[function].push_back(it->result);
            for (const std::uint16_t at : it->id_operands) users[(*it)[at]].emplace_back(it, at);
        }
    }

    std::unordered_map<Id, std::vector<std::pair<const Instruction*, std::uint16_t>>> users;
    std::unordered_map<Id, std::vector<Id>> parameters;
};

/// Traces one resource variable through the code, and records its accesses in its parameters.
class UsageTracer {
public:
    UsageTracer(const Module& module, const DefUse& uses, TypeReader& types, Id variable,
                std::vector<Parameter*> parameters)
        : module_(&module), uses_(&uses), parameters_(std::move(parameters)) {
        const Instruction& declared = module.pointee(variable);
        const Instruction& type = is_array(declared) ? module[declared[0]] : declared;
        is_handle_ = type.op != OpTypeStruct;
        if (!is_handle_) whole_.move_to(0, *types.read(type.result));
        may_write_ = may_write(variable, type);
        Region start = whole_;
        start.array = is_array(declared);
        reach(variable, start);
    }

    void run() {
        while (!pending_.empty()) {
            const auto [id, region] = pending_.back();
            pending_.pop_back();
            const auto users = uses_->users.find(id);
            if (users == uses_->users.end()) continue;
            for (const auto& [user, operand] : users->second) follow(*user, operand, region);
        }
        for (Parameter* parameter : parameters_) {
            parameter->used = true;
            parameter->image.depth |= parameter->compares && !parameter->samples;
            merge(parameter->reads);
            merge(parameter->writes);
        }
    }

private:
    /// An id that can refer to more regions than this is assumed to refer to the whole resource.
    static constexpr std::size_t max_regions = 64;

    bool may_write(Id variable, const Instruction& type) const {
        const ParameterKind kind = parameters_[0]->kind;
        if (kind != ParameterKind::storage_buffer && kind != ParameterKind::storage_texture &&
            kind != ParameterKind::storage_texel_buffer) {
            return false;
        }
        if (module_->decoration(variable, spv::Decoration::NonWritable)) return false;
        for (std::uint32_t member = 0; !is_handle_ && member < type.operands.size(); ++member) {
            if (!module_->decoration(type.result, member, spv::Decoration::NonWritable))
                return true;
        }
        return is_handle_;
    }

    Region anywhere() const { return {.begin = whole_.begin, .end = whole_.end}; }

    /// Queues `id` to be followed, unless it is already known to refer to this region.
    void reach(Id id, const Region& region) {
        std::set<Region>& regions = seen_[id];
        const Region kept = regions.size() < max_regions ? region : anywhere();
        if (regions.insert(kept).second) pending_.emplace_back(id, kept);
    }

    void record(const Region& region, ByteRange range, Access access) {
        for (Parameter* parameter : parameters_) {
            if (region.element && *region.element != parameter->element) continue;
            if (access.reads) parameter->reads.push_back(range);
            if (access.writes) parameter->writes.push_back(range);
        }
    }

    void record_sampling(const Region& region, bool compares) {
        // With a dynamic index, the element that is used is unknown. An array of samplers may mix
        // kinds, so it is not marked as a whole. An array of textures is, because the validation
        // layer wants every element to support the comparison.
        const bool certain = region.element || parameters_.size() == 1 ||
                             parameters_[0]->kind != ParameterKind::sampler;
        for (Parameter* parameter : parameters_) {
            if (region.element && *region.element != parameter->element) continue;
            (compares ? parameter->compares : parameter->samples) = true;
            parameter->image.depth |= compares && certain;
        }
    }

    void follow(const Instruction& user, std::uint16_t operand, Region region) {
        // OpImage extracts the image from a sampled image, so its result does not involve the
        // sampler.
        if (user.op == OpImage && parameters_[0]->kind == ParameterKind::sampler) return;
        if (uses_sampler(user)) record_sampling(region, compares_depth(user));
        const Effect effect =
            is_handle_ && user.op == OpLoad && module_->pointee(user[0]).op > OpTypeMatrix
                ? Effect::forwards
                : effect_of(user, operand);
        const ByteRange exact{region.begin, region.end};
        const ByteRange onward{region.begin, whole_.end};
        switch (effect) {
            case Effect::none:
                break;
            case Effect::narrows:
                for (const Id index : std::span(user.operands).subspan(1)) {
                    region.narrow(module_->literal(index));
                }
                [[fallthrough]];
            case Effect::forwards:
                reach(user.result, region);
                break;
            case Effect::moves:
                reach(user.result, anywhere());
                break;
            case Effect::calls:
                reach(uses_->parameters.at(user[0]).at(operand - 1), region);
                break;
            case Effect::reads:
            case Effect::writes:
            case Effect::updates:
                record(region, exact, {effect != Effect::writes, effect != Effect::reads});
                break;
            case Effect::reads_onward:
            case Effect::writes_onward:
                record(region, onward,
                       {effect == Effect::reads_onward, effect == Effect::writes_onward});
                break;
            case Effect::escapes:
            case Effect::unknown:
                record(region, {whole_.begin, whole_.end}, {true, may_write_});
                break;
        }
    }

    const Module* module_;
    const DefUse* uses_;
    std::vector<Parameter*> parameters_;
    Region whole_;
    bool is_handle_ = false;
    bool may_write_ = false;
    std::unordered_map<Id, std::set<Region>> seen_;
    std::vector<std::pair<Id, Region>> pending_;
};

/// Returns whether a value is a device address, typed or untyped.
bool has_address_type(const Module& module, Id id) {
    const Instruction* type = module.find(module[id].type);
    return type != nullptr && (type->op == OpTypePointer || type->op == OpTypeUntypedPointerKHR) &&
           (*type)[0] == word(spv::StorageClass::PhysicalStorageBuffer);
}

void add_ranges(std::vector<ByteRange>& ranges, const std::vector<ByteRange>& more) {
    ranges.insert(ranges.end(), more.begin(), more.end());
    merge(ranges);
}

}  // namespace

void add_uses(Parameter& parameter, const Parameter& other) {
    parameter.used |= other.used;
    parameter.samples |= other.samples;
    parameter.compares |= other.compares;
    add_ranges(parameter.reads, other.reads);
    add_ranges(parameter.writes, other.writes);
}

void mark_uses(const Module& module, std::span<Declaration> declarations) {
    const DefUse uses(module);
    std::map<Id, std::vector<Parameter*>> used;
    for (Declaration& it : declarations) {
        if (uses.users.contains(it.variable)) used[it.variable].push_back(&it.parameter);
    }
    TypeReader types(module);
    for (auto& [variable, parameters] : used) {
        UsageTracer(module, uses, types, variable, std::move(parameters)).run();
    }
}

Access pointer_access(const Module& module) {
    Access access;
    for (const Instruction* it : reachable_code(module)) {
        for (const std::uint16_t at : it->id_operands) {
            const Effect effect = effect_of(*it, at);
            if (effect < Effect::reads || !has_address_type(module, (*it)[at])) continue;
            access.reads |= effect != Effect::writes && effect != Effect::writes_onward;
            access.writes |= effect != Effect::reads && effect != Effect::reads_onward;
        }
    }
    return access;
}

}  // namespace pumice::spirv
