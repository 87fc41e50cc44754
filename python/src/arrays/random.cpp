#include "pumice/numpy/random.hpp"

#include <cstdint>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/indexing.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using numpy::random::DrawOptions;
using numpy::random::Generator;
using OptionalShape = std::optional<ShapeLike>;

/// Returns whether the object is one integer, as opposed to an array of them.
bool is_one_integer(nb::handle object) {
    return PyIndex_Check(object.ptr()) != 0 &&
           nb::cast<int>(nb::getattr(object, "ndim", nb::int_(0))) == 0;
}

/// Appends the 32-bit words of an integer, the lowest first, or those of each in a sequence.
void add_seed_words(nb::handle seed, std::vector<std::uint32_t>& words, bool may_be_sequence) {
    if (is_one_integer(seed)) {
        nb::object rest = nb::steal(PyNumber_Index(seed.ptr()));
        if (!rest) throw nb::python_error();
        if (rest < nb::int_(0)) throw ValueError("A seed must not be negative.");
        do {  // NOLINT(cppcoreguidelines-avoid-do-while): zero has one word too.
            words.push_back(nb::cast<std::uint32_t>(rest & nb::int_(UINT32_MAX)));
            rest = rest >> nb::int_(32);
        } while (!rest.equal(nb::int_(0)));
    } else if (may_be_sequence && PySequence_Check(seed.ptr()) != 0) {
        for (const nb::handle item : seed) add_seed_words(item, words, false);
    } else {
        throw TypeError("A seed is an integer or a sequence of integers, not " +
                        type_name_of(seed) + ".");
    }
}

nb::typed<nb::object, Generator> default_rng(const AnyObject& seed, const DeviceLike& device) {
    if (nb::isinstance<Generator>(seed)) {
        const auto& given = nb::cast<const Generator&>(seed);
        if (!device || without_gil([&] { return to_device(device) == given.device(); }))
            return seed;
        throw ValueError("default_rng: a Generator cannot move to another device.");
    }
    std::vector<std::uint32_t> words;
    if (nb::hasattr(seed, "generate_state")) {
        add_seed_words(seed.attr("generate_state")(3), words, true);
    } else if (!seed.is_none()) {
        add_seed_words(seed, words, true);
        words.push_back(0);  // An empty sequence is a seed too, and final zeros do not count.
    }
    return nb::cast(without_gil([&] { return Generator(words, to_device(device)); }));
}

std::optional<Shape> to_size(const OptionalShape& size) {
    return size ? std::optional(to_shape(*size, "size")) : std::nullopt;
}

/// Converts an array-like object, and uploads it to the Generator's device if it is on the host.
Buffer to_buffer_for(const Generator& generator, nb::handle object) {
    if (nb::isinstance<Buffer>(object)) return nb::cast<Buffer>(object);
    const numpy::ArrayLike values = to_array_like(object);
    return without_gil([&] { return numpy::asarray(values, {.device = generator.device()}); });
}

using StandardDraw = Buffer (Generator::*)(const DrawOptions&) const;

Buffer draw_standard(StandardDraw draw, const Generator& self, const OptionalShape& size,
                     nb::handle dtype, const std::optional<Buffer>& out) {
    DrawOptions options{to_size(size), to_optional_scalar(dtype)};
    const WithoutGil released;
    if (!out) return (self.*draw)(options);
    if (options.size.value_or(out->shape()) != out->shape())
        throw ValueError("`size` must be the shape of `out`.");
    const Scalar type = out->dtype()->scalar;
    if (options.dtype.value_or(type) != type) throw TypeError("`dtype` must be that of `out`.");
    numpy::assign(*out, (self.*draw)({out->shape(), type}));
    return *out;
}

void bind_standard(nb::class_<Generator>& generator, const char* name, StandardDraw draw,
                   const char* doc) {
    generator.def(
        name,
        [draw](const Generator& self, const OptionalShape& size, const AnyObject& dtype,
               const std::optional<Buffer>& out) {
            return draw_standard(draw, self, size, dtype, out);
        },
        "size"_a = nb::none(), "dtype"_a = nb::none(), "out"_a = nb::none(), doc);
}

using ParametricDraw = Buffer (Generator::*)(const numpy::ArrayLike&, const numpy::ArrayLike&,
                                             const DrawOptions&) const;

void bind_parametric(nb::class_<Generator>& generator, const char* name, ParametricDraw draw,
                     const char* first, const char* second, const char* doc) {
    generator.def(
        name,
        [draw](const Generator& self, const ArrayLike& a, const ArrayLike& b,
               const OptionalShape& size, const AnyObject& dtype) {
            const numpy::ArrayLike one = to_array_like(a), other = to_array_like(b);
            const DrawOptions options{to_size(size), to_optional_scalar(dtype)};
            return without_gil([&] { return (self.*draw)(one, other, options); });
        },
        nb::arg(first) = 0.0, nb::arg(second) = 1.0, "size"_a = nb::none(), nb::kw_only(),
        "dtype"_a = nb::none(), doc);
}

Buffer exponential(const Generator& self, const ArrayLike& scale, const OptionalShape& size,
                   const AnyObject& dtype) {
    const numpy::ArrayLike mean = to_array_like(scale);
    const DrawOptions options{to_size(size), to_optional_scalar(dtype)};
    return without_gil([&] { return self.exponential(mean, options); });
}

/// Converts a bound of `integers`. Of the integers that need more than 64 bits, only 2^64 can be
/// one, and a double holds that exactly.
numpy::ArrayLike to_bound(nb::handle bound) {
    constexpr double beyond_uint64 = 0x1p64;
    if (PyLong_Check(bound.ptr()) == 0) return to_array_like(bound);
    if (bound < nb::int_(INT64_MIN) || bound > nb::float_(beyond_uint64))
        throw ValueError("integers: a bound is beyond the range of every integer type.");
    return bound.equal(nb::float_(beyond_uint64)) ? beyond_uint64 : to_array_like(bound);
}

Buffer integers(const Generator& self, const ArrayLike& low, const ArrayLike& high,
                const OptionalShape& size, const AnyObject& dtype, bool endpoint) {
    const numpy::ArrayLike first = high.is_none() ? numpy::ArrayLike(0) : to_bound(low);
    const numpy::ArrayLike end = to_bound(high.is_none() ? low : high);
    const numpy::random::IntegerOptions options{to_size(size), to_optional_scalar(dtype), endpoint};
    return without_gil([&] { return self.integers(first, end, options); });
}

Buffer permutation(const Generator& self, const ArrayLike& x, std::int64_t axis) {
    if (is_one_integer(x)) {
        const std::uint64_t count = to_count(x, "x");
        return without_gil([&] { return self.permutation(count); });
    }
    const Buffer items = to_buffer_for(self, x);
    return without_gil([&] { return self.permutation(items, axis); });
}

Buffer choice(const Generator& self, const ArrayLike& a, const OptionalShape& size, bool replace,
              const ArrayLike& p, std::int64_t axis, bool /*shuffle*/) {
    const numpy::random::ChoiceOptions options{
        to_size(size), replace, p.is_none() ? std::nullopt : std::optional(to_buffer_for(self, p)),
        axis};
    if (is_one_integer(a)) {
        const std::uint64_t count = to_count(a, "a");
        return without_gil([&] { return self.choice(count, options); });
    }
    const Buffer items = to_buffer_for(self, a);
    return without_gil([&] { return self.choice(items, options); });
}

}  // namespace

void bind_random(nb::module_& xp, BufferClass& /*buffer*/) {
    nb::module_ random = xp.def_submodule("random", "Random numbers that are made on the device.");
    nb::class_<Generator> generator(
        random, "Generator",
        "A sequence of random numbers, with the same bits on every device. Make one with "
        "`default_rng`. In a graph, each replay continues the sequence.");
    bind_standard(generator, "random", &Generator::random,
                  "Floats from 0 up to, but not including, 1.");
    bind_standard(generator, "standard_normal", &Generator::standard_normal,
                  "Normal numbers with mean 0 and standard deviation 1.");
    bind_standard(generator, "standard_exponential", &Generator::standard_exponential,
                  "Exponential numbers with mean 1.");
    bind_parametric(generator, "uniform", &Generator::uniform, "low", "high",
                    "Floats from `low` up to `high`.");
    bind_parametric(generator, "normal", &Generator::normal, "loc", "scale",
                    "Normal numbers with mean `loc` and standard deviation `scale`.");
    generator
        .def("exponential", exponential, "scale"_a = 1.0, "size"_a = nb::none(), nb::kw_only(),
             "dtype"_a = nb::none(), "Exponential numbers with mean `scale`.")
        .def("integers", integers, "low"_a, "high"_a = nb::none(), "size"_a = nb::none(),
             "dtype"_a = nb::none(), "endpoint"_a = false,
             "Integers from `low` up to `high`, or from 0 up to `low`, each equally likely.")
        .def("permutation", permutation, "x"_a, "axis"_a = 0,
             "A copy of an array in a random order, or `arange(x)` in one.")
        .def("shuffle", &Generator::shuffle, "x"_a, "axis"_a = 0, ReleasesGil(),
             "Puts a Buffer in a random order, in place.")
        .def("choice", choice, "a"_a, "size"_a = nb::none(), "replace"_a = true, "p"_a = nb::none(),
             "axis"_a = 0, "shuffle"_a = true,
             "Items of an array, or of `arange(a)`, with the probabilities `p`, in a random order.")
        .def_prop_ro("device", &Generator::device);
    random.def("default_rng", default_rng, "seed"_a = nb::none(), nb::kw_only(),
               "device"_a = nb::none(),
               "A Generator from an integer of any size, a sequence of them or a SeedSequence, or "
               "else from the system's entropy.");
}

}  // namespace pumice::python
