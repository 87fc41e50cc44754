// A saved shader must find its includes on a system that spells paths differently.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "compile/archive.hpp"
#include "compile/source.hpp"

namespace pumice::compile {
namespace {

using std::filesystem::path;
using testing::Pointee;

TEST(SavedFiles, AreNamedWithSlashes) {
    Files files;
    EXPECT_EQ(files.read(path("no") / "such" / "file.h"), nullptr);
    EXPECT_THAT(files.contents(), testing::ElementsAre(testing::Key("no/such/file.h")));
    EXPECT_THAT(to_bytes(Source{.path = path("some") / "shader.comp"}),
                testing::HasSubstr("some/shader.comp"));
}

TEST(SavedFiles, AreFoundWithEitherSeparator) {
    Files files(Files::Contents{{"C:/shaders/lib/a.h", "text"}});
    EXPECT_THAT(files.read(path("C:/shaders") / "lib" / "a.h"), Pointee(testing::Eq("text")));
    EXPECT_THAT(files.read(path("C:/shaders") / R"(lib\a.h)"), Pointee(testing::Eq("text")));
    EXPECT_EQ(files.read(path("C:/shaders") / "a.h"), nullptr);
}

}  // namespace
}  // namespace pumice::compile
