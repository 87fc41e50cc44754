//! Text with a source map.

use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};

use super::Range;

/// A File is one of the texts that a shader is made of. The C++ side knows its name by its number.
struct File {
    number: usize,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

/// A Piece is a run of a Code's text that has one origin. It reaches to the next Piece.
#[derive(Clone)]
struct Piece {
    start: usize,
    /// A file, and an offset in it. Text that stands for nothing of the user's has none.
    origin: Option<(Arc<File>, usize)>,
    /// Whether the text is a copy of the file's. If not, all of it maps to the one offset.
    is_copy: bool,
}

/// A Place is a position in a file. Lines and columns count from 1, and columns are in bytes.
pub struct Place {
    pub file: usize,
    pub line: usize,
    pub column: usize,
}

/// A Code is WGSL text that knows where each of its bytes came from.
#[derive(Clone, Default)]
pub struct Code {
    text: String,
    pieces: Vec<Piece>,
}

fn line_starts(text: &str) -> Vec<usize> {
    let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
    std::iter::once(0).chain(breaks).collect()
}

impl Code {
    pub fn of_file(number: usize, text: &str) -> Self {
        let file = Arc::new(File {
            number,
            text: text.to_owned(),
            line_starts: OnceLock::new(),
        });
        let mut code = Self::default();
        code.push(text, Some((file, 0)), true);
        code
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn push(&mut self, text: &str, origin: Option<(Arc<File>, usize)>, is_copy: bool) {
        self.pieces.push(Piece {
            start: self.text.len(),
            origin,
            is_copy,
        });
        self.text += text;
    }

    fn piece_at(&self, at: usize) -> usize {
        let after = self.pieces.partition_point(|it| it.start <= at);
        after.saturating_sub(1)
    }

    fn origin(&self, at: usize) -> Option<(Arc<File>, usize)> {
        let piece = self.pieces.get(self.piece_at(at))?;
        let (file, offset) = piece.origin.clone()?;
        let within = if piece.is_copy { at - piece.start } else { 0 };
        Some((file, offset + within))
    }

    /// Appends text that has no place in any file.
    pub fn append_generated(&mut self, text: &str) {
        self.push(text, None, false);
    }

    /// Appends text whose errors are reported at the byte `at` of `other`.
    pub fn append_for(&mut self, text: &str, other: &Code, at: usize) {
        self.push(text, other.origin(at), false);
    }

    /// Appends a range of another Code, which keeps its places.
    pub fn append_copy(&mut self, other: &Code, range: Range) {
        let mut at = range.start;
        while at < range.end {
            let index = other.piece_at(at);
            let next = other.pieces.get(index + 1);
            let end = next.map_or(range.end, |it| it.start.min(range.end));
            let is_copy = other.pieces[index].is_copy;
            self.push(&other.text[at..end], other.origin(at), is_copy);
            at = end;
        }
    }

    pub fn append(&mut self, other: &Code) {
        self.append_copy(other, 0..other.text.len());
    }

    /// Returns the place that a byte of the text came from.
    pub fn place(&self, at: usize) -> Option<Place> {
        let (file, offset) = self.origin(at)?;
        let starts = file.line_starts.get_or_init(|| line_starts(&file.text));
        let line = starts.partition_point(|&start| start <= offset);
        Some(Place {
            file: file.number,
            line,
            column: offset - starts[line - 1] + 1,
        })
    }

    /// Returns a function that gives the Place of a line and a column of this text.
    pub fn places_by_line(&self) -> impl Fn(usize, usize) -> Option<Place> {
        let starts = line_starts(&self.text);
        move |line, column| self.place(starts.get(line.checked_sub(1)?)? + column.checked_sub(1)?)
    }

    /// Takes an error in JSON whose labels are byte ranges of this text, and gives each label its
    /// file, line and column instead. Any other error is returned as it is.
    pub fn locate(&self, fault: String) -> String {
        let Ok(mut error) = serde_json::from_str::<Value>(&fault) else {
            return fault;
        };
        if let Some(Value::Array(labels)) = error.get_mut("labels") {
            labels.retain_mut(|label| {
                let Some(begin) = label["begin"].as_u64() else {
                    return true;
                };
                let Some(Place { file, line, column }) = self.place(begin as usize) else {
                    return false;
                };
                *label =
                    json!({"file": file, "line": line, "column": column, "text": label["text"]});
                true
            });
        }
        error.to_string()
    }
}
