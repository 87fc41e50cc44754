#include "compile/slang/functions/lookup.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "compile/slang/hlsl/text.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Declaration = slang::DeclReflection;
using Visitor = std::function<void(Declaration*, const std::string& qualified_name)>;

/// Visits the functions and structs in a scope and in those inside it, except in generic structs.
void visit(Declaration* scope, const std::string& prefix, const Visitor& visitor) {
    for (Declaration* child : scope->getChildren()) {
        const char* own = child->getName();
        const std::string name = cat(prefix, own != nullptr ? own : "");
        switch (child->getKind()) {
            case Declaration::Kind::Func:
                visitor(child, name);
                break;
            case Declaration::Kind::Generic:
                if (Declaration* inner = child->asGeneric()->getInnerDecl();
                    inner->getKind() == Declaration::Kind::Func) {
                    visitor(inner, name);
                }
                break;
            case Declaration::Kind::Struct:
                visitor(child, name);
                [[fallthrough]];
            case Declaration::Kind::Namespace:
                visit(child, name + "::", visitor);
                break;
            case Declaration::Kind::Unsupported:
                // This may be a file that `__include` has made part of the module.
                visit(child, prefix, visitor);
                break;
            default:
                break;
        }
    }
}

/// Returns whether text has only the characters of names, and any others between angle brackets.
bool is_name(std::string_view name) {
    constexpr std::size_t max_length = 1024;
    int depth = 0;
    for (const char letter : name) {
        depth += static_cast<int>(letter == '<') - static_cast<int>(letter == '>');
        const std::string_view others = depth > 0 ? "<>.:,[]- " : ">.:";
        if (depth < 0 || !(text::is_identifier_char(letter) || others.find(letter) != others.npos))
            return false;
    }
    return depth == 0 && name.size() <= max_length;
}

}  // namespace

FunctionName parse_function_name(std::string_view name) {
    if (!is_name(name)) return {};
    if (!name.ends_with('>')) return {std::string(name)};
    FunctionName parts;
    std::size_t end = name.size() - 1;
    for (std::size_t at = end, depth = 1; depth > 0;) {
        const char letter = name[--at];
        if (letter == '>') ++depth;
        if (depth == 1 && (letter == '<' || letter == ',')) {
            parts.arguments.emplace(parts.arguments.begin(),
                                    text::trim(name.substr(at + 1, end - at - 1)));
            end = at;
        }
        if (letter == '<') --depth;
    }
    parts.base = name.substr(0, end);
    return parts;
}

SlangScope::SlangScope(slang::ISession& session, slang::IModule& module, const Source& source)
    : session_(&session), layout_(module.getLayout()), modules_{module.getModuleReflection()} {
    for (SlangInt i = 0; i < session.getLoadedModuleCount(); ++i) {
        slang::IModule* loaded = session.getLoadedModule(i);
        if (loaded != &module) modules_.push_back(loaded->getModuleReflection());
    }
    find_references(source.text);
    for (const auto& [name, content] : source.options.includes) find_references(content);
    for (const auto& [path, content] : source.files->contents()) {
        if (content && !path.ends_with(".slang-module")) find_references(*content);
    }
}

void SlangScope::find_references(std::string_view code) {
    if (code.find("__ref") == std::string_view::npos) return;
    const hlsl::Text text(code);
    const auto nesting = [&](std::size_t at) {
        const std::string_view token = text[at].text;
        return std::ranges::count(token, '<') - std::ranges::count(token, '>');
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::optional<std::size_t> list = text.enclosing(at);
        if (text[at] != "__ref" || !list || text[*list] != "(") continue;
        // The function's name is before its generic parameters.
        std::size_t function = *list - 1;
        for (std::ptrdiff_t depth = 0;
             function < text.size() && (depth < 0 || nesting(function) < 0); --function)
            depth += nesting(function);
        // Each name in the declaration is noted, since those of types are no parameter's.
        std::ptrdiff_t depth = 0;
        for (std::size_t next = at; next < text.partner(*list).value_or(0); ++next) {
            depth += nesting(next);
            if (depth == 0 && text[next] == ",") break;
            if (text[next].is_name()) references_.emplace(text[function].text, text[next].text);
        }
    }
}

bool SlangScope::is_reference(slang::FunctionReflection* function,
                              const std::string& parameter) const {
    return references_.contains({function->getName(), parameter});
}

std::vector<slang::FunctionReflection*> SlangScope::functions(const std::string& expression) const {
    slang::FunctionReflection* found =
        expression.empty() ? nullptr : layout_->findFunctionByName(expression.c_str());
    if (found == nullptr) return {};
    std::vector<slang::FunctionReflection*> all;
    if (!found->isOverloaded()) all.push_back(found);
    for (unsigned i = 0; found->isOverloaded() && i < found->getOverloadCount(); ++i)
        all.push_back(found->getOverload(i));
    std::erase_if(all, [&](slang::FunctionReflection* function) {
        Declaration* root = function != nullptr ? declaration_of(function) : nullptr;
        while (root != nullptr && root->getParent() != nullptr) root = root->getParent();
        return std::ranges::count(modules_, root) == 0;
    });
    return all;
}

slang::TypeReflection* SlangScope::type(const std::string& name) const {
    slang::TypeReflection* found = name.empty() ? nullptr : layout_->findTypeByName(name.c_str());
    return found != nullptr && found->getKind() != slang::TypeReflection::Kind::None ? found
                                                                                     : nullptr;
}

std::vector<std::string> SlangScope::function_names() const {
    std::set<std::string> names;
    const Visitor note = [&](Declaration* declaration, const std::string& name) {
        if (declaration->getKind() != Declaration::Kind::Func || !is_name(name)) return;
        for (slang::FunctionReflection* function : functions(name)) {
            if (!is_method({function, name})) names.insert(name);
        }
    };
    for (Declaration* module : modules_) visit(module, "", note);
    std::erase_if(names, [](const std::string& name) {
        return name.find("::Differential::") != std::string::npos || name.ends_with("::dzero") ||
               name.ends_with("::dadd") || name.ends_with("::dmul");
    });
    return {names.begin(), names.end()};
}

std::vector<slang::TypeReflection*> SlangScope::structs() const {
    std::vector<slang::TypeReflection*> all;
    const Visitor note = [&](Declaration* declaration, const std::string& name) {
        if (declaration->getKind() != Declaration::Kind::Struct || !is_name(name) ||
            name.ends_with("::Differential")) {
            return;
        }
        slang::TypeReflection* found = type(name);
        if (found != nullptr && std::ranges::count(all, found) == 0) all.push_back(found);
    };
    for (Declaration* module : modules_) visit(module, "", note);
    return all;
}

bool SlangScope::is_method(const Callee& callee) const {
    if (callee.function->findModifier(slang::Modifier::Static) != nullptr) return false;
    const std::string name = parse_function_name(callee.expression).base;
    const std::size_t separator = name.find_last_of(".:");
    if (separator == std::string::npos) return false;
    return type(name.substr(0, name.find_last_not_of(".:", separator) + 1)) != nullptr;
}

std::vector<slang::VariableReflection*> SlangScope::fields(slang::TypeReflection* structure) const {
    std::vector<slang::VariableReflection*> all;
    // Only a layout shows a base, and only a type without open generic parameters has a layout.
    slang::TypeLayoutReflection* layout =
        structure->getGenericContainer() == nullptr ? session_->getTypeLayout(structure) : nullptr;
    if (layout != nullptr && layout->getFieldCount() > structure->getFieldCount()) {
        slang::TypeReflection* base = layout->getFieldByIndex(0)->getTypeLayout()->getType();
        if (base->getKind() == slang::TypeReflection::Kind::Struct) all = fields(base);
    }
    for (unsigned i = 0; i < structure->getFieldCount(); ++i)
        all.push_back(structure->getFieldByIndex(i));
    return all;
}

slang::DeclReflection* declaration_of(slang::FunctionReflection* function) {
    // NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): the C++ API lacks this call.
    return reinterpret_cast<Declaration*>(
        spReflectionFunction_asDecl(reinterpret_cast<SlangReflectionFunction*>(function)));
    // NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)
}

bool is_generic(slang::FunctionReflection* function) {
    return declaration_of(function)->getParent()->getKind() == Declaration::Kind::Generic;
}

std::string full_name(slang::TypeReflection* type) {
    Owned<ISlangBlob> name;
    type->getFullName(OutPointer(name));
    return text_of(name);
}

}  // namespace pumice::compile
