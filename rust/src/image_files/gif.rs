//! GIF.

use std::io::Read;

use gif::{DecodeOptions, DisposalMethod, Repeat};

use super::animation::{Area, Canvas, Disposal, Patch, leaves_holes, ticks};
use super::info::{Header, Info, Sample};
use super::palette::{Colour, Palette};
use super::{Encoder, Outcome, Source};

const SCREEN_DESCRIPTOR_END: usize = 13;
const SCREEN_FLAGS: usize = 10;
const HAS_PALETTE: u8 = 0x80;

/// Opens a file. One with no global palette gets a ramp of greys, for frames that have none either.
fn open<'a>(source: &Source<'a>) -> Outcome<gif::Decoder<impl Read + use<'a>>> {
    let parts = source.file.split_at_checked(SCREEN_DESCRIPTOR_END);
    let (start, rest) = parts.ok_or("the header is cut short")?;
    let mut start = start.to_vec();
    if start[SCREEN_FLAGS] & HAS_PALETTE == 0 {
        start[SCREEN_FLAGS] |= HAS_PALETTE | 7;
        start.extend((0..=u8::MAX).flat_map(|grey| [grey; 3]));
    }
    let mut options = DecodeOptions::new();
    let limit = (source.working_memory as u64).try_into()?;
    options.set_memory_limit(gif::MemoryLimit::Bytes(limit));
    Ok(options.read_info(std::io::Cursor::new(start).chain(rest))?)
}

fn scan(source: &Source) -> Outcome<(Info, Vec<Patch>)> {
    let mut decoder = open(source)?;
    let (width, height) = (decoder.width().into(), decoder.height().into());
    let mut info = Info::still(width, height, 3, Sample::U8);
    let mut patches = Vec::new();
    while let Some(frame) = decoder.next_frame_info()? {
        let [x, y, width, height] =
            [frame.left, frame.top, frame.width, frame.height].map(u32::from);
        // The picture grows to hold a frame that reaches past the declared size.
        info.header.width = info.header.width.max(x + width);
        info.header.height = info.header.height.max(y + height);
        patches.push(Patch {
            area: Area::new(x, y, width, height),
            blends: frame.transparent.is_some(),
            disposal: match frame.dispose {
                DisposalMethod::Background => Disposal::Clear,
                DisposalMethod::Previous => Disposal::Restore,
                _ => Disposal::Keep,
            },
            duration: f64::from(frame.delay) / 100.0,
        });
    }
    info.header.channels += u32::from(leaves_holes(&info.header, &patches));
    info.icc_profile = decoder.icc_profile().unwrap_or_default().to_vec();
    info.xmp = decoder.xmp_metadata().unwrap_or_default().to_vec();
    let plays = match decoder.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    info.animate(patches.iter().map(|patch| patch.duration).collect(), plays);
    Ok((info, patches))
}

pub fn describe(source: &Source) -> Outcome<Info> {
    Ok(scan(source)?.0)
}

pub fn decode(source: &Source, pixels: &mut [u8]) -> Outcome {
    let (Info { header, .. }, patches) = scan(source)?;
    let mut decoder = open(source)?;
    let global = decoder.global_palette().unwrap_or_default().to_vec();
    let mut canvas = Canvas::new(header);
    let frames = pixels.chunks_exact_mut(header.frame_size());
    for (patch, frame) in patches.iter().zip(frames) {
        let stored = decoder.read_next_frame()?.ok_or("a frame is missing")?;
        let mut colours = [[0, 0, 0, u8::MAX]; 256];
        let palette = stored.palette.as_ref().unwrap_or(&global);
        for (colour, entry) in colours.iter_mut().zip(palette.chunks_exact(3)) {
            colour[..3].copy_from_slice(entry);
        }
        if let Some(index) = stored.transparent {
            colours[usize::from(index)][3] = 0;
        }
        let look_up = |&index: &u8| colours[usize::from(index)];
        let rgba: Vec<_> = stored.buffer.iter().map(look_up).collect();
        let stride = 4 * usize::from(stored.width.max(1));
        canvas.draw(patch, (rgba.as_flattened(), 4, stride), frame);
    }
    Ok(())
}

/// A pixel of a frame that is being written is red, green, blue and 255, or else all zeros.
type Pixel = [u8; 4];
const TRANSPARENT: Pixel = [0; 4];

/// Each frame has its own palette, and stores only the pixels that differ from the frame before. A
/// pixel can become transparent only if the frame before clears it, so each frame is held back
/// until the next is known.
pub struct Writer {
    /// The header of frames of `Pixel`s.
    header: Header,
    channels: usize,
    hundredths: std::vec::IntoIter<u32>,
    encoder: Option<gif::Encoder<Vec<u8>>>,
    /// The frame on which the held one is drawn.
    shown: Vec<Pixel>,
    held: Vec<Pixel>,
    is_first: bool,
}

impl Writer {
    pub fn new(info: Info) -> Outcome<Self> {
        let mut header = info.header;
        let channels = std::mem::replace(&mut header.channels, 4) as usize;
        let (width, height) = (header.width.try_into()?, header.height.try_into()?);
        let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[])?;
        if header.frames > 1 {
            encoder.set_repeat(match header.plays {
                0 => Repeat::Infinite,
                plays => Repeat::Finite((plays - 1).try_into().unwrap_or(u16::MAX)),
            })?;
        }
        if !info.icc_profile.is_empty() {
            let blocks: [&[u8]; 2] = [b"ICCRGBG1012", &info.icc_profile];
            encoder.write_raw_extension(gif::Extension::Application.into(), &blocks)?;
        }
        Ok(Self {
            header,
            channels,
            // Browsers show a frame of less than two hundredths of a second for a tenth.
            hundredths: ticks(&info.durations, 100.0, 2.0).into_iter(),
            encoder: Some(encoder),
            shown: vec![TRANSPARENT; header.frame_size() / 4],
            held: Vec::new(),
            is_first: true,
        })
    }

    /// Writes the held frame. If `clears` is set, the next frame starts on an empty canvas.
    fn write_held(&mut self, clears: bool) -> Outcome {
        let (shown, held) = (self.shown.as_flattened(), self.held.as_flattened());
        let area = if clears || self.is_first {
            Area::whole(&self.header)
        } else {
            Area::changed(&self.header, shown, held)
        };
        let (before, after) = (area.cut(&self.header, shown), area.cut(&self.header, held));
        let (before, after) = (before.as_chunks::<4>().0, after.as_chunks::<4>().0);
        let changed = before.iter().zip(after).filter(|(old, new)| old != new);
        let colour = |&[red, green, blue, _]: &Pixel| -> Colour { [red, green, blue] };
        let colours: Vec<_> = changed.map(|(_, new)| colour(new)).collect();
        let has_gaps = colours.len() < after.len();
        // Some readers take an animation for opaque unless these frames name a transparent index.
        let wants_index = has_gaps || clears || (self.is_first && self.channels == 4);
        let mut palette = Palette::new(colours, 256 - usize::from(wants_index));
        let mut transparent = wants_index.then_some(palette.colours.len() as u8);
        if wants_index
            && palette.source_colours() == 256
            && !clears
            && !after.contains(&TRANSPARENT)
        {
            // Without that index there is room for a picture of exactly 256 colours.
            if let Some(exact) = Palette::exact(after.iter().map(colour).collect(), 256) {
                (palette, transparent) = (exact, None);
            }
        }
        let index = |(old, new): (&Pixel, &Pixel)| match transparent {
            Some(index) if old == new => index,
            _ => palette.index_of(colour(new)),
        };
        let indices: Vec<_> = before.iter().zip(after).map(index).collect();
        palette.colours.extend(transparent.map(|_| [0; 3]));
        let delay = self.hundredths.next().unwrap_or(0);
        let frame = gif::Frame {
            delay: delay.try_into().unwrap_or(u16::MAX),
            dispose: match clears {
                true => DisposalMethod::Background,
                false => DisposalMethod::Keep,
            },
            transparent,
            left: area.x as u16,
            top: area.y as u16,
            width: area.width as u16,
            height: area.height as u16,
            palette: Some(palette.colours.into_flattened()),
            buffer: indices.into(),
            ..gif::Frame::default()
        };
        let encoder = self.encoder.as_mut().ok_or("the file is finished")?;
        encoder.write_frame(&frame)?;
        self.shown = std::mem::take(&mut self.held);
        if clears {
            self.shown.fill(TRANSPARENT);
        }
        self.is_first = false;
        Ok(())
    }
}

impl Encoder for Writer {
    fn add(&mut self, pixels: &[u8]) -> Outcome {
        let pixel = |given: &[u8]| match *given {
            [red, green, blue] | [red, green, blue, 128..=255] => [red, green, blue, u8::MAX],
            _ => TRANSPARENT,
        };
        let next: Vec<_> = pixels.chunks_exact(self.channels).map(pixel).collect();
        if !self.held.is_empty() {
            let mut pairs = self.held.iter().zip(&next);
            let clears = pairs.any(|(old, new)| *new == TRANSPARENT && *old != TRANSPARENT);
            self.write_held(clears)?;
        }
        self.held = next;
        Ok(())
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        self.write_held(false)?;
        let encoder = self.encoder.take().ok_or("the file is finished")?;
        Ok(encoder.into_inner()?)
    }
}
