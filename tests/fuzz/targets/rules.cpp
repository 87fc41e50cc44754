// Fuzzes CHECK rules and their patterns, against both buffers and text. The input is a test file, a
// form feed, and the text. That text also serves as a file of expected values.

#include "testfile/check/rules.hpp"

#include <algorithm>
#include <span>

#include "fuzz/targets/targets.hpp"
#include "testfile/check/checker.hpp"

namespace pumice::fuzz {
namespace {

using namespace testfile;

template <class T>
void add(Dump& dump, const std::vector<T>& values, const TypePtr& scalar) {
    const auto bytes = std::as_bytes(std::span(values));
    dump.add("out", {bytes.begin(), bytes.end()}, scalar);
}

const Dump& buffers() {
    static const Dump dump = [] {
        Dump made;
        add<std::int32_t>(made, {19, 2, 2, -7, 30}, scalar_type(Scalar::i32));
        add<std::uint32_t>(made, {0x3F800000, 0x7F800000, 0x7FC00000}, scalar_type(Scalar::f32));
        add<std::uint64_t>(made, {0, UINT64_MAX}, scalar_type(Scalar::u64));
        add<std::uint32_t>(made, {10, 0xBF800000}, nullptr);
        return made;
    }();
    return dump;
}

}  // namespace

bool rules(std::string_view input) {
    const std::size_t split = std::min(input.find('\f'), input.size());
    const TestFile file = TestFile::of("test.wgsl", input.substr(0, split));
    const std::string_view text = input.substr(std::min(split + 1, input.size()));
    const TestFile expected = TestFile::of("test.expected", text);
    accepts([&] { check_expected(expected, buffers()); });

    std::vector<Rule> found;
    if (!accepts([&] { found = parse_rules(file, "CHECK"); })) return false;
    accepts([&] { check_rules(file, found, buffers()); });
    accepts([&] { check_rules(file, found, Dump(text)); });
    return !found.empty();
}

}  // namespace pumice::fuzz
