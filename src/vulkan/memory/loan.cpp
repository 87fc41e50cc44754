#include "vulkan/memory/loan.hpp"

#include <map>
#include <mutex>

#include "pumice/error.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

struct Loans {
    std::mutex mutex;
    std::map<std::uintptr_t, std::weak_ptr<Loan>, std::greater<>> by_address;
};

Loans& loans() {
    static auto* const all = new Loans;  // Tensors may be dropped after the statics are gone.
    return *all;
}

}  // namespace

Borrower Loan::borrower_of(const Memory& memory) {
    if (memory.mapped() != nullptr) return Borrower::host;
    try {
        memory.context()->cuda();
        return Borrower::cuda;
    } catch (const FeatureError&) {
        return Borrower::nobody;
    }
}

std::shared_ptr<Loan> Loan::make(const MemoryPtr& memory) {
    require_vulkan();
    const std::uintptr_t address = memory->mapped() != nullptr
                                       ? reinterpret_cast<std::uintptr_t>(memory->mapped())
                                       : memory->cuda_address();
    std::shared_ptr<Loan> loan;
    {
        const std::scoped_lock lock(loans().mutex);
        std::weak_ptr<Loan>& known = loans().by_address[address];
        loan = known.lock();
        if (!loan) known = loan = std::make_shared<Loan>(memory, address);
    }
    memory->context()->stream().wait_for_uses(*memory);
    return loan;
}

std::shared_ptr<Loan> Loan::find(std::uintptr_t address) {
    if (!may_call_vulkan()) return nullptr;
    std::unique_lock lock(loans().mutex);
    const auto below = loans().by_address.lower_bound(address);
    std::shared_ptr<Loan> loan = below != loans().by_address.end() ? below->second.lock() : nullptr;
    lock.unlock();
    return loan && address - loan->address_ < loan->memory_->size() ? loan : nullptr;
}

Loan::Loan(MemoryPtr memory, std::uintptr_t address)
    : memory_(std::move(memory)), address_(address) {
    memory_->context()->stream().lend(*memory_);
}

Loan::~Loan() {
    if (!may_call_vulkan()) return;
    memory_->context()->stream().take_back(*memory_);
    const std::scoped_lock lock(loans().mutex);
    const auto entry = loans().by_address.find(address_);
    if (entry != loans().by_address.end() && entry->second.expired())
        loans().by_address.erase(entry);
}

}  // namespace pumice::vulkan
