#pragma once

// A store of blobs on disk, shared by all of a user's processes, for what is slow to make again.
// A damaged entry, a full disk or a read-only folder only costs time.
//
// It lives in PUMICE_CACHE_DIR, else in pumice/ under XDG_CACHE_HOME or ~/.cache. It holds at most
// PUMICE_CACHE_MB mebibytes (256 by default), dropping what was used longest ago; 0 turns it off.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pumice::cache {

/// A 128-bit hash of all that a blob depends on.
class Key {
public:
    /// `kind` keeps users of the cache apart. The build of pumice is part of every key.
    explicit Key(std::string_view kind);

    Key& add(std::string_view bytes);
    Key& add(std::uint64_t number);
    /// 32 hexadecimal digits.
    std::string digits() const;

private:
    std::uint64_t low_ = 0, high_ = 0;
};

/// An Error if PUMICE_CACHE_MB is no number. Nothing else here throws.
bool enabled();
/// Exactly what was stored, or nothing.
std::optional<std::string> load(const Key& key);
/// Replaces any earlier blob of this key.
void store(const Key& key, std::string_view blob);

}  // namespace pumice::cache
