#include "compile/wgsl/modules.hpp"

#include <system_error>

#include "platform/filesystem.hpp"
#include "support/text.hpp"

namespace pumice::compile::wgsl {
namespace {

constexpr std::string_view folder_argument = "-folder=";

fs::path folder_of(const Source& source, std::size_t index) {
    return index == 0 ? source.path.parent_path() : source.options.include_dirs.at(index - 1);
}

}  // namespace

void record_folders(Source& source) {
    if (source.text.find("::") == std::string::npos) return;
    for (std::size_t index = 0; index <= source.options.include_dirs.size(); ++index) {
        const fs::path given = folder_of(source, index) / ".";
        std::error_code absent;
        const fs::path found = fs::canonical(given, absent);
        source.options.slang.arguments.push_back(
            text::cat(folder_argument, fs::portable_text(absent ? given : found)));
    }
}

Modules::Modules(const Source& source)
    : source_(&source), paths_{"", source.name, text::cat("<wrapper of ", source.name, ">")} {
    for (const std::string& it : source.options.slang.arguments) {
        if (it.starts_with(folder_argument))
            true_folders_.emplace_back(it.substr(folder_argument.size()));
    }
    if (!true_folders_.empty() && !source.path.empty())
        numbers_[(true_folders_[0] / source.path.filename()).lexically_normal()] = main_file;
}

FileFinder Modules::finder() {
    const auto find = [](void* context, std::size_t folder, const char* path, std::size_t size,
                         FoundFile* found) {
        auto* self = static_cast<Modules*>(context);
        try {
            *found = self->find(folder, {path, size});
        } catch (...) {
            // An exception must not unwind through Rust.
            if (!self->failure_) self->failure_ = std::current_exception();
        }
        return found->text != nullptr;
    };
    return {.context = this, .find = find, .folders = 1 + source_->options.include_dirs.size()};
}

void Modules::rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
}

FoundFile Modules::find(std::size_t folder, std::string_view relative) {
    const fs::path path = fs::normal(folder_of(*source_, folder) / relative);
    const fs::path true_path = folder < true_folders_.size()
                                   ? (true_folders_[folder] / relative).lexically_normal()
                                   : path;
    // The Rust library already has the text of a file that it has found before.
    if (const auto known = numbers_.find(true_path); known != numbers_.end())
        return {.number = known->second, .text = ""};
    const std::string* text = source_->files->read(path);
    if (text == nullptr) return {};
    numbers_[true_path] = paths_.size();
    paths_.push_back(path.string());
    return {.number = paths_.size() - 1, .text = text->data(), .size = text->size()};
}

std::string Modules::describe(std::size_t file, Diagnostic diagnostic) const {
    if (file == wrapper_file) {
        const Source wrapper{
            .name = paths_[file], .path = {}, .text = source_->wrapper, .options = {}};
        return wrapper.describe(diagnostic);
    }
    diagnostic.file = paths_.at(file);
    return source_->describe(diagnostic);
}

void Modules::name_files(spirv::Module& module) const {
    for (spirv::Instruction& it : module.debug) {
        if (it.op == spv::Op::OpString) it.operands = spirv::string_words(paths_[main_file]);
    }
    std::map<std::size_t, spirv::Id> names;
    for (spirv::Instruction& it : module.code) {
        if (it.op != spv::Op::OpLine) continue;
        if (it[0] == wrapper_file) it.operands = {main_file, 0, 0};
        spirv::Id& name = names[it[0]];
        if (name == 0) {
            name = module.new_id();
            module.insert(module.debug, module.debug.begin(),
                          {.op = spv::Op::OpString,
                           .result = name,
                           .operands = spirv::string_words(paths_.at(it[0]))});
        }
        it.operands[0] = name;
    }
}

}  // namespace pumice::compile::wgsl
