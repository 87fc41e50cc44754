#include "io/tiff/block_cache.hpp"

#include <algorithm>
#include <system_error>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// A temporary file takes no more blocks once it has this many bytes.
constexpr std::uint64_t full_file_size = 64 << 20;

template <class Action>
auto using_temporary_file(const Action& action) {
    try {
        return action();
    } catch (const std::system_error& error) {
        throw Error(text::cat("Cannot keep the decoded strips of a TIFF file in a temporary file: ",
                              error.code().message(),
                              ". Set TMPDIR (TMP on Windows) to a folder that has room."));
    }
}

}  // namespace

void KeptBlock::write(std::uint64_t at, std::span<const std::byte> rows) {
    if (file) return using_temporary_file([&] { file->write_at(offset + at, rows); });
    std::ranges::copy(rows, &bytes[at]);
}

void KeptBlock::read_from_file(std::uint64_t at, std::span<std::byte> out) const {
    using_temporary_file([&] { file->read_at(offset + at, out); });
}

void BlockCache::plan(std::map<BlockKey, std::uint64_t> sizes, std::uint64_t part_bytes) {
    std::uint64_t bytes = 0;
    bool is_asked_again = false;
    for (const auto& [key, size] : sizes) {
        bytes = checked_add(bytes, size);
        is_asked_again = is_asked_again || planned_.contains(key);
    }
    // The disk pays only if most of what is decoded goes unused, and is then asked for after all.
    target_ = nullptr;
    if (bytes <= memory_.capacity) {
        target_ = &memory_;
    } else if (is_asked_again && bytes / 2 > part_bytes) {
        target_ = &disk_;
        // A row of windows overlaps the row before it, whose blocks must not push out its own.
        disk_.capacity = std::max(disk_.capacity, 2 * bytes);
    }
    planned_ = std::move(sizes);
}

std::shared_ptr<const KeptBlock> BlockCache::find(const BlockKey& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    const auto& [block, position] = found->second;
    std::list<BlockKey>& order = tier_of(*block).order;
    order.splice(order.end(), order, position);
    return block;
}

std::shared_ptr<KeptBlock> BlockCache::make_room(const BlockKey& key) {
    const auto planned = planned_.find(key);
    if (target_ == nullptr || planned == planned_.end()) return nullptr;
    const std::uint64_t size = planned->second;
    auto block = std::make_shared<KeptBlock>();
    block->size = size;
    {
        const std::scoped_lock lock(mutex_);
        Tier& tier = *target_;
        while (tier.used + size > tier.capacity && !tier.order.empty()) {
            tier.used -= entries_.extract(tier.order.front()).mapped().block->size;
            tier.order.pop_front();
        }
        if (&tier == &disk_) {
            if (!file_ || file_size_ >= full_file_size) {
                file_ = std::make_shared<platform::File>(
                    using_temporary_file(platform::File::nameless));
                file_size_ = 0;
            }
            block->file = file_;
            block->offset = std::exchange(file_size_, file_size_ + size);
        }
    }
    if (!block->file) block->bytes.resize(size);
    return block;
}

void BlockCache::insert(const BlockKey& key, std::shared_ptr<const KeptBlock> block) {
    const std::scoped_lock lock(mutex_);
    if (entries_.contains(key)) return;
    Tier& tier = tier_of(*block);
    tier.used += block->size;
    entries_.emplace(key, Entry{std::move(block), tier.order.insert(tier.order.end(), key)});
}

}  // namespace pumice::io::tiff
