// A shader has two kinds of entry in the disk cache. Its CacheManifest is keyed on the source and
// the options, and lists the files that the compiler tried to read: it is valid while none of them
// has changed, appeared or disappeared. Each Program is keyed on all of that, and on its Request.

#include "compile/cached_unit.hpp"

#include <mutex>

#include "compile/archive.hpp"
#include "compile/languages.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "support/cache.hpp"

namespace pumice::compile {
namespace {

std::string hash_of(const Files::Contents& contents) {
    cache::Key key("files");
    for (const auto& [path, content] : contents) {
        key.add(path).add(content ? 1 : 0);
        if (content) key.add(*content);
    }
    return key.digits();
}

cache::Key key_of(const Source& source) {
    cache::Key key("shader");
    key.add(to_bytes(source)).add(source.wrapper).add(spirv::validator_version());
    // naga needs no version here: it is linked into pumice, whose build id is in every key.
    if (source.language == Language::glsl) key.add(glsl_compiler_version());
    if (source.language == Language::slang || source.language == Language::hlsl) {
        key.add(slang_compiler_version());
    }
    return key;
}

/// A Unit that looks up each Program in the disk cache, and compiles the source at the first miss.
class CachedUnit final : public Unit {
public:
    CachedUnit(Source source, cache::Key key, CacheManifest manifest,
               std::shared_ptr<const Unit> compiled)
        : Unit(std::move(source)),
          key_(key.add(manifest.files_hash)),
          interface_(std::move(manifest.interface)),
          compiled_(std::move(compiled)) {}

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        const auto& [entry, stage, constants, target] = request;
        cache::Key key = key_;
        key.add(entry).add(name_of(stage)).add(to_bytes(target));
        const auto values = spirv::constant_bits(interface_.constants, constants, name());
        for (std::size_t index = 0; index < values.size(); ++index) {
            if (const auto& bits = values[index]) key.add(index).add(*bits);
        }
        if (const auto bytes = cache::load(key)) return from_bytes<spirv::Program>(*bytes);
        spirv::Program made = compiled().program(request);
        cache::store(key, to_bytes(made));
        return made;
    }

    spirv::Words module(std::string_view entry, const Record& constants) const override {
        return compiled().module(entry, constants);
    }

    Overloads functions(const FunctionQuery& query) const override {
        return compiled().functions(query);
    }

private:
    const Unit& compiled() const {
        const std::scoped_lock lock(mutex_);
        if (!compiled_) compiled_ = compile_uncached(source());
        return *compiled_;
    }

    cache::Key key_;
    Interface interface_;
    mutable std::mutex mutex_;
    mutable std::shared_ptr<const Unit> compiled_;
};

/// Reads the files that a manifest lists. Returns null if any of them has changed.
std::shared_ptr<Files> unchanged_files(const CacheManifest& manifest, const Source& source) {
    // Read into a new Files, so that a stale manifest adds nothing to the shader's dependencies.
    auto files = source.files->is_snapshot() ? source.files : std::make_shared<Files>();
    try {
        for (const std::string& path : manifest.paths) files->read(path);
    } catch (const Error&) {
        return nullptr;  // The compiler will report it, if the shader still includes that file.
    }
    return hash_of(files->contents()) == manifest.files_hash ? files : nullptr;
}

}  // namespace

std::shared_ptr<const Unit> compile_cached(Source source) {
    if (!cache::enabled()) return compile_uncached(std::move(source));
    const cache::Key key = key_of(source);
    if (const auto bytes = cache::load(key)) {
        auto manifest = from_bytes<CacheManifest>(*bytes);
        if (auto files = unchanged_files(manifest, source)) {
            source.files = std::move(files);
            return std::make_shared<CachedUnit>(std::move(source), key, std::move(manifest),
                                                nullptr);
        }
    }

    std::shared_ptr<const Unit> compiled = compile_uncached(source);
    const Files::Contents contents = source.files->contents();
    CacheManifest manifest{{}, hash_of(contents), compiled->interface()};
    for (const auto& [path, content] : contents) manifest.paths.push_back(path);
    cache::store(key, to_bytes(manifest));
    return std::make_shared<CachedUnit>(std::move(source), key, std::move(manifest),
                                        std::move(compiled));
}

}  // namespace pumice::compile
