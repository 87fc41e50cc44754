//! OpenEXR, with any channels.
//!
//! A file has one or more parts, each with named channels and its own data window. All parts share
//! the display window, which is the picture that is read. The crate's reader of whole images
//! refuses a file that has any deep part or subsampled channel, so this module reads the blocks.

mod blocks;

use std::io::Cursor;

use exr::block::chunk::Chunk;
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::attribute::{ChannelDescription, Chromaticities, LineOrder, SampleType, Text};
use exr::meta::header::Header as Part;
use exr::meta::{BlockDescription, MetaData};
use half::f16;

use super::info::{Info, Resolution, Sample, Unit};
use super::{Outcome, Refusal, Source};
use blocks::{decompress, lines};

/// The chromaticities of Rec. 709, and the shares of its red, green and blue in luminance.
const REC_709: [f64; 8] = [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06];
const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// A `Channel` is a channel of one of the file's parts.
#[derive(Clone, PartialEq)]
struct Channel {
    part: usize,
    index: usize,
    /// Outside the main part, the name starts with the part's own and a slash.
    name: Vec<u8>,
}

/// A `Selection` is a file with the channels that are to be read from it.
struct Selection<'a> {
    file: &'a [u8],
    meta: MetaData,
    /// The offsets of the blocks of all parts, and what follows them.
    offsets: &'a [u8],
    main_part: usize,
    chosen: Vec<Channel>,
    unread: Vec<Channel>,
    /// Whether the first three channels are RY, Y and BY, which become red, green and blue.
    is_luminance_chroma: bool,
}

fn refuse<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Refusal(reason.into()).into())
}

fn has_channels(part: &Part, names: [&str; 3]) -> bool {
    let channels = &part.channels.list;
    let has = |name: &str| channels.iter().any(|it| it.name.bytes() == name.as_bytes());
    names.into_iter().all(has)
}

/// Orders channels by name, but within a layer red, green and blue come first, and alpha last.
fn order(name: &[u8]) -> (&[u8], u8, &[u8]) {
    let start = name.iter().rposition(|&byte| byte == b'.');
    let (layer, own) = name.split_at(start.map_or(0, |dot| dot + 1));
    let rank = match own {
        b"R" => 0,
        b"G" => 1,
        b"B" => 2,
        b"A" => 4,
        _ => 3,
    };
    (layer, rank, own)
}

fn list_channels(parts: &[Part], main_part: usize) -> Vec<Channel> {
    let mut all = Vec::new();
    for (part, header) in parts.iter().enumerate() {
        let prefix = match &header.own_attributes.layer_name {
            _ if part == main_part => Vec::new(),
            Some(name) => [name.bytes(), b"/"].concat(),
            None => format!("{part}/").into_bytes(),
        };
        let mut channels: Vec<_> = header.channels.list.iter().enumerate().collect();
        channels.sort_by_key(|(_, channel)| order(channel.name.bytes()));
        all.extend(channels.into_iter().map(|(index, channel)| {
            let name = [&prefix, channel.name.bytes()].concat();
            Channel { part, index, name }
        }));
    }
    all
}

/// Checks a part as the crate would, but lets its channels be subsampled.
fn validate(part: &Part, working_memory: usize) -> Outcome {
    if part.deep {
        return refuse(
            "it holds deep data, with many samples in a pixel. Flatten it in a compositor.",
        );
    }
    let mut plain = part.clone();
    let (start, size) = (part.own_attributes.layer_position, part.layer_size);
    for channel in &mut plain.channels.list {
        let Vec2(x, y) = std::mem::replace(&mut channel.sampling, Vec2(1, 1));
        let divides = |step: usize, start: i32, size: usize| {
            step > 0
                && (start.unsigned_abs() as usize).is_multiple_of(step)
                && size.is_multiple_of(step)
        };
        let is_allowed = (x, y) == (1, 1) || !part.blocks.has_tiles();
        if !(is_allowed && divides(x, start.0, size.0) && divides(y, start.1, size.1)) {
            return Err("a channel's sampling does not fit the data window".into());
        }
    }
    MetaData::validate(&[plain], false)?;
    let block = part.max_block_pixel_size().area();
    if block.saturating_mul(part.channels.bytes_per_pixel) > working_memory {
        return Err("its blocks are too large".into());
    }
    Ok(())
}

fn select<'a>(source: &Source<'a>) -> Outcome<Selection<'a>> {
    let mut offsets = source.file;
    let meta = MetaData::read_from_buffered(&mut offsets, false)?;
    let parts = &meta.headers[..];
    let flat = || (0..parts.len()).filter(|&index| !parts[index].deep);
    let coloured = flat().find(|&index| has_channels(&parts[index], ["R", "G", "B"]));
    let main_part = coloured.or(flat().next()).unwrap_or(0);
    let main = parts.get(main_part).ok_or("it has no parts")?;
    let mut unread = list_channels(parts, main_part);
    let find = |name: &[u8]| unread.iter().find(|channel| channel.name == name).cloned();
    let present = |names: [&str; 4]| names.iter().filter_map(|it| find(it.as_bytes())).collect();
    let is_luminance_chroma =
        source.channels.is_empty() && coloured.is_none() && has_channels(main, ["RY", "Y", "BY"]);
    let chosen: Vec<Channel> = if !source.channels.is_empty() {
        let required = |name: &Vec<u8>| match find(name) {
            Some(channel) => Ok(channel),
            None => {
                let known: Vec<_> = unread.iter().map(|channel| &channel.name[..]).collect();
                refuse(format!(
                    "it has no channel '{}'. It has {}.",
                    String::from_utf8_lossy(name),
                    String::from_utf8_lossy(&known.join(&b", "[..]))
                ))
            }
        };
        let found: Outcome<_> = source.channels.iter().map(required).collect();
        found?
    } else if coloured.is_some() {
        present(["R", "G", "B", "A"])
    } else if is_luminance_chroma {
        present(["RY", "Y", "BY", "A"])
    } else {
        let own = unread.iter().filter(|channel| channel.part == main_part);
        own.cloned().collect()
    };
    let mut is_chosen: Vec<_> = parts
        .iter()
        .map(|it| vec![false; it.channels.list.len()])
        .collect();
    for channel in &chosen {
        is_chosen[channel.part][channel.index] = true;
    }
    for (part, flags) in parts.iter().zip(&is_chosen) {
        if flags.contains(&true) {
            validate(part, source.working_memory)?;
        }
    }
    unread.retain(|channel| !is_chosen[channel.part][channel.index]);
    Ok(Selection {
        file: source.file,
        meta,
        offsets,
        main_part,
        chosen,
        unread,
        is_luminance_chroma,
    })
}

impl Selection<'_> {
    /// Returns the narrowest type that holds every chosen channel exactly. Halves become floats.
    fn sample(&self) -> Sample {
        let is_integer = |channel: &&Channel| {
            let list = &self.meta.headers[channel.part].channels.list;
            list[channel.index].sample_type == SampleType::U32
        };
        match self.chosen.iter().filter(is_integer).count() {
            _ if self.is_luminance_chroma => Sample::F32,
            0 => Sample::F32,
            count if count == self.chosen.len() => Sample::U32,
            _ => Sample::F64,
        }
    }

    /// Reads the block whose offset is entry `number` of the file's table.
    fn block(&mut self, number: usize, index: BlockIndex) -> Outcome<Vec<u8>> {
        let entry = self.offsets.as_chunks().0.get(number);
        let offset = u64::from_le_bytes(*entry.ok_or("the table of blocks is cut short")?);
        let mut bytes = self.file.get(offset as usize..).unwrap_or_default();
        let chunk = Chunk::read(&mut bytes, &self.meta)?;
        decompress(&mut self.meta.headers[index.layer], chunk, index)
    }

    /// Copies the chosen channels of one part into the picture.
    fn read_part(&mut self, layer: usize, pixels: &mut [u8]) -> Outcome {
        let part = self.meta.headers[layer].clone();
        let before = &self.meta.headers[..layer];
        let first_number: usize = before.iter().map(|header| header.chunk_count).sum();
        if first_number + part.chunk_count > self.offsets.len() / 8 {
            return Err("the table of blocks is cut short".into());
        }
        let window = self.meta.headers[self.main_part]
            .shared_attributes
            .display_window;
        let start = part.own_attributes.layer_position;
        let shift_x = i64::from(start.0) - i64::from(window.position.0);
        let shift_y = i64::from(start.1) - i64::from(window.position.1);
        // Returns the pixels of the picture that a range of the data window covers along one axis.
        let visible = |first: usize, count: usize, shift: i64, limit: usize| {
            let place = |at: usize| (at as i64 + shift).clamp(0, limit as i64) as usize;
            place(first)..place(first + count)
        };
        let mut places = vec![Vec::new(); part.channels.list.len()];
        for (place, channel) in self.chosen.iter().enumerate() {
            if channel.part == layer {
                places[channel.index].push(place);
            }
        }
        let (sample, channels) = (self.sample(), self.chosen.len());
        // A line of a subsampled channel also fills the rows below it.
        let steps = part.channels.list.iter().map(|channel| channel.sampling.1);
        let overhang = steps.max().unwrap_or(1) - 1;
        for (number, tile) in part.blocks_increasing_y_order().enumerate() {
            let bounds = part.get_absolute_block_pixel_coordinates(tile.location)?;
            let index = BlockIndex {
                layer,
                pixel_position: bounds.position.to_usize("block position")?,
                pixel_size: bounds.size,
                level: tile.location.level_index,
            };
            let Vec2(left, top) = index.pixel_position;
            let columns = visible(left, bounds.size.0, shift_x, window.size.0);
            let rows = visible(top, bounds.size.1 + overhang, shift_y, window.size.1);
            if index.level != Vec2(0, 0) || columns.is_empty() || rows.is_empty() {
                continue;
            }
            let data = self.block(first_number + number, index)?;
            let mut rest = &data[..];
            for line in lines(&part.channels.list, index) {
                let samples = rest.split_off(..line.size).ok_or("a block is cut short")?;
                let channel = &part.channels.list[line.channel];
                for y in visible(line.y, channel.sampling.1, shift_y, window.size.1) {
                    for &place in &places[line.channel] {
                        for x in columns.clone() {
                            let column =
                                ((x as i64 - shift_x) as usize - left) / channel.sampling.0;
                            let at = ((y * window.size.0 + x) * channels + place) * sample.size();
                            let to = &mut pixels[at..at + sample.size()];
                            convert(samples, channel.sample_type, column, sample, to);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// Stores sample `column` of a line in `to`.
fn convert(line: &[u8], stored: SampleType, column: usize, sample: Sample, to: &mut [u8]) {
    let word = || line.as_chunks().0[column];
    let half = || f16::from_ne_bytes(line.as_chunks().0[column]);
    let float = || match stored {
        SampleType::F16 => half().to_f32(),
        SampleType::F32 => f32::from_ne_bytes(word()),
        SampleType::U32 => u32::from_ne_bytes(word()) as f32,
    };
    match (sample, stored) {
        (Sample::U32, _) => to.copy_from_slice(&word()),
        (Sample::F64, SampleType::U32) => {
            to.copy_from_slice(&f64::from(u32::from_ne_bytes(word())).to_ne_bytes());
        }
        (Sample::F64, _) => to.copy_from_slice(&f64::from(float()).to_ne_bytes()),
        _ => to.copy_from_slice(&float().to_ne_bytes()),
    }
}

pub fn describe(source: &Source) -> Outcome<Info> {
    let selection = select(source)?;
    let part = &selection.meta.headers[selection.main_part];
    let Vec2(width, height) = part.shared_attributes.display_window.size;
    let (channels, sample) = (selection.chosen.len() as u32, selection.sample());
    let mut info = Info::still(width.try_into()?, height.try_into()?, channels, sample);
    let header = &mut info.header;
    if let Some(it) = part.shared_attributes.chromaticities {
        let points = [it.white, it.red, it.green, it.blue].map(|it| [it.0.into(), it.1.into()]);
        header.chromaticities.copy_from_slice(points.as_flattened());
        let mut pairs = header.chromaticities.iter().zip(REC_709);
        if selection.is_luminance_chroma && pairs.any(|(a, b)| (a - b).abs() > 0.001) {
            return refuse(
                "it holds luminance and chroma of other primaries than those of Rec. 709. Read its \
                 channels Y, RY and BY by name, or save it as RGB.",
            );
        }
    }
    let density = part.own_attributes.horizontal_density;
    let x = f64::from(density.unwrap_or(1.0));
    header.resolution = Resolution {
        x,
        y: x * f64::from(part.shared_attributes.pixel_aspect),
        unit: density.map_or(Unit::None, |_| Unit::Inch),
    };
    let names = |channels: Vec<Channel>| channels.into_iter().map(|it| it.name).collect();
    info.channel_names = names(selection.chosen);
    info.unread_channels = names(selection.unread);
    if selection.is_luminance_chroma {
        info.channel_names[..3].clone_from_slice(&[b"R", b"G", b"B"].map(|name| name.to_vec()));
    }
    let is_alpha = |name: &Vec<u8>| name.rsplit(|byte| b"./".contains(byte)).next() == Some(b"A");
    let has_alpha = info.channel_names.last().is_some_and(is_alpha);
    info.header.last_is_data = matches!(channels, 2 | 4) && !has_alpha;
    Ok(info)
}

pub fn decode(source: &Source, pixels: &mut [u8]) -> Outcome {
    let mut selection = select(source)?;
    let mut parts: Vec<_> = selection.chosen.iter().map(|it| it.part).collect();
    parts.sort_unstable();
    parts.dedup();
    for part in parts {
        selection.read_part(part, pixels)?;
    }
    if selection.is_luminance_chroma {
        let samples = pixels.as_chunks_mut().0;
        for pixel in samples.chunks_exact_mut(selection.chosen.len()) {
            let [red, y, blue] = [0, 1, 2].map(|index| f32::from_ne_bytes(pixel[index]));
            let (red, blue) = ((red + 1.0) * y, (blue + 1.0) * y);
            let green = (y - LUMINANCE[0] * red - LUMINANCE[2] * blue) / LUMINANCE[1];
            pixel[..3].copy_from_slice(&[red, green, blue].map(f32::to_ne_bytes));
        }
    }
    Ok(())
}

/// Encodes floats, whose channels must have names.
pub fn encode(info: &Info, pixels: &[u8]) -> Outcome<Vec<u8>> {
    let header = &info.header;
    let (width, channels) = (header.width as usize, header.channels as usize);
    // A file has its channels in the order of their names.
    let mut places: Vec<_> = (0..channels).collect();
    places.sort_by_key(|&place| &info.channel_names[place]);
    let list = places.iter().map(|&place| {
        let name = Text::from_slice_unchecked(&info.channel_names[place]);
        ChannelDescription::named(name, SampleType::F32)
    });
    let size = (width, header.height as usize);
    let mut part = Part::new(Text::default(), size, list.collect()).with_encoding(
        Compression::RLE,
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    part.own_attributes.layer_name = None;
    part.shared_attributes.chromaticities = header.primaries().map(|points| {
        let [white, red, green, blue] = points.map(|[x, y]| Vec2(x as f32, y as f32));
        Chromaticities {
            red,
            green,
            blue,
            white,
        }
    });
    let resolution = header.resolution;
    if resolution.is_known() {
        part.own_attributes.horizontal_density = resolution.per_inch().map(|[x, _]| x as f32);
        part.shared_attributes.pixel_aspect = (resolution.y / resolution.x) as f32;
    }
    let samples = pixels.as_chunks::<4>().0;
    let mut file = Cursor::new(Vec::new());
    let parts = [part].into_iter().collect();
    exr::block::write(&mut file, parts, true, |meta, writer| {
        let mut compressor = writer.sequential_blocks_compressor(&meta);
        for (number, index) in meta.enumerate_ordered_header_block_indices() {
            let block = UncompressedBlock::from_lines(&meta.headers[0].channels, index, |line| {
                let row = line.location.position.1 * width * channels;
                let from = samples[row + places[line.location.channel]..].iter();
                let to = line.value.as_chunks_mut().0.iter_mut();
                to.zip(from.step_by(channels))
                    .for_each(|(to, from)| *to = *from);
            });
            compressor.compress_block(number, block)?;
        }
        Ok(())
    })?;
    Ok(file.into_inner())
}
