// Replacing files: concurrent writers, what killed ones leave, and the names in errors.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/npy.hpp"
#include "scratch_folder.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t entries_in(const fs::path& folder) {
    return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(Replacing, WritersShareAFolder) {
    const ScratchFolder folder;
    std::vector<std::thread> writers(4);
    for (std::size_t i = 0; i < writers.size(); ++i) {
        writers[i] = std::thread([path = folder.path() / std::to_string(i)] {
            for (int round = 0; round < 200; ++round) {
                const std::string text = path.string() + std::to_string(round);
                replace_file(path, [&](const fs::path& temporary) { write_text(temporary, text); });
                EXPECT_EQ(read_file(path, 4096), text);
            }
        });
    }
    for (std::thread& writer : writers) writer.join();
    EXPECT_EQ(entries_in(folder.path()), 4);
}

TEST(Replacing, AnotherMachinesFileIsRemovedOnlyWhenOld) {
    const ScratchFolder folder;
    fs::path hidden;
    replace_file(folder.path() / "a", [&](const fs::path& temporary) {
        hidden = temporary.parent_path();
        std::ofstream(hidden / "lock-elsewhere").close();
        std::ofstream(hidden / "elsewhere.npy").close();
    });
    write_text(folder.path() / "a", "new");
    EXPECT_EQ(entries_in(hidden), 2);
    fs::last_write_time(hidden / "lock-elsewhere",
                        fs::file_time_type::clock::now() - std::chrono::days(8));
    write_text(folder.path() / "a", "newer");
    EXPECT_EQ(entries_in(folder.path()), 1);
}

TEST(Replacing, AFileWithTheHiddenFoldersNameIsLeftAlone) {
    const ScratchFolder folder;
    fs::path hidden;
    replace_file(folder.path() / "a",
                 [&](const fs::path& temporary) { hidden = temporary.parent_path(); });
    std::ofstream(hidden) << "mine";
    write_text(folder.path() / "a", "new");
    EXPECT_EQ(read_file(folder.path() / "a", 9), "new");
    EXPECT_EQ(read_file(hidden, 9), "mine");
}

TEST(Replacing, ErrorsNameTheFileThatWasAskedFor) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "asked.npy";
    const auto fail = [&] {
        replace_file(path, [](const fs::path& temporary) {
            write_text(temporary, "too long");
            read_file(temporary, 1);
        });
    };
    EXPECT_THAT(fail, testing::ThrowsMessage<LimitError>(testing::HasSubstr(path.string())));
    EXPECT_EQ(entries_in(folder.path()), 0);
}

TEST(Replacing, CreatingAnArrayLeavesMappingsOfTheOldFile) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a.npy";
    const std::vector<int> numbers{3, -1, 4};
    save_npy(path, Array::of(numbers));
    const Array old = map_npy(path);
    const Array created = create_npy(path, old.element, old.shape);
    EXPECT_EQ(old.to_vector<int>(), numbers);
    created.as<int>()[1] = 9;
    EXPECT_THAT(load_npy(path).to_vector<int>(), testing::ElementsAre(0, 9, 0));
}

}  // namespace
}  // namespace pumice
