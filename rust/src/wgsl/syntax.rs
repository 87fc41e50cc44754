//! Tools for rewriting WGSL before naga reads it.
//!
//! The text is never printed from a tree. A pass reads wgsl-parse's [`Tree`], and lists [`Edits`]
//! to byte ranges of the text. All else stays as the user wrote it, and the [`Code`] remembers the
//! file, line and column that each byte came from.

mod code;
mod edits;
mod names;
mod structs;
mod tokens;
mod tree;
mod walk;

pub use code::{Code, Place};
pub use edits::{Edits, Part};
pub use names::{Declared, Names};
pub use tokens::{Tokens, hexadecimal_float};
pub use tree::Tree;
pub use walk::{Node, walk};

/// A range of bytes in the text of a [`Code`].
pub type Range = std::ops::Range<usize>;

/// Encodes an error about a range of the text, in the form that [`Code::locate`] takes.
pub fn fault_at(range: Range, message: &str) -> String {
    let span = naga::Span::from(range);
    super::fault(message, std::iter::once((span, "")), Vec::new())
}
