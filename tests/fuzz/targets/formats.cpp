// Fuzzes the parser of printf formats. Each byte before the first line break encodes an argument's
// type, and the rest is the format.

#include <vector>

#include "fuzz/targets/targets.hpp"
#include "spirv/passes/probes/print_format.hpp"
#include "support/utf8.hpp"

namespace pumice::fuzz {

bool formats(std::string_view input) {
    using spirv::PrintArgument;
    const std::string_view types = input.substr(0, input.find('\n'));
    std::vector<PrintArgument> arguments;
    for (const unsigned char code : types) {
        PrintArgument& it = arguments.emplace_back();
        it.kind = static_cast<PrintArgument::Kind>(code % 8 % 7);
        if (it.kind == PrintArgument::Kind::string) {
            it.text = "d\u00e9j\u00e0 %s";
        } else if (it.kind == PrintArgument::Kind::pointer) {
            it.bits = 64;
        } else {
            if (it.kind != PrintArgument::Kind::boolean) it.bits = 8U << (code / 8 % 4);
            it.components = 1 + (code / 32 % 4);
        }
    }
    return accepts([&] {
        const spirv::PrintFormat format(text::valid_utf8(input.substr(types.size())), arguments,
                                        "f");
        promise(format.words() <= 2 * spirv::max_print_numbers, "a message has a bounded size");
        for (const std::uint32_t word : {0U, 0x7FEFFFFFU, 0x80000000U, 0xFFFFFFFFU, 0xD800U}) {
            const std::string text = format.text(std::vector(format.words(), word));
            promise(text == text::valid_utf8(text), "a message is UTF-8");
        }
    });
}

}  // namespace pumice::fuzz
