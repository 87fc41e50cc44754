#pragma once

#include <functional>

namespace pumice::vulkan {

class Stream;

/// A FaultCheck is a callback that runs at the end of every Stream::wait, for as long as the
/// FaultCheck exists. Upper layers use it to deliver what shaders have reported: it prints their
/// printf output, and throws their faults, such as an index out of bounds.
///
/// The callback runs with no lock held, and possibly on several threads at once. A FaultCheck must
/// be owned by one of the device's Attachments, so that it outlives every wait.
class FaultCheck {
public:
    FaultCheck(const Stream& stream, std::function<void()> check);
    FaultCheck(const FaultCheck&) = delete;
    FaultCheck& operator=(const FaultCheck&) = delete;
    ~FaultCheck();

    static void run_all(const Stream& stream);
    /// Runs the checks of every open device as the program ends. Faults go to standard error.
    static void finish_all() noexcept;

    /// While a Suppression exists, waits on this thread skip the checks. A thread needs one if it
    /// waits while it holds a lock that a check may take, or from within a check.
    class Suppression {
    public:
        Suppression();
        Suppression(const Suppression&) = delete;
        Suppression& operator=(const Suppression&) = delete;
        ~Suppression();

        /// This is set once a wait has skipped the checks.
        bool missed = false;

    private:
        Suppression* outer_;
    };

    /// Calls `work` under a Suppression. If it waited, runs the checks afterwards.
    template <class Work>
    static void after(const Stream& stream, const Work& work) {
        bool missed = false;
        {
            Suppression hold;  // NOLINT(misc-const-correctness): waits write to it.
            work();
            missed = hold.missed;
        }
        if (missed) run_all(stream);
    }

private:
    const Stream* stream_;
    std::function<void()> check_;
};

/// Prints a fault to standard error, for when there is no caller left to throw it to.
void write_late_fault(const char* message) noexcept;

}  // namespace pumice::vulkan
