// Lists the kernels and tile sizes that are worth trying for a matrix product on a device.

#include <algorithm>
#include <array>
#include <optional>

#include "ops/kernels.hpp"
#include "ops/matmul/product.hpp"
#include "pumice/error.hpp"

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

class MethodLister {
public:
    MethodLister(Scalar input, const DeviceInfo& device)
        : input_(input), bytes_(size_of(input)), device_(device) {}

    std::vector<Method> list() && {
        if (input_ != Scalar::f32 && device_.has("vulkanMemoryModel")) {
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
        const std::uint32_t k = 64 / bytes_;
        for (const auto& [tile, threads] : {std::pair(Extent{128, 256, k}, 256U),
                                            {{128, 128, k}, 128U},
                                            {{64, 64, 2 * k}, 128U}}) {
            if (std::ranges::any_of(device_.cooperative_matrices, [&](const auto& shape) {
                    return supports_input(shape, input_, MatrixScope::workgroup) &&
                           shape.flexible && shape.workgroup_threads == threads &&
                           divides({shape.m, shape.n, shape.k}, tile);
                })) {
                methods_.push_back({.family = Family::workgroup, .tile = tile, .threads = threads});
            }
        }
    }

    std::optional<Extent> largest_fragment() const {
        if (!device_.has("cooperativeMatrix")) return {};
        std::optional<Extent> best;
        for (const CooperativeMatrixShape& shape : device_.cooperative_matrices) {
            if (shape.flexible || !supports_input(shape, input_, MatrixScope::subgroup)) continue;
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
        for (const Arrangement& it : {Arrangement{4, 2, 4}, {4, 2, 2}, {2, 2, 2}}) {
            const Extent part{it.fragments * fragment.m, it.fragments * fragment.n};
            const Extent tile{it.down * part.m, it.across * part.n, 2 * fragment.k};
            // Each line in shared memory has up to 16 bytes of padding. Allow for either
            // transposition.
            const std::uint32_t shared =
                ((tile.m + tile.n) * tile.k * bytes_) +
                (16 * (std::max(tile.m, tile.k) + std::max(tile.n, tile.k)));
            if (cpu() && it.fragments > 2) continue;
            add_if_it_fits({Family::subgroup, tile, part, fragment},
                           it.down * it.across * subgroup_size_for(device_), shared);
        }
    }

    void add_tiled() {
        const auto add = [&](const Extent& tile, const Extent& part) {
            add_if_it_fits({Family::tiled, tile, part}, tile.m / part.m * (tile.n / part.n),
                           2 * tile.k * (tile.m + tile.n + 8) * 4);
        };
        if (cpu()) {
            add({64, 64, 4}, {8, 8});
            add({32, 32, 4}, {4, 4});
            return;
        }
        add({128, 256, 8}, {8, 16});
        add({128, 128, 8}, {8, 8});
        add({64, 64, 16}, {4, 4});
        add({32, 32, 16}, {4, 4});
    }

    /// CPU devices get small tiles, since a kernel unrolled for a GPU takes them seconds to
    /// compile.
    bool cpu() const { return device_.kind == DeviceKind::cpu; }

    void add_if_it_fits(const Method& method, std::uint32_t threads, std::uint32_t shared_bytes) {
        if (threads <= device_.limits.max_workgroup_threads &&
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

std::vector<Method> methods_for(Scalar input, const DeviceInfo& device) {
    if (input != Scalar::f32 && input != Scalar::f16 && input != Scalar::bf16 &&
        input != Scalar::i8) {
        throw BindingError(text::cat("matmul takes float32, float16, bfloat16 or int8, not ",
                                     name_of(input), "."));
    }
    return MethodLister(input, device).list();
}

}  // namespace pumice::ops
