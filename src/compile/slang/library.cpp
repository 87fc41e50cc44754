#include "compile/slang/library.hpp"

#include <tuple>

#include "compile/languages.hpp"
#include "platform/filesystem.hpp"
#include "platform/libraries.hpp"
#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;

fs::path chosen_folder() {
    std::string named = platform::environment_variable("PUMICE_SLANG_DIR");
    if (!named.empty()) return named;
    return platform::own_binary_path().parent_path() / "pumice-slang";
}

fs::path library_path() {
    const fs::path folder = chosen_folder();
    const std::string_view name = platform::file_name_of(platform::Dependency::slang_compiler);
    for (const fs::path& place : {folder, folder / "lib", folder / "bin"}) {
        std::error_code absent;
        for (const fs::path& entry : fs::names_in(place, absent)) {
            if (entry.string().starts_with(name)) return fs::canonical(place / entry);
        }
    }
    throw Error(cat("Cannot compile Slang or HLSL: there is no ", name, " in ", folder.string(),
                    ". Set PUMICE_SLANG_DIR to the folder that holds it."));
}

const platform::SharedLibrary& library() {
    static const platform::SharedLibrary loaded = [] {
        platform::SharedLibrary opened(library_path());
        if (!opened) throw Error(cat("Cannot load the Slang compiler: ", opened.error()));
        return opened;
    }();
    return loaded;
}

template <class Function>
Function* find_function(const char* name) {
    auto* address = library().find<Function*>(name);
    if (address == nullptr) {
        throw Error(cat(library_path().string(), " is too old: it has no ", name,
                        ". Use Slang 2026.12 or later."));
    }
    return address;
}

/// Takes a function type apart, for the forwarding macros at the end of this file.
template <class Function>
struct Signature;
template <class Returned, class... Taken>
struct Signature<Returned(Taken...)> {
    using Result = Returned;
    template <std::size_t index>
    using Argument = std::tuple_element_t<index, std::tuple<Taken...>>;
};

// Returns one of Slang's global sessions. It is never released, since the library's own static
// objects may already be destroyed at exit.
template <bool adds_conversions>
slang::IGlobalSession* global_session() {
    static slang::IGlobalSession* const session = [] {
        SlangGlobalSessionDesc description;
        description.enableGLSL = true;
        slang::IGlobalSession* made = nullptr;
        auto* create =
            find_function<decltype(slang_createGlobalSession2)>("slang_createGlobalSession2");
        if (SLANG_FAILED(create(&description, &made))) {
            throw Error(cat("Cannot start the Slang compiler in ", slang_folder().string(),
                            ". Its slang-glsl-module library must be in the same folder."));
        }
        return made;
    }();
    return session;
}

std::mutex compiler_mutex;

}  // namespace

std::string text_of(const Owned<ISlangBlob>& blob) {
    if (!blob) return {};
    return {static_cast<const char*>(blob->getBufferPointer()), blob->getBufferSize()};
}

std::string trimmed(std::string_view text) {
    return std::string(text::trim(text.substr(0, text.find_last_not_of('\0') + 1)));
}

fs::path slang_folder() { return library_path().parent_path(); }

std::string slang_compiler_version() {
    const fs::path path = library_path();
    return cat(path.filename().string(), " ", fs::file_size(path));
}

SlangLock::SlangLock(bool adds_conversions)
    : lock_(compiler_mutex),
      session_(adds_conversions ? global_session<true>() : global_session<false>()) {}

}  // namespace pumice::compile

// Slang's reflection classes are inline wrappers of C functions. These definitions pass each call
// on to the opened library.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define RESULT(f) pumice::compile::Signature<decltype(f)>::Result
#define ARGUMENT(f, i) pumice::compile::Signature<decltype(f)>::Argument<i>
#define PASS_ON(f, ...)                                                              \
    {                                                                                \
        static auto* const target = pumice::compile::find_function<decltype(f)>(#f); \
        return target(__VA_ARGS__);                                                  \
    }
#define FORWARD_1(f) RESULT(f) f(ARGUMENT(f, 0) a) PASS_ON(f, a)
#define FORWARD_2(f) RESULT(f) f(ARGUMENT(f, 0) a, ARGUMENT(f, 1) b) PASS_ON(f, a, b)
#define FORWARD_3(f) \
    RESULT(f) f(ARGUMENT(f, 0) a, ARGUMENT(f, 1) b, ARGUMENT(f, 2) c) PASS_ON(f, a, b, c)

FORWARD_1(spReflectionDecl_castToGeneric)
FORWARD_2(spReflectionDecl_getChild)
FORWARD_1(spReflectionDecl_getChildrenCount)
FORWARD_1(spReflectionDecl_getKind)
FORWARD_1(spReflectionDecl_getName)
FORWARD_1(spReflectionDecl_getParent)
FORWARD_3(spReflectionEntryPoint_getComputeThreadGroupSize)
FORWARD_1(spReflectionEntryPoint_getFunction)
FORWARD_1(spReflectionEntryPoint_getName)
FORWARD_1(spReflectionEntryPoint_getStage)
FORWARD_1(spReflectionEntryPoint_getVarLayout)
FORWARD_2(spReflectionFunction_FindModifier)
FORWARD_1(spReflectionFunction_GetGenericContainer)
FORWARD_1(spReflectionFunction_GetName)
FORWARD_2(spReflectionFunction_GetParameter)
FORWARD_1(spReflectionFunction_GetParameterCount)
FORWARD_1(spReflectionFunction_GetResultType)
FORWARD_1(spReflectionFunction_asDecl)
FORWARD_2(spReflectionFunction_getOverload)
FORWARD_1(spReflectionFunction_getOverloadCount)
FORWARD_1(spReflectionFunction_isOverloaded)
FORWARD_2(spReflectionGeneric_GetConcreteType)
FORWARD_1(spReflectionGeneric_GetInnerDecl)
FORWARD_2(spReflectionGeneric_GetTypeParameter)
FORWARD_2(spReflectionGeneric_GetTypeParameterConstraintCount)
FORWARD_3(spReflectionGeneric_GetTypeParameterConstraintType)
FORWARD_1(spReflectionGeneric_GetTypeParameterCount)
FORWARD_2(spReflectionTypeLayout_GetCategoryByIndex)
FORWARD_1(spReflectionTypeLayout_GetCategoryCount)
FORWARD_2(spReflectionTypeLayout_GetElementStride)
FORWARD_1(spReflectionTypeLayout_GetElementTypeLayout)
FORWARD_1(spReflectionTypeLayout_GetElementVarLayout)
FORWARD_1(spReflectionTypeLayout_GetExplicitCounter)
FORWARD_2(spReflectionTypeLayout_GetFieldByIndex)
FORWARD_1(spReflectionTypeLayout_GetFieldCount)
FORWARD_1(spReflectionTypeLayout_GetMatrixLayoutMode)
FORWARD_2(spReflectionTypeLayout_GetSize)
FORWARD_2(spReflectionTypeLayout_GetStride)
FORWARD_1(spReflectionTypeLayout_GetType)
FORWARD_1(spReflectionTypeLayout_getContainerVarLayout)
FORWARD_1(spReflectionTypeLayout_getKind)
FORWARD_1(spReflectionTypeParameter_GetName)
FORWARD_1(spReflectionType_GetColumnCount)
FORWARD_1(spReflectionType_GetElementType)
FORWARD_2(spReflectionType_GetFieldByIndex)
FORWARD_1(spReflectionType_GetFieldCount)
FORWARD_2(spReflectionType_GetFullName)
FORWARD_1(spReflectionType_GetGenericContainer)
FORWARD_1(spReflectionType_GetKind)
FORWARD_1(spReflectionType_GetName)
FORWARD_1(spReflectionType_GetResourceAccess)
FORWARD_1(spReflectionType_GetResourceResultType)
FORWARD_1(spReflectionType_GetResourceShape)
FORWARD_1(spReflectionType_GetRowCount)
FORWARD_1(spReflectionType_GetScalarType)
FORWARD_2(spReflectionType_GetSpecializedElementCount)
FORWARD_2(spReflectionVariableLayout_GetOffset)
FORWARD_2(spReflectionVariableLayout_GetSpace)
FORWARD_1(spReflectionVariableLayout_GetTypeLayout)
FORWARD_1(spReflectionVariableLayout_GetVariable)
FORWARD_2(spReflectionVariable_FindModifier)
FORWARD_2(spReflectionVariable_GetDefaultValueFloat)
FORWARD_2(spReflectionVariable_GetDefaultValueInt)
FORWARD_1(spReflectionVariable_GetName)
FORWARD_1(spReflectionVariable_GetType)
FORWARD_1(spReflectionVariable_HasDefaultValue)
FORWARD_2(spReflection_FindFunctionByName)
FORWARD_2(spReflection_FindTypeByName)
FORWARD_3(spReflection_GetTypeLayout)
FORWARD_2(spReflection_GetTypeParameterByIndex)
FORWARD_1(spReflection_GetTypeParameterCount)
FORWARD_1(spReflection_getBindlessSpaceIndex)
FORWARD_2(spReflection_getEntryPointByIndex)
FORWARD_1(spReflection_getEntryPointCount)
FORWARD_1(spReflection_getGlobalParamsTypeLayout)
FORWARD_1(spReflection_getGlobalParamsVarLayout)
FORWARD_1(spReflection_getTypeFromDecl)
FORWARD_3(spReflection_isSubType)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
