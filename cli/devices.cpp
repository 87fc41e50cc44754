// `pumice devices`: lists the devices, with their limits and features, and what was looked for to
// find them.

#include "command.hpp"
#include "pumice/device.hpp"
#include "pumice/drivers.hpp"
#include "report.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

Json describe(const DeviceLimits& limits) {
    return {{"max_buffer_size", limits.max_buffer_size},
            {"max_storage_binding", limits.max_storage_binding},
            {"max_uniform_binding", limits.max_uniform_binding},
            {"storage_alignment", limits.storage_alignment},
            {"uniform_alignment", limits.uniform_alignment},
            {"max_push_constants", limits.max_push_constants},
            {"max_shared_memory", limits.max_shared_memory},
            {"max_workgroup_threads", limits.max_workgroup_threads},
            {"max_workgroup_size", limits.max_workgroup_size},
            {"max_workgroup_count", limits.max_workgroup_count},
            {"max_texture_1d", limits.max_texture_1d},
            {"max_texture_2d", limits.max_texture_2d},
            {"max_texture_3d", limits.max_texture_3d},
            {"max_texture_cube", limits.max_texture_cube},
            {"max_texture_layers", limits.max_texture_layers},
            {"subgroup_size", limits.subgroup_size},
            {"min_subgroup_size", limits.min_subgroup_size},
            {"max_subgroup_size", limits.max_subgroup_size}};
}

Json describe(const CooperativeMatrixShape& shape) {
    return {{"m", shape.m},
            {"n", shape.n},
            {"k", shape.k},
            {"a", name_of(shape.a)},
            {"b", name_of(shape.b)},
            {"c", name_of(shape.c)},
            {"result", name_of(shape.result)},
            {"scope", name_of(shape.scope)},
            {"saturating", shape.saturating},
            {"flexible", shape.flexible},
            {"workgroup_threads", shape.workgroup_threads}};
}

Json describe(const DeviceInfo& info) {
    Json matrices = Json::array();
    for (const auto& shape : info.cooperative_matrices) matrices.push_back(describe(shape));
    return {{"index", info.index},
            {"name", info.name},
            {"kind", name_of(info.kind)},
            {"driver", info.driver},
            {"vulkan_version", info.vulkan_version},
            {"vendor_id", info.vendor_id},
            {"memory", info.memory},
            {"limits", describe(info.limits)},
            {"features", info.features},
            {"cooperative_matrices", matrices}};
}

Json describe(const DriverCheck& check) {
    return {{"subject", check.subject},
            {"found", check.found},
            {"detail", check.detail},
            {"remedy", check.remedy}};
}

void print_wrapped(const std::vector<std::string>& words, std::size_t indent = 2) {
    constexpr std::size_t width = 100;
    const std::string margin(indent - 1, ' ');
    std::string line = margin;
    for (const std::string& word : words) {
        if (line != margin && line.size() + 1 + word.size() > width)
            print(std::exchange(line, margin));
        line += " " + word;
    }
    print(line);
}

void print_checks() {
    const std::vector<DriverCheck> checks = check_drivers();
    print("Looked for");
    for (const DriverCheck& check : checks) {
        print(text::cat(check.found ? "  found    " : "  missing  ", check.subject));
        constexpr std::size_t indent = 13;
        print_wrapped(text::split(check.detail, " "), indent);
        if (!check.remedy.empty())
            print_wrapped(text::split("Remedy: " + check.remedy, " "), indent);
    }
}

template <class Item>
void print_json_list(const std::vector<Item>& items) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(describe(item));
    print_json(list);
}

void print_details(const DeviceInfo& info) {
    const Json limits = describe(info.limits);
    std::vector<Row> rows{{"limit", "value"}};
    for (const auto& limit : limits.items()) rows.push_back({limit.key(), cell_of(limit.value())});
    print(text::cat("\nLimits of device ", info.index));
    print_table(rows);
    print(text::cat("\nFeatures of device ", info.index));
    print_wrapped(info.features);
    print(text::cat("\nCooperative matrices of device ", info.index));
    for (const auto& shape : info.cooperative_matrices) print("  " + to_string(shape));
    if (info.cooperative_matrices.empty()) print("  none");
}

class Devices : public Command {
public:
    void declare(Arguments& arguments) override {
        arguments.push_back({"--json", "", &json_, "Print JSON instead of tables"});
        arguments.push_back(
            {"--drivers", "", &drivers_, "Print only what was looked for, and the remedies"});
    }

    int run() override {
        if (json_) {
            drivers_ ? print_json_list(check_drivers()) : print_json_list(devices());
            return 0;
        }
        print_checks();
        if (drivers_) return 0;
        const std::vector<DeviceInfo> all = devices();
        std::vector<Row> rows{{"index", "name", "kind", "memory", "vulkan", "driver"}};
        for (const DeviceInfo& info : all) {
            rows.push_back({std::to_string(info.index), info.name, std::string(name_of(info.kind)),
                            text::byte_count(info.memory), info.vulkan_version, info.driver});
        }
        print("\nDevices");
        print_table(rows);
        for (const DeviceInfo& info : all) print_details(info);
        return 0;
    }

private:
    bool json_ = false;
    bool drivers_ = false;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<Devices>(); }

}  // namespace pumice::cli
