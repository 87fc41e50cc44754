//! JPEG.

use std::borrow::Cow;

use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::{ExtendedColorType, ImageEncoder};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::info::{Info, Resolution, Sample, Unit};
use super::{Outcome, Source};

const QUALITY: u8 = 95;
/// No more of the pictures in a file are looked at.
const MOST_PICTURES: usize = 64;
const APP0: u8 = 0xE0;
const APP1: u8 = 0xE1;
const APP2: u8 = 0xE2;
const APP13: u8 = 0xED;
const COMMENT: u8 = 0xFE;
const START_OF_SCAN: u8 = 0xDA;
const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";
/// The signature and the number of the Photoshop resource that holds IPTC records.
const IPTC_RESOURCE: &[u8] = b"8BIM\x04\x04";

/// Returns the segments before the first scan, each with its marker and length, and the rest of the
/// file. Returns nothing if anything but padding lies between them.
fn segments(file: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut found, mut rest) = (Vec::new(), file.get(2..)?);
    loop {
        let kind = rest.iter().position(|byte| ![0, 0xFF].contains(byte))?;
        rest = &rest[kind.checked_sub(1)?..];
        match *rest {
            [0xFF, START_OF_SCAN, ..] => return Some((found, rest)),
            [0xFF, _, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                let (segment, after) = rest.split_at_checked(2 + length)?;
                found.push(segment);
                rest = after;
            }
            _ => return None,
        }
    }
}

/// Removes the zeros that some programs leave between the segments, which a strict decoder takes
/// for damage. Other bytes stay, as they may be a segment that has lost its marker.
fn without_padding(file: &[u8]) -> Cow<'_, [u8]> {
    match segments(file) {
        Some((found, rest)) if 2 + found.concat().len() + rest.len() < file.len() => {
            [&file[..2], &found.concat(), rest].concat().into()
        }
        _ => file.into(),
    }
}

/// Returns what follows `prefix` in each segment of this kind that starts with it.
fn payloads<'a>(file: &'a [u8], marker: u8, prefix: &[u8]) -> Vec<&'a [u8]> {
    let found = segments(file).unwrap_or_default().0.into_iter();
    let contents = found.filter_map(|segment| segment.get(4..).filter(|_| segment[1] == marker));
    contents.filter_map(|it| it.strip_prefix(prefix)).collect()
}

fn payload<'a>(file: &'a [u8], marker: u8, prefix: &[u8]) -> Option<&'a [u8]> {
    payloads(file, marker, prefix).first().copied()
}

/// Finds the IPTC records among Photoshop's resources. Each of those has a signature, a number, a
/// name, a size and its data. The name and the data are padded to even sizes.
fn iptc_in(mut resources: &[u8]) -> Option<&[u8]> {
    loop {
        let (start, rest) = resources.split_at_checked(IPTC_RESOURCE.len())?;
        let name_size = (usize::from(*rest.first()?) + 1).next_multiple_of(2);
        let (size, rest) = rest.get(name_size..)?.split_first_chunk()?;
        let size = u32::from_be_bytes(*size) as usize;
        if start == IPTC_RESOURCE {
            return rest.get(..size);
        }
        resources = rest.get(size.next_multiple_of(2)..)?;
    }
}

/// Reads the headers, and returns a decoder of grey or RGB pixels with their number of channels.
/// Decoding is strict: a lenient decoder fills the missing part of a damaged file with grey.
fn open(file: &[u8]) -> Outcome<(JpegDecoder<ZCursor<&[u8]>>, u32)> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut probe = JpegDecoder::new_with_options(ZCursor::new(file), options);
    probe.decode_headers()?;
    let (space, channels) = match probe.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, 1),
        _ => (ColorSpace::RGB, 3),
    };
    let options = options.jpeg_set_out_colorspace(space);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers()?;
    Ok((decoder, channels))
}

/// Returns the bytes of each further picture that a Multi-Picture index lists.
fn further_pictures(file: &[u8]) -> Option<Vec<&[u8]>> {
    const PICTURE_LIST: usize = 0xB002;
    // The index is a TIFF directory, and all offsets count from its header.
    let index = payload(file, APP2, b"MPF\0")?;
    let rest = &file[index.as_ptr().addr() - file.as_ptr().addr()..];
    let number = |at: usize, size: usize| {
        let bytes = index.get(at..at + size)?.iter();
        let append = |sum: usize, byte: &u8| sum << 8 | usize::from(*byte);
        Some(match index.starts_with(b"II") {
            true => bytes.rev().fold(0, append),
            false => bytes.fold(0, append),
        })
    };
    let directory = number(4, 4)?;
    let mut fields = (0..number(directory, 2)?).map(|field| directory + 2 + 12 * field);
    let field = fields.find(|&at| number(at, 2) == Some(PICTURE_LIST))?;
    let (size, list) = (number(field + 4, 4)?, number(field + 8, 4)?);
    let picture = |at| rest.get(number(at + 8, 4)?..)?.get(..number(at + 4, 4)?);
    let entries = (list..list + size).step_by(16).skip(1);
    Some(entries.take(MOST_PICTURES).map_while(picture).collect())
}

pub fn describe(source: &Source) -> Outcome<Info> {
    let file = without_padding(source.file);
    let (decoder, channels) = open(&file)?;
    let (width, height) = decoder.dimensions().ok_or("no frame header")?;
    let mut info = Info::still(width as u32, height as u32, channels, Sample::U8);
    info.icc_profile = decoder.icc_profile().unwrap_or_default();
    let exif = payload(&file, APP1, b"Exif\0\0");
    info.exif = exif.unwrap_or_default().to_vec();
    info.xmp = decoder.xmp().cloned().unwrap_or_default();
    let resources = payloads(&file, APP13, PHOTOSHOP_PREFIX).concat();
    info.iptc = iptc_in(&resources).unwrap_or_default().to_vec();
    for comment in payloads(&file, COMMENT, b"") {
        info.add_text("Comment", &String::from_utf8_lossy(comment));
    }
    if let Some(&[_, _, unit, x1, x0, y1, y0, ..]) = payload(&file, APP0, b"JFIF\0") {
        let [x, y] = [[x1, x0], [y1, y0]].map(|bytes| u16::from_be_bytes(bytes).into());
        let unit = match unit {
            1 => Unit::Inch,
            2 => Unit::Centimetre,
            _ => Unit::None,
        };
        info.header.resolution = Resolution { x, y, unit };
    }
    // Previews and gain maps are smaller or grey, but the other half of a stereo pair is neither.
    for (picture, number) in further_pictures(source.file)
        .unwrap_or_default()
        .iter()
        .zip(2..)
    {
        if let Ok((other, count)) = open(picture)
            && (other.dimensions(), count) == (Some((width, height)), channels)
        {
            info.unread_channels
                .push(format!("picture {number}").into_bytes());
        }
    }
    Ok(info)
}

pub fn decode(source: &Source, pixels: &mut [u8]) -> Outcome {
    let file = without_padding(source.file);
    Ok(open(&file)?.0.decode_into(pixels)?)
}

/// Chooses the unit in which whole numbers of 16 bits come nearest to a resolution.
fn density_of(resolution: &Resolution) -> PixelDensity {
    let most = f64::from(u16::MAX);
    let whole = |counts: [f64; 2]| counts.map(|count| count.round() as u16);
    let fits = |counts: &[f64; 2]| counts.iter().all(|count| (0.5..=most).contains(count));
    let given = [resolution.x, resolution.y];
    let is_metric = resolution.unit == Unit::Centimetre && fits(&given);
    let (density, unit) = match resolution.per_inch().filter(fits) {
        Some(counts) if !(is_metric && given.map(f64::fract) == [0.0; 2]) => {
            (whole(counts), PixelDensityUnit::Inches)
        }
        _ if is_metric => (whole(given), PixelDensityUnit::Centimeters),
        _ => (resolution.aspect(), PixelDensityUnit::PixelAspectRatio),
    };
    let density = density.into();
    PixelDensity { density, unit }
}

pub fn encode(info: &Info, pixels: &[u8]) -> Outcome<Vec<u8>> {
    let header = &info.header;
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, QUALITY);
    if header.resolution.is_known() {
        encoder.set_pixel_density(density_of(&header.resolution));
    }
    encoder.set_icc_profile(info.icc_profile.clone())?;
    encoder.set_exif_metadata(info.exif.clone())?;
    let colour = match header.channels {
        1 => ExtendedColorType::L8,
        _ => ExtendedColorType::Rgb8,
    };
    encoder.encode(pixels, header.width, header.height, colour)?;
    // The encoder does not write these segments. They go after those of JFIF and EXIF.
    let before = segments(&file).ok_or("no segments")?.0.into_iter();
    let before = before.take_while(|segment| [APP0, APP1].contains(&segment[1]));
    let at = 2 + before.map(<[u8]>::len).sum::<usize>();
    file.splice(at..at, further_segments(info)?);
    Ok(file)
}

/// Returns the segments for the XMP data, the IPTC records and the comment.
fn further_segments(info: &Info) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut add = |marker: u8, parts: &[&[u8]]| -> Outcome {
        let contents = parts.concat();
        let length = u16::try_from(2 + contents.len())?.to_be_bytes();
        bytes.extend([&[0xFF, marker], &length, &contents[..]].concat());
        Ok(())
    };
    if !info.xmp.is_empty() {
        add(APP1, &[XMP_PREFIX, &info.xmp])?;
    }
    if !info.iptc.is_empty() {
        let (no_name, size) = ([0; 2], u32::try_from(info.iptc.len())?.to_be_bytes());
        let start = [PHOTOSHOP_PREFIX, IPTC_RESOURCE, &no_name, &size].concat();
        add(APP13, &[&start, &info.iptc, &[0][..info.iptc.len() % 2]])?;
    }
    for [_, comment] in &info.text {
        add(COMMENT, &[comment])?;
    }
    Ok(bytes)
}
