#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "pumice/device.hpp"

namespace pumice::runtime {

/// Things that are dear to build, kept by key until their device closes. It starts afresh when it
/// is full. They must hold no resource of the user's, since that would keep the device open.
template <class T, std::size_t capacity = 1024>
class DeviceCache {
public:
    /// The one for `key`, from `make(device)` if there is none. `make` runs with no lock held, and
    /// gets a Device as Device::attachment describes.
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
