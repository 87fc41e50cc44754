// Moves data through seeded random views, and compares the whole memory with a model on the host.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/shapes.hpp"

namespace pumice {
namespace {

using layout::Strided;
using ByteVector = std::vector<std::uint8_t>;

/// Returns the offset of each element of a view, in row-major order.
std::vector<std::int64_t> offsets_of(const Strided& view) {
    std::vector<std::int64_t> offsets{view.offset};
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        std::vector<std::int64_t> next;
        for (const std::int64_t offset : offsets) {
            for (std::int64_t i = 0; i < static_cast<std::int64_t>(view.shape[axis]); ++i)
                next.push_back(offset + (i * view.strides[axis]));
        }
        offsets = next;
    }
    return offsets;
}

/// A Model is a Buffer of random bytes together with the bytes that it should hold.
class Model {
public:
    Model(const TypePtr& element, std::uint64_t size)
        : element_(element),
          bytes_(random_bytes(size)),
          buffer_(std::as_bytes(std::span(bytes_))) {}

    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
    ByteVector random_bytes(std::uint64_t size) {
        ByteVector bytes(size);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random_()); });
        return bytes;
    }

    /// Returns a view with its axes permuted, stepped and reversed, at any byte if `unaligned`.
    Strided random_view(const Shape& shape, bool unaligned, std::uint64_t most_step = 2) {
        std::vector<std::size_t> order(shape.size());
        std::iota(order.begin(), order.end(), 0);
        if (below(2) == 0) std::ranges::shuffle(order, random_);
        Strided view{shape, Strides(shape.size())};
        std::uint64_t reach = element_->size;
        for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
            reach *= 1 + below(most_step);
            view.strides[*axis] = static_cast<std::int64_t>(reach) * (below(4) == 0 ? -1 : 1);
            reach *= std::max<std::uint64_t>(shape[*axis], 1);
        }
        const std::uint64_t start = below(8) * (unaligned ? 1 : element_->size);
        view.offset =
            static_cast<std::int64_t>(start) - layout::span_of(view, element_->size).begin;
        return view;
    }

    Buffer at(const Strided& view) const {
        return runtime::strided_view_of(buffer_.view({}, element_), view);
    }
    ByteVector gather(const Strided& view) const {
        ByteVector packed;
        for (const std::int64_t offset : offsets_of(view)) {
            const auto first = bytes_.begin() + offset;
            packed.insert(packed.end(), first, first + static_cast<std::int64_t>(element_->size));
        }
        return packed;
    }
    void scatter(const ByteVector& packed, const Strided& view) {
        std::uint64_t from = 0;
        for (const std::int64_t offset : offsets_of(view)) {
            std::memcpy(bytes_.data() + offset, &packed[from % packed.size()], element_->size);
            from += element_->size;
        }
    }
    bool agrees() const { return buffer_.read().to_vector<std::uint8_t>() == bytes_; }

private:
    std::mt19937 random_{14};  // NOLINT(bugprone-random-generator-seed): the test is repeatable.
    TypePtr element_;
    ByteVector bytes_;
    Buffer buffer_;
};

ByteVector bytes_of(const Array& array) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(array.data);
    return {first, first + (array.count() * array.element->size)};
}

std::vector<TypePtr> element_types() {
    return {type_of<std::uint8_t>(), type_of<std::uint16_t>(), type_of<std::uint32_t>(),
            type_of<std::uint64_t>(),
            struct_type({{"a", 0, type_of<std::uint8_t>()}, {"b", 1, type_of<std::uint16_t>()}})};
}

TEST(Views, MoveOnlyTheirOwnBytes) {
    for (const TypePtr& element : element_types()) {
        Model model(element, 1 << 14);
        for (int turn = 0; turn < 60; ++turn) {
            SCOPED_TRACE(element->name + ", turn " + std::to_string(turn));
            Shape shape(model.below(4));
            for (std::uint64_t& length : shape) length = model.below(7);
            const Strided to = model.random_view(shape, turn % 3 == 0);
            Strided from = model.random_view(shape, turn % 3 == 0);
            if (turn % 5 == 0 && !shape.empty()) from.strides[model.below(shape.size())] = 0;
            const Buffer source = model.at(from), target = model.at(to);

            const ByteVector expected = model.gather(from);
            EXPECT_EQ(bytes_of(source.read()), expected);
            EXPECT_EQ(bytes_of(source.read_async().result()), expected);
            EXPECT_EQ(bytes_of(Buffer(source).read()), expected);
            EXPECT_EQ(bytes_of(Buffer::deserialize(source.serialize()).read()), expected);
            target.copy_from(source);
            model.scatter(expected, to);
            ASSERT_TRUE(model.agrees());

            target.clear();
            model.scatter(ByteVector(element->size), to);
            ASSERT_TRUE(model.agrees());

            if (element->kind == Type::Kind::scalar) {
                target.write(201);
                ByteVector number(element->size);
                number[0] = 201;
                model.scatter(number, to);
                ASSERT_TRUE(model.agrees());
            }

            const ByteVector fresh = model.random_bytes(product(shape) * element->size);
            const Array values = Array::view(fresh.data(), element, shape);
            if (turn % 2 == 0) {
                target.write(values);
            } else {
                target.update([&](const Array& contents) { values.copy_to(contents); });
            }
            model.scatter(fresh, to);
            ASSERT_TRUE(model.agrees());
        }
    }
}

TEST(Views, MayBeWideOrHaveManyAxes) {
    Model model(type_of<std::uint32_t>(), 1 << 19);
    for (const Shape& shape : {Shape{150, 200}, Shape(11, 2), Shape(11, 2), Shape(11, 2)}) {
        const std::uint64_t most_step = shape.size() == 2 ? 2 : 1;
        const Strided from = model.random_view(shape, false, most_step);
        const Strided to = model.random_view(shape, false, most_step);
        EXPECT_EQ(bytes_of(model.at(from).read()), model.gather(from));
        runtime::copy_elements(model.at(from), model.at(to));
        model.scatter(model.gather(from), to);
        ASSERT_TRUE(model.agrees());
    }
}

TEST(Views, GiveViewsOfTheirElementsAndMembers) {
    Model model(element_types().back(), 1 << 10);
    const Strided view{{4, 5}, {-3, 24}, 12};
    const Buffer table = model.at(view);
    EXPECT_EQ(bytes_of(table.at(2).read()), model.gather({{5}, {24}, 6}));
    EXPECT_EQ(bytes_of(table.slice(1, 2, 2).read()), model.gather({{2, 5}, {-6, 24}, 9}));
    const ByteVector row = model.gather({{5}, {24}, 3});
    EXPECT_EQ(bytes_of(table.member("[3].a").read()),
              (ByteVector{row[0], row[3], row[6], row[9], row[12]}));
    EXPECT_EQ(bytes_of(table.member("b[3][1]").read()), (ByteVector{row[4], row[5]}));
    EXPECT_EQ(table.size(), 60);
    EXPECT_FALSE(table.member("a").overlaps(table.member("b")));
    EXPECT_TRUE(table.member("b").overlaps(table.at(0)));
    EXPECT_THROW(table.at(4), BindingError);
    EXPECT_THROW(table.as_bytes(), BindingError);
    EXPECT_THROW(table.address(), BindingError);
    EXPECT_THROW(model.at({{2}, {0}, 0}).clear(), ValueError);
}

TEST(Views, AreCopiedAgainByEachReplay) {
    Model model(type_of<std::uint16_t>(), 1 << 10);
    const Strided from{{9, 3}, {2, 20}, 0}, to{{9, 3}, {-12, 2}, 110};
    const Graph graph = record([&] { model.at(to).copy_from(model.at(from)); });
    for (int turn = 0; turn < 3; ++turn) {
        graph.replay();
        model.scatter(model.gather(from), to);
        ASSERT_TRUE(model.agrees());
    }
}

}  // namespace
}  // namespace pumice
