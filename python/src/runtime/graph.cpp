#include "pumice/graph.hpp"

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"

namespace pumice::python {
namespace {

void exit_recording(const Graph& graph, nb::handle error_type, nb::handle, nb::handle) {
    const bool failed = !error_type.is_none();
    const WithoutGil released;
    if (failed) {
        graph.cancel();
    } else {
        graph.end();
    }
}

}  // namespace

void bind_graph(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<Graph>(module, "Graph",
                      "Work that is recorded once and run many times. Make one with `record`.\n\n"
                      "A replay sees what its Buffers and Textures hold at the time, so write to "
                      "them to change its inputs.")
        .def(
            "replay",
            [](const Graph& self, const CountLike& times) {
                const std::uint64_t count = to_count(times, "times");
                without_gil([&] { self.replay(count); });
            },
            "times"_a = 1,
            "Runs the recorded work this many times. Inside `record()`, that becomes a part of the "
            "new graph.")
        .def(
            "__enter__",
            [](Graph& self) -> Graph& {
                self.begin();
                return self;
            },
            nb::rv_policy::none, ReleasesGil())
        .def("__exit__", exit_recording, "type"_a.none(), "error"_a.none(), "traceback"_a.none());

    module.def(
        "record", [](const DeviceLike& device) { return Graph(to_device(device)); },
        "device"_a = nb::none(), ReleasesGil(),
        "In `with record() as graph:`, this thread's dispatches, copies and clears are kept for "
        "`graph.replay()` instead of run. A Buffer or Texture that the block makes and "
        "writes starts each replay as it was made, and cannot be used before the first. Other "
        "transfers to or from the host are an Error, and any exception drops the recording.");
}

}  // namespace pumice::python
