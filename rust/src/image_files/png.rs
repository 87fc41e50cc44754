//! PNG and animated PNG.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Cursor, Write};
use std::rc::Rc;

use png::chunk::{self, ChunkType};
use png::{BitDepth, BlendOp, ColorType, DisposeOp, FrameControl, ScaledFloat};

use super::animation::{Area, Canvas, Disposal, Patch, leaves_holes};
use super::info::{Header, Info, Resolution, Sample, Unit, fraction};
use super::{Encoder, Outcome, Source};

const XMP_KEYWORD: &str = "XML:com.adobe.xmp";
/// Compressed text is passed over once there is this much, as a small file could hold gigabytes.
const MOST_TEXT: usize = 64 << 20;
/// Gamma and chromaticities are stored as multiples of one over this.
const SCALE: f64 = 100_000.0;

type Reader<'a> = png::Reader<Cursor<&'a [u8]>>;

fn open<'a>(source: &Source<'a>) -> Outcome<Reader<'a>> {
    let bytes = source.working_memory;
    let mut decoder =
        png::Decoder::new_with_limits(Cursor::new(source.file), png::Limits { bytes });
    decoder.set_transformations(png::Transformations::EXPAND);
    Ok(decoder.read_info()?)
}

/// Describes the pixels that the reader gives, in which palettes and colour keys are expanded.
fn stored(reader: &Reader) -> Info {
    let (colour, depth) = reader.output_color_type();
    let sample = match depth {
        BitDepth::Sixteen => Sample::U16,
        _ => Sample::U8,
    };
    let (width, height) = reader.info().size();
    Info::still(width, height, colour.samples() as u32, sample)
}

fn patch_of(control: &FrameControl, has_alpha: bool) -> Patch {
    let denominator = match control.delay_den {
        0 => 100,
        other => other,
    };
    let (x, y) = (control.x_offset, control.y_offset);
    Patch {
        area: Area::new(x, y, control.width, control.height),
        blends: has_alpha && control.blend_op == BlendOp::Over,
        disposal: match control.dispose_op {
            DisposeOp::None => Disposal::Keep,
            DisposeOp::Background => Disposal::Clear,
            DisposeOp::Previous => Disposal::Restore,
        },
        duration: f64::from(control.delay_num) / f64::from(denominator),
    }
}

/// Passes over the pixels of an animation, and returns its patches. A still picture has none.
fn scan(reader: &mut Reader, info: &mut Info) -> Outcome<Vec<Patch>> {
    let Some(animation) = reader.info().animation_control else {
        return Ok(Vec::new());
    };
    let has_alpha = info.header.channels.is_multiple_of(2);
    // A first picture with no frame control is only for programs that cannot animate.
    let first = reader.info().frame_control;
    let mut patches: Vec<_> = first.iter().map(|it| patch_of(it, has_alpha)).collect();
    while patches.len() < animation.num_frames as usize {
        patches.push(patch_of(reader.next_frame_info()?, has_alpha));
    }
    if !has_alpha && leaves_holes(&info.header, &patches) {
        info.header.channels += 1;
    }
    let durations = patches.iter().map(|patch| patch.duration).collect();
    info.animate(durations, animation.num_plays);
    Ok(patches)
}

fn read_metadata(chunks: &png::Info, info: &mut Info) {
    let header = &mut info.header;
    let unscaled = |value: ScaledFloat| f64::from(value.into_scaled()) / SCALE;
    header.gamma = chunks.gama_chunk.map_or(0.0, unscaled);
    if let Some(it) = chunks.chrm_chunk {
        let points = [it.white, it.red, it.green, it.blue].map(|(x, y)| [x, y].map(unscaled));
        header.chromaticities.copy_from_slice(points.as_flattened());
    }
    header.srgb = chunks.srgb.map_or(0, |intent| intent as u8 + 1);
    if let Some(codes) = chunks.coding_independent_code_points {
        header.cicp = [codes.color_primaries, codes.transfer_function];
    }
    if let Some(density) = chunks.pixel_dims {
        let (x, y, unit) = (density.xppu.into(), density.yppu.into(), Unit::None);
        header.resolution = match density.unit {
            png::Unit::Meter => Resolution::of_metre([density.xppu, density.yppu]),
            png::Unit::Unspecified => Resolution { x, y, unit },
        };
    }
    info.icc_profile = chunks.icc_profile.as_deref().unwrap_or_default().to_vec();
    info.exif = chunks.exif_metadata.as_deref().unwrap_or_default().to_vec();
    read_text(chunks, info);
}

/// Reads the three kinds of text chunk. A damaged one is passed over, as PNG allows.
fn read_text(chunks: &png::Info, info: &mut Info) {
    let mut add = |keyword: &str, words: String| match keyword {
        XMP_KEYWORD => info.xmp = words.into_bytes(),
        _ => info.add_text(keyword, &words),
    };
    for chunk in &chunks.uncompressed_latin1_text {
        add(&chunk.keyword, chunk.text.clone());
    }
    let mut room = MOST_TEXT;
    macro_rules! add_compressed {
        ($list:expr) => {
            for mut chunk in $list.iter().cloned() {
                let inflated = chunk.decompress_text_with_limit(room);
                match inflated.and_then(|()| chunk.get_text()) {
                    Ok(words) => {
                        room = room.saturating_sub(words.len());
                        add(&chunk.keyword, words);
                    }
                    // Halving bounds the work that all failures take together.
                    Err(_) => room /= 2,
                }
            }
        };
    }
    add_compressed!(chunks.utf8_text);
    add_compressed!(chunks.compressed_latin1_text);
}

pub fn describe(source: &Source) -> Outcome<Info> {
    let mut reader = open(source)?;
    let mut info = stored(&reader);
    scan(&mut reader, &mut info)?;
    // Metadata may follow the pixels. Damage to the pixels is reported when they are decoded.
    reader.finish().ok();
    read_metadata(reader.info(), &mut info);
    Ok(info)
}

/// Converts samples between PNG's byte order and this machine's.
fn swap_bytes(pixels: &mut [u8], sample: Sample) {
    if sample == Sample::U16 {
        for pair in pixels.as_chunks_mut().0 {
            *pair = u16::from_be_bytes(*pair).to_ne_bytes();
        }
    }
}

/// Makes the pixels of a grey file's colour key transparent. The crate misses a key that has bits
/// set above the bit depth, which PNG says to ignore.
fn apply_grey_key(chunks: &png::Info, pixels: &mut [u8]) {
    let (ColorType::Grayscale, Some(&[key])) = (chunks.color_type, chunks.trns.as_deref()) else {
        return;
    };
    let most = u8::MAX >> (8 - chunks.bit_depth as u8);
    for [grey, alpha] in pixels.as_chunks_mut().0 {
        if *grey == (key & most) * (u8::MAX / most) {
            *alpha = 0;
        }
    }
}

pub fn decode(source: &Source, pixels: &mut [u8]) -> Outcome {
    let mut reader = open(source)?;
    let mut info = stored(&reader);
    let header = info.header;
    let patches = scan(&mut open(source)?, &mut info)?;
    if patches.is_empty() {
        reader.next_frame(pixels)?;
        swap_bytes(pixels, header.sample);
        apply_grey_key(reader.info(), pixels);
        return Ok(());
    }
    let mut buffer = vec![0; header.frame_size()];
    if reader.info().frame_control.is_none() {
        reader.next_frame(&mut buffer)?;
    }
    let mut canvas = Canvas::new(info.header);
    let frames = pixels.chunks_exact_mut(info.header.frame_size());
    for (patch, frame) in patches.iter().zip(frames) {
        let mut stride = reader.next_frame(&mut buffer)?.line_size;
        // The crate spaces the rows of an interlaced patch as those of the whole picture.
        if reader.info().interlaced {
            stride = header.row_size();
        }
        swap_bytes(&mut buffer, header.sample);
        apply_grey_key(reader.info(), &mut buffer);
        canvas.draw(patch, (&buffer, header.channels as usize, stride), frame);
    }
    Ok(())
}

/// A `Sink` collects the file, since the crate's writer does not give back its destination.
#[derive(Clone, Default)]
struct Sink(Rc<RefCell<Vec<u8>>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn chunks_of(info: &Info) -> png::Info<'_> {
    let header = &info.header;
    let mut chunks = png::Info::with_size(header.width, header.height);
    chunks.color_type = match header.channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    };
    chunks.bit_depth = match header.sample {
        Sample::U16 => BitDepth::Sixteen,
        _ => BitDepth::Eight,
    };
    let scaled = |value: f64| ScaledFloat::from_scaled((value * SCALE).round() as u32);
    chunks.source_gamma = (header.gamma > 0.0).then(|| scaled(header.gamma));
    chunks.source_chromaticities = header.primaries().map(|points| {
        let [white, red, green, blue] = points.map(|[x, y]| (scaled(x), scaled(y)));
        png::SourceChromaticities {
            white,
            red,
            green,
            blue,
        }
    });
    if header.resolution.is_known() {
        let ([xppu, yppu], unit) = match header.resolution.per_metre() {
            Some(counts) => (counts, png::Unit::Meter),
            None => (
                header.resolution.aspect().map(u32::from),
                png::Unit::Unspecified,
            ),
        };
        chunks.pixel_dims = Some(png::PixelDimensions { xppu, yppu, unit });
    }
    let [icc_profile, exif] = [&info.icc_profile, &info.exif]
        .map(|bytes| (!bytes.is_empty()).then_some(Cow::Borrowed(&bytes[..])));
    (chunks.icc_profile, chunks.exif_metadata) = (icc_profile, exif);
    chunks
}

pub struct Writer {
    header: Header,
    durations: std::vec::IntoIter<f64>,
    writer: Option<png::Writer<Sink>>,
    file: Sink,
    previous: Vec<u8>,
}

impl Writer {
    pub fn new(info: Info) -> Outcome<Self> {
        let (header, file) = (info.header, Sink::default());
        let mut encoder = png::Encoder::with_info(file.clone(), chunks_of(&info))?;
        // A still picture may be huge, and is written quickly. Animations are made to be shared.
        if header.frames > 1 {
            encoder.set_animated(header.frames, header.plays)?;
            encoder.set_compression(png::Compression::Balanced);
        } else {
            encoder.set_compression(png::Compression::Fast);
        }
        let mut writer = encoder.write_header()?;
        if header.srgb > 0 && info.icc_profile.is_empty() {
            writer.write_chunk(chunk::sRGB, &[header.srgb - 1])?;
        }
        if let [primaries @ 1..=255, transfer] = header.cicp {
            writer.write_chunk(ChunkType(*b"cICP"), &[primaries, transfer, 0, 1])?;
        }
        let xmp = (!info.xmp.is_empty()).then(|| [XMP_KEYWORD.into(), info.xmp]);
        for [keyword, words] in xmp.iter().chain(&info.text) {
            // Zeros end the keyword, and in iTXt say that there is no compression and no language.
            let (kind, zeros) = match words.is_ascii() && keyword != XMP_KEYWORD.as_bytes() {
                true => (chunk::tEXt, 1),
                false => (chunk::iTXt, 5),
            };
            writer.write_chunk(kind, &[keyword, &[0; 5][..zeros], words].concat())?;
        }
        Ok(Self {
            header,
            durations: info.durations.into_iter(),
            writer: Some(writer),
            file,
            previous: Vec::new(),
        })
    }
}

impl Encoder for Writer {
    fn add(&mut self, pixels: &[u8]) -> Outcome {
        let writer = self.writer.as_mut().ok_or("the file is finished")?;
        let mut patch = Cow::Borrowed(pixels);
        if self.header.frames > 1 {
            let [numerator, denominator] = fraction(self.durations.next().unwrap_or_default());
            writer.set_frame_delay(numerator, denominator)?;
            if !self.previous.is_empty() {
                let area = Area::changed(&self.header, &self.previous, pixels);
                writer.reset_frame_position()?;
                writer.set_frame_dimension(area.width, area.height)?;
                writer.set_frame_position(area.x, area.y)?;
                patch = area.cut(&self.header, pixels).into();
            }
            pixels.clone_into(&mut self.previous);
        }
        if self.header.sample == Sample::U16 {
            swap_bytes(patch.to_mut(), Sample::U16);
        }
        Ok(writer.write_image_data(&patch)?)
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        self.writer.take().ok_or("the file is finished")?.finish()?;
        Ok(self.file.0.take())
    }
}
