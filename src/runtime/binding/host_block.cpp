#include "runtime/binding/host_block.hpp"

#include <algorithm>
#include <cstring>

#include "pumice/error.hpp"
#include "runtime/binding/signature.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "runtime/resources/readback.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

bool touches(const std::vector<ByteRange>& ranges, std::uint64_t begin, std::uint64_t end) {
    return std::any_of(ranges.begin(), ranges.end(), [&](const ByteRange& range) {
        return range.begin < end && begin < range.end;
    });
}

/// The part of `out`, which holds the bytes from `start` on, that lies in `run`.
template <class Visit>
void overlap(std::uint64_t start, std::span<std::byte> out, layout::ByteRun run,
             const Visit& visit) {
    const std::uint64_t begin = std::max(start, run.offset);
    const std::uint64_t end = std::min(start + out.size(), run.offset + run.size);
    if (begin < end) visit(begin, out.subspan(begin - start, end - begin));
}

/// Shares no host memory with `value`.
Value deep_copy(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->copy();
    if (const auto* raw = value.get_if<Bytes>()) return Bytes{raw->data.copy()};
    if (const auto* list = value.get_if<List>()) {
        List copy;
        for (const Value& item : *list) copy.push_back(deep_copy(item));
        return copy;
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return value;
    Record copy;
    for (const auto& [name, item] : *record) copy.emplace_back(name, deep_copy(item));
    return copy;
}

}  // namespace

Piece::Piece(const Parameter& parameter, const Layout& place, std::string_view name,
             const Value& value, const Device& device)
    : name(name), offset(place.offset()), endless(runs_on(*place.type())) {
    if (const std::optional<OpenEnd> open = open_end(*parameter.type);
        !endless && open && offset >= open->offset) {
        throw BindingError(text::cat("'", name,
                                     "' lies in a run-time array, which is bound whole. To set "
                                     "single elements, bind a Buffer from shader.buffer."));
    }
    const auto* array = value.get_if<Array>();
    const bool keeps_type = parameter.untyped && value.get_if<Bytes>() == nullptr;
    const TypePtr type = keeps_type ? layout::buffer_type(value) : place.type();
    layout::AddressOf address_of;
    if (value.get_if<Resource>() != nullptr || type->depth > 0) {
        address_of =
            addresses(device, [this](auto, const auto& memory) { pointees.push_back(memory); });
    }
    const layout::Packing packing(type, value, place.path(), address_of);
    size = endless ? packing.size() : std::min(packing.size(), place.size());
    if (parameter.kind != ParameterKind::push_constants) {
        check_binding_size(parameter, name, checked_add(offset, size), device.info());
    }
    if (type->interleaved) runs = layout::data_runs(*type);

    const bool written =
        touches(parameter.writes, offset, endless ? ByteRange::endless : offset + size);
    if (const auto* raw = value.get_if<Bytes>(); raw != nullptr && raw->data.writable) {
        live = Live{raw->data, packing, {}, true};
        if (written) live->unpacking.emplace(layout::buffer_type(value), raw->data, place.path());
        return;
    }
    if (array == nullptr) {
        bytes.resize(size);
        packing.write(0, bytes);
        if (!pointees.empty()) with_pointers = deep_copy(value);
        return;
    }
    live = Live{*array, packing, {}};
    if (!written) return;
    if (!array->writable) {
        throw BindingError(
            text::cat("The shader writes to '", name,
                      "', but the array is read-only, so the result would be lost. Bind a "
                      "writable array or a Buffer."));
    }
    live->unpacking.emplace(type, *array, place.path());
}

Value Piece::value() const {
    if (live) return live->raw ? Value(Bytes{live->array}) : Value(live->array);
    if (with_pointers) return *with_pointers;
    Array copy = Array::view(bytes.data(), scalar_type(Scalar::u8), {bytes.size()}).copy();
    copy.writable = false;
    return Bytes{std::move(copy)};
}

bool Piece::covers(std::uint64_t begin, std::uint64_t end) const {
    if (begin < offset) return false;
    if (runs.empty()) return endless || end <= offset + size;
    return std::any_of(runs.begin(), runs.end(), [&](const layout::ByteRun& run) {
        return offset + run.offset <= begin && end <= offset + run.offset + run.size;
    });
}

void Piece::pack(std::uint64_t start, std::span<std::byte> out) const {
    const auto write = [&](std::uint64_t at, std::span<std::byte> part) {
        if (live) return live->packing.write(at - offset, part);
        std::memcpy(part.data(), bytes.data() + (at - offset), part.size());
    };
    if (runs.empty()) overlap(start, out, {offset, size}, write);
    for (const layout::ByteRun& run : runs)
        overlap(start, out, {offset + run.offset, run.size}, write);
}

void HostBlock::set(Piece piece) {
    std::erase_if(pieces_, [&](const Piece& old) {
        return old.name == piece.name ||
               (old.endless && piece.endless && old.offset >= piece.offset) ||
               (!old.endless && piece.covers(old.offset, old.offset + old.size));
    });
    // A new run-time array ends what an older value for the whole block gave of it.
    for (Piece& old : pieces_) {
        if (!old.endless || !piece.endless) continue;
        old.size = std::min(old.size, piece.offset - old.offset);
    }
    pieces_.push_back(std::move(piece));
}

bool HostBlock::live() const {
    return std::any_of(pieces_.begin(), pieces_.end(),
                       [](const Piece& piece) { return piece.live.has_value(); });
}

std::optional<Layout> HostBlock::first_missing(const Parameter& parameter,
                                               const Layout& place) const {
    const Type& type = *place.type();
    const bool open_ended = runs_on(type);
    const std::uint64_t begin = place.offset();
    const std::uint64_t end = open_ended ? ByteRange::endless : begin + type.extent;
    const auto covers = [&](const Piece& piece) { return piece.covers(begin, end); };
    if (std::any_of(pieces_.begin(), pieces_.end(), covers)) return {};
    // Even if it is never read, a run-time array gives the block its size.
    if (!open_ended && !touches(parameter.reads, begin, end) &&
        !touches(parameter.writes, begin, end)) {
        return {};
    }
    const bool nameless = parameter.name.empty() && place.type() == parameter.type;
    const auto inside = [&](const Piece& piece) {
        return piece.offset < end && begin < piece.offset + piece.size;
    };
    const bool partly =
        std::any_of(pieces_.begin(), pieces_.end(), inside) ||
        (type.kind == Type::Kind::structure && (nameless || !parameter.presets.empty()));
    if (!partly || type.kind == Type::Kind::scalar || type.runtime_length) return place;
    for (const Member& member : type.members) {
        const std::string path = nameless ? member.name : text::cat(place.path(), ".", member.name);
        if (auto missing =
                first_missing(parameter, Layout(member.type, path, begin + member.offset))) {
            return missing;
        }
    }
    for (std::uint64_t index = 0; index < type.count; ++index) {
        if (auto missing = first_missing(parameter, place[index])) return missing;
    }
    return {};
}

std::uint64_t HostBlock::size(const Parameter& parameter) const {
    for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
        if (piece->endless) return round_up(piece->offset + piece->size, parameter.untyped ? 4 : 1);
    }
    return round_up(block_size(parameter), 4);
}

void HostBlock::recheck() const {
    for (const Piece& piece : pieces_) {
        if (piece.live) piece.live->packing.recheck();
    }
}

void HostBlock::pack(const Parameter& parameter, std::uint64_t start,
                     std::span<std::byte> out) const {
    const auto fills = [&](const Piece& piece) {
        return piece.runs.empty() && piece.offset <= start &&
               start + out.size() <= piece.offset + piece.size;
    };
    if (std::none_of(pieces_.begin(), pieces_.end(), fills))
        std::fill(out.begin(), out.end(), std::byte{});
    for (const Piece& piece : pieces_) piece.pack(start, out);
    for (const Preset& preset : parameter.presets) {
        overlap(start, out, {preset.offset, sizeof preset.value},
                [&](std::uint64_t, std::span<std::byte> word) {
                    std::memcpy(word.data(), &preset.value, word.size());
                });
    }
}

vulkan::MemoryPtr HostBlock::upload(const Parameter& parameter, const Device& device) const {
    const std::uint64_t bytes = size(parameter);
    const bool uniform = parameter.kind == ParameterKind::uniform_buffer;
    // Uniforms go straight to mapped memory, with no copy to record and no barrier.
    auto memory = vulkan::Memory::make(
        device.context(), uniform ? vulkan::MemoryKind::constants : vulkan::MemoryKind::device,
        bytes);
    if (uniform) {
        pack(parameter, 0, {memory->mapped(), bytes});
        return memory;
    }
    const vulkan::Recording::Pause now;
    vulkan::upload({memory.get(), 0, bytes}, [&](std::uint64_t start, std::span<std::byte> out) {
        pack(parameter, start, out);
    });
    return memory;
}

void HostBlock::write_back(vulkan::Memory& memory) const {
    for (const Piece& piece : pieces_) {
        if (!piece.live || !piece.live->unpacking) continue;
        read_back({&memory, piece.offset, piece.size},
                  [&](std::uint64_t at, std::span<const std::byte> in) {
                      piece.live->unpacking->read(at, in);
                  });
    }
}

}  // namespace pumice::runtime
