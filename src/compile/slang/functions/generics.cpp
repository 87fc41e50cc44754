#include "compile/slang/functions/generics.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "compile/slang/functions/candidates.hpp"
#include "compile/slang/functions/declarations.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Kind = slang::TypeReflection::Kind;

/// The most choices of generic arguments that are tried for one call.
constexpr std::size_t max_choices = 4096;

/// A Use pairs a parameter, or a member of a struct parameter, with the data that a call has for
/// it.
struct Use {
    /// The lengths of its arrays, vectors and matrices as the source has them, the outermost first.
    std::vector<std::string> lengths;
    /// The name of the type inside those, which may be a type parameter.
    std::string leaf;
    /// Whether the leaf is the component of a vector or a matrix.
    bool is_component = false;
    ArgumentType data;
};

/// Returns the lengths of an array, a vector or a matrix. Reflection has numbers for them only if
/// they are constant, so they are read from the type's name.
std::vector<std::string> lengths_of(slang::TypeReflection* type) {
    const std::string name = full_name(type);
    const std::size_t count = type->getKind() == Kind::Matrix ? 2 : 1;
    std::vector<std::string> parts = text::split(name, "<>[],");
    if (parts.size() <= count) return std::vector<std::string>(count);
    return {parts.end() - static_cast<std::ptrdiff_t>(count), parts.end()};
}

/// Broadcasts `shape` with `other`, and returns whether that is possible.
bool broadcast(std::vector<std::uint64_t>& shape, std::span<const std::uint64_t> other) {
    if (shape.size() < other.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
    for (std::size_t i = 0; i < other.size(); ++i) {
        std::uint64_t& length = shape[shape.size() - other.size() + i];
        if (length == 1) length = other[i];
        if (other[i] != 1 && other[i] != length) return false;
    }
    return true;
}

/// Searches for the generic arguments of one call.
class Inference {
public:
    Inference(const SlangScope& scope, slang::FunctionReflection* generic, const FunctionName& name)
        : scope_(&scope), generic_(generic), name_(&name), open_(generic_parameters(generic)) {}

    Specializations run(const std::vector<ArgumentType>& arguments) {
        if (name_->arguments.size() > open_.size()) {
            return {.failure =
                        cat("It has ", open_.size(), " generic parameters, but the name has ",
                            name_->arguments.size(), " arguments.")};
        }
        if (needs_arguments(generic_, *name_)) add_uses(arguments);
        for (std::size_t i = 0; i < open_.size(); ++i) {
            candidates_.push_back(candidates(i));
            if (!candidates_.back().empty()) continue;
            return {.failure = cat("No type for '", open_[i].name,
                                   "' matches the argument: it must hold real numbers, or the "
                                   "members of one of the shader's structs.",
                                   remedy())};
        }
        return search();
    }

private:
    /// The index of one candidate for each generic parameter.
    using Choice = std::vector<std::size_t>;

    /// A choice as generic arguments.
    struct Attempt {
        /// They end before the first that is unknown, since that may have a default.
        std::vector<std::string> arguments{};
        bool broadcasts = true;
        /// The names of the structs among them.
        std::string structs{};
    };

    void add_uses(const std::vector<ArgumentType>& arguments) {
        for (unsigned i = 0; i < generic_->getParameterCount(); ++i) {
            slang::VariableReflection* parameter = generic_->getParameterByIndex(i);
            auto given = arguments.begin() + std::min<std::ptrdiff_t>(i, std::ssize(arguments));
            if ((given == arguments.end() || !given->name.empty()) &&
                parameter->getName() != nullptr)
                given = std::ranges::find(arguments, parameter->getName(), &ArgumentType::name);
            if (given != arguments.end()) add_use(parameter->getType(), {}, *given);
        }
    }

    void add_use(slang::TypeReflection* type, std::vector<std::string> lengths,
                 const ArgumentType& data) {
        bool is_component = false;
        for (Kind kind = type->getKind();
             kind == Kind::Array || kind == Kind::Vector || kind == Kind::Matrix;
             kind = type->getKind()) {
            for (std::string& length : lengths_of(type)) lengths.push_back(std::move(length));
            is_component = kind != Kind::Array;
            type = type->getElementType();
        }
        if (type->getKind() != Kind::Struct) {
            uses_.push_back({std::move(lengths), full_name(type), is_component, data});
            return;
        }
        const std::vector<ArgumentType> members = members_of(data);
        for (slang::VariableReflection* field : scope_->fields(type)) {
            const auto member = std::ranges::find(members, field->getName(), &ArgumentType::name);
            if (member != members.end()) add_use(field->getType(), lengths, *member);
        }
    }

    /// Returns the candidates for a generic parameter. One with no name stands for a value that
    /// follows from the shapes, or for a type about which the call says nothing.
    std::vector<Candidate> candidates(std::size_t index) const {
        const GenericParameter& parameter = open_[index];
        if (index < name_->arguments.size()) {
            const std::string& given = name_->arguments[index];
            return {parameter.is_type ? candidate_named(*scope_, given) : Candidate{given}};
        }
        if (!parameter.is_type) return {Candidate{}};
        std::vector<ArgumentType> data;
        bool is_component = false;
        for (const Use& use : uses_) {
            if (use.leaf != parameter.name) continue;
            data.push_back(use.data);
            is_component = is_component || use.is_component;
        }
        if (!data.empty()) return candidates_for(*scope_, data, !is_component);
        // In <T, A: IArray<T>>, the constraint decides, and A's data has numbers of type T.
        for (const GenericParameter& other : open_) {
            const auto mentions = [&](const std::string& constraint) {
                return std::ranges::count(text::split(constraint, "<>[],"), parameter.name) != 0;
            };
            if (std::ranges::none_of(other.constraints, mentions)) continue;
            for (const Use& use : uses_) {
                if (use.leaf == other.name) data.push_back(use.data);
            }
        }
        return data.empty() ? std::vector{Candidate{}} : candidates_for(*scope_, data, false);
    }

    Attempt attempt(const Choice& choice) const {
        std::map<std::string, Candidate> chosen;
        for (std::size_t i = 0; i < open_.size(); ++i)
            chosen[open_[i].name] = candidates_[i][choice[i]];
        Attempt made;
        std::vector<std::uint64_t> leading;
        for (const Use& use : uses_) {
            const auto leaf = chosen.find(use.leaf);
            const std::size_t rank =
                use.lengths.size() + (leaf != chosen.end() ? leaf->second.rank : 0);
            const std::span shape(use.data.shape);
            made.broadcasts = made.broadcasts && shape.size() >= rank &&
                              broadcast(leading, shape.first(shape.size() - rank));
            for (std::size_t axis = 0; shape.size() >= rank && axis < use.lengths.size(); ++axis) {
                const auto value = chosen.find(use.lengths[axis]);
                if (value != chosen.end() && value->second.name.empty())
                    value->second.name = cat(shape[shape.size() - rank + axis]);
            }
        }
        for (const GenericParameter& parameter : open_) {
            const Candidate& it = chosen[parameter.name];
            if (it.name.empty()) break;
            made.arguments.push_back(it.name);
            if (it.is_struct) made.structs += it.name + ",";
        }
        return made;
    }

    /// Asks Slang for the specialization, which it gives only if the constraints are met.
    std::optional<Callee> specialized(const Attempt& attempt) const {
        const std::string expression = cat(name_->base, "<", text::join(attempt.arguments), ">");
        for (slang::FunctionReflection* function : scope_->functions(expression)) {
            if (declaration_of(function) == declaration_of(generic_))
                return Callee{function, expression};
        }
        return {};
    }

    bool advance(Choice& choice) const {
        for (std::size_t i = choice.size(); i-- > 0;) {
            if (++choice[i] < candidates_[i].size()) return true;
            choice[i] = 0;
        }
        return false;
    }

    Specializations search() const {
        // The best callee for each choice of structs, and whether its arguments broadcast. One
        // whose arguments do not is kept too, so that the call reports the shapes.
        std::map<std::string, std::pair<Callee, bool>> best;
        Choice choice(open_.size());
        const Attempt first = attempt(choice);
        for (std::size_t tried = 0; tried == 0 || (tried < max_choices && advance(choice));
             ++tried) {
            const Attempt next = attempt(choice);
            const auto known = best.find(next.structs);
            if (known != best.end() && (known->second.second || !next.broadcasts)) continue;
            if (const auto callee = specialized(next))
                best[next.structs] = {*callee, next.broadcasts};
        }
        Specializations made;
        for (const auto& [structs, found] : best) made.callees.push_back(found.first);
        if (best.empty()) made.failure = failure(first.arguments);
        return made;
    }

    std::string failure(const std::vector<std::string>& arguments) const {
        if (arguments.size() < open_.size()) {
            return cat("Its generic parameter '", open_[arguments.size()].name,
                       "' does not follow from the arguments' types and shapes.", remedy());
        }
        return cat("Slang does not accept <", text::join(arguments),
                   "> for its generic parameters and their constraints.",
                   arguments == name_->arguments ? "" : " Give arguments of other types.",
                   remedy());
    }

    std::string remedy() const {
        if (!name_->arguments.empty()) return {};
        std::vector<std::string> example;
        example.reserve(open_.size());
        for (const GenericParameter& it : open_) example.emplace_back(it.is_type ? "float" : "3");
        return cat(" Generic arguments may be part of the name, as in '", name_->base, "<",
                   text::join(example), ">'.");
    }

    const SlangScope* scope_;
    slang::FunctionReflection* generic_;
    const FunctionName* name_;
    std::vector<GenericParameter> open_;
    std::vector<Use> uses_;
    /// The candidates for each of `open_`.
    std::vector<std::vector<Candidate>> candidates_;
};

}  // namespace

bool needs_arguments(slang::FunctionReflection* generic, const FunctionName& name) {
    return name.arguments.size() < generic_parameters(generic).size();
}

Specializations specialize(const SlangScope& scope, slang::FunctionReflection* generic,
                           const FunctionName& name, const std::vector<ArgumentType>& arguments) {
    return Inference(scope, generic, name).run(arguments);
}

}  // namespace pumice::compile
