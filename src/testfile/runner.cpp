// Implements TestRunner: hands tests to worker processes, and turns their replies, crashes and
// timeouts into results.

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>

#include "platform/threads.hpp"
#include "pumice/error.hpp"
#include "pumice/testing.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "testfile/parse/test_file.hpp"
#include "testfile/worker.hpp"

namespace pumice {
namespace testfile {
namespace {

using text::cat;
using Clock = std::chrono::steady_clock;
using OnResult = std::function<void(const TestResult&)>;

constexpr std::uint32_t max_jobs = 256;
// Each worker holds a device and a compiler, so more than this are rarely worth their memory.
constexpr unsigned default_max_jobs = 8;
// Compilers and drivers leak a little for every shader, so a worker is replaced after this many
// tests.
constexpr std::uint32_t tests_per_worker = 250;
constexpr auto poll_interval = std::chrono::milliseconds(50);

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

/// A Pool is the state behind a TestRunner: its options, and the idle workers that it keeps from
/// one run to the next.
class Pool {
public:
    explicit Pool(TestOptions options) : options_(std::move(options)) {
        if (options_.jobs > max_jobs) {
            throw LimitError(
                cat(options_.jobs, " jobs are more than the limit of ", max_jobs, "."));
        }
        if (!(options_.timeout > 0)) {
            throw Error(cat("The time limit is ", options_.timeout, " s. It must be above 0."));
        }
        if (options_.jobs == 0)
            options_.jobs = std::min(platform::usable_processors(), default_max_jobs);
    }

    std::vector<TestResult> run(std::span<const TestCase> tests, const OnResult& on_result) {
        const std::scoped_lock lock(mutex_);
        Batch batch{.on_result = &on_result};
        for (const TestCase& test : tests) {
            batch.waiting.push_back(batch.results.size());
            batch.results.push_back({test});
        }
        while (!batch.waiting.empty() || !batch.running.empty()) {
            check_interrupt();
            if (!batch.waiting.empty() && batch.running.size() < options_.jobs) {
                const std::size_t index = batch.waiting.front();
                batch.waiting.pop_front();
                start(batch, index);
            } else {
                wait(batch);
            }
        }
        return std::move(batch.results);
    }

private:
    /// A Job is one test that is running. `index` is its position in the batch's results.
    struct Job {
        std::size_t index = 0;
        std::unique_ptr<Worker> worker;
        Clock::time_point start = Clock::now();
    };
    /// A Batch is the state of one call of `run`. If that call throws, destroying the batch kills
    /// the workers that are still running its tests.
    struct Batch {
        const OnResult* on_result = nullptr;
        std::vector<TestResult> results{};
        std::deque<std::size_t> waiting{};
        std::vector<Job> running{};

        void finish(const Job& job, const Verdict& verdict) {
            TestResult& result = results[job.index];
            result.outcome = verdict.outcome;
            result.message = text::printable(text::valid_utf8(verdict.message));
            result.seconds = seconds_since(job.start);
            if (*on_result) (*on_result)(result);
        }
    };

    void start(Batch& batch, std::size_t index) {
        const TestCase& test = batch.results[index].test;
        Job job{.index = index};
        if (!test.other_api.empty()) {
            return batch.finish(
                job, {TestOutcome::skipped, cat("The line is for ", test.other_api, ".")});
        }
        if (options_.worker.empty()) {
            return batch.finish(job,
                                execute(test.file, test.line, Device::shared(options_.device)));
        }
        if (idle_.empty()) idle_.push_back(std::make_unique<Worker>(options_.worker));
        job.worker = std::move(idle_.back());
        idle_.pop_back();
        job.worker->start(test, options_.device);
        batch.running.push_back(std::move(job));
    }

    void wait(Batch& batch) {
        std::vector<platform::Channel> channels;
        channels.reserve(batch.running.size());
        for (const Job& job : batch.running) channels.push_back(job.worker->channel());
        const std::vector<bool> ready = platform::Channel::wait_for_any(channels, poll_interval);
        // Ctrl-C kills the workers too, which must not be reported as their tests failing.
        check_interrupt();
        for (std::size_t i = channels.size(); i-- > 0;) {
            const bool answered = ready[i];
            if (!answered && seconds_since(batch.running[i].start) < options_.timeout) continue;
            Job job = std::move(batch.running[i]);
            batch.running.erase(batch.running.begin() + static_cast<std::ptrdiff_t>(i));
            conclude(batch, std::move(job), answered);
        }
    }

    /// Handles a job whose worker replied or died (`answered`), or else ran out of time.
    void conclude(Batch& batch, Job job, bool answered) {
        std::optional<Verdict> verdict = answered ? job.worker->verdict() : std::nullopt;
        const bool healthy = verdict && !verdict->device_failed;
        if (answered && !healthy && job.worker->tests_started() > 1) {
            // An earlier test may have damaged the worker, so retry this test in a new one.
            job = {job.index, std::make_unique<Worker>(options_.worker)};
            job.worker->start(batch.results[job.index].test, options_.device);
            return batch.running.push_back(std::move(job));
        }
        if (!verdict) {
            verdict = {TestOutcome::failed, answered
                                                ? cat("The compiler or the driver crashed (",
                                                      job.worker->cause_of_death(), ").")
                                                : cat("The test was stopped at the time limit of ",
                                                      options_.timeout, " s.")};
        }
        const std::string output = text::printable(text::valid_utf8(job.worker->output()));
        if (verdict->outcome == TestOutcome::failed && !output.empty()) {
            verdict->message += cat("\nIt printed:\n", output);
        }
        batch.results[job.index].output = output;
        if (healthy && job.worker->tests_started() < tests_per_worker) {
            idle_.push_back(std::move(job.worker));
        }
        batch.finish(job, *verdict);
    }

    TestOptions options_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace testfile

TestRunner::TestRunner(const TestOptions& options)
    : pool_(std::make_shared<testfile::Pool>(options)) {}

std::vector<TestResult> TestRunner::run(std::span<const TestCase> tests,
                                        const testfile::OnResult& on_result) const {
    return pool_->run(tests, on_result);
}

}  // namespace pumice
