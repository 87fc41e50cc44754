//! WebP, still and animated. It is written losslessly.

use std::io::Cursor;

use image_webp::{ColorType, LoopCount, WebPDecoder, WebPEncoder};

use super::animation::{Area, ticks};
use super::info::{Info, Sample};
use super::{Encoder, Outcome, Source};

/// A file starts with "RIFF", its length and "WEBP". Chunks follow.
const FILE_HEADER_SIZE: usize = 12;
/// Sizes and durations have three bytes.
const MAX_NUMBER: u32 = 0xFF_FFFF;

fn open<'a>(source: &Source<'a>) -> Outcome<WebPDecoder<Cursor<&'a [u8]>>> {
    let mut decoder = WebPDecoder::new(Cursor::new(source.file))?;
    decoder.set_memory_limit(source.file.len());
    Ok(decoder)
}

/// Returns the seconds of each frame, which the crate gives only as it decodes them.
fn durations(file: &[u8]) -> Outcome<Vec<f64>> {
    let length = |chunk: &[u8]| -> Outcome<usize> {
        let bytes = chunk.get(4..8).ok_or("a chunk is cut short")?;
        Ok(u32::from_le_bytes(bytes.try_into()?) as usize)
    };
    let chunks = file.get(FILE_HEADER_SIZE..8 + length(file)?);
    let (mut rest, mut found) = (chunks.ok_or("frames are missing")?, Vec::new());
    while !rest.is_empty() {
        if let (true, Some(&[low, middle, high])) = (rest.starts_with(b"ANMF"), rest.get(20..23)) {
            found.push(f64::from(u32::from_le_bytes([low, middle, high, 0])) / 1000.0);
        }
        let next = 8 + length(rest)?.next_multiple_of(2);
        rest = rest.get(next..).unwrap_or_default();
    }
    Ok(found)
}

pub fn describe(source: &Source) -> Outcome<Info> {
    let mut decoder = open(source)?;
    let (width, height) = decoder.dimensions();
    let channels = 3 + u32::from(decoder.has_alpha());
    let mut info = Info::still(width, height, channels, Sample::U8);
    info.icc_profile = decoder.icc_profile()?.unwrap_or_default();
    info.exif = decoder.exif_metadata()?.unwrap_or_default();
    info.xmp = decoder.xmp_metadata()?.unwrap_or_default();
    if decoder.is_animated() {
        let plays = match decoder.loop_count() {
            LoopCount::Forever => 0,
            LoopCount::Times(count) => count.get().into(),
        };
        info.animate(durations(source.file)?, plays);
    }
    Ok(info)
}

pub fn decode(source: &Source, pixels: &mut [u8]) -> Outcome {
    let mut decoder = open(source)?;
    if !decoder.is_animated() {
        return Ok(decoder.read_image(pixels)?);
    }
    let frame_size = decoder.output_buffer_size().ok_or("too large")?;
    for frame in pixels.chunks_exact_mut(frame_size) {
        decoder.read_frame(frame)?;
    }
    Ok(())
}

/// Returns a chunk with its name, length and padding, or no bytes if it has no contents.
fn chunk(name: &[u8; 4], parts: &[&[u8]]) -> Outcome<Vec<u8>> {
    let contents = parts.concat();
    if contents.is_empty() {
        return Ok(contents);
    }
    let length = u32::try_from(contents.len()).map_err(|_| "a file has at most 4 GiB")?;
    let padding = &[0][..contents.len() % 2];
    Ok([name, &length.to_le_bytes(), &contents[..], padding].concat())
}

fn three_bytes_each(numbers: &[u32]) -> Vec<u8> {
    let bytes = |number: &u32| number.to_le_bytes().into_iter().take(3);
    numbers.iter().flat_map(bytes).collect()
}

/// The crate encodes single pictures. The writer puts their chunks together.
pub struct Writer {
    info: Info,
    milliseconds: std::vec::IntoIter<u32>,
    frames: Vec<u8>,
    previous: Vec<u8>,
}

impl Writer {
    pub fn new(info: Info) -> Self {
        Self {
            milliseconds: ticks(&info.durations, 1000.0, 1.0).into_iter(),
            info,
            frames: Vec::new(),
            previous: Vec::new(),
        }
    }

    /// Returns the chunk that holds these pixels.
    fn picture(&self, area: Area, pixels: &[u8]) -> Outcome<Vec<u8>> {
        let colour = match self.info.header.channels {
            3 => ColorType::Rgb8,
            _ => ColorType::Rgba8,
        };
        let mut file = Vec::new();
        WebPEncoder::new(&mut file).encode(pixels, area.width, area.height, colour)?;
        Ok(file.split_off(FILE_HEADER_SIZE))
    }
}

impl Encoder for Writer {
    fn add(&mut self, pixels: &[u8]) -> Outcome {
        let header = &self.info.header;
        let mut area = Area::whole(header);
        if header.frames == 1 {
            self.frames = self.picture(area, pixels)?;
            return Ok(());
        }
        if !self.previous.is_empty() {
            // A patch starts at even coordinates.
            let it = Area::changed(header, &self.previous, pixels);
            area = Area::new(
                it.x & !1,
                it.y & !1,
                it.width + it.x % 2,
                it.height + it.y % 2,
            );
        }
        let duration = self.milliseconds.next().unwrap_or(0).min(MAX_NUMBER);
        let (right, bottom) = (area.width - 1, area.height - 1);
        let numbers = three_bytes_each(&[area.x / 2, area.y / 2, right, bottom, duration]);
        const NO_BLENDING: u8 = 2;
        let picture = self.picture(area, &area.cut(header, pixels))?;
        let frame = chunk(b"ANMF", &[&numbers, &[NO_BLENDING], &picture])?;
        self.frames.extend(frame);
        pixels.clone_into(&mut self.previous);
        Ok(())
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        let (info, header) = (&self.info, &self.info.header);
        let profile = chunk(b"ICCP", &[&info.icc_profile])?;
        let exif = chunk(b"EXIF", &[&info.exif])?;
        let xmp = chunk(b"XMP ", &[&info.xmp])?;
        let plays = u16::try_from(header.plays).unwrap_or(u16::MAX);
        let animation = match header.frames {
            1 => Vec::new(),
            _ => chunk(b"ANIM", &[&[0; 4], &plays.to_le_bytes()])?,
        };
        let bit = |chunk: &[u8], place: u8| u8::from(!chunk.is_empty()) << place;
        let flags = bit(&animation, 1) | bit(&xmp, 2) | bit(&exif, 3) | bit(&profile, 5);
        let alpha = u8::from(header.channels == 4) << 4;
        let size = three_bytes_each(&[header.width - 1, header.height - 1]);
        let extended = match flags {
            0 => Vec::new(),
            _ => chunk(b"VP8X", &[&[flags | alpha, 0, 0, 0], &size])?,
        };
        let frames = &self.frames;
        let parts: [&[u8]; _] = [
            b"WEBP", &extended, &profile, &animation, frames, &exif, &xmp,
        ];
        chunk(b"RIFF", &parts)
    }
}
