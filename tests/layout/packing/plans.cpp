// Plans against a reference that moves one scalar at a time, on pieces cut anywhere.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "layout/helpers.hpp"
#include "layout/packing/small_floats.hpp"
#include "layout/types/shapes.hpp"

namespace pumice::test {
namespace {

using testing::ElementsAre;

/// Calls `visit(scalar, a, b)` for each scalar of a device type and the same one of a host type.
template <class Visit>
void each_scalar(const TypePtr& device, std::uint64_t a, const TypePtr& host, std::uint64_t b,
                 const Visit& visit) {
    if (device->kind == Type::Kind::scalar) visit(*device, a, *host, b);
    for (const Member& member : device->members) {
        const Member& field = *layout::find_member(*host, member.name);
        each_scalar(member.type, a + member.offset, field.type, b + field.offset, visit);
    }
    for (std::uint64_t i = 0; i < device->count; ++i) {
        each_scalar(device->element, a + (i * device->stride), host->element,
                    b + (i * host->stride), visit);
    }
}

/// Stores a number from 0 to 127, which every type here holds.
void store(const Type& type, std::byte* to, unsigned number) {
    std::uint64_t bits = type.scalar == Scalar::boolean ? number % 2 : number;
    if (type.scalar == Scalar::f32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(number));
    if (type.scalar == Scalar::f64)
        bits = std::bit_cast<std::uint64_t>(static_cast<double>(number));
    std::memcpy(to, &bits, type.size);
    if (type.swapped) std::reverse(to, to + type.size);
}

/// Makes a device type and a host type for the same values, with any gaps and member order.
class Pairs {
public:
    explicit Pairs(unsigned seed) : random_(seed), converts_(seed % 2 == 0) {}

    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

    std::pair<TypePtr, TypePtr> element(int depth) {
        if (depth == 0 || below(4) == 0) return scalars();
        std::vector<Member> device;
        std::vector<Member> host;
        for (std::uint64_t i = 0, count = 2 + below(3); i < count; ++i) {
            auto [a, b] = element(depth - 1);
            if (below(2) == 0) {
                const std::uint64_t length = 1 + below(4);
                a = array_type(a, length, a->size + gap());
                b = array_type(b, length, b->size + gap());
            }
            device.push_back({std::to_string(i), 0, a});
            host.push_back({std::to_string(i), 0, b});
        }
        if (below(2) == 0) std::ranges::shuffle(host, random_);
        // A gap of its own in front keeps the two apart: equal layouts are copied with their
        // padding.
        return {lay_out(device, 0), lay_out(host, 9)};
    }

    std::uint64_t gap() { return below(2) * below(8); }

private:
    std::pair<TypePtr, TypePtr> scalars() {
        const std::vector<std::vector<Scalar>> kinds{
            {Scalar::f32, Scalar::f64},
            {Scalar::i8, Scalar::u8, Scalar::i16, Scalar::u16, Scalar::i32, Scalar::u32,
             Scalar::i64, Scalar::u64}};
        if (below(8) == 0)
            return {scalar_type(Scalar::boolean, {.size = 4}), scalar_type(Scalar::boolean)};
        const auto& kind = kinds[below(2)];
        const Scalar device = kind[below(kind.size())];
        const Scalar host = converts_ ? kind[below(kind.size())] : device;
        return {scalar_type(device), scalar_type(host, {.swapped = below(4) == 0})};
    }

    TypePtr lay_out(std::vector<Member> members, std::uint64_t offset) {
        for (Member& member : members) {
            member.offset = offset;
            offset += member.type->size + gap();
        }
        return struct_type(std::move(members), offset);
    }

    std::mt19937_64 random_;
    bool converts_;
};

TEST(Plan, MovesEveryScalarWhereverThePiecesAreCut) {
    for (unsigned seed = 0; seed < 160; ++seed) {
        SCOPED_TRACE(seed);
        Pairs pairs(seed);
        const auto [device_element, host_element] =
            pairs.element(1 + static_cast<int>(seed % 3 == 0));
        // Long arrays take another path than short ones.
        const std::uint64_t stride = device_element->size + pairs.gap();
        const std::uint64_t count =
            seed % 5 < 2 ? (140'000 / stride) + pairs.below(50) : pairs.below(300);
        const TypePtr device = array_type(device_element, count, stride);
        const TypePtr host = array_type(host_element, count, host_element->size + pairs.gap());

        std::vector<std::byte> expected(device->size);
        std::vector<std::byte> memory(host->extent, std::byte{0xCD});
        each_scalar(device, 0, host, 0,
                    [&](const Type& a, std::uint64_t at, const Type& b, std::uint64_t from) {
                        const auto number = static_cast<unsigned>(pairs.below(128));
                        store(a, &expected[at], number);
                        store(b, &memory[from], number);
                    });

        const layout::Packing packing(device, Array::view(memory.data(), host, {}), "data");
        std::vector<std::byte> bytes(packing.size(), std::byte{0xAB});
        for (std::uint64_t at = 0, size = 0; at < bytes.size(); at += size) {
            size = std::min(bytes.size() - at, 1 + pairs.below(pairs.below(2) == 0 ? 40 : 40'000));
            packing.write(at, std::span(bytes).subspan(at, size));
        }
        ASSERT_TRUE(bytes == expected);

        std::vector<std::byte> back(memory.size(), std::byte{0xCD});
        const layout::Unpacking unpacking(device, Array::view(back.data(), host, {}), "data");
        for (std::uint64_t end = bytes.size(), at = 0; end > 0; end = at) {
            at = (end - 1 - pairs.below(std::min<std::uint64_t>(end, 2000))) / 16 * 16;
            unpacking.read(at, std::span(bytes).subspan(at, end - at));
        }
        ASSERT_TRUE(back == memory);
    }
}

TEST(Plan, TransposesLargeArrays) {
    constexpr std::uint64_t rows = 301;
    constexpr std::uint64_t columns = 333;
    std::vector<std::uint32_t> numbers(rows * columns);
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto result =
        Array::of(numbers, {rows, columns}, {4, 4 * rows}).to_vector<std::uint32_t>();
    std::vector<std::uint32_t> expected = numbers;
    for (std::uint32_t& i : expected) i = (i % columns * rows) + (i / columns);
    EXPECT_TRUE(result == expected);
}

TEST(Plan, ReadsAnArrayWhenItRuns) {
    std::vector<std::int64_t> numbers{1, 2, 3};
    const layout::Packing packing(array_type(u32, {}, 4), numbers, "data");
    numbers[1] = 7;
    std::array<std::uint32_t, 4> words{9, 9, 9, 9};
    packing.write(0, std::as_writable_bytes(std::span(words)));
    EXPECT_THAT(words, ElementsAre(1, 7, 3, 0));
    numbers[2] = -1;
    EXPECT_FAULT(BindingError, packing.recheck(),
                 "'data[2]' expects uint32 (0 to 4294967295), but got -1");
}

TEST(Plan, ChecksABroadcastArrayOnce) {
    const std::array<std::int64_t, 1> one{5};
    EXPECT_EQ(
        layout::Packing(array_type(u32, {}, 4), Array::of(one, {1ULL << 44U}, {0}), "a").size(),
        1ULL << 46U);
    EXPECT_FAULT(LimitError,
                 layout::Packing(array_type(u32, {}, 64), Array::of(one, {1ULL << 44U}, {0}), "a"),
                 "256 TiB");
}

TEST(Plan, TakesBytesAsTheyAre) {
    const std::vector<std::byte> bytes(16 + 32 + 20, std::byte{1});
    const layout::Packing packing(scene, bytes, "data");
    EXPECT_EQ(packing.count(), 2);
    EXPECT_EQ(packing.size(), 80);
    EXPECT_FAULT(BindingError, packed(scene, std::span(bytes).first(15)), "at least 16 bytes");
}

TEST(Plan, AsksForTheAddressOfAResource) {
    const TypePtr block =
        struct_type({{"raw", 0, pointer_type(f32)}, {"next", 8, pointer_type(f32)}});
    const layout::Packing packing(block, Record{{"raw", 64}, {"next", Resource(nullptr)}}, "node",
                                  [](const Resource&, const Type&, std::string_view path) {
                                      return path == "node.next" ? 4096U : 0U;
                                  });
    std::array<std::uint64_t, 2> words{};
    packing.write(0, std::as_writable_bytes(std::span(words)));
    EXPECT_THAT(words, ElementsAre(64, 4096));
}

/// Every value survives, and a number between two neighbours goes to the nearer, or the even one.
template <class Format>
void check_rounding(Scalar scalar, float greatest) {
    using Bits = Format::Bits;
    EXPECT_EQ(Format::decode(Format::overflow - 1), greatest);
    std::vector<double> numbers;
    std::vector<Bits> expected;
    const auto add = [&](double number, unsigned code) {
        numbers.insert(numbers.end(), {number, -number});
        expected.insert(expected.end(),
                        {static_cast<Bits>(code), static_cast<Bits>(code | (Format::nan + 1))});
    };
    for (unsigned code = 0; code + 1 < Format::overflow; ++code) {
        const double low = Format::decode(code);
        const double middle = (low + Format::decode(code + 1)) / 2;
        add(low, code);
        add(middle, code + (code % 2));
        if (low < std::numeric_limits<float>::min()) continue;
        add(std::nextafter(middle, 0.), code);
        add(std::nextafter(middle, 1e300), code + 1);
    }
    add(1e300, Format::overflow);
    EXPECT_TRUE(packed<Bits>(array_type(scalar_type(scalar), {}, sizeof(Bits)), numbers) ==
                expected);
    EXPECT_TRUE(std::isnan(Format::decode(packed<Bits>(scalar_type(scalar), std::nan("")).at(0))));
}

TEST(SmallFloat, RoundsOnceToTheNearest) {
    check_rounding<layout::Half>(Scalar::f16, 65504);
    check_rounding<layout::BFloat16>(Scalar::bf16, 0x1.FEp127F);
    check_rounding<layout::Float8E4M3>(Scalar::f8e4m3, 448);
    check_rounding<layout::Float8E5M2>(Scalar::f8e5m2, 57344);
}

}  // namespace
}  // namespace pumice::test
