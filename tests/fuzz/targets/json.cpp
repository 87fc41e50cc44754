// JSON values: read, written again, and packed into each member of a block.

#include "pumice/json.hpp"

#include <vector>

#include "fuzz/targets/targets.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"

namespace pumice::fuzz {
namespace {

void pack(const TypePtr& type, const Value& value) {
    const layout::Packing packing(type, value, "value");
    std::vector<std::byte> bytes(packing.size());
    packing.write(0, bytes);
}

}  // namespace

bool json(std::string_view input) {
    Value value = 0;
    if (!accepts([&] { value = parse_json(input); })) return false;
    promise(accepts([&] {
                const std::string text = to_json(value);
                promise(to_json(parse_json(text)) == text, "JSON reads back the same");
            }),
            "what was read can be written, and read again");

    accepts([&] { pack(layout::buffer_type(value), value); });
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return true;
    accepts([&] { pack(sample_block(), value); });
    for (const auto& entry : *record) {
        accepts([&] { pack(Layout(sample_block(), "")[entry.first].type(), entry.second); });
    }
    return true;
}

}  // namespace pumice::fuzz
