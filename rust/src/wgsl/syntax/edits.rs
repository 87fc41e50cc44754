//! Changes to ranges of a text, which are collected and then made all at once.

use super::{Code, Range};

/// A Part of a replacement is new text, or a copy of a range of the old text without its edits.
pub enum Part {
    Text(String),
    Copy(Range),
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    Instead,
    After,
}

struct Edit {
    subject: Range,
    side: Side,
    parts: Vec<Part>,
}

/// Edits is a list of changes, each about a range that is not empty. The ranges must nest, as the
/// nodes of a tree do, and may be listed in any order. An edit inside a range that is replaced is
/// dropped. Errors in new text are reported at the start of the range.
#[derive(Default)]
pub struct Edits {
    edits: Vec<Edit>,
    declarations: Vec<(Range, Vec<Part>)>,
}

impl Edits {
    fn add(&mut self, subject: Range, side: Side, parts: Vec<Part>) {
        self.edits.push(Edit {
            subject,
            side,
            parts,
        });
    }

    pub fn replace(&mut self, range: Range, text: impl Into<String>) {
        self.rewrite(range, vec![Part::Text(text.into())]);
    }

    pub fn rewrite(&mut self, range: Range, parts: Vec<Part>) {
        self.add(range, Side::Instead, parts);
    }

    /// Replaces a range with a space, so that the tokens around it stay apart.
    pub fn remove(&mut self, range: Range) {
        self.replace(range, " ");
    }

    /// Puts text around a range. Of two calls for the same range, the first is the outer.
    pub fn wrap(&mut self, range: Range, before: impl Into<String>, after: impl Into<String>) {
        self.add(range.clone(), Side::Before, vec![Part::Text(before.into())]);
        self.add(range, Side::After, vec![Part::Text(after.into())]);
    }

    /// Adds a declaration at module scope, whose errors are reported at `cause`.
    pub fn declare(&mut self, cause: Range, parts: Vec<Part>) {
        self.declarations.push((cause, parts));
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.declarations.is_empty()
    }

    pub fn apply(self, old: &Code) -> Code {
        let whole = 0..old.text().len();
        self.apply_within(old, whole)
    }

    /// Returns one range of the text, with the edits, all of which lie in it.
    pub fn apply_within(self, old: &Code, range: Range) -> Code {
        // At one position, ranges close from the inside out, and then open from the outside in.
        let mut edits: Vec<_> = self.edits.into_iter().zip(0_isize..).collect();
        edits.sort_by_key(|(it, order)| {
            let Range { start, end } = it.subject;
            match it.side {
                Side::After => (end, 0, usize::MAX - start, false, -order),
                side => (start, 1, usize::MAX - end, side == Side::Instead, *order),
            }
        });

        let mut new = Code::default();
        let write = |new: &mut Code, subject: &Range, parts: Vec<Part>| {
            for part in parts {
                match part {
                    Part::Text(text) => new.append_for(&text, old, subject.start),
                    Part::Copy(range) => new.append_copy(old, range),
                }
            }
        };
        let (mut done, mut replaced) = (range.start, 0..0);
        for (edit, _) in edits {
            let subject = edit.subject;
            let is_inside = replaced.start <= subject.start && subject.end <= replaced.end;
            if is_inside && (subject != replaced || edit.side == Side::Instead) {
                continue;
            }
            let at = match edit.side {
                Side::After => subject.end,
                _ => subject.start,
            };
            assert!(done <= at, "two edits of the source overlap");
            new.append_copy(old, done..at);
            write(&mut new, &subject, edit.parts);
            done = at;
            if edit.side == Side::Instead {
                (done, replaced) = (subject.end, subject);
            }
        }
        new.append_copy(old, done..range.end);
        for (cause, parts) in self.declarations {
            new.append_for("\n", old, cause.start);
            write(&mut new, &cause, parts);
        }
        new
    }
}
