// Chooses the method for a matrix product. A small product uses a heuristic. For a large one, all
// methods are timed, once for each device and class of product, and the winner is kept on disk.

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

#include "ops/matmul/product.hpp"
#include "pumice/graph.hpp"
#include "pumice/timer.hpp"
#include "support/cache.hpp"
#include "support/choices.hpp"
#include "support/parallel.hpp"

namespace pumice::ops {
namespace {

/// The number of multiply-adds below which tuning does not pay for compiling all the methods.
constexpr double min_work_to_measure = 1U << 30U;

/// The names of the fastest methods on one device, by `tuning_key`, in memory and in the disk
/// cache.
class TuningCache {
public:
    explicit TuningCache(const Device& device) : device_key_("matmul method") {
        const DeviceInfo& info = device.info();
        device_key_.add(info.name).add(info.driver).add(text::join(info.features));
    }

    std::optional<std::string> find(const std::string& key) {
        const std::scoped_lock lock(mutex_);
        if (const auto found = names_.find(key); found != names_.end()) return found->second;
        std::optional<std::string> name = cache::load(cache::Key(device_key_).add(key));
        if (name) names_[key] = *name;
        return name;
    }

    void keep(const std::string& key, const std::string& name) {
        const std::scoped_lock lock(mutex_);
        names_[key] = name;
        cache::store(cache::Key(device_key_).add(key), name);
    }

private:
    cache::Key device_key_;
    std::mutex mutex_;
    std::map<std::string, std::string> names_;
};

/// Lists the methods whose name or family is `wanted`. Throws a BindingError if there are none.
std::vector<Method> candidates(const Product& product, std::string_view wanted) {
    const Device device = product.c.device();
    std::vector<Method> methods = methods_for(product.input(), device.info());
    if (wanted.empty()) return methods;
    std::vector<std::string> names;
    for (const Method& method : methods) {
        if (std::ranges::find(names, method.family_name()) == names.end()) {
            names.emplace_back(method.family_name());
        }
        names.push_back(method.name());
    }
    index_of_choice("matmul: 'method'", wanted, names);
    std::erase_if(methods, [&](const Method& method) {
        return method.name() != wanted && method.family_name() != wanted;
    });
    return methods;
}

/// Returns the largest tile of the first family that is mostly filled and keeps the device busy.
Method choose_by_heuristic(const Product& product, const std::vector<Method>& methods) {
    const bool cpu = product.c.device().info().kind == DeviceKind::cpu;
    const std::uint64_t elements = product.batch.count * product.rows * product.columns;
    const Method* last = nullptr;
    for (const Method& method : methods) {
        if (last != nullptr && method.family != last->family) break;
        const std::uint64_t tiles = tile_count(product, method);
        if (tiles >= (cpu ? 8 : 96) && 4 * elements >= 3 * tiles * method.tile.m * method.tile.n) {
            return method;
        }
        last = &method;
    }
    return *last;
}

/// Shrinks a product to a size that the device times quickly, and keeps its alignment. The sample
/// reads the same memory, and leaves garbage in `c`.
Product timing_sample(Product product) {
    const DeviceKind kind = product.c.device().info().kind;
    const std::uint64_t side =
        kind == DeviceKind::cpu ? 256 : (kind == DeviceKind::discrete ? 8192 : 2048);
    for (std::uint64_t* length : {&product.rows, &product.columns, &product.depth}) {
        if (*length > side) *length = side - ((16 - (*length % 16)) % 16);
    }
    Batch& batch = product.batch;
    batch.count = std::min(batch.count, side * side / (product.rows * product.columns));
    return product;
}

/// Returns a key that products share if they have the same type, transposition and alignment, and
/// lengths within the same powers of two.
std::string tuning_key(const Product& product, std::string_view wanted) {
    std::string key = text::cat(wanted, " ", name_of(product.input()), " ", product.transpose_a,
                                product.transpose_b, product.aligned(), product.columns % 8 == 0,
                                product.epilogue.has_arrays());
    for (const std::uint64_t length :
         {product.rows, product.columns, product.depth, product.batch.count}) {
        key += text::cat(" ", std::bit_width(length - 1));
    }
    return key;
}

Method fastest(const Product& product, const std::vector<Method>& methods) {
    std::vector<std::function<void()>> runs(methods.size());
    parallel_for(methods.size(), 1,
                 [&](std::uint64_t i, std::uint64_t) { runs[i] = prepare(product, methods[i]); });

    // Rounds go through all the methods, so that a clock that is still rising favours none. The
    // first also warms up; after it, those that are far behind drop out.
    std::vector<double> best(methods.size(), std::numeric_limits<double>::infinity());
    const Timer timer(product.c.device());
    for (int round = 0; round < 5; ++round) {
        for (std::size_t i = 0; i < methods.size(); ++i) {
            if (round > 1 && best[i] > 1.5 * std::ranges::min(best)) continue;
            timer.start();
            runs[i]();
            best[i] = std::min(best[i], timer.seconds());
        }
    }
    return methods[std::ranges::min_element(best) - best.begin()];
}

}  // namespace

Method choose_method(const Product& product, std::string_view wanted) {
    const std::vector<Method> methods = candidates(product, wanted);
    const double work = static_cast<double>(product.batch.count * product.rows * product.columns) *
                        static_cast<double>(product.depth);
    if (methods.size() == 1 || work < min_work_to_measure)
        return choose_by_heuristic(product, methods);

    const Product sample = timing_sample(product);
    const std::string key = tuning_key(sample, wanted);
    auto& tuned = product.c.device().attachment<TuningCache>();
    if (const std::optional<std::string> name = tuned.find(key)) {
        const auto found = std::ranges::find(methods, *name, &Method::name);
        return found != methods.end() ? *found : choose_by_heuristic(product, methods);
    }
    if (Graph::recording()) return choose_by_heuristic(product, methods);
    const Method method = fastest(sample, methods);
    tuned.keep(key, method.name());
    return method;
}

}  // namespace pumice::ops
