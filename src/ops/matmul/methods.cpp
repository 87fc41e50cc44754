// Lists the kernels and tile sizes that are worth trying for a matrix product on a device.

#include "ops/matmul/methods.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <optional>
#include <utility>

#include "ops/kernels.hpp"
#include "support/checked.hpp"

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
        if (bytes_ < 4 && device_.has("vulkanMemoryModel") && computes_with(input_, device_)) {
            const std::optional<Extent> fragment = largest_fragment();
            if (fragment) add_packed(*fragment);
            add_workgroup();
            if (fragment) add_subgroup(*fragment);
        }
        add_tiled();
        methods_.push_back({.family = Family::direct, .tile = {}});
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

    /// An Arrangement gives a subgroup's part in fragments, and a workgroup's tile in parts.
    struct Arrangement {
        std::uint32_t fragments_down, fragments_across, down, across, slices = 1;
    };

    void add_arranged(Family family, const Extent& fragment,
                      std::initializer_list<Arrangement> arrangements) {
        for (const Arrangement& it : arrangements) {
            const Extent part{it.fragments_down * fragment.m, it.fragments_across * fragment.n};
            const Extent tile{it.down * part.m, it.across * part.n, 2 * it.slices * fragment.k};
            // Each line in shared memory has 16 bytes of padding. Allow for either transposition.
            const std::uint32_t operands =
                ((tile.m + tile.n) * tile.k * bytes_) +
                (16 * (std::max(tile.m, tile.k) + std::max(tile.n, tile.k)));
            // See `strip` in shaders/matmul_fragments.glsl.
            const std::uint32_t strip_line =
                it.fragments_across >= 4 ? (8 * fragment.n) + 32 : 4 * fragment.n;
            const std::uint32_t subgroups = it.down * it.across * it.slices;
            add_if_it_fits({.family = family,
                            .tile = tile,
                            .part = part,
                            .fragment = fragment,
                            .threads = subgroups * subgroups_for(device_).lanes,
                            .slices = it.slices},
                           std::max(operands, subgroups * fragment.m * strip_line));
        }
    }

    void add_packed(const Extent& fragment) {
        // Each lane must hold 16 bytes of an operand's fragment, and no other lane the same ones.
        // Vulkan does not tell that, and AMD's lanes do repeat each other.
        const std::uint32_t bytes = 16 * subgroups_for(device_).lanes;
        if (fragment.m != fragment.n || fragment.m * fragment.k * bytes_ != bytes) return;
        if (cpu()) add_arranged(Family::packed, fragment, {{1, 4, 2, 1}});
        if (is_nvidia(device_))
            add_arranged(Family::packed, fragment, {{4, 4, 2, 4}, {4, 4, 2, 2}});
    }

    void add_subgroup(const Extent& fragment) {
        const auto add = [&](std::initializer_list<Arrangement> arrangements) {
            add_arranged(Family::subgroup, fragment, arrangements);
        };
        if (cpu()) return add({{2, 2, 2, 2}, {1, 2, 1, 1, 2}});
        add({{4, 4, 2, 4}, {4, 4, 2, 2}});
        if (is_nvidia(device_)) {
            add({{4, 2, 2, 2, 2}, {2, 2, 2, 2}, {2, 2, 2, 2, 2}, {2, 2, 1, 2, 4}, {2, 2, 1, 1, 4}});
            add({{1, 2, 1, 2, 4}, {2, 1, 2, 1, 4}, {1, 2, 1, 1, 8}, {2, 1, 1, 1, 8}});
        } else {
            add({{2, 2, 2, 4}, {2, 2, 2, 2}, {1, 2, 1, 2, 2}, {2, 1, 2, 1, 2}});
        }
    }

    void add_tiled() {
        const auto add = [&](const Extent& tile, const Extent& part, std::uint32_t stages) {
            const std::uint32_t threads = tile.m / part.m * (tile.n / part.n);
            const std::uint32_t line_bytes = ((tile.m + tile.n) * size_of(sum_type(input_))) + 32;
            add_if_it_fits({Family::tiled, tile, part, {}, threads, stages},
                           (stages * tile.k * line_bytes) + (16 * threads));
        };
        // Two stages of 8-byte numbers would leave room for too few workgroups on a core.
        const std::uint32_t stages = bytes_ == 8 ? 1 : 2;
        if (cpu()) {
            add({64, 64, 4}, {8, 8}, stages);
            add({32, 32, 4}, {4, 4}, stages);
            return;
        }
        if (bytes_ == 8) {
            add({64, 128, 8}, {8, 8}, stages);
            add({64, 64, 16}, {4, 4}, stages);
        } else {
            add({128, 256, 8}, {8, 16}, stages);
            add({128, 128, 8}, {8, 8}, stages);
            add({64, 64, 16}, {8, 4}, stages);
        }
        // A thin product waits for memory, so it too is better off with more workgroups.
        const std::uint32_t vector = 16 / size_of(sum_type(input_));
        add({16, 64 * vector, 8}, {8, vector}, 1);
        add({64 * vector, 16, 8}, {vector, 8}, 1);
        add({32, 32, 16}, {4, 4}, stages);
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
    constexpr std::array names{"streamed", "packed", "workgroup", "subgroup", "tiled", "direct"};
    return names.at(static_cast<std::size_t>(family));
}

std::string Method::name() const {
    if (family == Family::direct) return std::string(family_name());
    return text::cat(family_name(), " ", tile.m, "x", tile.n, "x", tile.k);
}

bool is_nvidia(const DeviceInfo& device) { return device.vendor_id == 0x10DE; }

std::vector<Method> methods_for(Scalar input, const DeviceInfo& device) {
    return MethodLister(input, device).list();
}

std::optional<Method> streamed_method(const Product& product, const DeviceInfo& device) {
    constexpr Extent tile{256, 128, 32}, part{32, 128}, fragment{16, 16, 16};
    if (!is_nvidia(device) || size_of(product.input()) != 2 || product.transpose_a ||
        product.transpose_b || !product.b_is_aligned() || product.depth % tile.k != 0) {
        return {};
    }
    // It needs what the largest packed method does.
    for (const Method& it : methods_for(product.input(), device)) {
        if (it.family == Family::packed && it.fragment.m == fragment.m && it.threads == 256)
            return Method{Family::streamed, tile, part, fragment, it.threads};
    }
    return {};
}

bool reads_along_depth(const Product& product) {
    return product.rows > product.columns ? !product.transpose_a : product.transpose_b;
}

std::uint32_t slicing_threads(const DeviceInfo& device) {
    const bool roomy = max_threads(device) >= 256 && device.limits.max_shared_memory >= 24 << 10;
    return device.kind == DeviceKind::cpu ? 64 : (roomy ? 256 : 128);
}

std::uint64_t busy_threads(const DeviceInfo& device) {
    return device.kind == DeviceKind::cpu ? 256 : 65536;
}

Method fit_direct(const Product& product, const DeviceInfo& device) {
    // An invocation loads a chunk of up to 16 bytes at once. CPU devices compile long code slowly.
    const bool cpu = device.kind == DeviceKind::cpu;
    const std::uint32_t most = cpu ? 4 : 8;
    const std::uint32_t chunk = std::min(16 / size_of(product.input()), most);
    const auto covering = [](std::uint64_t length, std::uint64_t limit) {
        return static_cast<std::uint32_t>(
            std::bit_ceil(std::clamp<std::uint64_t>(length, 1, limit)));
    };
    const auto [narrow, wide] = std::minmax(product.rows, product.columns);
    const std::uint64_t chunks = divide_up(product.depth, chunk);
    const bool along_depth = reads_along_depth(product), deep = chunks >= 16;

    // A block is as wide as the narrow operand, so that the wide one is read once. Small, shallow
    // matrices get short blocks, with which neighbouring invocations touch neighbouring memory.
    Extent part{covering(narrow, wide <= 16 && !deep ? (narrow < 8 ? 1 : 16 / chunk) : most),
                covering(wide, along_depth ? (deep ? 4 : 1) : chunk)};
    const std::uint32_t loads = along_depth ? part.n : chunk;
    if (product.rows > product.columns) std::swap(part.m, part.n);
    Method method{.family = Family::direct,
                  .tile = part,
                  .part = part,
                  .threads = slicing_threads(device),
                  .stages = deep && !cpu ? std::max(4 / loads, 1U) : 1};

    // Slices make up for a lack of blocks. Either way, neighbours must read 64 bytes or more.
    const std::uint64_t blocks = tile_count(product, method);
    const std::uint64_t threads = busy_threads(device) << (product.operand_bytes() > 96 << 20);
    std::uint64_t slices = std::bit_floor(std::max<std::uint64_t>(threads / blocks, 1));
    if (along_depth && !cpu)
        slices = std::max<std::uint64_t>(slices, chunks >= 256 ? 32 : (chunks >= 8 ? 8 : 1));
    method.slices = covering(std::min(slices, chunks),
                             method.threads / (along_depth ? 1 : covering(blocks, 4)));
    method.tile.k = chunk * method.slices;
    return method;
}

std::uint64_t tile_count(const Product& product, const Method& method) {
    return product.batch.count * divide_up(product.rows, method.tile.m) *
           divide_up(product.columns, method.tile.n);
}

double padded_work(const Product& product, const Method& method) {
    return static_cast<double>(tile_count(product, method) * method.tile.m * method.tile.n) *
           static_cast<double>(round_up(product.depth, method.tile.k));
}

std::uint64_t b_panels_offset(const Product& product, const Method& method) {
    return product.batch.matrices(product.batch.a_steps) * round_up(product.rows, method.part.m) *
           round_up(product.depth, method.tile.k) * size_of(product.input());
}

std::uint64_t panel_bytes(const Product& product, const Method& method) {
    const std::uint64_t b_elements = product.batch.matrices(product.batch.b_steps) *
                                     round_up(product.columns, method.part.n) *
                                     round_up(product.depth, method.tile.k);
    // The kernel loads ahead, by up to two steps beyond the last panel.
    const std::uint64_t spare = std::uint64_t{2} * method.tile.k * method.part.n;
    return b_panels_offset(product, method) + ((b_elements + spare) * size_of(product.input()));
}

}  // namespace pumice::ops
