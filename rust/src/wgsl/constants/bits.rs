//! The constant built-in functions that work on bits: counting, fields, packing and `bitcast`.

use half::f16;
use naga::{Scalar, ScalarKind};

use super::builtins::common_shape;
use super::numeric::{
    Failure, Number, Numeric, Outcome, Shape, bits_of, concrete, is_float, is_integer, limits,
    require, round_to, undefined, unify,
};

const SCANS: [&str; 6] = [
    "countLeadingZeros",
    "countOneBits",
    "countTrailingZeros",
    "firstLeadingBit",
    "firstTrailingBit",
    "reverseBits",
];

/// Evaluates a call. A name that is not one of these functions is a mismatch.
pub fn call(name: &str, arguments: &[Numeric]) -> Outcome<Numeric> {
    match (name, arguments) {
        ("extractBits", [_, offset, count]) | ("insertBits", [_, _, offset, count]) => {
            let operands = integers(&arguments[..arguments.len() - 2])?;
            bit_field(&operands, word(offset)?, word(count)?)
        }
        ("dot4I8Packed" | "dot4U8Packed", [left, right]) => {
            let lanes = Lanes::named(if name == "dot4I8Packed" {
                "4xI8"
            } else {
                "4xU8"
            })?;
            let (left, right) = (lanes.unpack(left)?, lanes.unpack(right)?);
            let products = (0..4).map(|at| left.at(at).int() * right.at(at).int());
            Numeric::single(lanes.scalar, Number::Int(products.sum()))
        }
        ("pack4xI8Clamp", [vector]) => Lanes::named("4xI8")?.pack(vector, true),
        ("pack4xU8Clamp", [vector]) => Lanes::named("4xU8")?.pack(vector, true),
        (_, [only]) => match (name.strip_prefix("pack"), name.strip_prefix("unpack")) {
            (Some(format), _) => Lanes::named(format)?.pack(only, false),
            (_, Some(format)) => Lanes::named(format)?.unpack(only),
            _ if SCANS.contains(&name) => scan(name, &integers(arguments)?[0]),
            _ => Err(Failure::Mismatch),
        },
        _ => Err(Failure::Mismatch),
    }
}

/// Converts the arguments to one concrete integer type.
fn integers(arguments: &[Numeric]) -> Outcome<Vec<Numeric>> {
    let unified = unify(arguments, None)?;
    require(is_integer(unified[0].scalar))?;
    common_shape(&unified)?;
    unify(&unified, Some(concrete(unified[0].scalar)))
}

/// Returns the value of an argument that must be a `u32`.
fn word(argument: &Numeric) -> Outcome<i128> {
    require(argument.shape == Shape::Scalar)?;
    Ok(argument.convert(Scalar::U32)?.at(0).int())
}

fn mask(count: u32) -> i128 {
    (1 << count) - 1
}

/// Returns the lowest `count` bits, with or without the highest of them extended as a sign.
fn low_bits(value: i128, count: u32, signed: bool) -> i128 {
    match value & mask(count) {
        bits if signed && count > 0 && bits >> (count - 1) != 0 => bits - (1 << count),
        bits => bits,
    }
}

/// Evaluates the functions that count, find or reverse bits.
fn scan(name: &str, argument: &Numeric) -> Outcome<Numeric> {
    let width = bits_of(argument.scalar);
    let highest = |bits: i128| bits.checked_ilog2().map_or(-1, i128::from);
    Numeric::generate(argument.scalar, argument.shape, |at| {
        let value = argument.at(at).int();
        let bits = value & mask(width);
        Ok(Number::Int(match name {
            "countLeadingZeros" => i128::from(width) - 1 - highest(bits),
            "countOneBits" => bits.count_ones().into(),
            "countTrailingZeros" => bits.trailing_zeros().min(width).into(),
            "firstLeadingBit" => highest(if value < 0 { !value } else { value }),
            "firstTrailingBit" => highest(bits & -bits),
            "reverseBits" => bits.reverse_bits() >> (i128::BITS - width),
            _ => return Err(Failure::Mismatch),
        }))
    })
}

/// Evaluates `extractBits` for one operand, and `insertBits` for two.
fn bit_field(operands: &[Numeric], offset: i128, count: i128) -> Outcome<Numeric> {
    let Numeric { scalar, shape, .. } = operands[0];
    if offset + count > bits_of(scalar).into() {
        return undefined("'offset' + 'count' is greater than the width");
    }
    let field = mask(count as u32) << offset;
    let signed = scalar.kind == ScalarKind::Sint;
    Numeric::generate(scalar, shape, |at| {
        let value = operands[0].at(at).int();
        Ok(Number::Int(match operands.get(1) {
            Some(inserted) => (value & !field) | ((inserted.at(at).int() << offset) & field),
            None => low_bits(value >> offset, count as u32, signed),
        }))
    })
}

/// Lanes describes how a `pack` or `unpack` function keeps a vector in a `u32`.
#[derive(Clone, Copy)]
struct Lanes {
    count: usize,
    /// The type of the vector's components.
    scalar: Scalar,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Signed,
    Unsigned,
    Half,
}

impl Lanes {
    /// Looks up the part of a function's name that follows `pack` or `unpack`.
    fn named(format: &str) -> Outcome<Self> {
        let (count, scalar, encoding) = match format {
            "4xI8" => (4, Scalar::I32, Encoding::Signed),
            "4xU8" => (4, Scalar::U32, Encoding::Unsigned),
            "4x8snorm" => (4, Scalar::F32, Encoding::Signed),
            "4x8unorm" => (4, Scalar::F32, Encoding::Unsigned),
            "2x16snorm" => (2, Scalar::F32, Encoding::Signed),
            "2x16unorm" => (2, Scalar::F32, Encoding::Unsigned),
            "2x16float" => (2, Scalar::F32, Encoding::Half),
            _ => return Err(Failure::Mismatch),
        };
        Ok(Self {
            count,
            scalar,
            encoding,
        })
    }

    fn width(self) -> u32 {
        32 / self.count as u32
    }

    /// Returns the range of a lane as an integer. The highest value stands for 1.0.
    fn limits(self) -> (i128, i128) {
        limits(Scalar {
            kind: match self.encoding {
                Encoding::Signed => ScalarKind::Sint,
                _ => ScalarKind::Uint,
            },
            width: (self.width() / 8) as u8,
        })
    }

    fn pack(self, vector: &Numeric, clamp: bool) -> Outcome<Numeric> {
        require(vector.shape == Shape::Vector(self.count))?;
        let vector = vector.convert(self.scalar)?;
        if self.encoding == Encoding::Half {
            return bitcast(&vector.cast(Scalar::F16)?, Scalar::U32, Shape::Scalar);
        }
        let (low, high) = self.limits();
        let lanes = vector.items.iter().map(|&it| match it {
            Number::Int(value) if clamp => value.clamp(low, high),
            Number::Int(value) => value,
            Number::Float(value) => {
                let scaled = value.clamp(low.max(-1) as f64, 1.0) * high as f64;
                round_to(Scalar::F32, 0.5 + round_to(Scalar::F32, scaled)).floor() as i128
            }
        });
        Numeric::single(Scalar::U32, Number::Int(join(lanes, self.width())))
    }

    fn unpack(self, packed: &Numeric) -> Outcome<Numeric> {
        let (bits, width) = (word(packed)?, self.width());
        Numeric::generate(self.scalar, Shape::Vector(self.count), |at| {
            let signed = self.encoding == Encoding::Signed;
            let lane = low_bits(bits >> (at as u32 * width), width, signed);
            Ok(match (self.encoding, self.scalar) {
                (Encoding::Half, _) => from_bits(Scalar::F16, lane),
                (_, Scalar::F32) => Number::Float((lane as f64 / self.limits().1 as f64).max(-1.0)),
                _ => Number::Int(lane),
            })
        })
    }
}

/// Joins fields of `width` bits, the first of which becomes the lowest.
fn join(fields: impl DoubleEndedIterator<Item = i128>, width: u32) -> i128 {
    fields.rfold(0, |joined, it| (joined << width) | (it & mask(width)))
}

fn to_bits(scalar: Scalar, number: Number) -> i128 {
    match scalar {
        Scalar::F16 => f16::from_f64(number.float()).to_bits().into(),
        Scalar::F32 => (number.float() as f32).to_bits().into(),
        Scalar::F64 => number.float().to_bits().into(),
        _ => number.int(),
    }
}

fn from_bits(scalar: Scalar, bits: i128) -> Number {
    match scalar {
        Scalar::F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
        Scalar::F32 => Number::Float(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Number::Float(f64::from_bits(bits as u64)),
        _ => Number::Int(bits),
    }
}

/// Returns the concrete type that an abstract operand of `bitcast` takes.
fn bitcast_source(operand: &Numeric, to: Scalar, shape: Shape) -> Scalar {
    let (low, high) = limits(to);
    let in_range = |it: &Number| (low..=high).contains(&it.int());
    let is_identity = match operand.scalar {
        Scalar::ABSTRACT_INT if is_integer(to) => operand.items.iter().all(in_range),
        Scalar::ABSTRACT_INT => to == Scalar::F16,
        Scalar::ABSTRACT_FLOAT => is_float(to),
        _ => false,
    };
    match operand.shape.count() {
        count if count == shape.count() && is_identity => to,
        count if count == 2 * shape.count() && operand.scalar.is_abstract() => Scalar::F16,
        _ => concrete(operand.scalar),
    }
}

/// Evaluates `bitcast` to the type of this scalar and shape.
pub fn bitcast(operand: &Numeric, to: Scalar, shape: Shape) -> Outcome<Numeric> {
    require(!operand.shape.is_matrix() && !shape.is_matrix())?;
    require(operand.scalar != Scalar::BOOL && to != Scalar::BOOL)?;
    let operand = operand.convert(bitcast_source(operand, to, shape))?;
    let from = operand.scalar;
    let (from_width, to_width) = (bits_of(from), bits_of(to));
    require(operand.items.len() * from_width as usize == shape.count() * to_width as usize)?;
    if from_width == to_width {
        return Numeric::generate(to, shape, |at| {
            Ok(from_bits(to, to_bits(from, operand.at(at))))
        });
    }
    // Only pairs of f16 may change their number of components.
    require(
        matches!((from, to_width), (Scalar::F16, 32)) || (to, from_width) == (Scalar::F16, 32),
    )?;
    let fields = operand.items.iter().map(|&it| to_bits(from, it));
    let joined = join(fields, from_width);
    Numeric::generate(to, shape, |at| {
        Ok(from_bits(to, joined >> (at as u32 * to_width)))
    })
}
