// Chooses the method for a matrix product: by a guess if it is small, and else by measuring them
// all, once for each device and kind of product.

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

#include "ops/matmul/product.hpp"
#include "ops/operands.hpp"
#include "pumice/graph.hpp"
#include "pumice/timer.hpp"
#include "support/cache.hpp"
#include "support/parallel.hpp"

namespace pumice::ops {
namespace {

/// In multiply-adds. Below it, the best method would need many calls to repay compiling the others.
constexpr double least_work_to_measure = 1U << 30U;

/// The names of the fastest methods on one device, by kind of product.
class Choices {
public:
    explicit Choices(const Device& device) : key_("matmul method") {
        const DeviceInfo& info = device.info();
        key_.add(info.name).add(info.driver).add(text::join(info.features));
    }

    std::optional<std::string> find(const std::string& kind) {
        const std::scoped_lock lock(mutex_);
        if (const auto found = names_.find(kind); found != names_.end()) return found->second;
        std::optional<std::string> name = cache::load(cache::Key(key_).add(kind));
        if (name) names_[kind] = *name;
        return name;
    }

    void keep(const std::string& kind, const std::string& name) {
        const std::scoped_lock lock(mutex_);
        names_[kind] = name;
        cache::store(cache::Key(key_).add(kind), name);
    }

private:
    cache::Key key_;
    std::mutex mutex_;
    std::map<std::string, std::string> names_;
};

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
    choice_of("matmul", "method", wanted, names);
    std::erase_if(methods, [&](const Method& method) {
        return method.name() != wanted && method.family_name() != wanted;
    });
    return methods;
}

/// The largest tile of the first family that is mostly filled and gives the device enough to do.
Method guess(const Product& product, const std::vector<Method>& methods) {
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

/// The product, cut down to what a device of this kind does quickly, with the same alignment. It
/// reads the same memory, and leaves nonsense in `c`.
Product sample_of(Product product) {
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

/// Products of one kind have lengths within the same powers of two.
std::string kind_of(const Product& product, std::string_view wanted) {
    std::string kind = text::cat(wanted, " ", name_of(product.input()), " ", product.transpose_a,
                                 product.transpose_b, product.aligned(), product.columns % 8 == 0,
                                 product.epilogue.has_arrays());
    for (const std::uint64_t length :
         {product.rows, product.columns, product.depth, product.batch.count}) {
        kind += text::cat(" ", std::bit_width(length - 1));
    }
    return kind;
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
    if (methods.size() == 1 || work < least_work_to_measure) return guess(product, methods);

    const Product sample = sample_of(product);
    const std::string kind = kind_of(sample, wanted);
    auto& choices = product.c.device().attachment<Choices>();
    if (const std::optional<std::string> name = choices.find(kind)) {
        const auto found = std::ranges::find(methods, *name, &Method::name);
        return found != methods.end() ? *found : guess(product, methods);
    }
    if (Graph::recording()) return guess(product, methods);
    const Method method = fastest(sample, methods);
    choices.keep(kind, method.name());
    return method;
}

}  // namespace pumice::ops
