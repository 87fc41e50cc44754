// Tables: read with no type, and as each member of a block.

#include "pumice/csv.hpp"

#include "fuzz/targets/targets.hpp"

namespace pumice::fuzz {

bool csv(std::string_view input) {
    bool accepted = false;
    const auto read = [&](const CsvOptions& options) {
        accepted |= accepts([&] {
            const std::uint64_t count = parse_csv(input, "table", options).values.count();
            promise(count > 0 && count <= input.size(), "each value has a cell");
        });
    };
    read({});
    read({.columns = {"id"}});
    for (const Member& member : sample_block()->members)
        read({.type = member.type, .name = member.name});
    return accepted;
}

}  // namespace pumice::fuzz
