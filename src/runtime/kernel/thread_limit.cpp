#include "runtime/kernel/thread_limit.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "spirv/passes/threads/thread_limit.hpp"

namespace pumice::runtime {
namespace {

/// The contents of the uniform buffer: the surplus threads on each axis, and a word of padding.
using Surplus = std::array<std::uint32_t, 4>;

}  // namespace

ThreadLimit::ThreadLimit(spirv::Program& program, std::uint64_t push_constant_size,
                         const Device& device)
    : workgroup_size_(program.entry.workgroup_size), push_constant_size_(push_constant_size) {
    spirv::ThreadLimitedProgram limited = spirv::with_thread_limit(
        std::move(program), push_constant_size, device.info().limits.max_push_constants);
    program = std::move(limited.program);
    push_offset_ = limited.push_offset;
    if (push_offset_) {
        push_constant_size_ = *push_offset_ + sizeof workgroup_size_;
    } else {
        make_surplus_table(device);
    }
}

void ThreadLimit::make_surplus_table(const Device& device) {
    const auto [x, y, z] = workgroup_size_;
    row_bytes_ = std::max<std::uint64_t>(device.info().limits.uniform_alignment, sizeof(Surplus));
    surplus_table_ = vulkan::Memory::make(device.context(), vulkan::MemoryKind::constants,
                                          row_bytes_ * x * y * z);
    for (std::uint32_t row = 0; row < x * y * z; ++row) {
        const Surplus surplus{row % x, row / x % y, row / x / y, 0};
        std::memcpy(surplus_table_->mapped() + (row * row_bytes_), &surplus, sizeof surplus);
    }
}

void ThreadLimit::add_to(vulkan::Arguments& arguments,
                         const std::array<std::uint32_t, 3>& last) const {
    if (push_offset_) {
        arguments.push_constants.resize(push_constant_size_);
        std::memcpy(&arguments.push_constants[*push_offset_], &last, sizeof last);
        return;
    }
    std::uint64_t row = 0;
    for (const std::size_t axis : {2, 1, 0}) {
        const std::uint32_t size = workgroup_size_[axis];
        row = (row * size) + (last[axis] == UINT32_MAX ? 0 : size - 1 - (last[axis] % size));
    }
    arguments.descriptors.push_back(surplus_table_->descriptor(row * row_bytes_, sizeof(Surplus)));
    arguments.uses.push_back({surplus_table_.get()});
}

}  // namespace pumice::runtime
