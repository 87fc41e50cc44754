#include "runtime/debug/printing.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <iterator>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/terminal.hpp"
#include "pumice/printing.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice {
namespace {

struct MessageQueue {
    std::mutex mutex;
    std::deque<std::string> messages;
    /// The thread that is in the handler, if any.
    std::thread::id delivering_thread;
    std::uint64_t delivered = 0;
    std::condition_variable progress;
    /// The handler is a shared pointer, so that it can be replaced while a thread is running it.
    std::shared_ptr<const PrintHandler> handler = std::make_shared<PrintHandler>();
};

MessageQueue& queue() {
    // It is never destroyed, since devices may close after static destructors have run.
    static auto* const queue = new MessageQueue;
    return *queue;
}

void deliver(std::string message, std::shared_ptr<const PrintHandler> handler, bool last) {
    if (message.ends_with('\n')) message.pop_back();
    if (*handler) return (*handler)(message);
    message += '\n';
    platform::write_text(stdout, message);
    if (last) static_cast<void>(std::fflush(stdout));
}

}  // namespace

PrintHandler set_print_handler(PrintHandler handler) {
    std::shared_ptr<const PrintHandler> other = std::make_shared<PrintHandler>(std::move(handler));
    {
        const std::scoped_lock lock(queue().mutex);
        queue().handler.swap(other);
    }
    return *other;
}

void finish_printing(bool with_other_threads) {
    vulkan::FaultCheck::finish_all();
    // A forked child has none of the other threads.
    if (!with_other_threads || !vulkan::may_call_vulkan()) return;
    MessageQueue& all = queue();
    std::unique_lock lock(all.mutex);
    // Wait for the messages that are queued now, and for the one that is in the handler.
    const std::uint64_t target_count = all.delivered + all.messages.size() + 1;
    all.progress.wait(lock, [&] {
        return all.delivered >= target_count || all.delivering_thread == std::thread::id() ||
               all.delivering_thread == std::this_thread::get_id();
    });
}

void runtime::queue_messages(std::vector<std::string> messages) {
    const std::scoped_lock lock(queue().mutex);
    std::ranges::move(messages, std::back_inserter(queue().messages));
}

void runtime::deliver_messages() {
    MessageQueue& all = queue();
    std::unique_lock lock(all.mutex);
    const auto finish_message = [&] {
        lock.lock();
        all.delivering_thread = {};
        ++all.delivered;
        all.progress.notify_all();
    };
    while (all.delivering_thread == std::thread::id() && !all.messages.empty()) {
        std::string message = std::move(all.messages.front());
        all.messages.pop_front();
        std::shared_ptr<const PrintHandler> handler = all.handler;
        const bool last = all.messages.empty();
        all.delivering_thread = std::this_thread::get_id();
        lock.unlock();
        try {
            deliver(std::move(message), std::move(handler), last);
        } catch (...) {
            finish_message();
            throw;
        }
        finish_message();
    }
}

}  // namespace pumice
