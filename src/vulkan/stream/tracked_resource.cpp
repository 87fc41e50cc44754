#include "vulkan/stream/tracked_resource.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

TrackedResource::TrackedResource(std::shared_ptr<Context> context, const Usage& usage)
    : context_(std::move(context)), own_usage_(usage) {
    if (!context_->is_adopted()) return;
    require_vulkan();
    const std::scoped_lock lock(context_->resources_mutex_);
    context_->resources_.insert(this);
}

TrackedResource::~TrackedResource() {
    if (!may_call_vulkan() || !context_->is_adopted()) return;
    const std::scoped_lock lock(context_->resources_mutex_);
    context_->resources_.erase(this);
}

Usage TrackedResource::final_usage() const {
    Usage last = usage();
    if (is_handed_out() && !is_wrapped_) last.last_use = closing_ticket;
    return last;
}

Usage TrackedResource::usage() const {
    require_vulkan();
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    return *usage_;
}

void TrackedResource::wait_until_unused() const { context_->stream().wait(usage().last_use); }

bool TrackedResource::refuses(StageGroup stage_group, bool writes) const {
    if (is_handed_out()) return true;
    const Contents now = contents();
    if (now == Contents::defined || now == Contents::undefined) return false;
    return !writes ||
           (now != Contents::undefined_until_replay && stage_group != StageGroup::transfer);
}

void TrackedResource::throw_unreadable() const {
    const std::string subject = name_.empty() ? "a Buffer or Texture" : text::cat("'", name_, "'");
    context_->require_unreleased();
    if (is_handed_out()) {
        throw Error(text::cat("Cannot use ", subject,
                              ": it has been handed out, and the application's Vulkan commands may "
                              "be using it.\n  Take it back first, with what to wait for."));
    }
    if (contents() == Contents::partly_written) {
        throw Error(text::cat("Cannot use the contents of ", subject,
                              ": a write to it failed part of the way. Write or clear all of it."));
    }
    throw Error(text::cat("Cannot use the contents of ", subject,
                          ": they are a result of a graph that has not been replayed, and "
                          "recording runs nothing.\n  Call the graph's replay() first."));
}

void TrackedResource::require_readable() const {
    if (!refuses(StageGroup::transfer, false)) return;
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    throw_unreadable();
}

void TrackedResource::note_write() {
    const Contents now = contents();
    if (now == Contents::undefined || now == Contents::undefined_until_replay)
        set_contents(Contents::defined);
}

void TrackedResource::begin_sharing() {
    require_vulkan();
    require_readable();
    note_write();
    const StreamLock lock = context_->stream().lock_for_commands();
    ++usage_->share_count;
    ++export_count_;
}

void TrackedResource::end_sharing() noexcept {
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    --usage_->share_count;
    --export_count_;
    usage_->external_work_pending = context_->external_api().get() != nullptr;
}

void TrackedResource::mark_addressable() {
    const StreamLock lock = context_->stream().lock_for_commands();
    Usage& common = context_->stream().tracking_.addressable;
    const Usage& own = *usage_;
    if (&own == &common) return;
    common.share_count += own.share_count;
    common.external_work_pending = common.external_work_pending || own.external_work_pending;
    common.is_read_by_host = common.is_read_by_host || own.is_read_by_host;
    common.access_times = {std::max(common.access_times.read, own.access_times.read),
                           std::max(common.access_times.write, own.access_times.write)};
    common.last_use = std::max(common.last_use, own.last_use);
    common.last_write = std::max(common.last_write, own.last_write);
    usage_ = &common;
}

bool TrackedResource::is_addressable() const {
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    return usage_ != &own_usage_;
}

std::string TrackedResource::name() const {
    require_vulkan();
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    return name_;
}

void TrackedResource::set_name(std::string_view name) {
    require_vulkan();
    const StreamLock lock = context_->stream().mutex_.lock_for_bookkeeping();
    name_ = name;
    named_ = !name.empty();
    // An application names its own objects, and may be using those that it has been handed.
    if (!is_wrapped_ && !is_handed_out()) set_debug_name(name_);
}

void TrackedResource::destroy_when_unused(Deleter deleter, std::uint64_t bytes) const noexcept {
    if (!may_call_vulkan()) return;
    context_->stream().destroy_after(final_usage().last_use, std::move(deleter), bytes);
}

}  // namespace pumice::vulkan
