// Fuzzes pumice's own scanners of GLSL text.

#include <algorithm>

#include "compile/glsl/functions.hpp"
#include "compile/glsl/opengl.hpp"
#include "compile/glsl/scan.hpp"
#include "compile/glsl/shadertoy.hpp"
#include "compile/source.hpp"
#include "fuzz/targets/targets.hpp"

namespace pumice::fuzz {

bool glsl(std::string_view input) {
    namespace scan = compile::glsl;
    const std::string code = compile::without_comments(input);
    const auto line_ends = std::ranges::count(input, '\n');
    promise(std::ranges::count(code, '\n') == line_ends, "comments leave their line ends");
    const scan::Version version = scan::version_of(input);
    promise(version.line <= line_ends + 1, "the version is on a line of the text");
    for (const std::string& stage : scan::stage_pragmas(input))
        promise(code.find(stage) != std::string::npos, "the stage is in the code");
    if (const auto guarded = scan::with_once_as_macro(input, "ONCE"))
        promise(std::ranges::count(*guarded, '\n') == line_ends, "a guard adds no line");
    scan::is_macro_name(input);
    scan::resources_in(code);
    for (const spirv::BooleanMember& member : scan::boolean_members(code)) {
        promise(code.find(member.name) != std::string::npos, "a member is in the code");
    }
    promise(std::ranges::count(scan::without_version(input), '\n') == line_ends,
            "the version leaves its line end");
    scan::with_escapes_hidden(input);
    scan::with_vulkan_extensions(input);
    scan::with_wrapper(code, Stage::fragment, "");
    // A string that is not closed, which the preprocessor would reject, takes in its line end.
    const bool has_strings = code.find('"') != std::string::npos;
    promise(
        has_strings || std::ranges::count(scan::from_shadertoy("\n" + code), '\n') == line_ends + 2,
        "Shadertoy's inputs take one line");
    try {
        const scan::VulkanText vulkan = scan::for_vulkan(code, Stage::fragment);
        promise(has_strings || std::ranges::count(vulkan.text, '\n') == line_ends,
                "rewriting adds no line");
    } catch (const scan::SourceFault& fault) {
        promise(*fault.what() != 0, "a fault has a message");
    }
    return version.line != 0;
}

}  // namespace pumice::fuzz
