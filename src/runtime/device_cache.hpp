#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "pumice/device.hpp"

namespace pumice::runtime {

/// A DeviceCache keeps objects that are expensive to build, such as kernels, by key until their
/// device closes. When it is full, it is emptied. The objects must not hold any of the user's
/// resources, since those would keep the device open.
template <class T, std::size_t capacity = 1024>
class DeviceCache {
public:
    /// Returns the object for `key`, and builds it with `make(device)` if there is none. `make`
    /// runs with no lock held. Its Device does not keep the device open: see Device::attachment.
    template <class Make>
    static T get(const Device& device, std::string key, const Make& make) {
        auto& cache = device.attachment<DeviceCache>();
        {
            const std::scoped_lock lock(cache.mutex_);
            const auto found = cache.items_.find(key);
            if (found != cache.items_.end()) return found->second;
        }
        const T made = make(cache.device_);
        const std::scoped_lock lock(cache.mutex_);
        if (cache.items_.size() == capacity) cache.items_.clear();
        return cache.items_.try_emplace(std::move(key), made).first->second;
    }

    explicit DeviceCache(Device device) : device_(std::move(device)) {}

private:
    Device device_;
    std::mutex mutex_;
    std::unordered_map<std::string, T> items_;
};

}  // namespace pumice::runtime
