#include "vulkan/device/open_contexts.hpp"

#include <mutex>
#include <utility>

#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

struct ContextList {
    std::mutex mutex;
    std::vector<std::weak_ptr<Context>> contexts;
};

ContextList& context_list() {
    static auto* const list = new ContextList;  // Exit handlers use it, so it is never destroyed.
    return *list;
}

}  // namespace

std::shared_ptr<Context> open_context(PhysicalDevice physical, const MemoryOptions& options,
                                      const AdoptedDevice& adopted) {
    std::shared_ptr<Context> context(new Context(std::move(physical), options, adopted),
                                     [](Context* closing) {
                                         if (may_call_vulkan()) delete closing;
                                     });
    ContextList& list = context_list();
    const std::scoped_lock lock(list.mutex);
    std::erase_if(list.contexts, [](const auto& each) { return each.expired(); });
    list.contexts.push_back(context);
    return context;
}

std::vector<std::shared_ptr<Context>> open_contexts() {
    std::vector<std::shared_ptr<Context>> contexts;
    if (!may_call_vulkan()) return contexts;
    ContextList& list = context_list();
    const std::scoped_lock lock(list.mutex);
    for (const auto& each : list.contexts) {
        if (auto context = each.lock()) contexts.push_back(std::move(context));
    }
    return contexts;
}

}  // namespace pumice::vulkan
