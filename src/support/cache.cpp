// Each entry is a file, named by its key, that starts with a checksum of the key and the blob.
// Files appear by renaming and are never changed, so processes need no lock.
//
// The cache's size is counted in pages of 4 KiB. Storing an entry appends one byte for each page to
// the file "pumice.pages", so that file's length is the total. Only when the total passes the limit
// is the folder listed, trimmed and counted again.

#include "support/cache.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "platform/libraries.hpp"
#include "platform/process.hpp"
#include "pumice/files.hpp"
#include "support/checked.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::cache {
namespace {

constexpr std::uint64_t page_bytes = 4096;
constexpr std::uint64_t default_mebibytes = 256;
constexpr std::size_t key_digits = 32;

const std::string& build_id() {
    // Never destroyed, since pipeline caches are stored as the process exits.
    static const std::string* const id = new std::string(platform::own_build_id());
    return *id;
}

/// Returns the cache's size limit in pages, from PUMICE_CACHE_MB.
std::uint64_t limit_pages() {
    const std::string given = platform::environment_variable("PUMICE_CACHE_MB");
    const auto mebibytes =
        given.empty() ? default_mebibytes : text::parse_number<std::uint64_t>(given);
    if (!mebibytes) {
        throw Error(text::cat("PUMICE_CACHE_MB is '", given, "', but must be a whole number of ",
                              "MiB, or 0 to turn the shader cache off."));
    }
    return std::min<std::uint64_t>(*mebibytes, 1U << 30U) * ((1U << 20U) / page_bytes);
}

/// Returns the cache's folder, or an empty path if the user has no place for caches.
fs::path folder() {
    if (auto chosen = platform::environment_variable("PUMICE_CACHE_DIR"); !chosen.empty())
        return chosen;
    const fs::path caches = platform::user_cache_folder();
    return caches.empty() ? caches : caches / "pumice";
}

fs::path path_of(const Key& key) { return folder() / (key.digits() + ".entry"); }

std::string checksum(Key key, std::string_view blob) { return key.add(blob).digits(); }

/// Returns whether the cache made this file. The user may keep other files in the same folder.
bool is_ours(const fs::path& path) {
    const std::string stem = path.stem().string();
    return path.extension() == ".entry" && stem.size() == key_digits &&
           stem.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// Removes the least recently used entries until at most `pages` are left, and returns how many
/// pages remain.
std::uint64_t trim_to(std::uint64_t pages) {
    struct Entry {
        fs::file_time_type used;
        std::uint64_t pages;
        fs::path path;
    };
    std::vector<Entry> entries;
    std::uint64_t total = 0;
    std::error_code gone;  // Another process may be trimming too.
    const fs::path home = folder();
    for (const fs::path& name : fs::names_in(home)) {
        if (!is_ours(name)) continue;
        const fs::path path = home / name;
        const fs::file_time_type used = fs::last_write_time(path, gone);
        const std::uint64_t size = gone ? 0 : fs::file_size(path, gone);
        if (gone) continue;
        entries.push_back({used, divide_up(size, page_bytes), path});
        total += entries.back().pages;
    }
    std::ranges::sort(entries, {}, &Entry::used);
    for (auto it = entries.begin(); total > pages; ++it) {
        fs::remove(it->path, gone);
        total -= it->pages;
    }
    return total;
}

/// Adds to the count of stored pages, and trims the cache if that passes the limit.
void count_pages(std::uint64_t added) {
    const fs::path counter = folder() / "pumice.pages";
    platform::File file(counter, platform::File::Mode::append);
    bool counted = true;
    try {
        file.write(std::vector<std::byte>(added));
    } catch (const std::system_error&) {
        counted = false;  // The disk is probably full, so trim anyway.
    }
    if (!counted || fs::file_size(counter) > limit_pages()) {
        fs::resize_file(counter, trim_to(limit_pages() * 3 / 4));
    }
}

}  // namespace

Key::Key(std::string_view kind) { add(build_id()).add(kind); }

Key& Key::add(std::string_view bytes) {
    const XXH128_hash_t part = XXH3_128bits(bytes.data(), bytes.size());
    const std::array<std::uint64_t, 4> both{low_, high_, part.low64, part.high64};
    const XXH128_hash_t whole = XXH3_128bits(both.data(), sizeof both);
    low_ = whole.low64;
    high_ = whole.high64;
    return *this;
}

Key& Key::add(std::uint64_t number) {
    return add(std::string_view(reinterpret_cast<const char*>(&number), sizeof number));
}

std::string Key::digits() const {
    std::array<char, 33> text{};
    static_cast<void>(
        std::snprintf(text.data(), text.size(), "%016" PRIx64 "%016" PRIx64, high_, low_));
    return text.data();
}

bool enabled() { return limit_pages() != 0 && !folder().empty(); }

std::optional<std::string> load(const Key& key) {
    try {
        if (!enabled()) return {};
        const fs::path path = path_of(key);
        if (!fs::is_regular_file(path)) return {};
        std::string bytes = read_file(path, limit_pages() * page_bytes);
        if (bytes.size() < key_digits ||
            !bytes.starts_with(checksum(key, std::string_view(bytes).substr(key_digits)))) {
            return {};
        }
        platform::touch(path);
        bytes.erase(0, key_digits);
        return bytes;
    } catch (const std::exception&) {
        return {};
    }
}

void store(const Key& key, std::string_view blob) {
    const std::uint64_t pages = divide_up(key_digits + blob.size(), page_bytes);
    try {
        if (!enabled() || pages > limit_pages() / 2) return;
        if (fs::create_directories(folder())) fs::permissions(folder(), fs::perms::owner_all);
        const std::string bytes = checksum(key, blob).append(blob);
        write_file(path_of(key), std::as_bytes(std::span(bytes)));
        count_pages(pages);
    } catch (const std::exception&) {
        return;  // A blob that is not stored is computed again when it is needed.
    }
}

}  // namespace pumice::cache
