//! Makes the text that naga reads from what the user gave.

use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::c_void;

use super::syntax::{Code, Tokens};
use super::wesl::Renamed;
use super::{fault, passes, wesl};

/// The numbers of the files that every shader has. `src/compile/wgsl/modules.hpp` has the same.
pub const MAIN_FILE: usize = 1;
const WRAPPER_FILE: usize = 2;

/// A Found is a file that the C++ side has read. Its text is UTF-8, and outlives the call.
#[repr(C)]
pub struct Found {
    number: usize,
    text: *const u8,
    size: usize,
}

/// A Finder reads the files that a shader imports, through the C++ side.
#[repr(C)]
pub struct Finder {
    context: *mut c_void,
    find: unsafe extern "C" fn(*mut c_void, usize, *const u8, usize, &mut Found) -> bool,
    /// The number of folders to search. The first is that of the main file.
    pub folders: usize,
}

impl Finder {
    /// Returns the number and the text of the file that has this path in a folder, if there is one.
    /// The text is empty for a file that was found before.
    pub fn find(&self, folder: usize, path: &str) -> Option<(usize, Code)> {
        let mut found = Found {
            number: 0,
            text: std::ptr::null(),
            size: 0,
        };
        let exists =
            unsafe { (self.find)(self.context, folder, path.as_ptr(), path.len(), &mut found) };
        exists.then(|| {
            let text = String::from_utf8_lossy(unsafe { crate::borrow(found.text, found.size) });
            (found.number, Code::of_file(found.number, &text))
        })
    }
}

/// Prepares the `text` of a request with its `defines`. Its `wrapper` is added after linking, and so
/// has the names of the linked text.
pub fn prepare(request: &Value, finder: &Finder) -> Result<(Code, Renamed), String> {
    let text = |key: &str| request[key].as_str().unwrap_or_default();
    let defines = request["defines"].as_object().into_iter().flatten();
    let defines: BTreeMap<_, _> = defines
        .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().to_owned()))
        .collect();

    let tokens = Tokens::new(text("text"));
    let main = passes::respell(Code::of_file(MAIN_FILE, text("text")), &tokens);
    let (mut code, renamed) = if wesl::is_used_in(&tokens) {
        wesl::link(main, &defines, finder)?
    } else if let Some(name) = defines.keys().next() {
        let message = format!(
            "'{name}' cannot be defined, since WGSL has no preprocessor and the shader has no \
             @if. Declare an `override`, and give its value in 'constants'"
        );
        return Err(fault(&message, std::iter::empty(), Vec::new()));
    } else {
        (main, Renamed::default())
    };
    if !text("wrapper").is_empty() {
        code.append_generated("\n");
        code.append(&Code::of_file(WRAPPER_FILE, text("wrapper")));
    }
    Ok((passes::run(code)?, renamed))
}
