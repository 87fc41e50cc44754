//! Chooses a palette for a picture. Colours are kept exactly if they fit. Otherwise the group of
//! colours with the largest squared error is split in two, again and again, and one step of k-means
//! then moves each entry to the mean of the colours that are nearest to it.

pub type Colour = [u8; 3];

/// A `Counted` is a colour and the number of pixels that have it.
type Counted = (Colour, u32);

fn key(&[red, green, blue]: &Colour) -> u32 {
    u32::from_be_bytes([0, red, green, blue])
}

/// Returns the distinct colours, in the order of their keys.
fn count(mut pixels: Vec<Colour>) -> Vec<Counted> {
    pixels.sort_unstable_by_key(key);
    let runs = pixels.chunk_by(|a, b| a == b);
    runs.map(|run| (run[0], run.len() as u32)).collect()
}

/// The sums from which the mean and the variance of some colours follow.
#[derive(Clone, Copy, Default)]
struct Moments {
    weight: f64,
    sums: [f64; 3],
    squares: [f64; 3],
}

impl Moments {
    fn add(&mut self, &(colour, count): &Counted) {
        let weight = f64::from(count);
        self.weight += weight;
        for (axis, value) in colour.map(f64::from).into_iter().enumerate() {
            self.sums[axis] += weight * value;
            self.squares[axis] += weight * value * value;
        }
    }

    fn mean(&self) -> [f64; 3] {
        self.sums.map(|sum| sum / self.weight)
    }

    fn colour(&self) -> Colour {
        self.mean().map(|value| value.round() as u8)
    }

    fn error(&self, axis: usize) -> f64 {
        self.squares[axis] - self.sums[axis] * self.sums[axis] / self.weight
    }
}

struct Group {
    members: Vec<Counted>,
    moments: Moments,
    error: f64,
}

impl Group {
    fn new(members: Vec<Counted>) -> Self {
        let mut moments = Moments::default();
        members.iter().for_each(|member| moments.add(member));
        let error = match members.len() {
            1 => 0.0,
            _ => (0..3).map(|axis| moments.error(axis)).sum(),
        };
        Self {
            members,
            moments,
            error,
        }
    }

    /// Splits two or more colours at their mean, along the axis on which they vary most.
    fn split(self) -> [Self; 2] {
        let by_error =
            |a: &usize, b: &usize| self.moments.error(*a).total_cmp(&self.moments.error(*b));
        let axis = (0..3).max_by(by_error).unwrap_or(0);
        let mean = self.moments.mean()[axis];
        let is_low = |(colour, _): &Counted| f64::from(colour[axis]) < mean;
        let (low, high) = self.members.into_iter().partition(is_low);
        [low, high].map(Self::new)
    }
}

/// Returns the index of the entry nearest to `colour`. The entries are sorted by green, so the
/// search goes outwards from that of `colour`, and stops where green alone is too far.
fn nearest(entries: &[Colour], colour: Colour) -> u8 {
    let square = |entry: &Colour, axis: usize| u32::from(entry[axis].abs_diff(colour[axis])).pow(2);
    let mut best = (u32::MAX, 0);
    let mut improves = |index: usize| {
        let entry = &entries[index];
        best = best.min((
            square(entry, 0) + square(entry, 1) + square(entry, 2),
            index,
        ));
        square(entry, 1) < best.0
    };
    let start = entries.partition_point(|entry| entry[1] < colour[1]);
    (start..entries.len()).all(&mut improves);
    (0..start).rev().all(&mut improves);
    best.1 as u8
}

fn choose(counted: &[Counted], size: usize) -> Vec<Colour> {
    let mut groups = vec![Group::new(counted.to_vec())];
    while groups.len() < size {
        let by_error = |a: &usize, b: &usize| groups[*a].error.total_cmp(&groups[*b].error);
        let worst = (0..groups.len()).max_by(by_error).unwrap_or(0);
        let halves = groups.swap_remove(worst).split();
        groups.extend(halves);
    }
    let mut entries: Vec<_> = groups.iter().map(|group| group.moments.colour()).collect();
    entries.sort_by_key(|entry| entry[1]);
    let mut cells = vec![Moments::default(); size];
    for member in counted {
        cells[usize::from(nearest(&entries, member.0))].add(member);
    }
    let used = cells.iter().filter(|cell| cell.weight > 0.0);
    entries = used.map(Moments::colour).collect();
    entries.sort_by_key(|entry| entry[1]);
    entries
}

pub struct Palette {
    pub colours: Vec<Colour>,
    /// The key of each of the picture's colours, in order, and the index that stands for it.
    indices: Vec<(u32, u8)>,
}

impl Palette {
    /// Makes a palette of at most `size` colours, which is at most 256.
    pub fn new(pixels: Vec<Colour>, size: usize) -> Self {
        Self::of_counted(&count(pixels), size)
    }

    /// Makes a palette only if it has room for every colour.
    pub fn exact(pixels: Vec<Colour>, size: usize) -> Option<Self> {
        let counted = count(pixels);
        (counted.len() <= size).then(|| Self::of_counted(&counted, size))
    }

    fn of_counted(counted: &[Counted], size: usize) -> Self {
        let mut colours: Vec<_> = counted.iter().map(|member| member.0).collect();
        if colours.len() > size {
            colours = choose(counted, size);
        }
        colours.sort_by_key(|entry| entry[1]);
        // Pillow misreads a frame whose palette is a rising ramp of greys, so the palette falls.
        let last = colours.len().saturating_sub(1) as u8;
        let index = |(colour, _): &Counted| (key(colour), last - nearest(&colours, *colour));
        let indices = counted.iter().map(index).collect();
        colours.reverse();
        Self { colours, indices }
    }

    /// Returns the number of distinct colours in the picture.
    pub fn source_colours(&self) -> usize {
        self.indices.len()
    }

    /// Returns the index for one of the picture's colours.
    pub fn index_of(&self, colour: Colour) -> u8 {
        let wanted = key(&colour);
        self.indices[self.indices.partition_point(|entry| entry.0 < wanted)].1
    }
}
