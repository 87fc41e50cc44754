//! The description of an image and its metadata, and the form in which it passes to and from C++.

const METRES_PER_INCH: f64 = 0.0254;

/// The type of one channel of a pixel.
#[repr(u8)]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sample {
    #[default]
    U8,
    U16,
    U32,
    F32,
    F64,
}

impl Sample {
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

#[repr(u8)]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unit {
    #[default]
    None,
    Inch,
    Centimetre,
}

/// A `Resolution` is the number of pixels in a unit of length. Zeros mean that it is unknown.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Resolution {
    pub x: f64,
    pub y: f64,
    pub unit: Unit,
}

impl Resolution {
    /// Converts whole pixels per metre. Those that are a rounded whole number per inch become that.
    pub fn of_metre([x, y]: [u32; 2]) -> Self {
        let [x, y] = [x, y].map(f64::from);
        let per_inch = [x, y].map(|count| (count * METRES_PER_INCH).round());
        let is_rounded = |inch: f64, metre: f64| (inch / METRES_PER_INCH - metre).abs() < 1.0;
        if is_rounded(per_inch[0], x) && is_rounded(per_inch[1], y) {
            let ([x, y], unit) = (per_inch, Unit::Inch);
            return Self { x, y, unit };
        }
        let (x, y, unit) = (x / 100.0, y / 100.0, Unit::Centimetre);
        Self { x, y, unit }
    }

    pub fn is_known(&self) -> bool {
        self.x > 0.0 && self.y > 0.0
    }

    /// Returns the pixels per inch, if there is a unit.
    pub fn per_inch(&self) -> Option<[f64; 2]> {
        let factor = match self.unit {
            Unit::None => return None,
            Unit::Inch => 1.0,
            Unit::Centimetre => 100.0 * METRES_PER_INCH,
        };
        self.is_known()
            .then_some([self.x * factor, self.y * factor])
    }

    pub fn per_metre(&self) -> Option<[u32; 2]> {
        let per_inch = self.per_inch()?;
        Some(per_inch.map(|count| (count / METRES_PER_INCH).round() as u32))
    }

    /// Returns whole numbers of 16 bits in the ratio of `x` to `y`.
    pub fn aspect(&self) -> [u16; 2] {
        fraction(self.x / self.y)
    }
}

/// Returns the numerator and denominator of the simplest fraction of 16-bit numbers that is nearest
/// to `value`.
pub fn fraction(value: f64) -> [u16; 2] {
    let mut best = (f64::INFINITY, [0, 1]);
    for denominator in 1..=u16::MAX {
        let numerator = (value * f64::from(denominator)).round() as u16;
        let error = (f64::from(numerator) / f64::from(denominator) - value).abs();
        if error < best.0 {
            best = (error, [numerator, denominator]);
        }
        if error < 1e-12 || numerator == u16::MAX {
            break;
        }
    }
    best.1
}

/// A `Header` holds the parts of an `Info` that have a fixed size. It must match `Header` in
/// `src/io/images/codecs.cpp`. Zeros stand for metadata that is absent.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Header {
    pub width: u32,
    pub height: u32,
    pub frames: u32,
    pub channels: u32,
    pub plays: u32,
    pub sample: Sample,
    /// Whether the last of two or four channels is a band of data, and not alpha.
    pub last_is_data: bool,
    /// One more than the rendering intent of a picture that is marked as sRGB.
    pub srgb: u8,
    pub cicp: [u8; 2],
    pub gamma: f64,
    pub chromaticities: [f64; 8],
    pub resolution: Resolution,
}

impl Header {
    pub fn pixel_size(&self) -> usize {
        self.channels as usize * self.sample.size()
    }

    pub fn row_size(&self) -> usize {
        self.width as usize * self.pixel_size()
    }

    pub fn frame_size(&self) -> usize {
        self.height as usize * self.row_size()
    }

    /// Returns the CIE x and y of white, red, green and blue, if they are known.
    pub fn primaries(&self) -> Option<[[f64; 2]; 4]> {
        let values = self.chromaticities;
        (values != [0.0; 8]).then(|| [0, 2, 4, 6].map(|at| [values[at], values[at + 1]]))
    }
}

/// An `Info` is the shape and the metadata of an image. `ImageMetadata` explains the members.
#[derive(Default)]
pub struct Info {
    pub header: Header,
    pub icc_profile: Vec<u8>,
    pub exif: Vec<u8>,
    pub xmp: Vec<u8>,
    pub iptc: Vec<u8>,
    /// Each keyword and its text, which hold no zero byte. A keyword may come more than once.
    pub text: Vec<[Vec<u8>; 2]>,
    pub durations: Vec<f64>,
    pub channel_names: Vec<Vec<u8>>,
    pub unread_channels: Vec<Vec<u8>>,
}

/// The members of an `Info` after its header pass to and from C++ as this many blocks of bytes.
pub const BLOCK_COUNT: usize = 8;

/// Splits names that are each followed by a zero byte.
pub fn split_names(bytes: &[u8]) -> Vec<Vec<u8>> {
    let names = bytes.split_inclusive(|&byte| byte == 0);
    names.map(|name| name[..name.len() - 1].to_vec()).collect()
}

fn join_names(names: &[Vec<u8>]) -> Vec<u8> {
    let bytes = names.iter().flat_map(|name| name.iter().chain(&[0]));
    bytes.copied().collect()
}

impl Info {
    /// Describes one picture with no metadata.
    pub fn still(width: u32, height: u32, channels: u32, sample: Sample) -> Self {
        let header = Header {
            width,
            height,
            frames: 1,
            channels,
            sample,
            ..Header::default()
        };
        Self {
            header,
            ..Self::default()
        }
    }

    /// Makes the image an animation, with a frame for each duration.
    pub fn animate(&mut self, durations: Vec<f64>, plays: u32) {
        self.header.frames = durations.len() as u32;
        self.header.plays = plays;
        self.durations = durations;
    }

    pub fn add_text(&mut self, keyword: &str, words: &str) {
        let without_zeros = |it: &str| it.replace('\0', "").into_bytes();
        self.text.push([keyword, words].map(without_zeros));
    }

    pub fn from_blocks(header: Header, blocks: [&[u8]; BLOCK_COUNT]) -> Self {
        let [icc_profile, exif, xmp, iptc, text, durations, names, unread] = blocks;
        let durations = durations.as_chunks().0.iter();
        Self {
            header,
            icc_profile: icc_profile.to_vec(),
            exif: exif.to_vec(),
            xmp: xmp.to_vec(),
            iptc: iptc.to_vec(),
            text: split_names(text).as_chunks().0.to_vec(),
            durations: durations.map(|&bytes| f64::from_ne_bytes(bytes)).collect(),
            channel_names: split_names(names),
            unread_channels: split_names(unread),
        }
    }

    pub fn into_blocks(self) -> [Vec<u8>; BLOCK_COUNT] {
        let durations = self.durations.into_iter().flat_map(f64::to_ne_bytes);
        [
            self.icc_profile,
            self.exif,
            self.xmp,
            self.iptc,
            join_names(self.text.as_flattened()),
            durations.collect(),
            join_names(&self.channel_names),
            join_names(&self.unread_channels),
        ]
    }
}
