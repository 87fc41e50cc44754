//! Decompresses the blocks of an EXR file. The crate's codecs can handle subsampled channels, but
//! need help with the sizes.

use exr::block::BlockIndex;
use exr::block::chunk::{Chunk, CompressedBlock};
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{ChannelDescription, IntegerBounds, LineOrder, SampleType, Text};
use exr::meta::header::Header as Part;

use crate::image_files::Outcome;

const CUT_SHORT: &str = "a block is cut short";

/// A `Line` is the samples of one channel in one row of a block.
pub struct Line {
    pub y: usize,
    pub channel: usize,
    pub size: usize,
}

/// Lists the lines of a block, in the order in which they are stored.
pub fn lines(channels: &[ChannelDescription], block: BlockIndex) -> impl Iterator<Item = Line> {
    let (top, Vec2(width, height)) = (block.pixel_position.1, block.pixel_size);
    (top..top + height).flat_map(move |y| {
        channels
            .iter()
            .enumerate()
            .filter_map(move |(channel, it)| {
                let size = width / it.sampling.0 * it.sample_type.bytes_per_sample();
                let line = Line { y, channel, size };
                y.is_multiple_of(it.sampling.1).then_some(line)
            })
    })
}

/// Returns the lines of the block at `index`, which `chunk` must hold.
pub fn decompress(part: &mut Part, chunk: Chunk, index: BlockIndex) -> Outcome<Vec<u8>> {
    let tile = part.get_block_data_indices(&chunk.compressed_block)?;
    let bounds = part.get_absolute_block_pixel_coordinates(tile)?;
    let place = (chunk.layer_index, tile.level_index, bounds.position);
    if place != (index.layer, index.level, index.pixel_position.to_i32()) {
        return Err("a block is not where the table says".into());
    }
    let data = match chunk.compressed_block {
        CompressedBlock::ScanLine(block) => block.compressed_pixels_le,
        CompressedBlock::Tile(block) => block.compressed_pixels_le,
        _ => return Err("a block holds deep data".into()),
    };
    let channels = &part.channels.list;
    let size: usize = lines(channels, index).map(|line| line.size).sum();
    let is_subsampled = channels.iter().any(|it| it.sampling != Vec2(1, 1));
    let is_b44 = matches!(part.compression, Compression::B44 | Compression::B44A);
    // A block that compression would not make smaller is stored as it is.
    if is_subsampled && is_b44 && data.len() != size {
        return decompress_b44(channels, &data, index);
    }
    // The crate expects the size of a pixel times the area, even if channels are subsampled.
    if !size.is_multiple_of(bounds.size.area()) {
        return Err("its kind of subsampling is not supported".into());
    }
    let pixel_size = part.channels.bytes_per_pixel;
    part.channels.bytes_per_pixel = size / bounds.size.area();
    let compression = part.compression;
    let block = compression.decompress_image_section_from_le(part, data, bounds, false);
    part.channels.bytes_per_pixel = pixel_size;
    Ok(block?)
}

/// B44 stores one channel after another. The crate gets subsampled ones wrong, so it is given each
/// channel as a picture of its own.
fn decompress_b44(
    channels: &[ChannelDescription],
    mut data: &[u8],
    index: BlockIndex,
) -> Outcome<Vec<u8>> {
    let mut planes = Vec::new();
    for channel in channels {
        let size = channel.subsampled_resolution(index.pixel_size);
        let plain_size = size.area() * channel.sample_type.bytes_per_sample();
        if channel.sample_type != SampleType::F16 {
            planes.push(data.split_off(..plain_size).ok_or(CUT_SHORT)?.to_vec());
            continue;
        }
        // A square of 4 by 4 halves takes 14 bytes, or 3 if its third byte says that it is flat.
        let mut length = 0;
        for _ in 0..size.0.div_ceil(4) * size.1.div_ceil(4) {
            let is_flat = *data.get(length + 2).ok_or(CUT_SHORT)? >= 13 << 2;
            length += if is_flat { 3 } else { 14 };
        }
        let mut bytes = data.split_off(..length).ok_or(CUT_SHORT)?.to_vec();
        if length == plain_size {
            // The crate would take these bytes for a block that is not compressed.
            bytes.push(0);
        }
        let (sampling, b44) = (Vec2(1, 1), Compression::B44);
        let alone = [ChannelDescription {
            sampling,
            ..channel.clone()
        }];
        let part = Part::new(Text::default(), size, alone.into_iter().collect());
        let part = part.with_encoding(b44, BlockDescription::ScanLines, LineOrder::Increasing);
        let bounds = IntegerBounds::from_dimensions(size);
        planes.push(b44.decompress_image_section_from_le(&part, bytes, bounds, false)?);
    }
    let mut planes: Vec<_> = planes.iter().map(Vec::as_slice).collect();
    let mut block = Vec::new();
    for line in lines(channels, index) {
        block.extend(
            planes[line.channel]
                .split_off(..line.size)
                .ok_or(CUT_SHORT)?,
        );
    }
    Ok(block)
}
