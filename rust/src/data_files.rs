//! Splits CSV text into cells, and reads and writes zip archives. `src/io/tables/csv_rows.cpp` and
//! `src/io/npz.cpp` declare these functions for C++.
//!
//! Each exported function returns whether it succeeded. Its last argument receives the result, or
//! the error message.

use std::error::Error;
use std::io::{Cursor, Read, Write};
use std::slice;

use csv::{ByteRecord, ReaderBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Bytes, Span, borrow, guard};

type Outcome = Result<Vec<u8>, Box<dyn Error>>;

/// A `ZipEntry` is a file for a new archive, whose contents are `head` and then `body`. It must
/// match `ZipEntry` in `src/io/npz.cpp`.
#[repr(C)]
pub struct ZipEntry {
    name: Span,
    head: Span,
    body: Span,
}

fn run(out: &mut Bytes, body: impl FnOnce() -> Outcome) -> bool {
    guard(out, || body().map_err(|error| error.to_string()))
}

/// Converts text to UTF-8. It is UTF-8 already, unless a byte order mark says that it is UTF-16.
///
/// # Safety
/// `text` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_decode_text(text: Span, out: &mut Bytes) -> bool {
    let text = unsafe { text.bytes() };
    run(out, || {
        Ok(encoding_rs::UTF_8.decode(text).0.into_owned().into_bytes())
    })
}

/// Splits CSV text, which has no zero bytes, into records. For each, the result has two native
/// `u64`, the offset at which it starts in the text and the number of its cells, and then the
/// cells, each followed by a zero byte. The offset may be that of line ends before the record.
///
/// # Safety
/// `text` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_csv_split(text: Span, separator: u8, out: &mut Bytes) -> bool {
    let text = unsafe { text.bytes() };
    run(out, || {
        let mut reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        let mut records = Vec::with_capacity(text.len());
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record)? {
            records.extend(record.position().map_or(0, |it| it.byte()).to_ne_bytes());
            records.extend((record.len() as u64).to_ne_bytes());
            for cell in &record {
                records.extend_from_slice(cell);
                records.push(0);
            }
        }
        Ok(records)
    })
}

/// Lists the files of an archive. For each, the result has its size as a native `u64`, its name and
/// a zero byte.
///
/// # Safety
/// `archive` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_zip_list(archive: Span, out: &mut Bytes) -> bool {
    let archive = unsafe { archive.bytes() };
    run(out, || {
        let mut archive = ZipArchive::new(Cursor::new(archive))?;
        let mut list = Vec::new();
        for index in 0..archive.len() {
            let file = archive.by_index_raw(index)?;
            list.extend(file.size().to_ne_bytes());
            list.extend(file.name()?.bytes().filter(|&byte| byte != 0));
            list.push(0);
        }
        Ok(list)
    })
}

/// Extracts the file at an index of `pumice_zip_list` to `data`, which has the listed size.
///
/// # Safety
/// `archive` is valid, and `data` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_zip_extract(
    archive: Span,
    index: usize,
    data: *mut u8,
    size: usize,
    message: &mut Bytes,
) -> bool {
    let archive = unsafe { archive.bytes() };
    let data = unsafe { slice::from_raw_parts_mut(data, size) };
    run(message, || {
        let mut archive = ZipArchive::new(Cursor::new(archive))?;
        let mut file = archive.by_index(index)?;
        file.read_exact(data)?;
        // The checksum is compared when a read reaches the end.
        match file.read(&mut [0])? {
            0 => Ok(Vec::new()),
            _ => Err("a file is longer than the archive says".into()),
        }
    })
}

/// Makes an archive of uncompressed files.
///
/// # Safety
/// `entries` points to `count` valid entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_zip_write(
    entries: *const ZipEntry,
    count: usize,
    out: &mut Bytes,
) -> bool {
    let entries = unsafe { borrow(entries, count) };
    run(out, || {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        for entry in entries {
            let [name, head, body] =
                [&entry.name, &entry.head, &entry.body].map(|span| unsafe { span.bytes() });
            writer.start_file(String::from_utf8_lossy(name), options)?;
            writer.write_all(head)?;
            writer.write_all(body)?;
        }
        Ok(writer.finish()?.into_inner())
    })
}
