#include "ops/pieces.hpp"

#include <algorithm>

#include "pumice/graph.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::ops {
namespace {

/// Returns the memory traffic of one piece. That takes 0.2 s on an integrated GPU that moves
/// 10 GB/s. On a discrete one it takes 0.6 s at the 14 GB/s of the slowest cards, and on the
/// fastest still so long that the barrier between pieces costs nothing. A CPU has no watchdog, but
/// short pieces let a program that is interrupted end soon.
std::uint64_t piece_bytes(DeviceKind kind) {
    if (kind == DeviceKind::cpu) return std::uint64_t{32} << 20U;
    return std::uint64_t{kind == DeviceKind::discrete ? 8U : 2U} << 30U;
}

}  // namespace

std::uint64_t items_per_piece(std::uint64_t item_bytes, std::uint64_t multiple,
                              const DeviceInfo& device) {
    return std::max<std::uint64_t>(piece_bytes(device.kind) / item_bytes / multiple, 1) * multiple;
}

void run_in_pieces(std::uint64_t total, std::uint64_t piece, const Device& device,
                   const std::function<void(std::uint64_t, std::uint64_t)>& dispatch) {
    for (std::uint64_t first = 0; first < total; first += piece) {
        dispatch(first, std::min(piece, total - first));
        if (total > piece) end_piece(device);
    }
}

void end_piece(const Device& device) {
    if (!Graph::recording()) device.flush();
}

void feed_device(const vulkan::Memory& result) {
    if (Graph::recording()) return;
    vulkan::Stream& stream = result.context()->stream();
    const vulkan::Ticket open_batch = result.usage().last_write;
    if (open_batch <= 2 || stream.done(open_batch - 2)) stream.flush();
}

}  // namespace pumice::ops
