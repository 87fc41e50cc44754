// Lists the kernels and tile sizes that are worth trying for a matrix product on a device.

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "ops/kernels.hpp"
#include "ops/matmul/product.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;
using Extent = Method::Extent;

/// Whether a cooperative matrix shape multiplies `input` at this scope into the usual accumulator.
bool supports_input(const CooperativeMatrixShape& shape, Scalar input, MatrixScope scope) {
    return shape.scope == scope && shape.a == input && shape.b == input &&
           shape.c == sum_type(input) && shape.result == shape.c && !shape.saturating;
}

bool divides(const Extent& small, const Extent& large) {
    return large.m % small.m == 0 && large.n % small.n == 0 && large.k % small.k == 0;
}

Method tiled_method(const Extent& tile, const Extent& part, std::uint32_t stages) {
    return {Family::tiled, tile, part, {}, tile.m / part.m * (tile.n / part.n), stages};
}

class MethodLister {
public:
    MethodLister(Scalar input, const DeviceInfo& device)
        : input_(input), bytes_(size_of(input)), device_(device) {}

    std::vector<Method> list() && {
        if (bytes_ < 4 && device_.has("vulkanMemoryModel") && computes_with(input_, device_)) {
            add_workgroup();
            if (const std::optional<Extent> fragment = largest_fragment()) {
                add_subgroup(*fragment);
            }
        }
        add_tiled();
        return std::move(methods_);
    }

private:
    void add_workgroup() {
        for (const char* feature :
             {"cooperativeMatrixWorkgroupScope", "cooperativeMatrixTensorAddressing",
              "cooperativeMatrixPerElementOperations"}) {
            if (!device_.has(feature)) return;
        }
        if (!stores(input_, device_)) return;
        const std::uint32_t k = 64 / bytes_;
        for (const auto& [tile, threads] : {std::pair(Extent{128, 256, k}, 256U),
                                            {{128, 128, k}, 128U},
                                            {{64, 64, 2 * k}, 128U}}) {
            if (std::ranges::any_of(device_.cooperative_matrices, [&](const auto& shape) {
                    return supports_input(shape, input_, MatrixScope::workgroup) &&
                           shape.flexible && shape.workgroup_threads == threads &&
                           threads <= max_threads(device_) &&
                           divides({shape.m, shape.n, shape.k}, tile);
                })) {
                methods_.push_back({.family = Family::workgroup, .tile = tile, .threads = threads});
            }
        }
    }

    std::optional<Extent> largest_fragment() const {
        if (!device_.has("cooperativeMatrix") || subgroups_for(device_).emulated) return {};
        std::optional<Extent> best;
        for (const CooperativeMatrixShape& shape : device_.cooperative_matrices) {
            if (shape.flexible || !supports_input(shape, input_, MatrixScope::subgroup)) continue;
            // The kernel moves whole lines of a fragment, in chunks of 8 or 16 bytes.
            const auto suits = [&](std::uint32_t length) {
                return std::has_single_bit(length) && length * bytes_ >= 8;
            };
            if (!suits(shape.m) || !suits(shape.n) || !suits(shape.k)) continue;
            if (!best || shape.m * shape.n * shape.k > best->m * best->n * best->k) {
                best = {shape.m, shape.n, shape.k};
            }
        }
        return best;
    }

    void add_subgroup(const Extent& fragment) {
        // A subgroup has a square of `fragments` a side, and a workgroup has `down` by `across`
        // subgroups.
        struct Arrangement {
            std::uint32_t fragments, down, across;
        };
        std::vector<Arrangement> arrangements{{4, 2, 4}, {4, 2, 2}, {2, 2, 4}, {2, 2, 2}};
        if (cpu()) {
            arrangements = {{2, 2, 2}};
        } else if (is_nvidia(device_)) {
            arrangements = {{4, 2, 4}, {4, 2, 2}, {2, 2, 2}};
        }
        for (const Arrangement& it : arrangements) {
            const Extent part{it.fragments * fragment.m, it.fragments * fragment.n};
            const Extent tile{it.down * part.m, it.across * part.n, 2 * fragment.k};
            // Each line in shared memory has 16 bytes of padding. Allow for either
            // transposition.
            const std::uint32_t operands =
                ((tile.m + tile.n) * tile.k * bytes_) +
                (16 * (std::max(tile.m, tile.k) + std::max(tile.n, tile.k)));
            const std::uint32_t subgroups = it.down * it.across;
            const std::uint32_t sums = subgroups * fragment.m * fragment.n * 4;
            add_if_it_fits(
                {Family::subgroup, tile, part, fragment, subgroups * subgroups_for(device_).lanes},
                std::max(operands, sums));
        }
    }

    void add_tiled() {
        const auto add = [&](const Extent& tile, const Extent& part) {
            // Two stages of 8-byte numbers would leave room for too few workgroups on a core.
            const std::uint32_t stages = bytes_ == 8 ? 1 : 2;
            const std::uint32_t line_bytes = ((tile.m + tile.n) * size_of(sum_type(input_))) + 32;
            add_if_it_fits(tiled_method(tile, part, stages), stages * tile.k * line_bytes);
        };
        if (cpu()) {
            add({64, 64, 4}, {8, 8});
            add({32, 32, 4}, {4, 4});
            return;
        }
        if (bytes_ == 8) {
            add({64, 128, 8}, {8, 8});
        } else {
            add({128, 256, 8}, {8, 16});
            add({128, 128, 8}, {8, 8});
        }
        add({64, 64, 16}, {4, 4});
        add({32, 32, 16}, {4, 4});
    }

    /// CPU devices get small tiles, since a kernel unrolled for a GPU takes them seconds to
    /// compile.
    bool cpu() const { return device_.kind == DeviceKind::cpu; }

    void add_if_it_fits(const Method& method, std::uint32_t shared_bytes) {
        if (method.threads <= max_threads(device_) &&
            shared_bytes <= device_.limits.max_shared_memory) {
            methods_.push_back(method);
        }
    }

    Scalar input_;
    std::uint32_t bytes_;
    const DeviceInfo& device_;
    std::vector<Method> methods_;
};

}  // namespace

std::string_view Method::family_name() const {
    constexpr std::array names{"workgroup", "subgroup", "tiled"};
    return names.at(static_cast<std::size_t>(family));
}

std::string Method::name() const {
    return text::cat(family_name(), " ", tile.m, "x", tile.n, "x", tile.k);
}

bool is_nvidia(const DeviceInfo& device) { return device.vendor_id == 0x10DE; }

std::vector<Method> methods_for(Scalar input, const DeviceInfo& device) {
    return MethodLister(input, device).list();
}

std::optional<Method> thin_method(const Product& product) {
    const auto [narrow, wide] = std::minmax(product.rows, product.columns);
    if (narrow > Method::thin_width || wide < 128) return {};
    // Each of 128 invocations has one vector of columns, for half of the rows. This fits in the
    // smallest limits that Vulkan allows.
    const std::uint32_t rows = narrow <= 8 ? 8 : Method::thin_width;
    const std::uint32_t vector = 16 / size_of(sum_type(product.input()));
    Extent tile{rows, 64 * vector, 8}, part{rows / 2, vector};
    if (product.rows > product.columns) {
        std::swap(tile.m, tile.n);
        std::swap(part.m, part.n);
    }
    return tiled_method(tile, part, 1);
}

Method first_guess(const Product& product, const std::vector<Method>& methods,
                   const DeviceInfo& device) {
    const bool cpu = device.kind == DeviceKind::cpu;
    // The large tiles rely on NVIDIA's 255 registers for each invocation. Other GPUs would spill
    // them, so there only a measurement chooses one.
    std::vector<Method> modest = methods;
    if (!cpu && !is_nvidia(device)) {
        const std::uint32_t sums = 128 / size_of(sum_type(product.input()));
        std::erase_if(modest, [&](const Method& method) {
            return method.family == Family::workgroup ||
                   method.tile.m * method.tile.n > sums * method.threads;
        });
    }
    if (modest.empty()) return methods.back();

    const std::uint64_t elements = product.batch.count * product.rows * product.columns;
    const Method* last = &modest.front();
    for (const Method& method : modest) {
        if (method.family != last->family) break;
        const std::uint64_t tiles = tile_count(product, method);
        if (tiles >= (cpu ? 8 : 96) && 4 * elements >= 3 * tiles * method.tile.m * method.tile.n) {
            return method;
        }
        last = &method;
    }
    return *last;
}

}  // namespace pumice::ops
