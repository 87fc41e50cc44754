#include "ops/fft/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <mutex>
#include <numbers>
#include <optional>
#include <type_traits>
#include <utility>

#include "vulkan/stream/recording.hpp"

namespace pumice::ops::fft {
namespace {

/// This is the widest float that the processor has. Elsewhere than on x86, `long double` is either
/// a plain double or is emulated, which is too slow for large tables.
using Real =
    std::conditional_t<std::numeric_limits<long double>::digits == 64, long double, double>;

/// Computes a root of unity from an angle that is reduced to the first octant in integers.
std::complex<Real> precise_root(std::uint64_t power, std::uint64_t order) {
    const std::uint64_t quarters = 4 * (power % order);
    const std::uint64_t rest = quarters % order;
    const bool mirrored = 2 * rest > order;
    const Real angle = std::numbers::pi_v<Real> / 2 *
                       static_cast<Real>(mirrored ? order - rest : rest) / static_cast<Real>(order);
    Real cosine = std::cos(angle), sine = std::sin(angle);
    if (mirrored) std::swap(cosine, sine);
    for (std::uint64_t i = 0; i < quarters / order; ++i) sine = std::exchange(cosine, -sine);
    return {cosine, -sine};
}

/// A TableCache holds one device's tables, within limits on their number and their total size. The
/// newest two stay whatever their size, since Bluestein's algorithm uses two large ones together.
class TableCache {
public:
    using Key = std::pair<std::string, Scalar>;

    explicit TableCache(Device device) : device_(std::move(device)) {}

    /// Returns a Device that does not keep the device open, for making tables.
    const Device& device() const { return device_; }

    std::optional<Buffer> find(const Key& key) {
        const std::scoped_lock lock(mutex_);
        const auto found = entries_.find(key);
        if (found == entries_.end()) return std::nullopt;
        found->second.last_use = ++uses_;
        return found->second.table;
    }

    void add(const Key& key, const Buffer& table) {
        const std::scoped_lock lock(mutex_);
        if (entries_.try_emplace(key, Entry{table, ++uses_}).second) size_ += table.size();
        while (entries_.size() > max_tables || (size_ > max_size && entries_.size() > 2)) {
            const auto oldest = std::ranges::min_element(
                entries_, {}, [](const auto& entry) { return entry.second.last_use; });
            size_ -= oldest->second.table.size();
            entries_.erase(oldest);
        }
    }

private:
    struct Entry {
        Buffer table;
        std::uint64_t last_use;
    };
    static constexpr std::size_t max_tables = 256;
    static constexpr std::uint64_t max_size = 128 << 20;

    Device device_;
    std::mutex mutex_;
    std::map<Key, Entry> entries_;
    std::uint64_t uses_ = 0, size_ = 0;
};

}  // namespace

std::complex<double> root_of_unity(std::uint64_t power, std::uint64_t order) {
    return std::complex<double>(precise_root(power, order));
}

std::uint32_t fine_bits(std::uint64_t order) {
    constexpr std::uint64_t max_one_level = 4096;
    return order <= max_one_level ? 0 : static_cast<std::uint32_t>(std::bit_width(order)) / 2;
}

void append_roots(Table& table, std::uint64_t order) {
    const std::uint64_t step = std::uint64_t{1} << fine_bits(order);
    for (std::uint64_t power = 0; power < step; ++power) {
        // Subtracting 1 from the cosine would cancel its digits, so this uses half the angle.
        const Real sine = precise_root(power, 2 * order).imag();
        table.emplace_back(0 - (2 * sine * sine), precise_root(power, order).imag());
    }
    for (std::uint64_t power = 0; power < order; power += step)
        table.push_back(root_of_unity(power, order));
}

Buffer upload(std::span<const std::complex<double>> table, Scalar type, const Device& device) {
    Buffer buffer = Buffer::empty({table.size()}, scalar_type(type), device);
    buffer.write(Array::view(table.data(), scalar_type(Scalar::c128), {table.size()}));
    return buffer;
}

Buffer cached_table(const std::string& key, Scalar type, const Device& device,
                    const std::function<Buffer(const Device&)>& make) {
    auto& cache = device.attachment<TableCache>();
    if (std::optional<Buffer> table = cache.find({key, type})) return std::move(*table);
    const vulkan::Recording::Pause outside_graph;
    Buffer table = make(cache.device());
    cache.add({key, type}, table);
    return table;
}

}  // namespace pumice::ops::fft
