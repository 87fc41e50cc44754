#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/process.hpp"
#include "platform/threads.hpp"
#include "support/checked.hpp"

namespace pumice {
namespace {

/// Copies stop getting faster at about this many threads, where memory bandwidth is the limit.
constexpr unsigned max_threads = 12;
/// How long an idle pool thread spins before it sleeps, on machines with cores to spare. A transfer
/// starts one job after another, and waking a thread takes a good part of a job's time.
constexpr auto linger = std::chrono::microseconds(200);

/// A Job is one call of `parallel_for`: a range that is cut into pieces for threads to claim.
class Job {
public:
    using Body = std::function<void(std::uint64_t, std::uint64_t)>;

    Job(std::uint64_t size, std::uint64_t grain, const Body& body)
        : size_(size), grain_(grain), pieces_(divide_up(size, grain)), body_(&body) {}

    /// Claims and runs pieces until none is left.
    void work() {
        for (std::uint64_t piece = next_++; piece < pieces_; piece = next_++) {
            try {
                if (!failed_) (*body_)(piece* grain_, std::min(size_, (piece + 1) * grain_));
            } catch (...) {
                if (!failed_.exchange(true)) error_ = std::current_exception();
            }
            ++done_;
        }
    }

    /// Waits for the pieces that other threads are running, then rethrows the first exception.
    void finish() {
        while (done_ < pieces_) std::this_thread::yield();
        if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    }

private:
    std::uint64_t size_, grain_, pieces_;
    const Body* body_;
    std::atomic<std::uint64_t> next_ = 0, done_ = 0;
    std::atomic<bool> failed_ = false;
    std::exception_ptr error_;
};

/// The Pool is the set of shared threads. They help only with the newest job, so a caller whose job
/// has been displaced finishes it alone.
class Pool {
public:
    Pool() {
        const unsigned threads = std::min(platform::usable_processors(), max_threads);
        lingers_ = threads > 4;
        try {
            for (unsigned i = 1; i < threads; ++i) std::thread([this] { serve(); }).detach();
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer helpers will do.
        }
    }

    void offer(std::shared_ptr<Job> job) {
        {
            const std::scoped_lock lock(mutex_);
            job_ = std::move(job);
            ++offers_;
        }
        wake_.notify_all();
    }

private:
    [[noreturn]] void serve() {
        for (std::uint64_t seen = 0;;) {
            const auto deadline = std::chrono::steady_clock::now() + linger;
            while (lingers_ && offers_ == seen && std::chrono::steady_clock::now() < deadline) {
                std::this_thread::yield();
            }
            std::unique_lock lock(mutex_);
            wake_.wait(lock, [&] { return offers_ != seen; });
            seen = offers_;
            const std::shared_ptr<Job> job = job_;
            lock.unlock();
            job->work();
        }
    }

    std::mutex mutex_;
    std::condition_variable wake_;
    std::shared_ptr<Job> job_;
    std::atomic<std::uint64_t> offers_ = 0;
    bool lingers_ = false;
};

std::atomic<bool> forked;

}  // namespace

void parallel_for(std::uint64_t size, std::uint64_t grain, const Job::Body& body) {
    if (size <= grain) {
        if (size > 0) body(0, size);
        return;
    }
    // Never destroyed, as its threads run until the process ends. A forked child has none of them.
    static Pool* const pool = [] {
        platform::on_fork_in_child([] { forked = true; });
        return new Pool;
    }();
    const auto job = std::make_shared<Job>(size, grain, body);
    if (!forked) pool->offer(job);
    job->work();
    job->finish();
}

}  // namespace pumice
