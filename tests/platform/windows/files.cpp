// What is particular to Windows' paths, files and DLLs.

#include "platform/files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "platform/command_line.hpp"
#include "platform/filesystem.hpp"
#include "platform/libraries.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"
#include "platform/windows/win32.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "scratch_folder.hpp"

namespace pumice::platform {
namespace {

using testing::ElementsAre;

/// Opens a file as most programs do, which keeps others from renaming or deleting it.
Handle hold(const fs::path& path, DWORD sharing = FILE_SHARE_READ) {
    return checked(
        own(CreateFileW(path.c_str(), GENERIC_READ, sharing, nullptr, OPEN_EXISTING, 0, nullptr)));
}

/// Holds a file for a moment, as a virus scanner does.
std::jthread scan(const fs::path& path, DWORD sharing = FILE_SHARE_READ) {
    return std::jthread([file = hold(path, sharing)]() mutable {
        Sleep(50);
        file.reset();
    });
}

/// Makes a folder the current one for a scope.
class InFolder {
public:
    explicit InFolder(const fs::path& folder) { fs::current_path(folder); }
    InFolder(const InFolder&) = delete;
    InFolder& operator=(const InFolder&) = delete;
    ~InFolder() { fs::current_path(before_); }

private:
    fs::path before_ = fs::current_path();
};

// Wine has no limit on the length of a path, and no shares, so the forms are checked as text.
TEST(WindowsPaths, AreGivenToTheSystemInTheExtendedForm) {
    const std::wstring name(200, L'n');
    EXPECT_EQ(extended_path(L"C:/a/./b/../" + name + L"//" + name),
              LR"(\\?\C:\a\)" + name + L'\\' + name);
    EXPECT_EQ(extended_path("//server/share/a"), LR"(\\?\UNC\server\share\a)");
    EXPECT_EQ(extended_path(R"(\\?\C:\a)"), LR"(\\?\C:\a)");
    EXPECT_EQ(extended_path("nul"), LR"(\\.\nul)");
    EXPECT_EQ(extended_path("a"), extended_path(fs::current_path()) + LR"(\a)");
    EXPECT_EQ(ordinary_path(LR"(\\?\UNC\server\share\a)").native(), LR"(\\server\share\a)");
    EXPECT_EQ(ordinary_path(LR"(\\?\C:\a)").native(), LR"(C:\a)");
    EXPECT_EQ(ordinary_path(LR"(\\?\Volume{1}\a)").native(), LR"(\\?\Volume{1}\a)");
}

TEST(WindowsPaths, KeepTheirServer) {
    const fs::path path = R"(\\server\share\a\..\b)";
    EXPECT_EQ(fs::absolute(path).native(), LR"(\\server\share\b)");
    EXPECT_EQ(fs::normal(path).native(), LR"(\\server\share\b)");
    EXPECT_EQ(fs::portable_text(path), "//server/share/a/../b");
}

TEST(WindowsPaths, IgnoreCaseAndMayBeExtended) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "Été.txt", other = folder.path() / "éTÉ.TXT";
    EXPECT_EQ(fs::fold_case(path), fs::fold_case(other));
    write_text(extended_path(path), "text");
    EXPECT_EQ(read_file(other, 10), "text");
    EXPECT_TRUE(fs::equivalent(path, other));
}

TEST(WindowsFiles, TheNullDeviceIsWrittenAndNotReplaced) {
    EXPECT_TRUE(fs::is_other("NUL"));
    write_text("NUL", "text");
    EXPECT_EQ(read_file("NUL", 10), "");
}

TEST(WindowsFiles, ANamedPipeIsOpenedOnlyToBeWritten) {
    const fs::path name = R"(\\.\pipe\pumice-test-)" + std::to_string(GetCurrentProcessId());
    const Handle pipe = checked(
        own(CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX, 0, 1, 100, 100, 0, nullptr)));
    write_text(name, "a\nb");
    std::string got(10, '\0');
    DWORD count = 0;
    ReadFile(pipe.get(), got.data(), 10, &count, nullptr);
    EXPECT_EQ(got.substr(0, count), "a\nb");
}

TEST(WindowsFiles, AScannerIsWaitedFor) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a";
    write_text(path, "first");
    std::jthread scanner = scan(path);
    write_text(path, "second");
    scanner = scan(path, 0);
    EXPECT_EQ(read_file(path, 10), "second");
    replace_file(path, [&](const fs::path& temporary) {
        write_text(temporary, "third");
        scanner = scan(temporary);
    });
    EXPECT_EQ(read_file(path, 10), "third");
    EXPECT_THAT(fs::names_in(folder.path()), ElementsAre("a"));
}

TEST(WindowsFiles, OneThatIsHeldOrReadOnlyStaysAsItWas) {
    const ScratchFolder folder;
    const fs::path path = folder.path() / "a";
    write_text(path, "first");
    const auto replace = [&] { write_text(path, "second"); };
    {
        const Handle held = hold(path);
        EXPECT_THAT(replace, testing::ThrowsMessage<Error>(
                                 testing::EndsWith("a': Another program is using the file.")));
    }
    fs::permissions(path, fs::perms::owner_read);
    EXPECT_THAT(replace, testing::ThrowsMessage<Error>(testing::HasSubstr("Permission denied")));
    fs::permissions(path, fs::perms::owner_all);
    EXPECT_EQ(read_file(path, 10), "first");
    EXPECT_THAT(fs::names_in(folder.path()), ElementsAre("a"));
}

TEST(WindowsFiles, MappingsOfHardLinksAreKnownToShareAFile) {
    const ScratchFolder folder;
    const fs::path first = folder.path() / "a", second = folder.path() / "b";
    write_text(first, "text");
    ASSERT_TRUE(CreateHardLinkW(second.c_str(), first.c_str(), nullptr));
    const auto files = [](const fs::path& path) {
        const auto view =
            std::static_pointer_cast<std::byte>(File(path, File::Mode::read).map(4, false));
        return files_mapped_in(view.get(), view.get() + 4);
    };
    EXPECT_EQ(files(first), files(second));
}

TEST(WindowsFiles, CachesAreInTheLocalApplicationData) {
    const std::string before = environment_variable("LOCALAPPDATA");
    set_environment_variable("LOCALAPPDATA", R"(C:\Users\Zoë 李\Local)");
    EXPECT_EQ(user_cache_folder().native(), LR"(C:\Users\Zoë 李\Local)");
    set_environment_variable("LOCALAPPDATA", before.c_str());
}

TEST(Wildcards, AreExpandedAsAShellWould) {
    const ScratchFolder folder;
    const InFolder here(folder.path());
    fs::create_directories("sub/deep");
    for (const char* name : {"b.tif", "A.TIF", "c.tiff", ".d.tif", "é.png", "sub/e.tif"})
        write_text(name, "");
    EXPECT_THAT(expand_wildcards("*.tif"), ElementsAre("A.TIF", "b.tif"));
    EXPECT_THAT(expand_wildcards("?.*f*f"), ElementsAre("c.tiff"));
    EXPECT_THAT(expand_wildcards("É*"), ElementsAre("é.png"));
    EXPECT_THAT(expand_wildcards("*/e.tif"), ElementsAre(R"(sub\e.tif)"));
    EXPECT_THAT(expand_wildcards("*.jpg"), ElementsAre("*.jpg"));
    const fs::path extended = extended_path("sub");
    EXPECT_THAT(expand_wildcards((extended / "*.tif").string()),
                ElementsAre((extended / "e.tif").string()));
}

TEST(WindowsLibraries, AreFoundOnThePathAndNeverInTheCurrentFolder) {
    // A DLL that has been loaded cannot be deleted, so this one lies beside the tests.
    const fs::path folder = executable_path().parent_path() / "a folder of DLLs";
    fs::create_directories(folder);
    const fs::path original = path_of_module(LoadLibraryW(L"version.dll"));
    write_text(folder / "pumice-copy.dll", read_file(original, 1 << 30));
    const InFolder here(folder);
    EXPECT_FALSE(SharedLibrary("pumice-copy.dll"));

    const std::string path = environment_variable("PATH");
    set_environment_variable("PATH", (path + ";" + folder.string()).c_str());
    EXPECT_NE(SharedLibrary("pumice-copy.dll").find<void (*)()>("VerQueryValueW"), nullptr);
    set_environment_variable("PATH", path.c_str());
}

}  // namespace
}  // namespace pumice::platform
