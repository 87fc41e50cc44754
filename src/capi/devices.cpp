// Devices and graphs.

#include <algorithm>

#include "capi/handles.hpp"

using namespace pumice;
using namespace pumice::capi;

namespace {

static_assert(to_c(DeviceKind::other) == PUMICE_DEVICE_OTHER);

pumice_device_info description_of(const DeviceInfo& device) {
    const DeviceLimits& limits = device.limits;
    pumice_device_info info{.name = device.name.c_str(),
                            .driver = device.driver.c_str(),
                            .vulkan_version = device.vulkan_version.c_str(),
                            .index = device.index,
                            .kind = to_c(device.kind),
                            .memory = device.memory,
                            .max_buffer_size = limits.max_buffer_size,
                            .max_storage_binding = limits.max_storage_binding,
                            .max_uniform_binding = limits.max_uniform_binding,
                            .vendor_id = device.vendor_id,
                            .max_push_constants = limits.max_push_constants,
                            .max_shared_memory = limits.max_shared_memory,
                            .max_workgroup_threads = limits.max_workgroup_threads,
                            .max_texture_1d = limits.max_texture_1d,
                            .max_texture_2d = limits.max_texture_2d,
                            .max_texture_3d = limits.max_texture_3d,
                            .max_texture_cube = limits.max_texture_cube,
                            .max_texture_layers = limits.max_texture_layers,
                            .subgroup_size = limits.subgroup_size,
                            .min_subgroup_size = limits.min_subgroup_size,
                            .max_subgroup_size = limits.max_subgroup_size};
    std::ranges::copy(device.uuid, info.uuid);
    std::ranges::copy(limits.max_workgroup_size, info.max_workgroup_size);
    return info;
}

}  // namespace

void pumice_device_list_release(pumice_device_list* list) { delete list; }
void pumice_device_release(pumice_device* device) { delete device; }
void pumice_graph_release(pumice_graph* graph) { delete graph; }

pumice_status pumice_devices(uint64_t* count, pumice_device_list** list) {
    clear(count, list);
    return guard(__func__, [&] {
        uint64_t& count_output = output(count, "count");
        pumice_device_list*& list_output = output(list, "list");
        list_output = new pumice_device_list{devices()};
        count_output = list_output->object.size();
    });
}

pumice_status pumice_device_list_get_info(const pumice_device_list* list, uint64_t index,
                                          pumice_device_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const std::vector<DeviceInfo>& all = object_of(list, "list");
        check_index(index, all.size(), "device");
        return description_of(all[index]);
    });
}

pumice_status pumice_device_shared(const char* selector, pumice_device** device) {
    return create(__func__, device,
                  [&] { return Device::shared(optional_utf8(selector, "selector")); });
}

pumice_status pumice_device_open(const char* selector, pumice_device** device) {
    return create(__func__, device, [&] { return Device(optional_utf8(selector, "selector")); });
}

pumice_status pumice_device_get_info(const pumice_device* device, pumice_device_info* info,
                                     uint64_t info_size) {
    return describe(__func__, info, info_size,
                    [&] { return description_of(device_or_default(device).info()); });
}

pumice_status pumice_device_get_stats(const pumice_device* device, pumice_device_stats* stats,
                                      uint64_t stats_size) {
    return describe(__func__, stats, stats_size, [&] {
        const DeviceStats counters = device_or_default(device).stats();
        return pumice_device_stats{.dispatches = counters.dispatches,
                                   .barriers = counters.barriers,
                                   .submissions = counters.submissions,
                                   .bytes_uploaded = counters.bytes_uploaded,
                                   .bytes_downloaded = counters.bytes_downloaded,
                                   .memory = counters.memory,
                                   .peak_memory = counters.peak_memory};
    });
}

pumice_status pumice_device_has(const pumice_device* device, const char* feature, uint32_t* has) {
    return guard(__func__, [&] {
        uint32_t& result = output(has, "has");
        result = device_or_default(device).info().has(utf8(feature, "feature"));
    });
}

pumice_status pumice_device_flush(const pumice_device* device) {
    return guard(__func__, [&] { device_or_default(device).flush(); });
}

pumice_status pumice_device_sync(const pumice_device* device) {
    return guard(__func__, [&] { device_or_default(device).sync(); });
}

pumice_status pumice_device_trim(const pumice_device* device) {
    return guard(__func__, [&] { device_or_default(device).trim(); });
}

uint64_t pumice_validation_messages() { return validation_messages(); }

pumice_status pumice_graph_create(const pumice_device* device, pumice_graph** graph) {
    return create(__func__, graph, [&] { return Graph(device_or_default(device)); });
}

pumice_status pumice_graph_begin(const pumice_graph* graph) {
    return guard(__func__, [&] { object_of(graph, "graph").begin(); });
}

pumice_status pumice_graph_end(const pumice_graph* graph) {
    return guard(__func__, [&] { object_of(graph, "graph").end(); });
}

pumice_status pumice_graph_cancel(const pumice_graph* graph) {
    return guard(__func__, [&] { object_of(graph, "graph").cancel(); });
}

pumice_status pumice_graph_replay(const pumice_graph* graph, uint64_t times) {
    return guard(__func__, [&] { object_of(graph, "graph").replay(times); });
}
