#include "image/tiling/checkpoint.hpp"

#include <algorithm>
#include <optional>

#include "runtime/buffers/strided_copy.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/passes/tiling/tiling.hpp"
#include "support/text.hpp"

namespace pumice::image {

Record accumulator_values(const Step& step, const Kernel& kernel) {
    if (step.accumulators.empty()) return {};
    const runtime::NameTable& names = kernel.state()->executable->signature->names;
    Record values = kernel.bindings();
    std::erase_if(values, [&](const auto& named) {
        return std::ranges::count(step.accumulators, names.find(named.first).parameter) == 0;
    });
    return values;
}

void Checkpoint::save(const Step& step, const Kernel& kernel) {
    Record values = accumulator_values(step, kernel);
    for (auto& [name, value] : values) {
        if (const std::shared_ptr<Receiver> receiver = value.receiver()) {
            value = receiver->read();
            value.set_receiver(receiver);
            undo_.emplace_back([receiver, value] { receiver->write(receiver->read(), value); });
        }
        save_contents(name, value);
    }
    // Plain numbers are initial values, which the kernel itself keeps up to date.
    if (!values.empty()) undo_.emplace_back([kernel, values] { kernel.set(values); });
}

void Checkpoint::save_contents(const std::string& name, const Value& value) {
    if (const auto* items = value.get_if<List>()) {
        for (const Value& item : *items) save_contents(name, item);
    } else if (const auto* members = value.get_if<Record>()) {
        for (const auto& member : *members) save_contents(name, member.second);
    } else if (const auto* bytes = value.get_if<Bytes>()) {
        save_contents(name, bytes->data);
    } else if (const auto* array = value.get_if<Array>(); array != nullptr && array->writable) {
        undo_.emplace_back([array = *array, copy = array->copy()] { copy.copy_to(array); });
    }
    const auto* resource = value.get_if<Resource>();
    if (resource == nullptr) return;
    const std::optional<Texture> texture = Texture::from(*resource);
    const auto buffer = texture ? runtime::state_of(*texture).buffer : Buffer::from(*resource);
    if (buffer) {
        undo_.emplace_back(
            [buffer = *buffer, copy = runtime::packed_copy(*buffer)] { buffer.copy_from(copy); });
    } else if (texture) {
        const Texture copy = Texture::empty_like(*texture);
        copy.copy_from(*texture);
        undo_.emplace_back([texture = *texture, copy] { texture.copy_from(copy); });
    } else {
        throw spirv::Untileable(
            text::cat("it writes to '", name, "', which is neither a Buffer nor an array"));
    }
}

void Checkpoint::restore() const {
    for (const std::function<void()>& undo : undo_) undo();
}

}  // namespace pumice::image
