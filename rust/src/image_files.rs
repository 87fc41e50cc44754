//! Decodes and encodes image files. `src/io/image_files.cpp` declares these functions for C++.
//!
//! Each exported function returns whether it succeeded. If it did not, its last argument receives
//! the error message.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::io::Cursor;
use std::slice;

use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, ImageDecoder, ImageFormat, ImageReader, Limits};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use crate::{Bytes, borrow, guard};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const JPEG_QUALITY: u8 = 95;

/// A `Header` describes pixels in tightly packed rows, with channels of `u8`, `u16` or `f32`. It
/// must match `ImageHeader` in `src/io/image_files.cpp`.
#[repr(C)]
pub struct Header {
    width: u32,
    height: u32,
    channels: u32,
    channel_size: u32,
    /// The EXIF orientation, from 1 to 8.
    orientation: u32,
}

/// Runs `body` and returns whether it succeeded. An error or a panic goes to `message`.
fn succeeds(message: &mut Bytes, body: impl FnOnce() -> Outcome) -> bool {
    guard(message, || {
        body()
            .map(|()| Vec::new())
            .map_err(|error| error.to_string())
    })
}

/// Makes a decoder for the format that the file's contents show, limited to `max_bytes` of memory.
fn open(file: &[u8], max_bytes: u64) -> Outcome<impl ImageDecoder> {
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(max_bytes);
    reader.limits(limits);
    Ok(reader.into_decoder()?)
}

/// Decodes a JPEG file strictly. The `image` crate's own decoding is lenient, and fills the missing
/// part of a damaged file with grey.
fn decode_jpeg(file: &[u8], color: ColorType, pixels: &mut [u8]) -> Outcome {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(match color {
            ColorType::L8 => ColorSpace::Luma,
            ColorType::La8 => ColorSpace::LumaA,
            ColorType::Rgba8 => ColorSpace::RGBA,
            _ => ColorSpace::RGB,
        });
    Ok(JpegDecoder::new_with_options(ZCursor::new(file), options).decode_into(pixels)?)
}

/// Reads the size, channels and orientation of an image file into `header`.
///
/// # Safety
/// `file` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_header(
    file: *const u8,
    size: usize,
    max_bytes: u64,
    header: &mut Header,
    message: &mut Bytes,
) -> bool {
    let file = unsafe { borrow(file, size) };
    succeeds(message, || {
        let mut decoder = open(file, max_bytes)?;
        let (width, height) = decoder.dimensions();
        let color = decoder.color_type();
        *header = Header {
            width,
            height,
            channels: color.channel_count().into(),
            channel_size: (color.bytes_per_pixel() / color.channel_count()).into(),
            orientation: decoder.orientation()?.to_exif().into(),
        };
        Ok(())
    })
}

/// Decodes an image file into `pixels`, which must have the size that its header implies.
///
/// # Safety
/// `file` points to `size` bytes, and `pixels` to `pixels_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_decode(
    file: *const u8,
    size: usize,
    max_bytes: u64,
    pixels: *mut u8,
    pixels_size: usize,
    message: &mut Bytes,
) -> bool {
    let file = unsafe { borrow(file, size) };
    let pixels = unsafe { slice::from_raw_parts_mut(pixels, pixels_size) };
    succeeds(message, || {
        let decoder = open(file, max_bytes)?;
        match image::guess_format(file)? {
            ImageFormat::Jpeg => decode_jpeg(file, decoder.color_type(), pixels),
            _ => Ok(decoder.read_image(pixels)?),
        }
    })
}

fn encode(extension: &CStr, header: &Header, pixels: &[u8]) -> Outcome<Vec<u8>> {
    let color = match (header.channel_size, header.channels) {
        (1, 1) => ColorType::L8,
        (1, 2) => ColorType::La8,
        (1, 3) => ColorType::Rgb8,
        (1, _) => ColorType::Rgba8,
        (2, 1) => ColorType::L16,
        (2, 2) => ColorType::La16,
        (2, 3) => ColorType::Rgb16,
        (2, _) => ColorType::Rgba16,
        (_, 3) => ColorType::Rgb32F,
        _ => ColorType::Rgba32F,
    };
    let (width, height) = (header.width, header.height);
    let mut file = Cursor::new(Vec::new());
    match ImageFormat::from_extension(extension.to_str()?).ok_or("unknown file type")? {
        ImageFormat::Jpeg => JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY).encode(
            pixels,
            width,
            height,
            color.into(),
        )?,
        format => image::write_buffer_with_format(&mut file, pixels, width, height, color, format)?,
    }
    Ok(file.into_inner())
}

/// Encodes `pixels` in the format that `extension` names, and puts the file's bytes in `out`.
///
/// # Safety
/// `extension` ends in a zero byte, and `pixels` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_encode(
    extension: *const c_char,
    header: &Header,
    pixels: *const u8,
    size: usize,
    out: &mut Bytes,
) -> bool {
    let (extension, pixels) = unsafe { (CStr::from_ptr(extension), borrow(pixels, size)) };
    guard(out, || {
        encode(extension, header, pixels).map_err(|error| error.to_string())
    })
}
