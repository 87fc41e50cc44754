// Regular expressions and variables in rules.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#ifndef _WIN32
#include <regex.h>
#endif

#include <random>

#include "pumice/error.hpp"
#include "testfile/check/checker.hpp"
#include "testfile/check/pattern.hpp"

namespace pumice::testfile {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

/// Returns the offsets of the first match as "begin-end", or "none".
std::string found(const std::string& pattern, std::string_view text, Variables variables = {}) {
    const auto span = Pattern(pattern, variables).find(text, {0, text.size()}, variables);
    return span ? std::to_string(span->begin) + "-" + std::to_string(span->end) : "none";
}

#ifdef _WIN32
TEST(Expression, MatchesAsTheCLibraryDoes) { GTEST_SKIP() << "Windows' C library has no regex.h"; }
TEST(Expression, HasTheClassesOfTheCLibrary) {
    GTEST_SKIP() << "Windows' C library has no regex.h";
}
#else
std::string found_by_libc(const std::string& source, const std::string& text) {
    regex_t compiled{};
    if (regcomp(&compiled, source.c_str(), REG_EXTENDED | REG_NEWLINE) != 0) return "refused";
    regmatch_t match{};
    const bool matches = regexec(&compiled, text.c_str(), 1, &match, 0) == 0;
    regfree(&compiled);
    return matches ? std::to_string(match.rm_so) + "-" + std::to_string(match.rm_eo) : "none";
}

class RandomText {
public:
    std::string pick(std::initializer_list<const char*> choices) {
        return choices.begin()[random_() % choices.size()];
    }

    /// Makes a random expression. It has no anchor inside a repeat, which the C library gets wrong.
    std::string expression(int depth) {
        std::string text;
        for (unsigned parts = 1 + (random_() % 3); parts > 0; --parts) {
            text += depth > 0 && random_() % 3 == 0
                        ? "(" + expression(depth - 1) + ")"
                        : pick({"a", "b", "1", ".", "\\.", "[ab]", "[^a]", "[]-a]", "[1-]", "\\w",
                                "\\S", "[[:digit:][:punct:]]", "[[.a.]-b]", " "});
            text += pick({"", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}", "{,2}"});
        }
        return random_() % 4 == 0 ? text + "|" + expression(0) : text;
    }

private:
    std::mt19937 random_{1};
};

TEST(Expression, MatchesAsTheCLibraryDoes) {
    RandomText random;
    int matches = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string source = random.pick({"", "", "^", "\\b", "\\<"});
        source += "(" + random.expression(1) + ")";
        source += random.pick({"", "", "$", "\\b", "\\>"});
        std::string text;
        for (int i = 0; i < round % 12; ++i)
            text += random.pick({"a", "b", "1", ".", "-", " ", "\n"});
        const std::string wanted = found_by_libc(source, text);
        ASSERT_EQ(found("{{" + source + "}}", text), wanted) << source << " in '" << text << "'";
        matches += wanted != "none" ? 1 : 0;
    }
    EXPECT_GT(matches, 500);
    EXPECT_LT(matches, 2500);
}

TEST(Expression, HasTheClassesOfTheCLibrary) {
    for (const std::string name : {"alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower",
                                   "print", "punct", "space", "upper", "xdigit"}) {
        const std::string source = "[[:" + name + ":]]";
        for (int code = 1; code < 256; ++code) {
            const std::string text(1, static_cast<char>(code));
            ASSERT_EQ(found("{{" + source + "}}", text), found_by_libc(source, text))
                << name << code;
        }
    }
}
#endif

TEST(Expression, SaysWhatIsMalformed) {
    for (const auto& [source, reason] : std::initializer_list<std::pair<std::string, std::string>>{
             {"(a", "a ')' is missing"},
             {"a)", "a ')' has no '('"},
             {"[a", "a ']' is missing"},
             {"[b-a]", "a range ends before it starts"},
             {"[[:word:]]", "no class [:word:]"},
             {"*a", "'*' has nothing to repeat"},
             {"a{2,1}b", "a repeat is"},
             {"a{x", "a repeat is"},
             {"a\\", "a character after"},
             {"(|)(\\1\\1)*", "use [[NAME:...]]"}}) {
        EXPECT_THAT([text = source] { compile_regex(text); },
                    ThrowsMessage<Error>(HasSubstr(reason)));
    }
}

TEST(Expression, TakesWhatTheCLibraryCannot) {
    EXPECT_EQ(found("{{(1*){0,60}{0,60}9}}", "2119"), "1-4");
    EXPECT_EQ(found("{{(^|$|\\b){40}9}}", "19 9"), "3-4");
    EXPECT_EQ(found("{{(a*)*b}}", std::string(20'000, 'a')), "none");
    EXPECT_EQ(found("{{(){16384}{16384}{16384}a}}", "ba"), "1-2");
}

TEST(Pattern, RemembersAndRepeatsVariables) {
    Variables variables{{"OLD", "a.b"}};
    const std::string text = "x a.b 12 345 34 345 345\n";
    const Pattern pattern("[[OLD]] [[A:[0-9]+]] [[B:[0-9]+]]", variables);
    EXPECT_EQ(pattern.find(text, {1, text.size()}, variables)->begin, 2);
    EXPECT_THAT(variables, ElementsAre(Pair("A", "12"), Pair("B", "345"), Pair("OLD", "a.b")));
    EXPECT_EQ(found("[[OLD]]{{ }}", "axb ", variables), "none");
    EXPECT_EQ(found(" [[N:[0-9]+]] [[N]]{{$}}", text), "15-23");
    EXPECT_EQ(found("[[N:[0-9]+]]{{.*}}-[[N]]{{$}}", "123 -12"), "0-7");
    EXPECT_EQ(found("[[E:x*]]a[[E]]b", "ab"), "0-2");
}

TEST(Pattern, RefusesWhatIsPastALimit) {
    const auto refused = [](const std::string& pattern, const char* limit) {
        EXPECT_THAT([&] { found(pattern, std::string(300, 'a'), {{"V", std::string(9000, 'a')}}); },
                    ThrowsMessage<Error>(HasSubstr(limit)));
    };
    refused("{{" + std::string(1025, '(') + "}}", "the limit is 1024");
    refused("{{" + std::string(1024, '(') + "}}", "a ')' is missing");
    refused("{{a{99999999999999999999}b}}", "16384 steps");
    refused("{{((a{99}){99}){99}b}}", "16384 steps");
    refused("[[V]][[V]]", "16384 steps");
    refused("[[A:.*]][[B:.*]][[C:.*]][[A]][[B]][[C]]b", "limit of 2048");
}

TEST(Rules, CountAnEmptyMatchOnce) {
    const TestFile file =
        TestFile::of("t", "CHECK-COUNT-4194304: {{(x?){999}}}\nCHECK: b\nCHECK: a");
    EXPECT_THAT([&] { check_rules(file, parse_rules(file, "CHECK"), Dump("a\nb")); },
                ThrowsMessage<Error>(HasSubstr("t:3: CHECK: a")));
}

}  // namespace
}  // namespace pumice::testfile
