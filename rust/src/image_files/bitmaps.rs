//! BMP and Radiance, which the `image` crate reads and writes.

use std::io::Cursor;

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::codecs::hdr::{HdrDecoder, HdrEncoder};
use image::{ExtendedColorType, ImageDecoder, Rgb};

use super::info::{Info, Resolution, Sample, Unit};
use super::{Outcome, Source};

// The places of the fields of a BMP file that the crate leaves out.
const HEADER_START: usize = 14;
const PIXELS_PER_METRE: usize = 38;
const COLOUR_SPACE: usize = 70;
const PROFILE_OFFSET: usize = 126;
const PROFILE_SIZE: usize = 130;

fn describe(decoder: &impl ImageDecoder, sample: Sample) -> Info {
    let (width, height) = decoder.dimensions();
    let channels = decoder.color_type().channel_count().into();
    Info::still(width, height, channels, sample)
}

/// Returns a field of a BMP file, if its version of the header is long enough to have it.
fn field(file: &[u8], at: usize) -> Option<u32> {
    let number = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?));
    number(at).filter(|_| at < HEADER_START + number(HEADER_START).unwrap_or(0) as usize)
}

fn embedded_profile(file: &[u8]) -> Option<&[u8]> {
    if field(file, COLOUR_SPACE)?.to_be_bytes() != *b"MBED" {
        return None;
    }
    let start = HEADER_START + field(file, PROFILE_OFFSET)? as usize;
    file.get(start..start + field(file, PROFILE_SIZE)? as usize)
}

pub fn describe_bmp(source: &Source) -> Outcome<Info> {
    let file = source.file;
    let mut info = describe(&BmpDecoder::new(Cursor::new(file))?, Sample::U8);
    let counts = [0, 4].map(|offset| field(file, PIXELS_PER_METRE + offset).unwrap_or(0));
    info.header.resolution = Resolution::of_metre(counts);
    info.icc_profile = embedded_profile(file).unwrap_or_default().to_vec();
    Ok(info)
}

pub fn decode_bmp(source: &Source, pixels: &mut [u8]) -> Outcome {
    Ok(BmpDecoder::new(Cursor::new(source.file))?.read_image(pixels)?)
}

pub fn encode_bmp(info: &Info, pixels: &[u8]) -> Outcome<Vec<u8>> {
    let header = &info.header;
    let colour = match header.channels {
        3 => ExtendedColorType::Rgb8,
        _ => ExtendedColorType::Rgba8,
    };
    let mut file = Vec::new();
    BmpEncoder::new(&mut file).encode(pixels, header.width, header.height, colour)?;
    if let Some(counts) = header.resolution.per_metre() {
        file[PIXELS_PER_METRE..][..8].copy_from_slice(counts.map(u32::to_le_bytes).as_flattened());
    }
    Ok(file)
}

// The strict decoder refuses the signature "#?RGBE", which many programs write.

pub fn describe_radiance(source: &Source) -> Outcome<Info> {
    let decoder = HdrDecoder::new_nonstrict(source.file)?;
    let mut info = describe(&decoder, Sample::F32);
    let metadata = decoder.metadata();
    // This is the height of a pixel over its width.
    let aspect = metadata.pixel_aspect_ratio.map_or(1.0, f64::from);
    if aspect != 1.0 && aspect.is_finite() {
        let (x, y, unit) = (aspect, 1.0, Unit::None);
        info.header.resolution = Resolution { x, y, unit };
    }
    let lines = metadata.custom_attributes.iter();
    for (_, text) in lines.filter(|(key, _)| key == "PRIMARIES") {
        let numbers = text.split_whitespace().flat_map(str::parse::<f64>);
        let numbers: Vec<_> = numbers.filter(|number| number.is_finite()).collect();
        if let Ok(mut points) = <[f64; 8]>::try_from(numbers) {
            points.rotate_right(2); // Radiance has white last.
            info.header.chromaticities = points;
        }
    }
    Ok(info)
}

pub fn decode_radiance(source: &Source, pixels: &mut [u8]) -> Outcome {
    Ok(HdrDecoder::new_nonstrict(source.file)?.read_image(pixels)?)
}

pub fn encode_radiance(info: &Info, pixels: &[u8]) -> Outcome<Vec<u8>> {
    // The exponent of a value outside this range would wrap around.
    let stored = |bytes: [u8; 4]| match f32::from_ne_bytes(bytes) {
        value @ 1e-38.. => value.min(1e38),
        _ => 0.0,
    };
    let pixels = pixels.as_chunks().0.as_chunks().0.iter();
    let colours: Vec<_> = pixels.map(|pixel| Rgb(pixel.map(stored))).collect();
    let (width, height) = (info.header.width as usize, info.header.height as usize);
    let mut file = Vec::new();
    HdrEncoder::new(&mut file).encode(&colours, width, height)?;
    Ok(file)
}
