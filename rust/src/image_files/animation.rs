//! What animated files share. A file stores each frame as a patch, which is drawn on a canvas that
//! holds the frame before. A reader composites the patches, and a writer finds what has changed.

use std::ops::Range;

use super::info::{Header, Sample};

/// An `Area` is a rectangle of pixels.
#[derive(Clone, Copy, PartialEq)]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Area {
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub fn whole(header: &Header) -> Self {
        Self::new(0, 0, header.width, header.height)
    }

    /// Returns the smallest area outside which two frames are equal. It has at least one pixel.
    pub fn changed(header: &Header, before: &[u8], after: &[u8]) -> Self {
        let (mut left, mut right, mut top, mut bottom) = (usize::MAX, 0, usize::MAX, 0);
        let rows = before.chunks_exact(header.row_size());
        for (y, (old, new)) in rows.zip(after.chunks_exact(header.row_size())).enumerate() {
            let pairs = || old.iter().zip(new);
            if let Some(first) = pairs().position(|(a, b)| a != b) {
                left = left.min(first);
                right = right.max(pairs().rposition(|(a, b)| a != b).unwrap_or(first));
                (top, bottom) = (top.min(y), y);
            }
        }
        if top == usize::MAX {
            return Self::new(0, 0, 1, 1);
        }
        let [left, right] = [left, right].map(|byte| (byte / header.pixel_size()) as u32);
        Self::new(
            left,
            top as u32,
            right - left + 1,
            (bottom - top + 1) as u32,
        )
    }

    /// Returns the range of a frame's bytes that each row of the area takes.
    pub fn rows(self, header: &Header) -> impl Iterator<Item = Range<usize>> + use<> {
        let (pixel, row) = (header.pixel_size(), header.row_size());
        (self.y..self.y + self.height).map(move |y| {
            let start = y as usize * row + self.x as usize * pixel;
            start..start + self.width as usize * pixel
        })
    }

    /// Returns a copy of this area of a frame.
    pub fn cut(self, header: &Header, frame: &[u8]) -> Vec<u8> {
        let rows: Vec<_> = self.rows(header).map(|row| &frame[row]).collect();
        rows.concat()
    }
}

/// What becomes of a patch's area before the next patch is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    Keep,
    Clear,
    /// The area gets back what it held before the patch was drawn.
    Restore,
}

/// A `Patch` says how the stored pixels of one frame are drawn.
pub struct Patch {
    pub area: Area,
    /// Whether the pixels have alpha, and go over the canvas. Otherwise they replace it.
    pub blends: bool,
    pub disposal: Disposal,
    pub duration: f64,
}

/// Returns whether the canvas, which starts transparent, may show through in any frame.
pub fn leaves_holes(header: &Header, patches: &[Patch]) -> bool {
    let mut holes = true;
    patches.iter().any(|patch| {
        let shows = holes && (patch.blends || patch.area != Area::whole(header));
        holes = patch.disposal == Disposal::Clear || (patch.disposal == Disposal::Restore && holes);
        shows
    })
}

/// A `Canvas` composites patches into frames, whose channels have 8 or 16 bits.
pub struct Canvas {
    header: Header,
    pixels: Vec<u8>,
}

impl Canvas {
    pub fn new(header: Header) -> Self {
        let pixels = vec![0; header.frame_size()];
        Self { header, pixels }
    }

    /// Fills `frame` with the canvas and the patch on it, and readies the canvas for the next
    /// patch. The pixels of the patch have `channels` channels, and rows of `stride` bytes. If that
    /// is a channel fewer than the canvas has, they are opaque. If it is one more, the canvas is.
    pub fn draw(
        &mut self,
        patch: &Patch,
        (pixels, channels, stride): (&[u8], usize, usize),
        frame: &mut [u8],
    ) {
        let sample = self.header.sample;
        let (from_size, to_size) = (channels * sample.size(), self.header.pixel_size());
        frame.copy_from_slice(&self.pixels);
        for (range, row) in patch.area.rows(&self.header).zip(pixels.chunks(stride)) {
            let targets = frame[range.clone()].chunks_exact_mut(to_size);
            for (to, from) in targets.zip(row.chunks_exact(from_size)) {
                let alpha = &from[from_size - sample.size()..];
                if !patch.blends || alpha.iter().all(|&byte| byte == u8::MAX) {
                    let shared = from_size.min(to_size);
                    to[..shared].copy_from_slice(&from[..shared]);
                    to[shared..].fill(u8::MAX);
                } else if alpha.iter().any(|&byte| byte != 0) {
                    blend(from, to, sample);
                }
            }
            match patch.disposal {
                Disposal::Keep => self.pixels[range.clone()].copy_from_slice(&frame[range]),
                Disposal::Clear => self.pixels[range].fill(0),
                Disposal::Restore => {}
            }
        }
    }
}

/// Puts a translucent pixel over another. Both have straight alpha, as their last channel.
fn blend(over: &[u8], under: &mut [u8], sample: Sample) {
    let size = sample.size();
    let value = |bytes: &[u8]| match *bytes {
        [first, second] => f64::from(u16::from_ne_bytes([first, second])) / 65535.0,
        _ => f64::from(bytes[0]) / 255.0,
    };
    let store = |bytes: &mut [u8], value: f64| match bytes {
        [byte] => *byte = (value * 255.0).round() as u8,
        _ => bytes.copy_from_slice(&((value * 65535.0).round() as u16).to_ne_bytes()),
    };
    let (colours, alpha) = under.split_at_mut(under.len() - size);
    let top = value(&over[colours.len()..]);
    let bottom = value(alpha) * (1.0 - top);
    for (to, from) in colours.chunks_exact_mut(size).zip(over.chunks_exact(size)) {
        store(
            to,
            (value(from) * top + value(to) * bottom) / (top + bottom),
        );
    }
    store(alpha, top + bottom);
}

/// Converts durations to whole ticks. Each rounding error is made up for by the next frame, so the
/// animation keeps its length. A duration is not rounded to fewer than `least` ticks.
pub fn ticks(durations: &[f64], per_second: f64, least: f64) -> Vec<u32> {
    let mut owed = 0.0;
    let round = |duration: &f64| {
        let exact = duration * per_second;
        if (exact - exact.round()).abs() < 1e-6 {
            return exact.round() as u32;
        }
        let rounded = (exact + owed).round().max(least);
        owed = (owed + exact - rounded).max(-1.0);
        rounded as u32
    };
    durations.iter().map(round).collect()
}
