#pragma once

#include <functional>

namespace pumice::vulkan {

class Stream;

/// While it exists, each wait on the stream ends with `check`, which throws a fault that a shader
/// has reported. `check` must not wait.
class FaultCheck {
public:
    FaultCheck(const Stream& stream, std::function<void()> check);
    FaultCheck(const FaultCheck&) = delete;
    FaultCheck& operator=(const FaultCheck&) = delete;
    ~FaultCheck();

    static void run_all(const Stream& stream);

private:
    const Stream* stream_;
    std::function<void()> check_;
};

}  // namespace pumice::vulkan
