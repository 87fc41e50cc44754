#include "runtime/binding/buffers/buffer_member.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/buffers/word_descriptor.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::runtime {
namespace {

/// A Number tells convert_number.comp where a number lies, and how it is encoded.
struct Number {
    Number(Scalar type, std::uint64_t offset, std::uint64_t size)
        : offset(static_cast<std::uint32_t>(offset)),
          size(static_cast<std::uint32_t>(size)),
          scalar(static_cast<std::uint32_t>(type)),
          bits(type == Scalar::boolean ? 1 : 8 * size_of(type)),
          is_signed(is_signed_integer(type) ? 1 : 0) {
        if (type == Scalar::f16) fraction_bits = 10;
        if (type == Scalar::bf16) fraction_bits = 7;
        if (type == Scalar::f32) fraction_bits = 23;
        if (type == Scalar::f64) fraction_bits = 52;
    }

    std::uint32_t offset, size, scalar, bits, is_signed, fraction_bits = 0;
};

bool can_convert(Scalar from, Scalar to) {
    const auto is_whole = [](Scalar it) { return is_integer(it) || it == Scalar::boolean; };
    const auto is_real = [](Scalar it) { return Number(it, 0, 0).fraction_bits != 0; };
    return is_whole(from) ? is_whole(to) || is_real(to) : is_real(from) && is_real(to);
}

/// The converting kernel of one device, with the buffer in which it records an integer that did not
/// fit. The host looks there after each wait.
class NumberConverter {
public:
    explicit NumberConverter(const Device& device)
        : kernel_(
              transfer_kernel(Shader(embedded("runtime/convert_number.comp"),
                                     {.language = Language::glsl, .name = "convert_number.comp"}),
                              {.device = device})),
          rejected_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot,
                                         sizeof(Rejected))) {
        std::memset(rejected_->mapped(), 0, sizeof(Rejected));
        fault_check_.emplace(device.context()->stream(), [this] { throw_if_rejected(); });
    }

    void convert(const BufferState& source, Scalar scalar, const vulkan::Region& target) const {
        vulkan::Arguments arguments;
        const auto bind = [&](Scalar type, const vulkan::Region& bytes, bool writes) {
            const std::uint64_t skipped = bytes.offset % 4;
            const auto [words, first] = WordDescriptor(
                {bytes.memory, bytes.offset - skipped, round_up(skipped + bytes.size, 4)});
            arguments.descriptors.push_back(words);
            arguments.uses.push_back({bytes.memory, vulkan::StageGroup::compute, writes});
            return Number(type, (std::uint64_t{4} * first) + skipped, bytes.size);
        };
        const vulkan::Region number{source.memory.get(),
                                    static_cast<std::uint64_t>(source.view.offset),
                                    source.element->size};
        const std::array numbers{bind(source.element->scalar, number, false),
                                 bind(scalar, target, true)};
        bind(Scalar::u32, {rejected_.get(), 0, sizeof(Rejected)}, true);
        arguments.push_constants.resize(sizeof numbers);
        std::memcpy(arguments.push_constants.data(), &numbers, sizeof numbers);
        kernel_.state()->executable->dispatch(arguments, {1, 1, 1});
    }

private:
    struct Rejected {
        std::uint64_t magnitude;
        /// The Scalar that could not hold the number, plus 1. It is 0 if there is no fault.
        std::uint32_t scalar;
        std::uint32_t is_negative;
    };

    void throw_if_rejected() const {
        auto& rejected = *reinterpret_cast<Rejected*>(rejected_->mapped());
        const std::atomic_ref mark(rejected.scalar);
        if (mark.load() == 0) return;
        const std::string number =
            text::cat(rejected.is_negative != 0 ? "-" : "", rejected.magnitude);
        const std::uint32_t scalar = mark.exchange(0);
        if (scalar == 0) return;
        throw BindingError(text::cat("An earlier dispatch or draw was given a Buffer that held ",
                                     number, " for one ", name_of(static_cast<Scalar>(scalar - 1)),
                                     ", which is out of its range. It ran with 0 instead.\n  Keep "
                                     "the number in range, or declare a wider type."));
    }

    Kernel kernel_;
    vulkan::MemoryPtr rejected_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

}  // namespace

BufferMember::BufferMember(Buffer buffer, const layout::Elements& place, std::string_view name)
    : buffer_(std::move(buffer)) {
    const BufferState& state = state_of(buffer_);
    const Type& held = *state.element;
    const layout::Elements inner = layout::open(place, std::nullopt);
    const bool one_number = inner.axes.empty() && inner.type->kind == Type::Kind::scalar &&
                            held.kind == Type::Kind::scalar && buffer_.count() == 1;
    if (one_number && held.scalar != inner.type->scalar &&
        can_convert(held.scalar, inner.type->scalar)) {
        scalar_ = inner.type->scalar;
        range_ = {inner.offset, inner.offset + inner.type->size};
        return;
    }
    placement_ = place_view(state, place);
    if (!placement_ || placement_->length) {
        const char* remedy = "Only a Buffer of one number is converted: use astype first.";
        if (one_number) remedy = "That would lose information: convert it with astype first.";
        if (placement_) remedy = "For a run-time array, bind the whole block to shader.buffer.";
        throw BindingError(text::cat("'", name, "' cannot take a Buffer of ", buffer_.type()->name,
                                     " for its ", place.type->name, ". ", remedy));
    }
    range_ = {ByteRange::endless, 0};
    for (const ViewPlacement::Part& part : placement_->parts) {
        const auto [begin, end] = layout::span_of(part.in_block, part.item_size);
        range_ = {std::min(range_.begin, static_cast<std::uint64_t>(begin)),
                  std::max(range_.end, static_cast<std::uint64_t>(end))};
    }
}

void BufferMember::copy_to(vulkan::Memory& block) const {
    const BufferState& state = state_of(buffer_);
    if (placement_) return placement_->gather(*state.memory, block);
    buffer_.device().attachment<NumberConverter>().convert(
        state, scalar_, {&block, range_.begin, range_.end - range_.begin});
}

}  // namespace pumice::runtime
