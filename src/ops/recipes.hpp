#pragma once

// Building a Variant and its key takes the host longer than a small kernel takes a GPU. A recipe is
// a small struct that stands for a Variant, so that a kernel can be found without any text. It has
// an `operator<=>`, and a member `Variant variant(const DeviceInfo&) const`.

#include <map>
#include <mutex>
#include <utility>

#include "ops/kernels.hpp"
#include "pumice/device.hpp"
#include "pumice/kernel.hpp"

namespace pumice::ops {

/// A RecipeCache holds a device's kernels for one type of recipe, of which there are few values.
template <class Recipe>
class RecipeCache {
public:
    explicit RecipeCache(Device device) : device_(std::move(device)) {}

    const Kernel& get(const Recipe& recipe) {
        {
            const std::scoped_lock lock(mutex_);
            const auto found = kernels_.find(recipe);
            if (found != kernels_.end()) return found->second;
        }
        const Kernel kernel = array_kernel_for(recipe.variant(device_.info()), device_);
        const std::scoped_lock lock(mutex_);
        return kernels_.try_emplace(recipe, kernel).first->second;
    }

private:
    Device device_;
    std::mutex mutex_;
    std::map<Recipe, Kernel> kernels_;
};

/// Returns what `array_kernel_for` gives for a recipe's Variant. It lasts as long as the device.
template <class Recipe>
const Kernel& kernel_of(const Recipe& recipe, const Device& device) {
    return device.attachment<RecipeCache<Recipe>>().get(recipe);
}

}  // namespace pumice::ops
