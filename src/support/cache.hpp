#pragma once

// The disk cache keeps blobs that are slow to compute, and is shared by all of a user's processes.
// A damaged entry, a full disk or a read-only folder only costs time.
//
// It lives in PUMICE_CACHE_DIR, else in pumice/ under XDG_CACHE_HOME or ~/.cache. It holds at most
// PUMICE_CACHE_MB mebibytes (256 by default; 0 turns it off), and evicts the least recently used
// entries.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pumice::cache {

/// A Key is a 128-bit hash of everything that a blob depends on.
class Key {
public:
    /// Starts a key. `kind` names the type of blob, so that different users of the cache do not
    /// collide. pumice's build id is part of every key.
    explicit Key(std::string_view kind);

    /// Mixes one more input into the hash.
    Key& add(std::string_view bytes);
    Key& add(std::uint64_t number);
    /// Returns the hash as 32 hexadecimal digits.
    std::string digits() const;

private:
    std::uint64_t low_ = 0, high_ = 0;
};

/// Returns whether the cache is in use. Throws an Error if PUMICE_CACHE_MB is not a number; nothing
/// else in this header throws.
bool enabled();
/// Returns the blob stored under `key`, or nothing if it is missing or damaged.
std::optional<std::string> load(const Key& key);
/// Stores `blob` under `key`, replacing any earlier one. A failure is ignored.
void store(const Key& key, std::string_view blob);

}  // namespace pumice::cache
