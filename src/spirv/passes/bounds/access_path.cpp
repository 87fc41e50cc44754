#include "spirv/passes/bounds/access_path.hpp"

#include <algorithm>
#include <utility>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/reflect/reflection.hpp"
#include "support/text.hpp"

namespace pumice::spirv {

using enum spv::Op;
using spv::Decoration;

AccessPath::AccessPath(const Module& module, Id root, std::vector<const Parameter*> elements,
                       std::uint32_t position)
    : module_(&module), type_(&module.pointee(root)), elements_(std::move(elements)) {
    here_.root = root;
    here_.position = position;
    among_resources_ = !elements_.empty() && is_array(*type_);
    if (elements_.empty()) {
        name() = module.name(root);
    } else if (among_resources_) {
        name() = elements_[0]->name;
        if (const std::size_t at = name().rfind("[0]"); at != std::string::npos) {
            name().erase(at, 3);
        }
    } else {
        enter(*elements_[0]);
    }
}

void AccessPath::step(Id index) {
    const std::optional<std::uint64_t> known = module_->literal(index);
    if (type_->op == OpTypeStruct) return enter_member(static_cast<std::uint32_t>(*known));
    name_members();
    if (elements_.empty() && type_ == &module_->pointee(here_.root)) here_.resource = index;
    IndexCheck bound = here_;
    bound.index = index;
    if (measure(bound)) bounds.push_back(std::move(bound));

    type_ = &(*module_)[(*type_)[0]];
    if (std::exchange(among_resources_, false)) return enter_resource(index, known);
    ++levels;
    if (known) {
        name() += text::cat("[", *known, "]");
    } else {
        add_dynamic_index(index);
    }
    const bool in_array = source_ != nullptr && source_->kind == Type::Kind::array;
    source_ = in_array ? source_->element.get() : nullptr;
    offset_ = 0;
}

void AccessPath::add_dynamic_index(Id index) {
    here_.site.path.emplace_back();
    here_.outer.push_back(index);
}

void AccessPath::add_member_name(const std::string& member) {
    const bool first = here_.site.path.size() == 1 && name().empty();
    if (!member.empty()) name() += first ? member : "." + member;
}

void AccessPath::enter(const Parameter& parameter) {
    name() = parameter.name;
    source_ = parameter.type.get();
    untyped_ = parameter.untyped;
}

void AccessPath::enter_resource(Id index, std::optional<std::uint64_t> known) {
    if (known && *known < elements_.size()) {
        here_.position += static_cast<std::uint32_t>(*known);
        return enter(*elements_[*known]);
    }
    const auto is_alike = [&](const Parameter* it) {
        return it->type_name == elements_[0]->type_name;
    };
    if (std::ranges::all_of(elements_, is_alike)) enter(*elements_[0]);
    name().clear();
    for (const Parameter* element : elements_) here_.site.resources.push_back(element->name);
    here_.resource = index;
    add_dynamic_index(index);
}

void AccessPath::enter_member(std::uint32_t member) {
    if (elements_.empty()) add_member_name(module_->member_name(type_->result, member));
    offset_ += module_->decoration(type_->result, member, Decoration::Offset).value_or(0);
    type_ = &(*module_)[(*type_)[member]];
}

void AccessPath::name_members() {
    here_.offset = offset_;
    for (std::uint64_t rest = offset_; source_ != nullptr && !source_->members.empty();) {
        const Member* holder = &source_->members.front();
        for (const Member& member : source_->members) {
            const bool nearer = holder->offset > rest || member.offset >= holder->offset;
            if (member.offset <= rest && nearer) holder = &member;
        }
        add_member_name(holder->name);
        rest -= holder->offset;
        source_ = holder->type.get();
    }
}

bool AccessPath::measure(IndexCheck& bound) const {
    if (among_resources_) {
        bound.length = static_cast<std::uint32_t>(elements_.size());
    } else if (type_->op == OpTypeRuntimeArray && type_ == &module_->pointee(here_.root) &&
               is_resource((*module_)[here_.root])) {
        // This is an array of descriptors in a module that linking has yet to give its length.
        bound.length = unsized_array_length;
    } else if (type_->op == OpTypeRuntimeArray) {
        bound.stride = module_->decoration(type_->result, Decoration::ArrayStride).value_or(0);
        bound.site.is_runtime_array = true;
        bound.site.unit = untyped_ ? bound.stride : 0;
        return bound.stride != 0;
    } else if (type_->op == OpTypeVector || type_->op == OpTypeMatrix) {
        bound.length = (*type_)[1];
    } else if (type_->op == OpTypeArray || type_->op == OpTypeVectorIdEXT) {
        bound.length = static_cast<std::uint32_t>(module_->literal((*type_)[1]).value_or(0));
    }
    return bound.length != 0;
}

}  // namespace pumice::spirv
