// The contract that an implementation of src/platform for another system must meet: files.

#include "platform/files.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <vector>

#include "platform/memory.hpp"
#include "scratch_folder.hpp"

namespace pumice::platform {
namespace {

std::vector<std::byte> random_bytes(std::size_t count) {
    std::mt19937 random(count);
    std::vector<std::byte> bytes(count);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    return bytes;
}

TEST(File, ReadsWhatWasWrittenAndAppended) {
    const ScratchFolder folder;
    const std::filesystem::path path = folder.path() / "données.bin";
    const std::vector<std::byte> bytes = random_bytes(100'000);
    File(path, File::Mode::write).write(std::span(bytes).first(70'000));
    File(path, File::Mode::append).write(std::span(bytes).subspan(70'000));

    File file(path, File::Mode::read);
    EXPECT_EQ(file.size(), bytes.size());
    std::vector<std::byte> read(2 * bytes.size());
    read.resize(file.read(read));
    EXPECT_EQ(read, bytes);
}

TEST(File, SaysWhyItCannotBeOpened) {
    const ScratchFolder folder;
    try {
        const File file(folder.path() / "absent", File::Mode::read);
        FAIL() << "It was opened";
    } catch (const std::system_error& error) {
        EXPECT_EQ(error.code(), std::errc::no_such_file_or_directory);
    }
}

TEST(File, ALockKeepsOthersOutUntilItIsClosed) {
    const ScratchFolder folder;
    const std::filesystem::path path = folder.path() / "private" / "lock";
    EXPECT_TRUE(create_private_folder(path.parent_path()));
    EXPECT_FALSE(create_private_folder(path.parent_path()));
    {
        File first(path, File::Mode::create);
        EXPECT_EQ(first.try_lock(), File::Lock::taken);
        EXPECT_EQ(File(path, File::Mode::update).try_lock(), File::Lock::busy);
    }
    EXPECT_EQ(File(path, File::Mode::update).try_lock(), File::Lock::taken);
    EXPECT_THROW(File(path, File::Mode::create), std::system_error);
    EXPECT_TRUE(have_same_owner(path, path.parent_path()));
    EXPECT_FALSE(have_same_owner(path, folder.path() / "absent"));
}

TEST(File, ANamelessOneHoldsWhatIsMapped) {
    const std::vector<std::byte> bytes = random_bytes(10'000);
    File file = File::nameless();
    file.reserve(bytes.size());
    std::ranges::copy(bytes, static_cast<std::byte*>(file.map(bytes.size(), true).get()));
    std::vector<std::byte> read(bytes.size());
    file.read(read);
    EXPECT_EQ(read, bytes);
}

TEST(File, MappingsOutliveItAndAreKnownToShareAFile) {
    const ScratchFolder folder;
    const std::vector<std::byte> bytes = random_bytes(10'000);
    const auto map_new = [&](const char* name) {
        File file(folder.path() / name, File::Mode::read_write);
        file.reserve(bytes.size());
        return std::static_pointer_cast<std::byte>(file.map(bytes.size(), true));
    };
    const auto written = map_new("a"), other = map_new("b");
    std::ranges::copy(bytes, written.get());
    const auto read = std::static_pointer_cast<std::byte>(
        File(folder.path() / "a", File::Mode::read).map(bytes.size(), false));
    EXPECT_TRUE(std::ranges::equal(bytes, std::span(read.get(), bytes.size())));

    const auto files = [&](const std::byte* start) {
        return files_mapped_in(start, start + bytes.size());
    };
    EXPECT_EQ(files(written.get()), files(read.get()));
    EXPECT_NE(files(written.get()), files(other.get()));
    EXPECT_TRUE(files(bytes.data()).empty());
}

}  // namespace
}  // namespace pumice::platform
