#include "ops/matmul/tuning.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ops/matmul/estimates.hpp"
#include "ops/matmul/trials.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "support/cache.hpp"
#include "support/choices.hpp"
#include "support/scanning.hpp"
#include "vulkan/stream/batch_duration.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::ops {
namespace {

/// The number of multiply-adds below which tuning does not pay for compiling several methods.
constexpr double min_work_to_measure = 1U << 30U;

/// A TuningCache holds what trials have shown on one device, in memory and in the disk cache.
class TuningCache {
public:
    explicit TuningCache(const Device& device) : device_key_("matmul method") {
        const DeviceInfo& info = device.info();
        device_key_.add(info.name).add(info.driver).add(text::join(info.features));
    }

    /// Returns the choice that was kept for a `tuning_key`, if it is one of `methods`.
    std::optional<Choice> find(const std::string& key, const std::vector<Method>& methods) {
        const std::scoped_lock lock(mutex_);
        const std::vector<std::string> parts = text::split(entry(key), ",");
        if (parts.size() != 2) {
            entries_.erase(key);  // Another process may yet measure it.
            return {};
        }
        const auto method = std::ranges::find(methods, parts[0], &Method::name);
        const auto rate = text::parse_number<std::uint64_t>(parts[1]);
        if (method == methods.end() || !rate) return {};
        return Choice{*method, *rate};
    }

    void keep(const std::string& key, const Choice& choice) {
        const std::scoped_lock lock(mutex_);
        store(key, text::cat(choice.method.name(), ",", choice.rate));
    }

    void mark_wrong(Scalar input, const Method& method) {
        const std::scoped_lock lock(mutex_);
        store(wrong_key(input), text::cat(entry(wrong_key(input)), method.name(), ","));
        ++marks_;
    }

    std::uint64_t marks() const { return marks_; }

    /// Removes the methods that have been marked as wrong.
    void drop_wrong(Scalar input, std::vector<Method>& methods) {
        const std::scoped_lock lock(mutex_);
        for (const std::string& name : text::split(entry(wrong_key(input)), ",")) {
            std::erase_if(methods, [&](const Method& method) { return method.name() == name; });
        }
    }

private:
    static std::string wrong_key(Scalar input) { return text::cat("wrong for ", name_of(input)); }

    /// Returns the text that is kept for a key, which is empty if there is none.
    const std::string& entry(const std::string& key) {
        const auto [found, is_new] = entries_.try_emplace(key);
        if (is_new) found->second = cache::load(cache::Key(device_key_).add(key)).value_or("");
        return found->second;
    }

    void store(const std::string& key, const std::string& text) {
        entries_[key] = text;
        cache::store(cache::Key(device_key_).add(key), text);
    }

    cache::Key device_key_;
    std::mutex mutex_;
    std::map<std::string, std::string> entries_;
    std::atomic<std::uint64_t> marks_ = 0;
};

/// Lists the methods whose name or family is `wanted`. Throws a BindingError if there are none.
std::vector<Method> candidates(const Product& product, std::string_view wanted) {
    const Device device = product.c.device();
    std::vector<Method> methods = methods_for(product.input(), device.info());
    if (wanted.empty()) {
        // A small product does not repay a check.
        if (product.work() < min_work_to_measure) {
            std::erase_if(methods, [](const Method& it) { return it.needs_check(); });
        } else if (const std::optional<Method> streamed = streamed_method(product, device.info())) {
            methods.insert(methods.begin(), *streamed);
        }
        return methods;
    }
    std::vector<std::string> names;
    for (const Method& method : methods) {
        if (std::ranges::find(names, method.family_name()) == names.end()) {
            names.emplace_back(method.family_name());
        }
        if (method.name() != names.back()) names.push_back(method.name());
    }
    index_of_choice("matmul: 'method'", wanted, names);
    std::erase_if(methods, [&](const Method& method) {
        return method.name() != wanted && method.family_name() != wanted;
    });
    return methods;
}

/// Returns a key that products share if they have the same contenders, type, transposition and
/// alignment, and lengths within the same powers of two.
std::string tuning_key(const Product& product, const std::vector<Method>& methods) {
    std::vector<std::string> names(methods.size());
    std::ranges::transform(methods, names.begin(), &Method::name);
    std::ranges::sort(names);
    std::string key =
        text::cat(text::join(names), " ", name_of(product.input()), " ", product.transpose_a,
                  product.transpose_b, product.a_is_aligned(), product.b_is_aligned(),
                  product.columns % 8 == 0, product.epilogue.has_arrays());
    for (const std::uint64_t length :
         {product.rows, product.columns, product.depth, product.batch.count}) {
        key += text::cat(" ", std::bit_width(length - 1));
    }
    return key;
}

/// Gives a sample Buffers of its own. Those of a product that is being recorded may hold nothing
/// yet, and its result must not be written before a replay.
Product with_own_buffers(Product sample) {
    const auto zeros = [&](const Buffer& like, std::uint64_t matrix_size) {
        const std::uint64_t count = std::min(sample.batch.count * matrix_size, like.count());
        return Buffer::zeros({count}, like.dtype(), like.device());
    };
    sample.a = zeros(sample.a, sample.rows * sample.depth);
    sample.b = zeros(sample.b, sample.depth * sample.columns);
    sample.c = zeros(sample.c, sample.rows * sample.columns);
    sample.epilogue = {};
    return sample;
}

/// Checks the methods, and returns the fastest, or nothing if all are wrong.
std::optional<Choice> measure(Product sample, std::vector<Method> methods, TuningCache& tuned) {
    const bool recording = Graph::recording();
    const vulkan::Recording::Pause pause;
    for (const Method& method : wrong_methods(sample, methods))
        tuned.mark_wrong(sample.input(), method);
    tuned.drop_wrong(sample.input(), methods);
    if (methods.empty()) return {};
    // A sample has other positions and sums than the product, so its indices mean nothing.
    sample.epilogue.ignore_faults();
    return fastest_method(recording ? with_own_buffers(sample) : sample, std::move(methods));
}

}  // namespace

Choice choose_among(const Product& product, std::vector<Method> methods, std::string_view label) {
    const Device device = product.c.device();
    auto& tuned = device.attachment<TuningCache>();
    // Most GPUs are many times slower at 64 bits. They have few methods, in a clear order.
    const bool is_wide = size_of(product.input()) == 8;
    const std::uint64_t rate = is_wide ? assumed_rate / 8 : assumed_rate;
    // Each round that does not return has found a method to be wrong.
    for (;;) {
        tuned.drop_wrong(product.input(), methods);
        if (methods.empty()) {
            throw DeviceError(text::cat(
                "matmul: ", label.empty() ? "every method" : text::cat("the method '", label, "'"),
                " gave a wrong product of ", name_of(product.input()), " in a test on ",
                device.name(), ". Update its driver, or choose another method or device."));
        }
        std::vector<Method> best = contenders(product, methods, device.info());
        const Method guess = best.front();
        const bool wants_best =
            !is_wide && best.size() > 1 && product.work() >= min_work_to_measure;
        // Pieces of the assumed size would leave a fast device mostly idle.
        const bool needs_trial =
            guess.needs_check() ||
            padded_work(product, guess) > static_cast<double>(rate) * vulkan::max_batch_seconds;
        if (!wants_best && !needs_trial) return {guess, rate};

        const Product sample = largest_sample(product);
        if (wants_best) {
            if (const auto kept = tuned.find(tuning_key(sample, best), best)) return *kept;
        }
        if (!wants_best || Graph::recording()) {
            if (!needs_trial) return {guess, rate};
            best = {guess};
        }
        const std::string key = tuning_key(sample, best);
        if (const auto kept = tuned.find(key, best)) return *kept;
        if (const auto measured = measure(sample, best, tuned)) {
            tuned.keep(key, *measured);
            return *measured;
        }
    }
}

Choice choose_method(const Product& product, std::string_view wanted) {
    return choose_among(product, candidates(product, wanted), wanted);
}

std::uint64_t methods_dropped(const Device& device) {
    return device.attachment<TuningCache>().marks();
}

}  // namespace pumice::ops
