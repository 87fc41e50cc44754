#include "image/roles.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

const Value* value_at(const Value& value, const std::string& path, std::string_view wanted);

/// Searches `members` for the value at the path `wanted`. Their own paths start with `prefix`.
const Value* member_at(const Record& members, const std::string& prefix, std::string_view wanted) {
    for (const auto& [name, value] : members) {
        if (const Value* found = value_at(value, prefix + name, wanted)) return found;
    }
    return nullptr;
}

const Value* value_at(const Value& value, const std::string& path, std::string_view wanted) {
    if (path == wanted) return &value;
    if (!wanted.starts_with(path)) return nullptr;
    if (const auto* members = value.get_if<Record>())
        return member_at(*members, path + ".", wanted);
    const auto* items = value.get_if<List>();
    for (std::size_t i = 0; items != nullptr && i < items->size(); ++i) {
        if (const Value* found = value_at((*items)[i], text::cat(path, "[", i, "]"), wanted))
            return found;
    }
    return nullptr;
}

/// Finds the source and the target among a kernel's 2D textures, by rules of falling priority.
class RoleFinder {
public:
    RoleFinder(const Kernel& kernel, const ApplyOptions& options)
        : kernel_(&kernel), options_(&options), earlier_(kernel.bindings()) {}

    std::size_t target() const {
        const auto written = [](const Parameter& it) { return !it.writes.empty(); };
        if (!options_->target.empty()) return find_named(options_->target, "target", written);
        auto found = find_unique(
            "target", [&](const Parameter& it) { return written(it) && !bound_earlier(it); });
        if (!found) found = find_unique("target", written);
        if (!found) fail("writes to no 2D storage texture that could be the target.");
        return *found;
    }

    std::size_t source(std::size_t target) const {
        const Parameter& written = kernel_->parameters()[target];
        if (!options_->source.empty()) {
            return find_named(options_->source, "source", [&](const Parameter& it) {
                return it.writes.empty() || &it == &written;
            });
        }
        const auto read = [](const Parameter& it) { return it.used && it.writes.empty(); };
        auto found = find_unique(
            "source", [&](const Parameter& it) { return read(it) && !bound_earlier(it); });
        // If the target is bound too, the kernel's bindings are left over from an ordinary run, and
        // a bound texture may still be the source.
        if (!found && (bound_earlier(written) || written.reads.empty()))
            found = find_unique("source", read);
        if (!found && !written.reads.empty()) return target;
        if (!found) found = find_unique("source", [](const Parameter& it) { return !it.used; });
        if (!found)
            fail(
                "has no 2D texture left to be the source. To make an image from nothing, use "
                "Kernel.run.");
        return *found;
    }

private:
    using Predicate = std::function<bool(const Parameter&)>;

    /// Whether the parameter was bound on the kernel itself, before this call of `apply`.
    bool bound_earlier(const Parameter& parameter) const {
        return bound_value(earlier_, parameter) != nullptr;
    }

    std::size_t find_named(const std::string& name, std::string_view role,
                           const Predicate& qualifies) const {
        const std::vector<Parameter>& all = kernel_->parameters();
        const auto found = std::ranges::find(all, name, &Parameter::name);
        if (found == all.end() || !is_plain_2d(*found) || !qualifies(*found)) {
            fail(text::cat("has no 2D texture named '", name, "' that can be the ", role, "."));
        }
        return found - all.begin();
    }

    /// Returns the one texture that qualifies and that `ApplyOptions::bind` leaves free, if any.
    /// Throws if there are several.
    std::optional<std::size_t> find_unique(std::string_view role,
                                           const Predicate& qualifies) const {
        std::optional<std::size_t> found;
        const std::vector<Parameter>& all = kernel_->parameters();
        for (std::size_t index = 0; index < all.size(); ++index) {
            const Value* given = bound_value(options_->bind, all[index]);
            if (!is_plain_2d(all[index]) || !qualifies(all[index]) ||
                (given != nullptr && !runtime::sampler_in(*given)))
                continue;
            if (found) {
                fail(text::cat("has both '", all[*found].name, "' and '", all[index].name,
                               "' that could be the ", role, ". Bind the other one, or name the ",
                               role, "."));
            }
            found = index;
        }
        return found;
    }

    [[noreturn]] void fail(const std::string& fault) const {
        std::vector<std::string> declared;
        for (const Parameter& it : kernel_->parameters()) {
            declared.push_back(text::cat(runtime::display_name(it), " (", it.type_name, ")"));
        }
        throw BindingError(
            text::cat("apply: ", kernel_->shader().name(), " ", fault,
                      "\n  It declares: ", declared.empty() ? "nothing" : text::join(declared)));
    }

    const Kernel* kernel_;
    const ApplyOptions* options_;
    Record earlier_;
};

}  // namespace

Roles find_roles(const Kernel& kernel, const ApplyOptions& options) {
    const RoleFinder finder(kernel, options);
    const std::size_t target = finder.target();
    return {finder.source(target), target};
}

bool is_plain_2d(const Parameter& parameter) {
    const ImageType& type = parameter.image;
    const bool texture = parameter.kind == ParameterKind::sampled_texture ||
                         parameter.kind == ParameterKind::storage_texture ||
                         parameter.kind == ParameterKind::combined_texture;
    return texture && type.dimension == Dimension::d2 && !type.arrayed && !type.multisampled;
}

const Value* bound_value(const Record& bindings, const Parameter& parameter) {
    return member_at(bindings, "", parameter.name);
}

}  // namespace pumice::image
