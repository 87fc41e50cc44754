#pragma once

#include <memory>
#include <mutex>
#include <typeinfo>
#include <utility>
#include <vector>

namespace pumice::vulkan {

/// This class holds the objects that upper layers keep for each device, such as caches of kernels,
/// at most one of each type. It implements Device::attachment, and has nothing to do with the
/// attachments of a render pass.
class Attachments {
public:
    /// Returns the object of this type. If there is none, `make()` supplies it as a shared_ptr.
    template <class Make>
    void* find_or_make(const std::type_info& type, const Make& make) {
        const std::scoped_lock lock(mutex_);
        for (const auto& [known, object] : objects_) {
            if (*known == type) return object.get();
        }
        return objects_.emplace_back(&type, make()).second.get();
    }

    /// Destroys all the objects. No other thread may be using the device.
    void clear() { objects_.clear(); }

private:
    std::recursive_mutex mutex_;
    std::vector<std::pair<const std::type_info*, std::shared_ptr<void>>> objects_;
};

}  // namespace pumice::vulkan
