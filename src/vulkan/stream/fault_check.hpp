#pragma once

#include <functional>

namespace pumice::vulkan {

class Stream;

/// While it exists, each wait on the stream ends with `check`, which passes on what shaders have
/// reported, and throws their faults. It runs under no lock, on several threads at once. It belongs
/// to an attachment of the stream's device, and so outlasts any wait.
class FaultCheck {
public:
    FaultCheck(const Stream& stream, std::function<void()> check);
    FaultCheck(const FaultCheck&) = delete;
    FaultCheck& operator=(const FaultCheck&) = delete;
    ~FaultCheck();

    static void run_all(const Stream& stream);
    /// For the end of the program: runs those of every open device, with faults going to standard
    /// error.
    static void finish_all() noexcept;

    /// While one exists, this thread's waits run no check: it holds a lock, or is in a check.
    class Hold {
    public:
        Hold();
        Hold(const Hold&) = delete;
        Hold& operator=(const Hold&) = delete;
        ~Hold();

        /// Whether there has been such a wait.
        bool missed = false;

    private:
        Hold* outer_;
    };

    /// Calls `work`, which may wait under a lock, and then the checks that it has missed.
    template <class Work>
    static void after(const Stream& stream, const Work& work) {
        bool missed = false;
        {
            Hold hold;  // NOLINT(misc-const-correctness): waits write to it.
            work();
            missed = hold.missed;
        }
        if (missed) run_all(stream);
    }

private:
    const Stream* stream_;
    std::function<void()> check_;
};

/// For a fault that has no call left to be thrown from.
void write_late_fault(const char* message) noexcept;

}  // namespace pumice::vulkan
