#include "pumice/testing.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using Results = std::vector<TestResult>;

void construct(TestRunner* self, const CountLike& jobs, double timeout, const std::string& device) {
    // Give workers this process's sys.path, so that they import the same copy of pumice.
    nb::list path;
    for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
        if (nb::isinstance<nb::str>(entry)) path.append(entry);  // Imports ignore other entries.
    }
    const auto python =
        nb::cast<std::filesystem::path>(nb::module_::import_("sys").attr("executable"));
    const nb::str code =
        nb::str(
            "import sys; sys.path[:] = {!a}; from pumice._core import serve_tests; serve_tests()")
            .format(path);
    new (self) TestRunner(
        {{python.string(), "-c", code.c_str()}, to_small_count(jobs, "jobs"), timeout, device});
}

}  // namespace

void bind_testing(nb::module_& module) {
    nb::class_<TestCase> test(module, "TestCase", "One //TEST line that runs a compute shader.");
    test.def_ro("file", &TestCase::file)
        .def_ro("line", &TestCase::line)
        .def_ro("categories", &TestCase::categories)
        .def_ro("other_api", &TestCase::other_api,
                "The API that the line is for, if that is not Vulkan. It will be skipped.")
        .def_prop_ro("name", [](const TestCase& self) { return to_text(self.name()); })
        .def("__repr__", repr_of_properties);

    nb::class_<TestResult> result(module, "TestResult", "The outcome of one TestCase.");
    result.def_ro("test", &TestResult::test)
        .def_prop_ro(
            "outcome", [](const TestResult& self) { return name_of(self.outcome); },
            "'passed', 'failed' or 'skipped'.")
        .def_prop_ro(
            "message", [](const TestResult& self) { return to_text(self.message); },
            "Why it failed or was skipped.")
        .def_prop_ro(
            "output", [](const TestResult& self) { return to_text(self.output); },
            "The end of what its worker printed, the shader's printf included.")
        .def_ro("seconds", &TestResult::seconds)
        .def("__repr__", repr_of_properties);

    nb::class_<TestRunner> runner(
        module, "TestRunner",
        "Runs tests in worker processes, which it keeps from one run to the next. A test that "
        "crashes, or takes more than `timeout` seconds, fails alone.");
    runner
        .def("__init__", construct, "jobs"_a = 0, "timeout"_a = TestOptions().timeout,
             "device"_a = "")
        .def(
            "run",
            [](const TestRunner& self, const std::vector<TestCase>& tests) {
                return self.run(tests);
            },
            "tests"_a, ReleasesGil());

    // Keeps pytest from taking them for test classes.
    for (const nb::handle type : {nb::handle(test), nb::handle(result), nb::handle(runner)}) {
        type.attr("__test__") = false;
    }

    module.def("may_hold_tests", may_hold_tests, "path"_a);
    module.def(
        "find_tests",
        [](const std::vector<std::filesystem::path>& paths, std::string_view filter) {
            return find_tests(paths, filter);
        },
        "paths"_a, "filter"_a = "", ReleasesGil(),
        "The tests in these files and folders. A `filter` keeps those that have it in their name, "
        "or as a category.");
    module.def(
        "summarize_tests", [](const Results& results) { return summarize_tests(results); },
        "results"_a, "'N passed, N failed, N skipped'.");
    module.def(
        "junit_xml", [](const Results& results) { return junit_xml(results); }, "results"_a,
        "A JUnit report, with a suite for each file.");
    module.def(
        "serve_tests", [] { serve_tests(); }, ReleasesGil(),
        "The main loop of a TestRunner's worker process.");
}

}  // namespace pumice::python
