// Runs the steps of an expression along a text, following every way to match at once, as in
// Thompson's method. Ways that reach one step at one position have the same future, so only the
// first goes on.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/check/expression.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using Kind = Step::Kind;
using Marks = std::vector<std::size_t>;

struct Way {
    std::size_t step = 0;
    std::size_t start = 0;
    /// The letters that a step of kind `again` has taken.
    std::size_t taken = 0;
    std::shared_ptr<const Marks> marks{};
};

class Search {
public:
    Search(const Steps& steps, std::string_view text)
        : steps_(steps), text_(text), reached_at_(steps.size() + 1, SIZE_MAX) {
        for (std::size_t i = 0; i < steps.size(); ++i) {
            if (steps[i].kind == Kind::again)
                repeats_[static_cast<std::size_t>(steps[i].value)] = i;
        }
    }

    std::optional<Match> run() {
        std::vector<Way> ways;
        for (; position_ <= text_.size(); ++position_) {
            candidates_.clear();
            // In order of preference, which puts the earliest start first.
            for (Way& way : ways) follow(std::move(way));
            if (!best_) follow({.start = position_});
            if (best_ && advanced_.empty()) break;
            ways.clear();
            std::swap(ways, advanced_);
        }
        return std::move(best_);
    }

private:
    bool anchor_holds(std::ptrdiff_t anchor) const {
        const char before = position_ > 0 ? text_[position_ - 1] : '\n';
        const char after = position_ < text_.size() ? text_[position_] : '\n';
        if (anchor == '^' || anchor == '$') return (anchor == '^' ? before : after) == '\n';
        const bool boundary = is_word_letter(before) != is_word_letter(after);
        if (anchor == 'b' || anchor == 'B') return boundary == (anchor == 'b');
        return boundary && is_word_letter(after) == (anchor == '<');
    }

    /// While a group has yet to be repeated, the future of a way depends on its marks too.
    bool is_first(const Way& way) {
        Marks key;
        for (const auto& [group, last_use] : repeats_) {
            if (!way.marks || way.step > last_use) continue;
            const std::size_t end = std::min(2 * (group + 1), way.marks->size());
            for (std::size_t i = 2 * group; i < end; ++i) key.push_back((*way.marks)[i]);
        }
        if (key.empty()) return std::exchange(reached_at_[way.step], position_) != position_;
        key.insert(key.end(), {way.step, way.taken});
        if (candidates_.size() == max_candidates) {
            throw Error(text::cat("a variable that this pattern repeats can match in more ways ",
                                  "than the limit of ", max_candidates, ". Make it stricter."));
        }
        return candidates_.insert(std::move(key)).second;
    }

    /// Takes a way as far as the letter at this position, and past it where it matches.
    void follow(Way first) {
        if (best_ && first.start > best_->whole.begin) return;
        pending_.push_back(std::move(first));
        while (!pending_.empty()) {
            Way way = std::move(pending_.back());
            pending_.pop_back();
            while (is_first(way) && take_step(way)) {
            }
        }
    }

    /// Whether the way goes on at this position.
    bool take_step(Way& way) {
        if (way.step == steps_.size()) {
            best_ = {{way.start, position_}, way.marks ? *way.marks : Marks()};
            return false;
        }
        const Step& step = steps_[way.step];
        const auto value = static_cast<std::size_t>(step.value);
        const bool more = position_ < text_.size();
        ++way.step;
        switch (step.kind) {
            case Kind::letter:
                if (more && step.letters[static_cast<unsigned char>(text_[position_])]) {
                    advanced_.push_back(std::move(way));
                }
                return false;
            case Kind::jump:
                way.step += value - 1;
                return true;
            case Kind::fork:
                pending_.emplace_back(way).step += value - 1;
                return true;
            case Kind::anchor:
                return anchor_holds(step.value);
            case Kind::mark: {
                Marks marks = way.marks ? *way.marks : Marks();
                marks.resize(value + 1, position_);
                way.marks = std::make_shared<const Marks>(std::move(marks));
                return true;
            }
            case Kind::again: {
                const std::size_t at = (*way.marks)[2 * value] + way.taken;
                if (at == (*way.marks)[(2 * value) + 1]) {
                    way.taken = 0;
                    return true;
                }
                if (more && text_[at] == text_[position_]) {
                    advanced_.push_back({way.step - 1, way.start, way.taken + 1, way.marks});
                }
                return false;
            }
        }
        return false;
    }

    const Steps& steps_;
    std::string_view text_;
    std::size_t position_ = 0;
    /// For each group that is repeated, the last step that does so.
    std::map<std::size_t, std::size_t> repeats_;
    std::vector<std::size_t> reached_at_;
    std::set<Marks> candidates_;
    std::vector<Way> pending_, advanced_;
    std::optional<Match> best_;
};

}  // namespace

std::optional<Match> find_match(const Steps& steps, std::string_view text) {
    return Search(steps, text).run();
}

}  // namespace pumice::testfile
