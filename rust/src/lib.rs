//! C entry points to the Rust libraries that pumice uses. `src/support/bridge.hpp` is the C++ side.

mod data_files;
mod image_files;
mod wgsl;

use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A byte vector that is handed to C++, which owns it until it calls `pumice_bytes_free`.
#[repr(C)]
pub struct Bytes {
    data: *mut u8,
    size: usize,
    capacity: usize,
}

impl From<Vec<u8>> for Bytes {
    fn from(vector: Vec<u8>) -> Self {
        let mut vector = ManuallyDrop::new(vector);
        Self {
            data: vector.as_mut_ptr(),
            size: vector.len(),
            capacity: vector.capacity(),
        }
    }
}

/// Frees a vector that an entry point returned.
///
/// # Safety
/// `bytes` is empty, or was filled by this library and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_bytes_free(bytes: &mut Bytes) {
    if !bytes.data.is_null() {
        drop(unsafe { Vec::from_raw_parts(bytes.data, bytes.size, bytes.capacity) });
    }
}

/// Views the caller's memory as a slice. `data` may be null if `size` is 0.
///
/// # Safety
/// `data` points to `size` values that outlive the slice.
pub(crate) unsafe fn borrow<'a, T>(data: *const T, size: usize) -> &'a [T] {
    if size == 0 {
        return &[];
    }
    unsafe { std::slice::from_raw_parts(data, size) }
}

/// A `Span` is memory that C++ lends for the length of a call. It must match `BridgeSpan` in
/// `src/io/bridge_spans.hpp`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    data: *const u8,
    size: usize,
}

impl Span {
    /// # Safety
    /// `data` points to `size` bytes that outlive the slice.
    unsafe fn bytes<'a>(self) -> &'a [u8] {
        unsafe { borrow(self.data, self.size) }
    }
}

/// Runs the body of an entry point. `out` gets its result, or the message of its error or panic,
/// and the return value says whether it succeeded.
pub(crate) fn guard(out: &mut Bytes, body: impl FnOnce() -> Result<Vec<u8>, String>) -> bool {
    // The caller reports a panic as an error, so the default hook must not print it.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| panic::set_hook(Box::new(|_| {})));

    let result = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| cause.downcast_ref::<&str>().copied());
        let text = text.unwrap_or("no message");
        Err(format!(
            "internal error: {}",
            text.trim_start_matches("internal error: ")
        ))
    });
    let succeeded = result.is_ok();
    *out = result.unwrap_or_else(String::into_bytes).into();
    succeeded
}
