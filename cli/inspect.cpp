// `pumice inspect`: shows a shader's entry points, constants, resources and layouts.

#include <algorithm>

#include "command.hpp"
#include "options.hpp"
#include "pumice/json.hpp"
#include "report.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// Adds a row for the value at `path`, then rows for its members. `room` is the distance in bytes
/// to the next value, which gives the padding. An array gets rows for its first element, unless
/// that is a scalar or vector with no padding.
void add_members(Json& rows, const std::string& path, const Type& type, std::uint64_t offset,
                 std::uint64_t room) {
    const bool strided = type.kind == Type::Kind::array || type.kind == Type::Kind::matrix;
    if (!path.empty()) {
        const bool runtime_sized = type.runtime_length;
        rows.push_back({{"member", path},
                        {"type", type.name},
                        {"offset", offset},
                        {"size", runtime_sized ? Json() : Json(type.size)},
                        {"stride", strided ? Json(type.stride) : Json()},
                        {"padding", runtime_sized || room < type.size ? 0 : room - type.size}});
    }
    if (type.kind == Type::Kind::array) {
        const Type& element = *type.element;
        const bool plain = element.kind == Type::Kind::scalar || element.kind == Type::Kind::vector;
        if (!plain || element.size != type.stride) {
            add_members(rows, path + "[0]", element, offset, type.stride);
        }
    }
    for (const Member& member : type.members) {
        std::uint64_t next = type.size;
        for (const Member& other : type.members) {
            if (other.offset > member.offset) next = std::min(next, other.offset);
        }
        add_members(rows, path.empty() ? member.name : path + "." + member.name, *member.type,
                    offset + member.offset, next - std::min(next, member.offset));
    }
}

std::string_view access_of(const Parameter& parameter) {
    if (!parameter.used) return "unused";
    if (parameter.writes.empty()) return "read";
    return parameter.reads.empty() ? "write" : "read_write";
}

Json describe(const Parameter& parameter) {
    const bool descriptor = parameter.kind != ParameterKind::push_constants;
    Json json = {{"name", parameter.name.empty() ? parameter.block_name : parameter.name},
                 {"block_name", parameter.block_name},
                 {"kind", name_of(parameter.kind)},
                 {"type", parameter.type_name},
                 {"set", descriptor ? Json(parameter.set) : Json()},
                 {"binding", descriptor ? Json(parameter.binding) : Json()},
                 {"access", access_of(parameter)}};
    if (parameter.type) {
        const Type& type = *parameter.type;
        json["size"] = type.size;
        json["members"] = Json::array();
        add_members(json["members"], type.kind == Type::Kind::structure ? "" : parameter.name, type,
                    0, type.size);
    }
    return json;
}

Json describe(const Shader& shader) {
    Json json = {{"shader", shader.name()},
                 {"language", name_of(shader.language())},
                 {"entry_points", Json::array()},
                 {"constants", Json::array()},
                 {"resources", Json::array()}};
    for (const EntryPoint& entry : shader.interface().entry_points) {
        const bool compute = entry.stage == Stage::compute;
        json["entry_points"].push_back(
            {{"name", entry.name},
             {"stage", name_of(entry.stage)},
             {"workgroup_size", compute ? Json(entry.workgroup_size) : Json()}});
    }
    for (const Constant& constant : shader.interface().constants) {
        const auto& value = constant.default_value;
        json["constants"].push_back({{"name", constant.name},
                                     {"id", constant.id ? Json(*constant.id) : Json()},
                                     {"type", name_of(constant.type)},
                                     {"default", value ? Json::parse(to_json(*value)) : Json()}});
    }
    for (const Parameter& parameter : shader.interface().parameters) {
        json["resources"].push_back(describe(parameter));
    }
    return json;
}

void print_tables(const Json& shader) {
    print(text::cat(cell_of(shader["shader"]), " (", cell_of(shader["language"]), ")"));
    print_section("Entry points", shader["entry_points"], {"name", "stage", "workgroup_size"});
    print_section("Constants", shader["constants"], {"name", "id", "type", "default"});
    print_section("Resources", shader["resources"],
                  {"name", "kind", "set", "binding", "access", "type"});
    for (const Json& resource : shader["resources"]) {
        if (!resource.contains("members")) continue;
        const Json& members = resource["members"];
        const bool runtime_sized = std::any_of(
            members.begin(), members.end(), [](const Json& row) { return row["size"].is_null(); });
        print_section(
            text::cat("Block ", cell_of(resource["name"]), ": ", cell_of(resource["size"]),
                      runtime_sized ? " bytes, then a run-time array" : " bytes"),
            members, {"member", "type", "offset", "size", "stride", "padding"});
    }
}

class Inspect : public Command {
public:
    void declare(Arguments& arguments) override {
        shader_.declare(arguments);
        arguments.push_back({"--json", "", &json_, "Print JSON instead of tables"});
    }

    int run() override {
        (json_ ? print_json : print_tables)(describe(shader_.load()));
        return 0;
    }

private:
    ShaderArguments shader_;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace pumice::cli
