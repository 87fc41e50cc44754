#include "platform/threads.hpp"

#include <pthread.h>

#include "platform/posix/error.hpp"

namespace pumice::platform {

void run_with_stack(std::size_t bytes, const std::function<void()>& work) {
    const auto run = [](void* function) -> void* {
        (*static_cast<const std::function<void()>*>(function))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_t thread{};
    const int error =
        pthread_create(&thread, &attributes, run, const_cast<std::function<void()>*>(&work));
    pthread_attr_destroy(&attributes);
    if (error != 0) throw_error(error);
    pthread_join(thread, nullptr);
}

}  // namespace pumice::platform
