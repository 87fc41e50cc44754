#include "compile/slang/session.hpp"

#include <algorithm>
#include <exception>
#include <functional>
#include <set>
#include <utility>

#include "compile/large_stack.hpp"
#include "compile/slang/file_system.hpp"
#include "compile/slang/hlsl/adapter.hpp"
#include "compile/slang/hlsl/counters.hpp"
#include "compile/slang/hlsl/kernels.hpp"
#include "compile/slang/library.hpp"
#include "compile/slang/mentions.hpp"
#include "compile/slang/options.hpp"
#include "compile/slang/types.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/dead_code.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Component = slang::IComponentType;

/// Removes the boilerplate that Slang appends after every error.
std::string without_epilogue(std::string messages) {
    const std::size_t end = messages.find("error[E39999]: import failed due to compilation error");
    if (end != std::string::npos && end != 0) messages.erase(end);
    return trimmed(messages);
}

std::vector<Component*> pointers(const std::vector<Owned<Component>>& owners) {
    std::vector<Component*> components(owners.size());
    std::ranges::transform(owners, components.begin(), [](const auto& one) { return one.get(); });
    return components;
}

std::vector<Owned<slang::IEntryPoint>> entry_points_of(slang::IModule& module) {
    std::vector<Owned<slang::IEntryPoint>> entries;
    for (SlangInt32 i = 0; i < module.getDefinedEntryPointCount(); ++i)
        module.getDefinedEntryPoint(i, OutPointer(entries.emplace_back()));
    return entries;
}

const char* name_of(slang::IEntryPoint& entry) { return entry.getFunctionReflection()->getName(); }

/// A Slang session that has loaded and checked one source, and can generate code for its entry
/// points.
class Session {
public:
    explicit Session(hlsl::Adapter& adapter)
        : slang_(adapter.adds_conversions()),
          source_(&adapter.source()),
          files_(adapter),
          configured_(create_session(slang_, *source_, files_)),
          session_(configured_.session.get()) {
        for (const auto& [name, text] : adapter.modules()) {
            check(session_->loadModuleFromSourceString(name.c_str(), name.c_str(), text.c_str(),
                                                       OutPointer(messages_)) != nullptr,
                  cat("load the module ", name));
        }
        load();
        for (const std::string& name : options().entry_points) {
            add_entry(named_entry(name), name.find('<') != std::string::npos);
        }
        if (options().entry_points.empty()) find_entries();
        conform();
    }

    /// What Slang said as it checked the source. A caller may reword it for the output.
    std::string& warnings() { return warnings_; }

    /// Generates a module for each entry point.
    SlangOutput each() {
        SlangOutput output{.implementations = implementations_, .warnings = warnings_};
        for (const Owned<Component>& entry : entries_) {
            SlangEntry& made = output.entries.emplace_back(generate({entry.get()}));
            if (called_entries_.empty()) continue;
            spirv::Module module(made.code);
            spirv::keep_only_entry_point(module, made.layout.entry.name, made.layout.entry.stage);
            made.code = module.words();
        }
        hlsl::separate_counters(output.entries, source_->name);
        return output;
    }

    /// Generates one module with all the entry points.
    SlangEntry together() {
        if (unmarked_) reject_calls_with_uniforms(each().entries);
        SlangEntry whole = generate(pointers(entries_));
        hlsl::separate_counters({&whole, 1}, source_->name);
        return whole;
    }

    slang::ISession& session() const { return *session_; }
    slang::IModule& module() const { return *module_; }

private:
    const SlangOptions& options() const { return source_->options.slang; }

    [[noreturn]] void fail(std::string_view message) const {
        files_.rethrow();
        throw CompileError(cat(source_->name, ": error: ", message));
    }

    /// Throws a CompileError with the contents of `messages_` if a call to Slang has failed.
    void check(bool succeeded, std::string_view task) {
        if (succeeded) return;
        const std::string messages = without_epilogue(text_of(messages_));
        fail(cat("cannot ", task, messages.empty() ? "." : ":\n", messages));
    }
    void check(SlangResult result, std::string_view task) { check(SLANG_SUCCEEDED(result), task); }

    /// Fails if one entry point calls another that has uniform parameters. Slang crashes when it
    /// puts both in one module.
    void reject_calls_with_uniforms(const std::vector<SlangEntry>& entries) const {
        std::set<std::string> called;
        for (const SlangEntry& entry : entries) {
            const spirv::Module module(entry.code);
            for (const spirv::Instruction& it : module.code) {
                if (it.op == spv::Op::OpFunctionCall) called.insert(module.name(it[0]));
            }
        }
        const auto is_own = [](const SlangParameter& it) {
            return it.symbol.starts_with("entryPointParams");
        };
        for (const SlangEntry& entry : entries) {
            const std::string& name = entry.layout.entry.name;
            if (!called.contains(name) || std::ranges::none_of(entry.layout.parameters, is_own))
                continue;
            fail(cat("'", name,
                     "' has uniform parameters and is called by another entry point, so Slang "
                     "cannot put both in one module. Choose one with 'entry' (--entry)."));
        }
    }

    std::string main_path() const {
        return source_->path.empty() ? source_->name : source_->path.string();
    }

    void load() {
        module_ = session_->loadModuleFromSourceString(
            "main", main_path().c_str(), source_->text.c_str(), OutPointer(messages_));
        if (module_ == nullptr) {
            files_.rethrow();
            throw CompileError(without_epilogue(text_of(messages_)));
        }
        warnings_ = text_of(messages_);
        for (const fs::path& library : configured_.libraries) load_library(library);
        const Mentions mentions = read_mentions();
        precise_ = configured_.precise || mentions.may_be_precise();
        marked_ = entry_points_of(*module_);
        allow_calls_to_entry_points(mentions);
        if (options().specialize.empty()) reject_type_parameters();
        module_->addRef();
        parts_.push_back(specialized(Owned<Component>(module_), options().specialize));
    }

    /// Reads the source, the macros and the user's files. Precompiled modules are disassembled.
    Mentions read_mentions() const {
        Mentions mentions;
        mentions.add(source_->text);
        for (const auto& [name, value] : source_->options.defines) mentions.add(value);
        for (const std::string& it : options().arguments) {
            if (it.starts_with("-D")) mentions.add(it);
        }
        bool precompiled = false;
        for (const auto& [path, content] : files_.loaded()) {
            if (path.ends_with(".slang-module")) {
                precompiled = true;
            } else {
                mentions.add(content);
            }
        }
        for (SlangInt i = 0; precompiled && i < session_->getLoadedModuleCount(); ++i) {
            slang::IModule* loaded = session_->getLoadedModule(i);
            Owned<ISlangBlob> listing;
            if (loaded != module_) loaded->disassemble(OutPointer(listing));
            mentions.add(text_of(listing));
        }
        return mentions;
    }

    /// Slang crashes if code calls a function that is marked as an entry point, unless that is
    /// linked as an entry point too. So those of imported modules are linked, and those of the main
    /// module lose their marks, which also lets them have uniform parameters.
    void allow_calls_to_entry_points(const Mentions& mentions) {
        const auto is_called = [&](const auto& entry) {
            return mentions.may_call(name_of(*entry));
        };
        const auto link_called = [&](slang::IModule& module) {
            for (Owned<slang::IEntryPoint>& entry : entry_points_of(module)) {
                if (is_called(entry) && entry->getSpecializationParamCount() == 0)
                    called_entries_.emplace_back(entry.release());
            }
        };
        for (SlangInt i = 0; i < session_->getLoadedModuleCount(); ++i) {
            if (session_->getLoadedModule(i) != module_) link_called(*session_->getLoadedModule(i));
        }
        const bool only_one = marked_.size() == 1 &&
                              std::ranges::all_of(options().entry_points, [&](const auto& name) {
                                  return name == name_of(*marked_[0]);
                              });
        if (only_one || std::ranges::none_of(marked_, is_called)) return;
        unmarked_ = load_without_marks();
        if (!unmarked_) link_called(*module_);
    }

    /// Loads the source again, with an added function as its only entry point, so that Slang marks
    /// no other. Only the deprecated ICompileRequest can do that. Returns false, and changes
    /// nothing, if an entry point cannot then be found by its name, as when that is overloaded.
    bool load_without_marks() {
        constexpr const char* stand_in = "pumice_stand_in_entry_point";
        const std::string text =
            cat(source_->text, "\n\n[numthreads(1, 1, 1)] void ", stand_in, "() {}\n");
        if (SLANG_FAILED(session_->createCompileRequest(OutPointer(request_)))) return false;
        request_->setCompileFlags(SLANG_COMPILE_FLAG_NO_CODEGEN);
        const int unit = request_->addTranslationUnit(SLANG_SOURCE_LANGUAGE_SLANG, "main");
        request_->addTranslationUnitSourceString(unit, main_path().c_str(), text.c_str());
        request_->addEntryPoint(unit, stand_in, SLANG_STAGE_COMPUTE);
        Owned<slang::IModule> module;
        if (SLANG_FAILED(request_->compile())) return false;
        request_->getModule(unit, OutPointer(module));

        std::vector<Owned<slang::IEntryPoint>> entries(marked_.size());
        for (std::size_t i = 0; i < entries.size(); ++i) {
            slang::ProgramLayout* layout = marked_[i]->getLayout();
            if (!module || layout == nullptr) return false;
            module->findAndCheckEntryPoint(name_of(*marked_[i]),
                                           layout->getEntryPointByIndex(0)->getStage(),
                                           OutPointer(entries[i]), OutPointer(messages_));
            if (!entries[i]) return false;
        }
        // The request keeps the module alive.
        module_ = module.get();
        marked_ = std::move(entries);
        return true;
    }

    void reject_type_parameters() const {
        slang::ProgramLayout* layout = module_->getLayout();
        for (unsigned i = 0; i < layout->getTypeParameterCount(); ++i) {
            // Nameless type parameters stand for shader parameters of interface type, which need no
            // argument.
            if (const char* name = layout->getTypeParameterByIndex(i)->getName()) {
                fail(cat("the type_param '", name,
                         "' needs a type. Give it in Slang's option 'specialize'."));
            }
        }
    }

    void load_library(const fs::path& path) {
        const std::string file = fs::portable_text(path);
        ISlangBlob* blob = nullptr;
        if (SLANG_FAILED(files_.loadFile(file.c_str(), &blob))) {
            fail(cat("cannot read the module ", path.string(), "."));
        }
        const std::string name = path.stem().string();
        slang::IModule* library = path.extension() == ".slang-module"
                                      ? session_->loadModuleFromIRBlob(name.c_str(), file.c_str(),
                                                                       blob, OutPointer(messages_))
                                      : session_->loadModuleFromSource(name.c_str(), file.c_str(),
                                                                       blob, OutPointer(messages_));
        check(library != nullptr, cat("load the module ", path.string()));
        library->addRef();
        parts_.emplace_back(library);
    }

    slang::TypeReflection* find_type(const std::string& name) const {
        return module_->getLayout()->findTypeByName(name.c_str());
    }

    slang::TypeReflection* type_named(const std::string& name) const {
        slang::TypeReflection* type = find_type(name);
        if (type == nullptr) fail(cat("there is no type named '", name, "'."));
        return type;
    }

    /// Applies specialization arguments. If there are none, parameters of interface type use
    /// dynamic dispatch.
    Owned<Component> specialized(Owned<Component> generic, const std::vector<std::string>& names) {
        if (names.empty()) return generic;
        if (std::ssize(names) != generic->getSpecializationParamCount()) {
            fail(cat(generic->getSpecializationParamCount(),
                     " specialization arguments are needed, but ", names.size(), " were given (",
                     text::join(names), ")."));
        }
        std::vector<slang::SpecializationArg> arguments;
        for (const std::string& name : names) {
            slang::TypeReflection* type = find_type(name);
            arguments.push_back(type != nullptr ? slang::SpecializationArg::fromType(type)
                                                : slang::SpecializationArg::fromExpr(name.c_str()));
        }
        Owned<Component> result;
        check(generic->specialize(arguments.data(), std::ssize(arguments), OutPointer(result),
                                  OutPointer(messages_)),
              cat("specialize with ", text::join(names)));
        return result;
    }

    Owned<slang::IEntryPoint> named_entry(const std::string& name) {
        Owned<slang::IEntryPoint> entry;
        for (const Owned<slang::IEntryPoint>& marked : marked_) {
            if (name != name_of(*marked)) continue;
            marked->addRef();
            return Owned<slang::IEntryPoint>(marked.get());
        }
        module_->findAndCheckEntryPoint(name.c_str(), SLANG_STAGE_COMPUTE, OutPointer(entry),
                                        OutPointer(messages_));
        check(entry != nullptr, cat("use '", name, "' as an entry point"));
        return entry;
    }

    void add_entry(Owned<slang::IEntryPoint> found, bool has_arguments = false) {
        const bool generic = found->getSpecializationParamCount() != 0;
        Owned<Component> entry(found.release());
        if (generic || !options().entry_points.empty()) {
            entry = specialized(std::move(entry), options().specialize_entry);
        }
        slang::ProgramLayout* layout = entry->getLayout(0, OutPointer(messages_));
        check(layout != nullptr, "lay out an entry point's parameters");
        slang::EntryPointReflection* function = layout->getEntryPointByIndex(0);
        if (generic && !has_arguments && options().specialize_entry.empty() &&
            function->getFunction()->getGenericContainer() != nullptr) {
            fail(cat("'", function->getName(),
                     "' is generic. Give its arguments in Slang's option 'specialize_entry'."));
        }
        const SlangStage stage = function->getStage();
        if (stage == SLANG_STAGE_COMPUTE || stage == SLANG_STAGE_VERTEX ||
            stage == SLANG_STAGE_FRAGMENT) {
            entries_.push_back(std::move(entry));
        }
    }

    void find_entries() {
        for (Owned<slang::IEntryPoint>& entry : std::exchange(marked_, {}))
            add_entry(std::move(entry));
        // GLSL syntax has no attribute that marks an entry point, so look for the usual names.
        for (const char* usual : {"main", "computeMain"}) {
            if (entries_.empty() && module_->getLayout()->findFunctionByName(usual) != nullptr) {
                add_entry(named_entry(usual));
            }
        }
        if (!entries_.empty()) return;
        const std::string text = cat("[numthreads(1, 1, 1)] void ", placeholder_entry, "() {}");
        slang::IModule* placeholder = session_->loadModuleFromSourceString(
            placeholder_entry, placeholder_entry, text.c_str(), OutPointer(messages_));
        check(placeholder != nullptr, "compile a source that has no entry point");
        entries_.emplace_back(entry_points_of(*placeholder).at(0).release());
    }

    void link_conformance(slang::TypeReflection* type, slang::TypeReflection* interface,
                          std::int64_t id) {
        Owned<slang::ITypeConformance> conformance;
        check(session_->createTypeConformanceComponentType(type, interface, OutPointer(conformance),
                                                           id, OutPointer(messages_)),
              cat("link ", SlangType{nullptr, type}.name(), " as an implementation of ",
                  SlangType{nullptr, interface}.name()));
        parts_.emplace_back(conformance.release());
    }

    /// Records a type's id and layout, with which the host packs a value of the interface.
    void note_implementation(slang::TypeReflection* type, slang::TypeReflection* interface,
                             std::int64_t id) {
        Implementation implementation{.interface_name = SlangType{nullptr, interface}.name(),
                                      .id = static_cast<std::uint32_t>(id)};
        if (id < 0) {
            session_->getTypeConformanceWitnessSequentialID(type, interface, &implementation.id);
        }
        const SlangType laid_out{session_->getTypeLayout(type), type};
        const TypePtr data = data_type(laid_out);
        implementation.type = data ? tightly_packed(data) : struct_type({}, 0, laid_out.name());
        implementations_.push_back(std::move(implementation));
    }

    /// Links a conformance given as "Type:Interface" or "Type:Interface=id", and returns the
    /// interface.
    slang::TypeReflection* add_conformance(const std::string& text) {
        std::string unscoped = text;
        text::replace_all(unscoped, "::", "..");
        const std::size_t colon = unscoped.find(':');
        const std::size_t equals = std::min(text.find('='), text.size());
        std::int64_t id = -1;
        bool valid = colon < equals;
        if (equals != text.size()) {
            id = text::parse_number<std::int32_t>(trimmed(text.substr(equals + 1))).value_or(-1);
            valid = valid && id >= 0;
        }
        if (!valid) {
            fail(cat("the conformance '", text, "' is not of the form Type:Interface[=id]."));
        }
        slang::TypeReflection* type = type_named(trimmed(text.substr(0, colon)));
        slang::TypeReflection* interface =
            type_named(trimmed(text.substr(colon + 1, equals - colon - 1)));
        link_conformance(type, interface, id);
        note_implementation(type, interface, id);
        return interface;
    }

    /// Links the conformances that the options list. For any other interface in the parameters,
    /// links every struct of the module that implements it.
    void conform() {
        std::vector<slang::TypeReflection*> listed;
        for (const std::string& text : options().conformances) {
            listed.push_back(add_conformance(text));
        }
        const Owned<Component> program = compose(pointers(entries_));
        slang::ProgramLayout* layout = program->getLayout(0, OutPointer(messages_));
        check(layout != nullptr, "lay out the parameters");
        for (slang::TypeReflection* interface : interfaces_in(layout)) {
            if (std::ranges::find(listed, interface) != listed.end()) continue;
            for (slang::DeclReflection* child : module_->getModuleReflection()->getChildren()) {
                if (child->getKind() != slang::DeclReflection::Kind::Struct ||
                    !layout->isSubType(child->getType(), interface)) {
                    continue;
                }
                link_conformance(child->getType(), interface, -1);
                note_implementation(child->getType(), interface, -1);
            }
        }
    }

    Owned<Component> compose(const std::vector<Component*>& entries) {
        std::vector<Component*> parts = pointers(parts_);
        parts.insert(parts.end(), entries.begin(), entries.end());
        Owned<Component> program;
        check(session_->createCompositeComponentType(parts.data(), std::ssize(parts),
                                                     OutPointer(program), OutPointer(messages_)),
              "link");
        return program;
    }

    SlangEntry generate(std::vector<Component*> entries) {
        for (Component* it : pointers(called_entries_)) {
            if (std::ranges::count(entries, it) == 0) entries.push_back(it);
        }
        // The optimizer crashes on the execution modes that unmarked functions are left with.
        std::vector<slang::CompilerOptionEntry> settings = link_options(!unmarked_, precise_);
        Owned<Component> linked;
        check(compose(entries)->linkWithOptions(OutPointer(linked),
                                                static_cast<std::uint32_t>(settings.size()),
                                                settings.data(), OutPointer(messages_)),
              "link");
        slang::ProgramLayout* layout = linked->getLayout(0, OutPointer(messages_));
        check(layout != nullptr, "lay out the parameters");
        SlangLayout parameters = layout_of(layout);
        if (!parameters.unbindable_counter.empty()) {
            fail(cat(hlsl::unplaced_counter, parameters.unbindable_counter,
                     "'. Declare it as a global of its own, with no register(), or with "
                     "[[vk::binding(n)]] as well."));
        }
        Owned<ISlangBlob> code;
        const SlangResult result =
            entries.size() == 1
                ? linked->getEntryPointCode(0, 0, OutPointer(code), OutPointer(messages_))
                : linked->getTargetCode(0, OutPointer(code), OutPointer(messages_));
        if (SLANG_FAILED(result) && text_of(messages_).find("= String") != std::string::npos) {
            fail(
                "Slang cannot pass a string along with values that are worked out at run time. "
                "With printf, write it into the format.");
        }
        check(SLANG_SUCCEEDED(result) && code, "generate code");
        return {std::move(parameters), spirv::words_of(text_of(code), source_->name), precise_};
    }

    // Members are destroyed in reverse order, and each depends on those above it.
    SlangLock slang_;
    const Source* source_;
    SlangFileSystem files_;
    ConfiguredSession configured_;
    slang::ISession* session_;
    Owned<ISlangBlob> messages_;
    Owned<slang::ICompileRequest> request_;
    slang::IModule* module_ = nullptr;
    /// The functions that the source marks with [numthreads] or [shader].
    std::vector<Owned<slang::IEntryPoint>> marked_;
    std::vector<Owned<Component>> parts_, entries_;
    /// The entry points that the code may call, and that keep their marks.
    std::vector<Owned<Component>> called_entries_;

    bool precise_ = false;
    /// Whether `module_` comes from `load_without_marks`.
    bool unmarked_ = false;
    std::vector<Implementation> implementations_;
    std::string warnings_;
};

/// Starts sessions until the Adapter has nothing more to change, and uses the last.
void with_adapted_session(const Source& source, const std::function<void(Session&)>& use) {
    for (hlsl::Adapter adapter(source);;) {
        try {
            Session session(adapter);
            if (adapter.adapt(session.warnings(), false)) continue;
            adapter.check(session.warnings());
            session.warnings() = adapter.explain(session.warnings());
            return use(session);
        } catch (const CompileError& error) {
            if (!adapter.adapt(error.what(), true))
                throw CompileError(trimmed(adapter.explain(error.what())));
        }
    }
}

void with_session(const Source& source, const std::function<void(Session&)>& use) {
    on_large_stack([&] {
        try {
            with_adapted_session(source, use);
        } catch (const std::exception&) {
            throw;
        } catch (...) {
            // Some of Slang's calls leak its internal exceptions, which are not std::exceptions.
            throw CompileError(cat(source.name, ": error: the Slang compiler failed internally."));
        }
    });
}

}  // namespace

SlangOutput run_slang(const Source& source) {
    SlangOutput output;
    std::vector<Source> variants = hlsl::kernel_variants(source);
    if (variants.empty()) variants.push_back(source);
    for (const Source& variant : variants) {
        with_session(variant, [&](Session& session) {
            SlangOutput part = session.each();
            std::ranges::move(part.entries, std::back_inserter(output.entries));
            output.implementations = std::move(part.implementations);
            if (output.warnings.find(part.warnings) == std::string::npos)
                output.warnings += part.warnings;
        });
    }
    return output;
}

SlangEntry run_slang_together(const Source& source) {
    const std::vector<Source> variants = hlsl::kernel_variants(source);
    if (variants.size() > 1) {
        throw CompileError(cat(source.name,
                               ": error: each '#pragma kernel' has its own macros, so the kernels "
                               "cannot be in one module. Choose one with 'entry' (--entry)."));
    }
    SlangEntry output;
    with_session(variants.empty() ? source : variants[0],
                 [&](Session& session) { output = session.together(); });
    return output;
}

void inspect_slang(const Source& source,
                   const std::function<void(slang::ISession&, slang::IModule&)>& use) {
    with_session(source, [&](Session& session) { use(session.session(), session.module()); });
}

}  // namespace pumice::compile
