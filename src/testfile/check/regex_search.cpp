// Searches a text with a Pike VM: every possible match is a thread, and all threads advance
// together, one byte at a time. Two threads that reach the same step at the same position would
// behave alike from there on, so only the first is kept. That bounds the time and the memory.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/check/regex.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using Kind = Step::Kind;
using Captures = std::vector<std::size_t>;

/// A Thread is one partial match.
struct Thread {
    std::size_t step = 0;
    std::size_t start = 0;
    /// How many bytes of the current backreference have matched.
    std::size_t matched = 0;
    std::shared_ptr<const Captures> captures{};
};

class Search {
public:
    Search(const Steps& steps, std::string_view text)
        : steps_(steps), text_(text), reached_at_(steps.size() + 1, SIZE_MAX) {
        for (std::size_t i = 0; i < steps.size(); ++i) {
            if (steps[i].kind == Kind::backreference)
                last_backreference_[static_cast<std::size_t>(steps[i].value)] = i;
        }
    }

    std::optional<Match> run() {
        std::vector<Thread> threads;
        for (; position_ <= text_.size(); ++position_) {
            seen_states_.clear();
            // In order of preference, which puts the earliest start first.
            for (Thread& thread : threads) follow(std::move(thread));
            if (!best_) follow({.start = position_});
            if (best_ && advanced_.empty()) break;
            threads.clear();
            std::swap(threads, advanced_);
        }
        return std::move(best_);
    }

private:
    bool anchor_holds(std::ptrdiff_t anchor) const {
        const char before = position_ > 0 ? text_[position_ - 1] : '\n';
        const char after = position_ < text_.size() ? text_[position_] : '\n';
        if (anchor == '^' || anchor == '$') return (anchor == '^' ? before : after) == '\n';
        const bool boundary = is_identifier_char(before) != is_identifier_char(after);
        if (anchor == 'b' || anchor == 'B') return boundary == (anchor == 'b');
        return boundary && is_identifier_char(after) == (anchor == '<');
    }

    /// Returns whether no equivalent thread has been here at this position. While a backreference
    /// lies ahead, threads are equivalent only if they captured the same range for its group.
    bool is_first_visit(const Thread& thread) {
        Captures key;
        for (const auto& [group, last_use] : last_backreference_) {
            if (!thread.captures || thread.step > last_use) continue;
            const std::size_t end = std::min(2 * (group + 1), thread.captures->size());
            for (std::size_t i = 2 * group; i < end; ++i) key.push_back((*thread.captures)[i]);
        }
        if (key.empty()) return std::exchange(reached_at_[thread.step], position_) != position_;
        key.insert(key.end(), {thread.step, thread.matched});
        if (seen_states_.size() == max_threads) {
            throw Error(text::cat("a variable that this pattern repeats can match in more ways ",
                                  "than the limit of ", max_threads, ". Make it stricter."));
        }
        return seen_states_.insert(std::move(key)).second;
    }

    /// Runs a thread, and those that split from it, until each has consumed the byte at this
    /// position or has ended.
    void follow(Thread first) {
        if (best_ && first.start > best_->whole.begin) return;
        pending_.push_back(std::move(first));
        while (!pending_.empty()) {
            Thread thread = std::move(pending_.back());
            pending_.pop_back();
            while (is_first_visit(thread) && execute_step(thread)) {
            }
        }
    }

    /// Executes one step. Returns whether the thread has more to do at this position.
    bool execute_step(Thread& thread) {
        if (thread.step == steps_.size()) {
            best_ = {{thread.start, position_}, thread.captures ? *thread.captures : Captures()};
            return false;
        }
        const Step& step = steps_[thread.step];
        const auto value = static_cast<std::size_t>(step.value);
        const bool more = position_ < text_.size();
        ++thread.step;
        switch (step.kind) {
            case Kind::byte:
                if (more && step.bytes[static_cast<unsigned char>(text_[position_])]) {
                    advanced_.push_back(std::move(thread));
                }
                return false;
            case Kind::jump:
                thread.step += value - 1;
                return true;
            case Kind::split:
                pending_.emplace_back(thread).step += value - 1;
                return true;
            case Kind::anchor:
                return anchor_holds(step.value);
            case Kind::save: {
                Captures captures = thread.captures ? *thread.captures : Captures();
                captures.resize(value + 1, position_);
                thread.captures = std::make_shared<const Captures>(std::move(captures));
                return true;
            }
            case Kind::backreference: {
                const std::size_t at = (*thread.captures)[2 * value] + thread.matched;
                if (at == (*thread.captures)[(2 * value) + 1]) {
                    thread.matched = 0;
                    return true;
                }
                if (more && text_[at] == text_[position_]) {
                    advanced_.push_back(
                        {thread.step - 1, thread.start, thread.matched + 1, thread.captures});
                }
                return false;
            }
        }
        return false;
    }

    const Steps& steps_;
    std::string_view text_;
    std::size_t position_ = 0;
    /// For each group that has backreferences, the index of the last of them.
    std::map<std::size_t, std::size_t> last_backreference_;
    /// For each step, the position at which a thread last reached it.
    std::vector<std::size_t> reached_at_;
    /// The states of the threads seen at this position that have a backreference ahead.
    std::set<Captures> seen_states_;
    /// The threads that have yet to run at this position, and those that wait for the next.
    std::vector<Thread> pending_, advanced_;
    std::optional<Match> best_;
};

}  // namespace

std::optional<Match> find_match(const Steps& steps, std::string_view text) {
    return Search(steps, text).run();
}

}  // namespace pumice::testfile
