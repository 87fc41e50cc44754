#pragma once

#include <cstdint>
#include <memory>

#include "vulkan/memory/memory.hpp"

namespace pumice::vulkan {

/// Who can be lent a device's buffers.
enum class Borrower : std::uint8_t { nobody, host, cuda };

/// While it exists, another library may use a buffer's memory at any time. Each command that
/// touches the memory then takes a turn: it waits for the borrower's work so far, and is waited
/// for.
class Loan {
public:
    /// The host if the memory is mapped, else CUDA if it sees the device.
    static Borrower borrower_of(const Memory& memory);
    /// The memory has a borrower.
    static std::shared_ptr<Loan> make(const MemoryPtr& memory);
    /// The loan that holds this address of a borrower's, if any. CUDA's addresses and the host's
    /// lie in one space.
    static std::shared_ptr<Loan> find(std::uintptr_t address);

    Loan(MemoryPtr memory, std::uintptr_t address);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    const MemoryPtr& memory() const { return memory_; }
    /// Where the borrower sees the start of the memory.
    std::uintptr_t address() const { return address_; }

private:
    MemoryPtr memory_;
    std::uintptr_t address_;
};

}  // namespace pumice::vulkan
