#include "image/job/roles.hpp"

#include <algorithm>
#include <array>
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

bool is_written(const Parameter& parameter) { return !parameter.writes.empty(); }

/// Finds the source and the target among a kernel's textures, by rules of falling priority.
class RoleFinder {
public:
    explicit RoleFinder(const ApplyStep& step)
        : step_(&step), all_(&step.kernel.parameters()), earlier_(step.kernel.bindings()) {
        const std::string& named = step.target.empty() ? step.source : step.target;
        const std::array<Predicate, 3> preferences{
            [&](const Parameter& it) { return it.name == named; },
            [&](const Parameter& it) { return it.used && !bound_earlier(it); },
            [](const Parameter& it) { return it.used; }};
        for (const Predicate& preferred : preferences) {
            for (const std::uint32_t axes : {2, 3}) {
                axes_ = axes;
                if (!free_textures(preferred).empty()) return;
            }
        }
        axes_ = 2;
    }

    std::uint32_t axes() const { return axes_; }

    /// Returns the target, and then the other unbound textures that the shader writes.
    std::vector<std::size_t> targets(const StepPlace& place) const {
        std::vector<std::size_t> found = free_textures(
            [&](const Parameter& it) { return is_written(it) && !bound_earlier(it); });
        if (!step_->target.empty()) {
            const std::size_t named = find_named(step_->target, "target", is_written);
            std::erase(found, named);
            if (!place.is_last) found.clear();
            found.insert(found.begin(), named);
            return found;
        }
        if (!found.empty() && place.is_last && !place.repeats) return found;
        if (found.empty()) found = free_textures(is_written);
        if (found.size() > 1) fail_between(found, "target");
        const bool measures = std::ranges::any_of(*all_, is_written) && place.has_image;
        if (found.empty() && !measures)
            fail(text::cat("writes to no ", axes_, "D storage texture that could be the target."));
        return found;
    }

    std::optional<std::size_t> source(std::optional<std::size_t> target,
                                      const StepPlace& place) const {
        const Parameter* written = target ? &(*all_)[*target] : nullptr;
        const bool reads_target = written != nullptr && !written->reads.empty();
        const auto read = [](const Parameter& it) { return it.used && !is_written(it); };
        std::vector<std::size_t> found =
            free_textures([&](const Parameter& it) { return read(it) && !bound_earlier(it); });
        if (!place.has_image) {
            if (found.empty()) return {};
            fail(text::cat("reads '", (*all_)[found[0]].name,
                           "', but there is no image. Give one, or bind that texture."));
        }
        if (!step_->source.empty()) {
            return find_named(step_->source, "source", [&](const Parameter& it) {
                return !is_written(it) || &it == written;
            });
        }
        // If the target is bound too, the kernel's bindings are left over from an ordinary run, and
        // a bound texture may still be the source.
        if (found.empty() && (!reads_target || bound_earlier(*written)))
            found = free_textures(read);
        if (found.empty() && reads_target) return target;
        if (found.empty()) found = free_textures([](const Parameter& it) { return !it.used; });
        if (found.size() > 1) fail_between(found, "source");
        if (found.empty()) {
            fail(text::cat("has no ", axes_,
                           "D texture left to be the source. To make a picture from nothing, give "
                           "a size and no image."));
        }
        return found[0];
    }

private:
    using Predicate = std::function<bool(const Parameter&)>;

    /// Whether the parameter was bound on the kernel itself, before this call of `apply`.
    bool bound_earlier(const Parameter& parameter) const {
        return bound_value(earlier_, parameter) != nullptr;
    }

    std::size_t find_named(const std::string& name, std::string_view role,
                           const Predicate& qualifies) const {
        const auto found = std::ranges::find(*all_, name, &Parameter::name);
        if (found == all_->end() || !is_plain(*found, axes_) || !qualifies(*found)) {
            fail(text::cat("has no ", axes_, "D texture named '", name, "' that can be the ", role,
                           "."));
        }
        return found - all_->begin();
    }

    /// Returns the textures that qualify, and that this call of `apply` does not bind.
    std::vector<std::size_t> free_textures(const Predicate& qualifies) const {
        std::vector<std::size_t> found;
        for (std::size_t index = 0; index < all_->size(); ++index) {
            const Parameter& it = (*all_)[index];
            const Value* given = bound_value(step_->bind, it);
            const bool is_bound =
                (given != nullptr && !runtime::sampler_in(*given)) ||
                std::ranges::count(step_->images, it.name, &NamedImages::value_type::first) != 0;
            if (is_plain(it, axes_) && qualifies(it) && !is_bound) found.push_back(index);
        }
        return found;
    }

    [[noreturn]] void fail_between(const std::vector<std::size_t>& found,
                                   std::string_view role) const {
        fail(text::cat("has both '", (*all_)[found[0]].name, "' and '", (*all_)[found[1]].name,
                       "' that could be the ", role, ". Bind the other one, or name the ", role,
                       "."));
    }

    [[noreturn]] void fail(const std::string& fault) const {
        std::vector<std::string> declared;
        for (const Parameter& it : *all_) {
            declared.push_back(text::cat(runtime::display_name(it), " (", it.type_name, ")"));
        }
        throw BindingError(
            text::cat("apply: ", step_->kernel.shader().name(), " ", fault,
                      "\n  It declares: ", declared.empty() ? "nothing" : text::join(declared)));
    }

    const ApplyStep* step_;
    const std::vector<Parameter>* all_;
    Record earlier_;
    std::uint32_t axes_ = 2;
};

}  // namespace

std::uint32_t axes_of(const ApplyStep& step) { return RoleFinder(step).axes(); }

Roles find_roles(const ApplyStep& step, const StepPlace& place) {
    const RoleFinder finder(step);
    Roles roles{.other_targets = finder.targets(place)};
    if (!roles.other_targets.empty()) {
        roles.target = roles.other_targets.front();
        roles.other_targets.erase(roles.other_targets.begin());
    }
    roles.source = finder.source(roles.target, place);
    // With no image, a shader that reads its target goes on from what its last pass left there.
    if (!roles.source && roles.target && !step.kernel.parameters()[*roles.target].reads.empty())
        roles.source = roles.target;
    return roles;
}

bool is_plain(const Parameter& parameter, std::uint32_t axes) {
    const ImageType& type = parameter.image;
    const bool texture = parameter.kind == ParameterKind::sampled_texture ||
                         parameter.kind == ParameterKind::storage_texture ||
                         parameter.kind == ParameterKind::combined_texture;
    return texture && type.dimension == (axes == 3 ? Dimension::d3 : Dimension::d2) &&
           !type.arrayed && !type.multisampled;
}

const Value* bound_value(const Record& bindings, const Parameter& parameter) {
    return member_at(bindings, "", parameter.name);
}

}  // namespace pumice::image
