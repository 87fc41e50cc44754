#include "compile/large_stack.hpp"

#include <exception>
#include <system_error>

#include "platform/threads.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::compile {

void on_large_stack(const std::function<void()>& work) {
    // This reserves address space only: a page gets memory when it is first touched.
    constexpr std::size_t stack_bytes = std::size_t{256} << 20U;
    std::exception_ptr thrown;
    try {
        platform::run_with_stack(stack_bytes, [&] {
            try {
                work();
            } catch (...) {
                thrown = std::current_exception();
            }
        });
    } catch (const std::system_error& error) {
        throw Error(text::cat(
            "Cannot start a thread for the shader compiler: ", error.code().message(), "."));
    }
    if (thrown) std::rethrow_exception(thrown);
}

}  // namespace pumice::compile
