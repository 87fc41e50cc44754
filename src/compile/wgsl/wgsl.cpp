// The WGSL front end, which calls naga through rust/src/wgsl.rs. Reflection comes from naga's
// description of the source. SPIR-V is generated anew for each Request, since naga needs the values
// of the overrides first.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>

#include <nlohmann/json.hpp>

#include "compile/entry_index.hpp"
#include "compile/languages.hpp"
#include "compile/large_stack.hpp"
#include "compile/wgsl/modules.hpp"
#include "compile/wgsl/naga_errors.hpp"
#include "compile/wgsl/saved_layout.hpp"
#include "compile/wgsl/signatures.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/passes/arithmetic.hpp"
#include "spirv/passes/naga/images.hpp"
#include "spirv/passes/naga/index_guards.hpp"
#include "spirv/passes/naga/layouts.hpp"
#include "spirv/passes/naga/memory_model.hpp"
#include "spirv/passes/naga/subgroup_size.hpp"
#include "support/bridge.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::compile {

/// A NagaShader is a parsed and validated shader, which the Rust library owns.
struct NagaShader;
extern "C" bool pumice_wgsl_parse(const char* request, std::size_t size,
                                  const wgsl::FileFinder* finder, NagaShader** shader,
                                  BridgeBytes* out);
extern "C" void pumice_wgsl_free(NagaShader* shader);
extern "C" bool pumice_wgsl_generate(const NagaShader* shader, const char* request,
                                     std::size_t size, BridgeBytes* out);

namespace {

using Json = nlohmann::json;

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

template <class Number>
std::optional<Number> number_of(const Json& value) {
    return value.is_null() ? std::nullopt : std::optional(value.get<Number>());
}

/// Parses the output of a failed call, which is JSON unless naga has panicked.
Json failure_of(const BridgeBytes& message) {
    Json failure = Json::parse(message.view(), nullptr, false);
    return failure.is_object() ? failure : Json{{"message", message.view()}};
}

wgsl::NagaError error_of(const Json& failure) {
    wgsl::NagaError error{.message = text_of(failure.at("message"))};
    for (const Json& it : failure.value("labels", Json::array())) {
        error.labels.push_back({it.at("file").get<std::size_t>(),
                                it.at("line").get<std::uint32_t>(),
                                it.at("column").get<std::uint32_t>(), text_of(it.at("text"))});
    }
    for (const Json& it : failure.value("notes", Json::array())) error.notes.push_back(text_of(it));
    return error;
}

Scalar scalar_named(const std::string& name) {
    static constexpr auto scalars =
        std::to_array<std::pair<std::string_view, Scalar>>({{"bool", Scalar::boolean},
                                                            {"i16", Scalar::i16},
                                                            {"u16", Scalar::u16},
                                                            {"i32", Scalar::i32},
                                                            {"u32", Scalar::u32},
                                                            {"i64", Scalar::i64},
                                                            {"u64", Scalar::u64},
                                                            {"f16", Scalar::f16},
                                                            {"f64", Scalar::f64}});
    for (const auto& [spelling, scalar] : scalars) {
        if (spelling == name) return scalar;
    }
    return Scalar::f32;
}

/// Converts the types in naga's description to Type trees. naga's SPIR-V has the same layouts.
class Types {
public:
    explicit Types(const Json& all) : all_(&all) {}

    const Json& at(const Json& index) const { return all_->at(index.get<std::size_t>()); }

    TypePtr read(const Json& index) {
        TypePtr& known = known_[index.get<std::size_t>()];
        if (!known) known = make(at(index));
        return known;
    }

    std::vector<TypePtr> structs() {
        std::vector<TypePtr> found;
        for (std::size_t index = 0; index < all_->size(); ++index) {
            if (at(index).at("kind") == "struct") found.push_back(read(index));
        }
        return found;
    }

private:
    TypePtr make(const Json& type) {
        const std::string kind = text_of(type.at("kind"));
        const std::string name = text_of(type.at("name"));
        const auto number = [&](const char* key) { return type.at(key).get<std::uint32_t>(); };
        if (kind == "array") {
            return array_type(read(type.at("element")), number_of<std::uint64_t>(type.at("count")),
                              number("stride"), name);
        }
        if (kind == "struct") {
            std::vector<Member> members;
            for (const Json& it : type.at("members")) {
                members.push_back({text_of(it.at("name")), it.at("offset").get<std::uint64_t>(),
                                   read(it.at("type"))});
            }
            return struct_type(std::move(members),
                               number_of<std::uint64_t>(type.at("size")).value_or(0), name);
        }
        const std::string spelling = text_of(type.at("scalar"));
        TypePtr scalar =
            scalar_type(scalar_named(spelling), {.name = kind == "scalar" ? name : spelling});
        if (kind == "vector") return vector_type(scalar, number("count"), name);
        if (kind == "scalar") return scalar;
        return matrix_type(scalar, number("rows"), number("columns"),
                           number("size") / number("columns"), false, name);
    }

    const Json* all_;
    std::map<std::size_t, TypePtr> known_;
};

/// Fills in the kind and type of a texture or sampler. Returns false for other types.
bool describe_handle(const Json& type, Parameter& parameter) {
    ImageType& image = parameter.image;
    image.depth = type.value("depth", false);
    if (type.at("kind") == "sampler") {
        parameter.kind = ParameterKind::sampler;
        return true;
    }
    if (type.at("kind") != "image") return false;
    const std::string dimension = text_of(type.at("dimension"));
    if (dimension == "1d") image.dimension = Dimension::d1;
    if (dimension == "3d") image.dimension = Dimension::d3;
    if (dimension == "cube") image.dimension = Dimension::cube;
    image.arrayed = type.value("arrayed", false);
    image.multisampled = type.value("multisampled", false);
    image.sampled = scalar_named(type.value("scalar", ""));
    image.format = type.value("format", "");
    parameter.kind =
        image.format.empty() ? ParameterKind::sampled_texture : ParameterKind::storage_texture;
    return true;
}

Constant constant_of(const Json& constant, const Types& types) {
    Constant result{.name = text_of(constant.at("name")),
                    .id = number_of<std::uint32_t>(constant.at("id")),
                    .type = scalar_named(text_of(types.at(constant.at("type")).at("scalar"))),
                    .default_value = {}};
    const Json& value = constant.at("default");
    if (value.is_null()) return result;
    if (result.type == Scalar::boolean) {
        result.default_value = value != 0;
    } else if (is_float(result.type)) {
        result.default_value = value.get<double>();
    } else {
        result.default_value = spirv::constant_value(result.type, value.get<std::uint64_t>());
    }
    return result;
}

std::optional<EntryPoint> entry_point_of(const Json& entry) {
    for (const Stage stage : {Stage::compute, Stage::vertex, Stage::fragment}) {
        if (name_of(stage) != text::lower(text_of(entry.at("stage")))) continue;
        EntryPoint result{.name = text_of(entry.at("name")), .stage = stage};
        for (std::size_t axis = 0; stage == Stage::compute && axis < 3; ++axis) {
            result.workgroup_size.at(axis) =
                number_of<std::uint32_t>(entry.at("workgroup_size").at(axis)).value_or(0);
        }
        return result;
    }
    return {};
}

/// Returns the key under which naga expects an override's value: its @id, or else its name.
std::string key_of(const Constant& constant) {
    return constant.id ? std::to_string(*constant.id) : constant.name;
}

double as_double(const Value& number) {
    if (const auto* it = number.get_if<bool>()) return *it ? 1 : 0;
    if (const auto* it = number.get_if<std::int64_t>()) return static_cast<double>(*it);
    if (const auto* it = number.get_if<std::uint64_t>()) return static_cast<double>(*it);
    return std::get<double>(number.variant());
}

/// Parses naga's output, applies the workarounds that make it valid for Vulkan, and makes its line
/// information refer to the user's files.
spirv::Module with_workarounds(const spirv::Words& words, const wgsl::Modules& modules) {
    spirv::Module module(words);
    modules.name_files(module);
    spirv::confine_layouts_to_buffers(module);
    spirv::correct_image_instructions(module);
    spirv::make_inequality_unordered(module);
    spirv::wrap_shift_counts(module);
    spirv::widen_by_operand_sign(module);
    for (const spirv::Instruction& it : module.globals) {
        if (spirv::is_resource(it) && module.pointee(it.result).op == spv::Op::OpTypeRuntimeArray) {
            module.require(spv::Capability::RuntimeDescriptorArray);
        }
    }
    if (module.has(spv::Capability::CooperativeMatrixKHR)) {
        module.require("SPV_KHR_cooperative_matrix");
        spirv::adopt_vulkan_memory_model(module);
    }
    // Parse again to fill in `id_operands` for the new instructions, which later analyses follow.
    return spirv::Module(module.words());
}

class WgslUnit final : public Unit {
public:
    explicit WgslUnit(Source input) : Unit(std::move(input)), modules_(source()) {
        on_large_stack([&] { read_description(describe_in_saved_layout()); });
    }

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        spirv::Program program = link(request, spirv::unsized_array_length);
        const std::uint32_t length =
            spirv::fitting_array_length(program, request.target.descriptors);
        if (length == spirv::unsized_array_length) return program;
        // The index guards contain the length, so the code is generated again.
        return spirv::with_array_length(link(request, length), length, name());
    }

    spirv::Words module(std::string_view entry, const Record& constants) const override {
        std::optional<std::size_t> index;
        if (!entry.empty() || interface_.entry_points.empty())
            index = naga_indices_[entries_.choose(entry, {}, name())];
        spirv::Words words = translate(index, constants, {}, spirv::unsized_array_length).words();
        spirv::validate(words, name());
        return words;
    }

    Overloads functions(const FunctionQuery& query) const override {
        Types types(functions_.at("types"));
        return wgsl::find_function(functions_.at("signatures"), query.name,
                                   [&](const Json& index) { return types.read(index); });
    }

private:
    /// Makes a program whose guards keep the indices of unsized binding arrays below `length`.
    spirv::Program link(const Request& request, std::uint32_t length) const {
        const std::size_t index = entries_.choose(request.entry, request.stage, name());
        const EntryPoint& entry = interface_.entry_points[index];
        spirv::Module parsed =
            translate(naga_indices_[index], request.constants, request.target, length);
        std::map<std::string, spirv::Id> variables;
        for (const spirv::Instruction& it : parsed.globals) {
            if (spirv::is_resource(it)) variables[parsed.name(it.result)] = it.result;
        }
        std::vector<spirv::Declaration> declarations;
        declarations.reserve(interface_.parameters.size());
        for (const Parameter& it : interface_.parameters) {
            declarations.push_back({it, variables[it.name.substr(0, it.name.find('['))]});
        }
        return spirv::make_program(std::move(parsed), entry.name, entry.stage,
                                   std::move(declarations), request.target.spirv_version, name());
    }

    /// Has naga validate and describe the shader, with `code` as the text of its main file.
    Json describe(const std::string& code) {
        const std::string request = Json{
            {"text", code},
            {"wrapper", source().wrapper},
            {"defines",
             source().options.defines}}.dump(-1, ' ', false, Json::error_handler_t::replace);
        modules_ = wgsl::Modules(source());
        const wgsl::FileFinder finder = modules_.finder();
        BridgeBytes out;
        NagaShader* parsed = nullptr;
        const bool succeeded =
            pumice_wgsl_parse(request.data(), request.size(), &finder, &parsed, &out);
        parsed_.reset(parsed);
        modules_.rethrow();
        if (!succeeded) throw CompileError(wgsl::describe(error_of(failure_of(out)), modules_));
        return Json::parse(out.view());
    }

    /// Describes the source, after rewriting it if it was saved with naga's layout.
    Json describe_in_saved_layout() {
        Json description = describe(source().text);
        if (std::ranges::count(source().options.slang.arguments, wgsl::webgpu_layout_argument) != 0)
            return description;
        std::string code = source().text;
        while (code.find("align") != std::string::npos &&
               wgsl::replace_innermost_aligns(code, Types(description.at("types")).structs())) {
            description = describe(code);
        }
        return description;
    }

    void read_description(const Json& description) {
        functions_ = description.at("functions");
        Types types(description.at("types"));
        std::vector<spirv::Declaration> declarations;
        for (const Json& global : description.at("globals")) declare(global, types, declarations);
        interface_.parameters = spirv::parameters_of(std::move(declarations));
        for (const Json& it : description.at("overrides")) {
            // naga makes a nameless override for an array length that is an expression of
            // overrides.
            if (!it.at("name").is_null()) interface_.constants.push_back(constant_of(it, types));
        }
        const Json& entries = description.at("entry_points");
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const std::optional<EntryPoint> entry = entry_point_of(entries[index]);
            if (!entry) continue;
            interface_.entry_points.push_back(*entry);
            naga_indices_.push_back(index);
        }
        entries_ = EntryIndex(interface_.entry_points);
    }

    static void declare(const Json& global, Types& types,
                        std::vector<spirv::Declaration>& declarations) {
        const Json& whole = types.at(global.at("type"));
        const bool is_array = whole.at("kind") == "binding_array";
        const Json& index = is_array ? whole.at("element") : global.at("type");

        spirv::Declaration declaration;
        Parameter& parameter = declaration.parameter;
        parameter.name = text_of(global.at("name"));
        parameter.type_name = text_of(types.at(index).at("name"));
        parameter.set = global.value("group", 0U);
        parameter.binding = global.value("binding", 0U);
        const std::string space = text_of(global.at("space"));
        if (space == "uniform") parameter.kind = ParameterKind::uniform_buffer;
        if (space == "immediate") parameter.kind = ParameterKind::push_constants;
        if (space != "handle") {
            parameter.type = types.read(index);
        } else if (!describe_handle(types.at(index), parameter)) {
            return;
        }
        // There is no SPIR-V to analyse until the overrides are known, so the Interface has naga's
        // findings, which cover whole resources instead of byte ranges.
        parameter.used = global.value("used", false);
        if (global.value("reads", false)) parameter.reads.emplace_back();
        if (global.value("writes", false)) parameter.writes.emplace_back();

        if (is_array) {
            spirv::declare_elements(declarations, declaration,
                                    number_of<std::uint64_t>(whole.at("count")));
        } else {
            declarations.push_back(std::move(declaration));
        }
    }

    /// Checks the user's values for the overrides, and converts them to the form that naga takes.
    Json values_of(const Record& given) const {
        const auto bits = spirv::constant_bits(interface_.constants, given, name());
        Json values = Json::object();
        for (std::size_t index = 0; index < bits.size(); ++index) {
            const Constant& constant = interface_.constants[index];
            const std::optional<std::uint64_t>& value = bits[index];
            if (!value) continue;
            const double number = as_double(spirv::constant_value(constant.type, *value));
            if (!std::isfinite(number)) {
                throw BindingError(text::cat("The override '", constant.name, "' of ", name(),
                                             " would be ", number, " as ", name_of(constant.type),
                                             ". WGSL takes only finite values."));
            }
            values[key_of(constant)] = number;
        }
        return values;
    }

    /// Generates SPIR-V for the entry point with this index in naga's list, or else for all.
    spirv::Module translate(std::optional<std::size_t> entry, const Record& constants,
                            const Target& target, std::uint32_t array_length) const {
        const std::string request = Json{
            {"entry", entry ? Json(*entry) : Json()},
            {"constants", values_of(constants)},
            {"robust_images", target.robust_images},
            {"zeroes_workgroup_memory", target.zeroes_workgroup_memory},
            {"integer_dot_product", target.integer_dot_product},
            {"int8", target.int8},
            {"varyings_16_bit", target.varyings_16_bit},
            {"lines", target.checked}}.dump();
        BridgeBytes out;
        bool succeeded = false;
        on_large_stack([&] {
            succeeded = pumice_wgsl_generate(parsed_.get(), request.data(), request.size(), &out);
        });
        if (succeeded) {
            spirv::Module module = with_workarounds(spirv::words_of(out.view(), name()), modules_);
            spirv::note_subgroup_size(module, name());
            if (target.checked) return module;
            if (array_length != spirv::unsized_array_length)
                spirv::size_resource_arrays(module, array_length);
            return spirv::Module(spirv::with_index_guards(module.words(), target.robust_buffers));
        }

        const Json failure = failure_of(out);
        for (const Constant& it : interface_.constants) {
            if (failure.value("missing", "") != key_of(it)) continue;
            throw BindingError(text::cat("The override '", it.name, "' (", name_of(it.type),
                                         ") of ", name(),
                                         " has no default. Give its value in 'constants'."));
        }
        if (failure.contains("unfit")) {
            throw BindingError(text::cat("The overrides of ", name(), " cannot have these values: ",
                                         text_of(failure.at("unfit")), "."));
        }
        throw CompileError(wgsl::describe(error_of(failure), modules_));
    }

    wgsl::Modules modules_;
    std::unique_ptr<NagaShader, void (*)(NagaShader*)> parsed_{nullptr, pumice_wgsl_free};
    Interface interface_;
    EntryIndex entries_;
    /// The signatures of the functions, and their types.
    Json functions_;
    /// The index of each entry point in naga's list, which also has stages that pumice does not
    /// run.
    std::vector<std::size_t> naga_indices_;
};

}  // namespace

std::shared_ptr<const Unit> compile_wgsl(Source source) {
    return std::make_shared<WgslUnit>(std::move(source));
}

}  // namespace pumice::compile
