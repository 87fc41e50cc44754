// `pumice compile`: checks a shader, and writes its SPIR-V.

#include <algorithm>
#include <filesystem>
#include <span>

#include "command.hpp"
#include "options.hpp"
#include "output.hpp"
#include "platform/filesystem.hpp"

namespace pumice::cli {
namespace {

class Compile : public Command {
public:
    void declare(Arguments& arguments) override {
        shader_.declare(arguments);
        entry_.declare(arguments);
        arguments.push_back(
            {"-o,--output", "FILE", &output_, "Where to write; without it, only check the shader"});
    }

    int run() override {
        std::error_code missing;
        if (fs::equivalent(shader_.path, output_, missing)) {
            throw UsageError("--output would replace the shader itself, '" + output_ + "'.");
        }
        const Record constants = entry_.constants();
        const Shader shader = shader_.load();
        // SPIR-V needs a value for every constant, but a mere check must not demand them.
        const auto has_default = [](const Constant& it) { return it.default_value.has_value(); };
        if (output_.empty() && constants.empty() && entry_.name.empty() &&
            !std::ranges::all_of(shader.interface().constants, has_default)) {
            return 0;
        }
        const std::vector<std::uint32_t> words = shader.spirv(entry_.name, constants);
        if (!output_.empty()) save_file(output_, std::as_bytes(std::span(words)));
        return 0;
    }

private:
    ShaderArguments shader_;
    EntryArguments entry_;
    std::string output_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<Compile>(); }

}  // namespace pumice::cli
