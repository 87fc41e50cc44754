// The contract that an implementation of src/platform for another system must meet: pumice::fs.

#include "platform/filesystem.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <span>
#include <string>
#include <thread>

#include "platform/files.hpp"
#include "pumice/files.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

using platform::File;
using testing::UnorderedElementsAre;

TEST(Filesystem, TakesLongPathsWithAnyCharacters) {
    const ScratchFolder scratch;
    const fs::path top = scratch.path() / u8"Ünï 日本語 😀";
    fs::path folder = top;
    for (char letter = 'a'; letter < 'i'; ++letter) folder /= std::string(60, letter);
    EXPECT_TRUE(fs::create_directories(folder));
    EXPECT_FALSE(fs::create_directories(folder));

    const fs::path path = folder / u8"данные.bin";
    write_text(path, "first");
    write_text(folder / ".." / folder.filename() / path.filename(), "second");
    EXPECT_EQ(read_file(path, 100), "second");
    EXPECT_EQ(fs::file_size(path), 6U);
    EXPECT_THAT(fs::names_in(folder), UnorderedElementsAre(path.filename()));
    EXPECT_EQ(path.filename().string(), "данные.bin");
    EXPECT_TRUE(fs::equivalent(fs::canonical(path), path));
    EXPECT_FALSE(fs::equivalent(folder, path));
    EXPECT_EQ(fs::weakly_canonical(folder / "new" / "x"), fs::canonical(folder) / "new" / "x");
    fs::resize_file(path, 3);
    EXPECT_EQ(read_file(path, 100), "sec");
    fs::remove_all(top);
    EXPECT_FALSE(fs::exists(top));
}

TEST(Filesystem, ReportsFailuresByCodeOrException) {
    const ScratchFolder folder;
    const fs::path absent = folder.path() / "absent";
    EXPECT_FALSE(fs::exists(absent / "a:b*"));
    EXPECT_FALSE(fs::remove(absent));
    EXPECT_THROW(static_cast<void>(fs::file_size(absent)), std::system_error);
    EXPECT_THROW(fs::names_in(absent), std::system_error);
    std::error_code error;
    EXPECT_TRUE(fs::canonical(absent, error).empty());
    EXPECT_EQ(error, std::errc::no_such_file_or_directory);
    EXPECT_TRUE(fs::is_directory(folder.path(), error));
    EXPECT_FALSE(error);
}

TEST(Filesystem, WalksOnlyTheFoldersThatAreAskedFor) {
    const ScratchFolder folder;
    for (const char* name : {"a/b/c", "skipped/d"}) fs::create_directories(folder.path() / name);
    std::vector<std::string> seen;
    fs::walk(folder.path(), [&](const fs::path& entry, std::size_t depth) {
        seen.push_back(fs::portable_text(entry.lexically_relative(folder.path())) +
                       std::to_string(depth));
        return entry.filename() != "skipped";
    });
    EXPECT_THAT(seen, UnorderedElementsAre("a0", "a/b1", "a/b/c2", "skipped0"));
}

TEST(Filesystem, TellsApartTimesWithinASecond) {
    using namespace std::chrono_literals;
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a";
    write_text(path, "text");
    EXPECT_LT(std::chrono::abs(fs::file_time_type::clock::now() - fs::last_write_time(path)),
              10min);
    for (int round = 0; round < 3; ++round) {
        const fs::file_time_type before = fs::last_write_time(path);
        std::this_thread::sleep_for(40ms);
        platform::touch(path);
        EXPECT_GT(fs::last_write_time(path), before);
    }
}

TEST(Filesystem, ReplacesAFileThatIsOpenAndMapped) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a";
    write_text(path, "old");
    {
        File open(path, File::Mode::read);
        const std::shared_ptr<void> mapping = open.map(3, false);
        write_text(path, "newer");
        write_text(path, "newest");
        EXPECT_EQ(read_file(path, 100), "newest");
        EXPECT_EQ(std::string_view(static_cast<const char*>(mapping.get()), 3), "old");
        EXPECT_EQ(open.size(), 3U);
    }
    // What could not be deleted while it was in use goes with the next replacement.
    write_text(path, "last");
    EXPECT_THAT(fs::names_in(folder.path()), UnorderedElementsAre("a"));
}

TEST(File, ReadsAndWritesPastFourGibibytes) {
    const File file = File::nameless();
    const std::string text = "far away";
    constexpr std::uint64_t offset = (std::uint64_t{1} << 32U) + 5;
    file.write_at(offset, std::as_bytes(std::span(text)));
    EXPECT_EQ(file.size(), offset + text.size());
    std::string read(20, '?');
    read.resize(file.read_at(offset - 1, std::as_writable_bytes(std::span(read))));
    EXPECT_EQ(read, '\0' + text);
    const std::shared_ptr<void> mapping = file.map(offset + text.size(), false);
    EXPECT_EQ(std::string_view(static_cast<const char*>(mapping.get()) + offset, text.size()),
              text);
}

}  // namespace
}  // namespace pumice
