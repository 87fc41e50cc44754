#include "array/library.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <map>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "compile/source.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/embedded.hpp"
#include "support/scalars.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

constexpr std::array library_files{"arithmetic.glsl",
                                   "coefficients.glsl",
                                   "comparisons.glsl",
                                   "complex.glsl",
                                   "complex_functions.glsl",
                                   "conversions.glsl",
                                   "exponentials.glsl",
                                   "floats.glsl",
                                   "random.glsl",
                                   "reduction.glsl",
                                   "trigonometry.glsl"};

struct Spelling {
    std::string_view suffix, glsl;
};
/// The spelling of each Scalar, in the order of the enumeration.
constexpr std::array<Spelling, scalar_count> spellings{{{"bool", "bool"},
                                                        {"i8", "int"},
                                                        {"u8", "uint"},
                                                        {"i16", "int"},
                                                        {"u16", "uint"},
                                                        {"i32", "int"},
                                                        {"u32", "uint"},
                                                        {"i64", "int64_t"},
                                                        {"u64", "uint64_t"},
                                                        {"f16", "float"},
                                                        {"bf16", "float"},
                                                        {"f32", "float"},
                                                        {"f64", "double"},
                                                        {"f8e4m3", "float"},
                                                        {"f8e5m2", "float"},
                                                        {"pointer", "uint64_t"},
                                                        {"c64", "vec2"},
                                                        {"c128", "dvec2"}}};

/// Calls `visit` with each run of identifier characters in `code`, and with each other character.
template <class Visit>
void for_each_token(std::string_view code, const Visit& visit) {
    while (!code.empty()) {
        const auto length = std::ranges::find_if_not(code, text::is_identifier_char) - code.begin();
        const std::string_view token = code.substr(0, std::max<std::size_t>(length, 1));
        visit(token);
        code.remove_prefix(token.size());
    }
}

std::string instantiate(std::string_view generic, Scalar type) {
    std::string code;
    for_each_token(generic, [&](std::string_view token) {
        code += token == "$"   ? suffix_of(type)
                : token == "@" ? suffix_of(real_type_of(type))
                : token == "T" ? glsl_type_of(type)
                : token == "R" ? glsl_type_of(real_type_of(type))
                               : token;
    });
    return code;
}

/// Removes and returns the text before the first `separator`, and removes that too.
std::string_view take_until(std::string_view& text, std::string_view separator) {
    const std::string_view taken = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
    return taken;
}

bool names_float64(std::string_view code) {
    return code.find("double") != std::string_view::npos ||
           code.find("dvec") != std::string_view::npos;
}

/// Returns the major version of NVIDIA's own driver, or 0 if the device has another driver.
int nvidia_driver_version(const DeviceInfo& device) {
    std::string_view driver = device.driver;
    if (take_until(driver, " ") != "NVIDIA") return 0;
    int version = 1;
    std::from_chars(driver.data(), driver.data() + driver.size(), version);
    return version;
}

class Library {
public:
    static const Library& get() {
        static const auto* const library = new Library;
        return *library;
    }

    const Routine* find(std::string_view function, Scalar type) const {
        const auto found = by_function_.find(function);
        return found == by_function_.end() ? nullptr
                                           : found->second[static_cast<std::size_t>(type)];
    }

    /// Appends each routine that `code` names, after those that it uses, unless it has been `seen`.
    void link(std::string_view code, std::set<const Routine*>& seen, std::string& linked) const {
        for_each_token(code, [&](std::string_view token) {
            if (token.size() < 2) return;
            const auto found = routines_.find(token);
            if (found == routines_.end() || !seen.insert(&found->second).second) return;
            link(found->second.code, seen, linked);
            linked += found->second.code;
        });
    }

private:
    Library() {
        constexpr std::string_view marker = "\n//= ";
        for (const char* file : library_files) {
            std::string_view rest = embedded(text::cat("array/", file));
            take_until(rest, marker);
            while (!rest.empty()) add(take_until(rest, marker));
        }
        for (const auto& [name, routine] : routines_) {
            const std::size_t cut = name.rfind('_');
            if (cut == std::string::npos) continue;
            const auto spelling = std::ranges::find(
                spellings, std::string_view(name).substr(cut + 1), &Spelling::suffix);
            if (spelling == spellings.end()) continue;
            by_function_[std::string_view(name).substr(0, cut)][spelling - spellings.begin()] =
                &routine;
        }
    }

    void add(std::string_view section) {
        std::string_view types = take_until(section, "\n");
        const std::string name(take_until(types, " "));
        const std::string code = compile::without_comments(section) + '\n';
        if (types.empty()) routines_[name] = {name, code};
        while (!types.empty()) {
            const auto spelling =
                std::ranges::find(spellings, take_until(types, " "), &Spelling::suffix);
            if (spelling == spellings.end()) throw std::logic_error("unknown type for " + name);
            const auto type = static_cast<Scalar>(spelling - spellings.begin());
            const std::string own = instantiate(name, type);
            routines_[own] = {own, instantiate(code, type)};
        }
    }

    std::map<std::string, Routine, std::less<>> routines_;
    std::unordered_map<std::string_view, std::array<const Routine*, scalar_count>> by_function_;
};

}  // namespace

Scalar computed_as(Scalar type) {
    if (type == Scalar::boolean || size_of(type) >= 4) return type;
    if (is_float(type)) return Scalar::f32;
    return is_signed_integer(type) ? Scalar::i32 : Scalar::u32;
}

std::string_view suffix_of(Scalar type) {
    return spellings.at(static_cast<std::size_t>(type)).suffix;
}
std::string_view glsl_type_of(Scalar type) {
    return spellings.at(static_cast<std::size_t>(type)).glsl;
}

const Routine* find_routine(std::string_view function, Scalar type) {
    const Library& library = Library::get();
    const Routine* own = library.find(function, type);
    return own != nullptr ? own : library.find(function, computed_as(type));
}

std::uint32_t cost_of(const Routine& routine) {
    std::uint32_t cost = std::atomic_ref(routine.cost).load(std::memory_order_relaxed);
    if (cost != 0) return cost;
    std::set<const Routine*> seen;
    std::string linked;
    Library::get().link(routine.name, seen, linked);
    cost = 1 + static_cast<std::uint32_t>(std::ranges::count(linked, ';'));
    std::atomic_ref(routine.cost).store(cost, std::memory_order_relaxed);
    return cost;
}

std::string with_library(std::string_view code, const DeviceInfo& device,
                         std::string_view directives) {
    // A word in a comment could be taken for the name of a routine.
    const std::string own = compile::without_comments(code);
    std::string linked;
    std::set<const Routine*> seen;
    Library::get().link(own, seen, linked);
    std::string shader = "#version 460\n";
    // The prelude adapts to the device through a macro for each feature that it names.
    const std::string_view prelude = embedded("array/prelude.glsl");
    for (const std::string& feature : device.features) {
        if (prelude.find("HAS_" + feature) != std::string_view::npos)
            shader += text::cat("#define HAS_", feature, "\n");
    }
    const int widest_float = names_float64(own) || names_float64(linked) ? 64 : 32;
    return text::cat(shader, "#define WIDEST_FLOAT ", widest_float, "\n#define NVIDIA_DRIVER ",
                     nvidia_driver_version(device), "\n#define ON_CPU ",
                     device.kind == DeviceKind::cpu ? "1" : "0", "\n",
                     runtime::array_declarations(device), prelude, directives, linked, own);
}

}  // namespace pumice::array
