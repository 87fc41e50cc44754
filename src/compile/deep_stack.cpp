#include <pthread.h>

#include <exception>
#include <system_error>

#include "compile/languages.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::compile {

void on_deep_stack(const std::function<void()>& work) {
    // Address space only: pages are backed as they are touched.
    constexpr std::size_t stack_bytes = std::size_t{256} << 20U;
    struct Job {
        const std::function<void()>* work;
        std::exception_ptr error;
    } job{&work, nullptr};
    const auto run = [](void* argument) -> void* {
        Job& self = *static_cast<Job*>(argument);
        try {
            (*self.work)();
        } catch (...) {
            self.error = std::current_exception();
        }
        return nullptr;
    };

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    const int status = pthread_create(&thread, &attributes, run, &job);
    pthread_attr_destroy(&attributes);
    if (status != 0) {
        throw Error(text::cat("Cannot start a thread for the shader compiler: ",
                              std::generic_category().message(status), "."));
    }
    pthread_join(thread, nullptr);
    if (job.error) std::rethrow_exception(job.error);
}

}  // namespace pumice::compile
