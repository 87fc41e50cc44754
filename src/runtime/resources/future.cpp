#include "pumice/future.hpp"

#include "runtime/resources/future_state.hpp"

namespace pumice {
namespace runtime {

FutureState::FutureState(vulkan::Snapshot snapshot, Finish finish)
    : context_(snapshot.context()), snapshot_(std::move(snapshot)), finish_(std::move(finish)) {}

bool FutureState::done() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock && (!snapshot_ || snapshot_->done());
}

Array FutureState::result() {
    mutex_.during(context_->stream(), [&] {
        if (!snapshot_) return;
        result_ = finish_(*snapshot_);
        snapshot_.reset();
    });
    return result_;
}

}  // namespace runtime

bool Future::done() const { return state_->done(); }
Array Future::result() const { return state_->result(); }

}  // namespace pumice
