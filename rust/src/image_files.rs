//! Decodes and encodes image files. `src/io/images/codecs.cpp` declares these functions for C++.
//!
//! Each module of a file type has `describe`, which reads the headers, `decode`, and an encoder.
//! Pixels are in tightly packed rows, frame after frame, in this machine's byte order.
//!
//! Each exported function returns whether it succeeded. If it did not, its last argument receives
//! the error message.

mod animation;
mod bitmaps;
mod exr;
mod gif;
mod info;
mod jpeg;
mod palette;
mod png;
mod webp;

use std::error::Error;
use std::{fmt, slice};

use crate::{Bytes, Span, guard};
use info::{BLOCK_COUNT, Header, Info};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A `Refusal` says, in whole sentences, why a file that is not damaged cannot be read.
#[derive(Debug)]
struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Error for Refusal {}

/// A `Request` names a file to read. It must match `Request` in `src/io/images/codecs.cpp`.
#[repr(C)]
pub struct Request {
    /// The name of the file's type, as the table in C++ has it.
    kind: Span,
    file: Span,
    /// The names of the channels that are wanted, each followed by a zero byte.
    channels: Span,
    working_memory: usize,
}

/// A `Source` is a file that is being read.
struct Source<'a> {
    file: &'a [u8],
    /// The names of the channels that are wanted, or none for the usual ones.
    channels: Vec<Vec<u8>>,
    /// The most bytes that a decoder may allocate for its own use.
    working_memory: usize,
}

/// An `Encoder` takes the frames of one file in turn, and then gives the file's bytes.
pub trait Encoder {
    fn add(&mut self, pixels: &[u8]) -> Outcome;
    fn finish(&mut self) -> Outcome<Vec<u8>>;
}

/// A `Still` is the encoder of a type of file that holds one picture.
struct Still {
    info: Info,
    encode: fn(&Info, &[u8]) -> Outcome<Vec<u8>>,
    file: Vec<u8>,
}

impl Encoder for Still {
    fn add(&mut self, pixels: &[u8]) -> Outcome {
        self.file = (self.encode)(&self.info, pixels)?;
        Ok(())
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        Ok(std::mem::take(&mut self.file))
    }
}

type Describe = fn(&Source) -> Outcome<Info>;
type Decode = fn(&Source, &mut [u8]) -> Outcome;

/// # Safety
/// The spans of `request` are valid.
unsafe fn reader_for<'a>(request: &Request) -> Outcome<(Source<'a>, Describe, Decode)> {
    let [kind, file, channels] =
        [request.kind, request.file, request.channels].map(|span| unsafe { span.bytes() });
    let (describe, decode): (Describe, Decode) = match kind {
        b"PNG" => (png::describe, png::decode),
        b"JPEG" => (jpeg::describe, jpeg::decode),
        b"WebP" => (webp::describe, webp::decode),
        b"GIF" => (gif::describe, gif::decode),
        b"EXR" => (exr::describe, exr::decode),
        b"BMP" => (bitmaps::describe_bmp, bitmaps::decode_bmp),
        b"Radiance" => (bitmaps::describe_radiance, bitmaps::decode_radiance),
        _ => return Err("unknown file type".into()),
    };
    let source = Source {
        file,
        channels: info::split_names(channels),
        working_memory: request.working_memory,
    };
    Ok((source, describe, decode))
}

fn encoder_for(kind: &[u8], info: Info) -> Outcome<Box<dyn Encoder>> {
    let encode = match kind {
        b"PNG" => return Ok(Box::new(png::Writer::new(info)?)),
        b"WebP" => return Ok(Box::new(webp::Writer::new(info))),
        b"GIF" => return Ok(Box::new(gif::Writer::new(info)?)),
        b"JPEG" => jpeg::encode,
        b"EXR" => exr::encode,
        b"BMP" => bitmaps::encode_bmp,
        b"Radiance" => bitmaps::encode_radiance,
        _ => return Err("unknown file type".into()),
    };
    let file = Vec::new();
    Ok(Box::new(Still { info, encode, file }))
}

/// Runs `body` and returns whether it succeeded. An error or a panic goes to `message`.
fn succeeds(message: &mut Bytes, body: impl FnOnce() -> Outcome) -> bool {
    guard(message, || {
        body()
            .map(|()| Vec::new())
            .map_err(|error| error.to_string())
    })
}

/// Reads the headers of a file into `header` and `blocks`. On failure, `refused` says whether the
/// message is a `Refusal`.
///
/// # Safety
/// The spans of `request` are valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_describe(
    request: &Request,
    header: &mut Header,
    blocks: &mut [Bytes; BLOCK_COUNT],
    refused: &mut bool,
    message: &mut Bytes,
) -> bool {
    succeeds(message, || {
        let (source, describe, _) = unsafe { reader_for(request) }?;
        let info = describe(&source).inspect_err(|error| *refused = error.is::<Refusal>())?;
        *header = info.header;
        *blocks = info.into_blocks().map(Bytes::from);
        Ok(())
    })
}

/// Decodes all frames into `pixels`, which must be zeros of the size that the header implies.
///
/// # Safety
/// The spans of `request` are valid, and `pixels` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_decode(
    request: &Request,
    pixels: *mut u8,
    size: usize,
    message: &mut Bytes,
) -> bool {
    succeeds(message, || {
        let (source, _, decode) = unsafe { reader_for(request) }?;
        decode(&source, unsafe { slice::from_raw_parts_mut(pixels, size) })
    })
}

/// Makes an encoder, which the caller frees with `pumice_image_encoder_free`.
///
/// # Safety
/// `kind` and `blocks` are valid spans.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_encoder_new(
    kind: Span,
    header: &Header,
    blocks: &[Span; BLOCK_COUNT],
    encoder: &mut Option<Box<Box<dyn Encoder>>>,
    message: &mut Bytes,
) -> bool {
    succeeds(message, || {
        let info = Info::from_blocks(*header, blocks.map(|span| unsafe { span.bytes() }));
        *encoder = Some(Box::new(encoder_for(unsafe { kind.bytes() }, info)?));
        Ok(())
    })
}

/// Encodes the next frame.
///
/// # Safety
/// `pixels` is a valid span.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_image_encoder_add(
    encoder: &mut Box<dyn Encoder>,
    pixels: Span,
    message: &mut Bytes,
) -> bool {
    succeeds(message, || encoder.add(unsafe { pixels.bytes() }))
}

/// Puts the file's bytes in `out`, after the last frame.
#[unsafe(no_mangle)]
pub extern "C" fn pumice_image_encoder_finish(
    encoder: &mut Box<dyn Encoder>,
    out: &mut Bytes,
) -> bool {
    guard(out, || encoder.finish().map_err(|error| error.to_string()))
}

#[unsafe(no_mangle)]
pub extern "C" fn pumice_image_encoder_free(encoder: Option<Box<Box<dyn Encoder>>>) {
    drop(encoder);
}
