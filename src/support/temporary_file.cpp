#include "support/temporary_file.hpp"

#include <chrono>
#include <functional>
#include <random>
#include <string_view>
#include <system_error>
#include <vector>

#include "platform/filesystem.hpp"
#include "platform/process.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using platform::File;

constexpr std::string_view lock_prefix = "lock-";
/// Some network file systems have no locks, or keep them on each machine. A lock that may be of
/// that kind counts as held for this long.
constexpr std::chrono::days unprovable_lock_time(7);
/// How many names to try for the subfolder, where other users have taken the first ones.
constexpr int max_subfolder_names = 16;
constexpr int max_attempts = 1000;

/// Returns the text with which every id that is made on this machine starts.
std::string host_prefix() {
    return text::cat(std::hash<std::string>()(platform::host_name()), "-");
}

fs::path lock_path(const fs::path& subfolder, const std::string& id) {
    return subfolder / text::cat(lock_prefix, id);
}

std::vector<std::string> names_starting_with(const fs::path& folder, std::string_view prefix) {
    std::vector<std::string> names;
    std::error_code error;
    for (const fs::path& entry : fs::names_in(folder, error)) {
        const std::string name = entry.string();
        if (name.starts_with(prefix)) names.push_back(name);
    }
    return names;
}

/// Removes the files of an id whose lock the caller holds. The lock file goes last, so that what
/// remains after a kill, or is still in use and so cannot be removed on Windows, is found later.
void remove_files(const fs::path& subfolder, const std::string& id) {
    std::error_code ignored;
    for (const std::string& name : names_starting_with(subfolder, id))
        fs::remove_all(subfolder / name, ignored);
    if (names_starting_with(subfolder, id).empty()) fs::remove(lock_path(subfolder, id), ignored);
}

void remove_abandoned_files(const fs::path& subfolder) {
    for (const std::string& name : names_starting_with(subfolder, lock_prefix)) {
        const std::string id = name.substr(lock_prefix.size());
        try {
            File file(subfolder / name, File::Mode::update);
            const File::Lock lock = file.try_lock();
            if (lock == File::Lock::busy) continue;
            const auto age =
                fs::file_time_type::clock::now() - fs::last_write_time(subfolder / name);
            if ((lock == File::Lock::taken && id.starts_with(host_prefix())) ||
                age > unprovable_lock_time) {
                remove_files(subfolder, id);
            }
        } catch (const std::system_error&) {
            continue;  // Its owner has just finished.
        }
    }
}

}  // namespace

TemporaryFile::TemporaryFile(const fs::path& folder, const fs::path& extension) {
    const std::string name = text::cat(".pumice-", platform::user_id());
    // A temporary file that is to replace another one shares its subfolder.
    const bool nested = folder.filename().string().starts_with(name);
    try {
        for (int number = 0; !lock_; ++number) {
            if (number == max_subfolder_names)
                throw std::system_error(std::make_error_code(std::errc::permission_denied));
            subfolder_ =
                nested ? folder : folder / (number == 0 ? name : text::cat(name, "-", number));
            if (!claim()) release();
        }
        path_ = subfolder_ / (id_ + extension.string());
        const File created(path_, File::Mode::write);
    } catch (...) {
        release();
        throw;
    }
}

bool TemporaryFile::claim() {
    std::random_device random;
    for (int attempt = 1;; ++attempt) {
        const bool existed = !platform::create_private_folder(subfolder_);
        id_ = text::cat(host_prefix(), random(), "-", random(), "-new");
        const fs::path lock = lock_path(subfolder_, id_);
        try {
            lock_.emplace(lock, File::Mode::create);
        } catch (const std::system_error& error) {
            // Another writer removes the subfolder if it finds it empty.
            const bool gone = error.code() == std::errc::no_such_file_or_directory;
            if (gone && attempt < max_attempts) continue;
            if (gone || error.code() == std::errc::permission_denied ||
                error.code() == std::errc::not_a_directory) {
                return false;
            }
            throw;
        }
        // Another writer may have taken the new file for an abandoned one, before it was locked.
        if (lock_->try_lock() == File::Lock::busy || !fs::exists(lock)) {
            if (attempt >= max_attempts) return false;
            release();
            continue;
        }
        // In a folder such as /tmp, the owner of the subfolder could swap the file for another.
        if (!platform::have_same_owner(subfolder_, lock)) return false;
        if (existed) remove_abandoned_files(subfolder_);
        return true;
    }
}

void TemporaryFile::release() {
    if (lock_) remove_files(subfolder_, id_);
    lock_.reset();
    // This fails while other writers have files there.
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(subfolder_, ignored))) fs::remove(subfolder_, ignored);
}

}  // namespace pumice
