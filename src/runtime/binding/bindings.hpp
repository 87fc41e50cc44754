#pragma once

// How values get from a caller to a shader, and back. Kernel::run takes these steps in order:
//
// 1. Check and pack. Each name is resolved, and its value is checked against the parameter's type.
//    Numbers, lists and records are packed into the shader's layout (assignment.hpp).
// 2. Bind. The checked values take the place of those that were bound before.
// 3. Launch. `upload` copies host data to the device and returns the descriptors and the push
//    constants, with which the caller records a dispatch.
// 4. Write back. Host arrays and containers receive what the shader wrote to their copies.
//
// The first two steps belong to an Update, which is a transaction: unless it is committed, the old
// bindings come back when it goes out of scope. A call that throws thus changes no binding.

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/device.hpp"
#include "runtime/binding/assignment.hpp"
#include "runtime/binding/host_block.hpp"
#include "runtime/binding/signature.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// The table of what each parameter of a program is bound to. It caches the arguments that it
/// builds, so a dispatch with unchanged, resident bindings does no work here. Not thread-safe.
class Bindings {
public:
    /// One call's changes to the table. A table has at most one Update at a time.
    class Update {
    public:
        explicit Update(Bindings& bindings) : bindings_(bindings) {}
        Update(const Update&) = delete;
        Update& operator=(const Update&) = delete;
        /// Undoes `bind`, unless `commit` has been called.
        ~Update();

        /// Checks and packs values, and holds them for `bind`. The table does not change.
        void check_and_pack(const Record& values);
        void check_and_pack(std::string_view name, const Value& value);
        /// Puts the checked values into the table.
        void bind();
        /// Makes the changes final, and releases the values that they replaced. A view of memory
        /// that the caller owns ends here, as it must when Kernel::run returns.
        void commit() { finish(true); }

    private:
        friend class Bindings;
        void finish(bool release_views);

        Bindings& bindings_;
    };

    Bindings(std::shared_ptr<const Signature> signature, Device device,
             vulkan::StageGroup stage_group = vulkan::StageGroup::compute);
    Bindings(const Bindings&) = delete;
    Bindings& operator=(const Bindings&) = delete;

    const Signature& signature() const { return *signature_; }

    /// Checks, binds and commits the values, as Kernel::set describes.
    void set(const Record& values);
    void set(std::string_view name, const Value& value);
    /// Makes the caller responsible for a parameter. After each `upload`, the caller fills in its
    /// descriptor or its push constants, and lists the resource's use.
    void leave_to_caller(std::size_t parameter);
    /// Copies the bindings of `other`, whose parameters must be the first ones of this signature.
    void copy_from(const Bindings& other);
    /// Returns what is bound, in a form that `set` takes.
    Record values() const;

    /// Uploads the host data that is new or staged, and returns the arguments for one dispatch or
    /// draw. Throws a BindingError if the shader uses something that is not bound.
    const vulkan::Arguments& upload();
    /// Returns whether Buffers supplied push constants in the last `upload`. If so, its arguments
    /// have the block as one more descriptor, for spirv::with_buffered_push_constants.
    bool buffers_push_constants() const { return buffers_push_constants_; }
    /// Copies the shader's results to the views that were gathered, and to the bound host arrays
    /// and containers, which waits for the device if there are any. Call it after each `upload`,
    /// once the dispatch or draw has been recorded.
    void write_back();

private:
    void apply(Assignment& assignment);
    BoundParameter& unbind(std::size_t parameter);
    void bind_empty_blocks();
    void update_descriptor(std::size_t parameter, std::size_t descriptor);
    void update_push_constants(BoundParameter& bound);
    void add_pointee_uses(const Binding& binding);
    void fill_unbound_elements();

    std::shared_ptr<const Signature> signature_;
    Device device_;
    vulkan::StageGroup stage_group_;
    /// One entry for each parameter of the signature.
    std::vector<BoundParameter> parameters_;
    vulkan::Arguments arguments_;

    // The state of the open Update. It lives here so that calls reuse the vectors' memory.
    std::vector<Assignment> assignments_;
    /// The index and the earlier state of each parameter that changed, in the order of the changes.
    std::vector<std::pair<std::size_t, BoundParameter>> undo_log_;

    /// Whether `check_all_bound` has passed, and nothing since could make it fail.
    bool all_bound_ = false;
    /// Whether `arguments_` can be used again as it is.
    bool arguments_valid_ = false;
    /// Whether the last `upload` found any staged binding.
    bool any_staged_ = false;
    /// Whether it gathered any view.
    bool any_gathered_ = false;
    bool buffers_push_constants_ = false;
    /// This is a member so that calls of `choose_gathered_views` reuse its memory.
    std::vector<std::size_t> scratch_;
};

}  // namespace pumice::runtime
