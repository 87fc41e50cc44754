//! Constant scalars, vectors and matrices, and the conversions between their component types.

use naga::common::wgsl::TryToWgsl;
use naga::{Scalar, ScalarKind};

/// A Failure says why an expression has no constant value.
pub enum Failure {
    /// The operation does not take operands of these types. naga reports that.
    Mismatch,
    /// The types are right, but WGSL defines no result for these values.
    Undefined(String),
}

pub type Outcome<T> = Result<T, Failure>;

/// Fails with a mismatch unless the condition holds.
pub fn require(condition: bool) -> Outcome<()> {
    condition.then_some(()).ok_or(Failure::Mismatch)
}

pub fn undefined<T>(cause: &str) -> Outcome<T> {
    Err(Failure::Undefined(cause.to_owned()))
}

/// A Number is one component. A boolean is the integer 0 or 1.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl From<bool> for Number {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    Vector(usize),
    Matrix { columns: usize, rows: usize },
}

impl Shape {
    /// Returns the number of components.
    pub fn count(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(size) => size,
            Self::Matrix { columns, rows } => columns * rows,
        }
    }

    /// Returns the shape of a scalar or vector with this many components.
    pub fn of(count: usize) -> Self {
        match count {
            1 => Self::Scalar,
            _ => Self::Vector(count),
        }
    }

    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Matrix { .. })
    }
}

pub fn is_float(scalar: Scalar) -> bool {
    matches!(scalar.kind, ScalarKind::Float | ScalarKind::AbstractFloat)
}

pub fn is_integer(scalar: Scalar) -> bool {
    !is_float(scalar) && scalar != Scalar::BOOL
}

pub fn bits_of(scalar: Scalar) -> u32 {
    u32::from(scalar.width) * 8
}

/// Returns the type that an abstract number takes when nothing asks for another.
pub fn concrete(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::ABSTRACT_INT => Scalar::I32,
        Scalar::ABSTRACT_FLOAT => Scalar::F32,
        _ => scalar,
    }
}

/// Returns the lowest and highest value of an integer type.
pub fn limits(scalar: Scalar) -> (i128, i128) {
    let half = 1 << (bits_of(scalar) - 1);
    match scalar.kind {
        ScalarKind::Uint => (0, 2 * half - 1),
        _ => (-half, half - 1),
    }
}

/// Rounds to the nearest value of a floating-point type, or to an infinity beyond its range.
pub fn round_to(scalar: Scalar, value: f64) -> f64 {
    match scalar {
        Scalar::F32 => f64::from(value as f32),
        Scalar::F16 if value.abs() >= 65520.0 => value * f64::INFINITY,
        Scalar::F16 => {
            // `half::f16::from_f64` rounds twice, so the value is made exact first.
            let exponent = (libm::frexp(value).1 - 11).max(-24);
            libm::ldexp(libm::ldexp(value, -exponent).round_ties_even(), exponent)
        }
        _ => value,
    }
}

fn out_of_range<T>(scalar: Scalar) -> Outcome<T> {
    let name = scalar.to_wgsl_for_diagnostics();
    undefined(&format!("a value is outside the range of {name}"))
}

/// Brings the exact result of an operation into a type. Concrete integers wrap around.
pub fn fit(scalar: Scalar, number: Number) -> Outcome<Number> {
    match number {
        _ if scalar == Scalar::BOOL => Ok(number),
        Number::Float(value) => match round_to(scalar, value) {
            rounded if rounded.is_finite() => Ok(Number::Float(rounded)),
            rounded if rounded.is_nan() => undefined("the result is not a number"),
            _ => out_of_range(scalar),
        },
        Number::Int(value) => {
            let (low, high) = limits(scalar);
            match (value.wrapping_sub(low) & (high - low)) + low {
                wrapped if wrapped != value && scalar.is_abstract() => out_of_range(scalar),
                wrapped => Ok(Number::Int(wrapped)),
            }
        }
    }
}

/// Converts one component, as the constructor of the type `to` does.
fn cast(number: Number, from: Scalar, to: Scalar) -> Outcome<Number> {
    match number {
        _ if to == Scalar::BOOL => Ok((number.float() != 0.0).into()),
        Number::Int(value) if to == Scalar::F32 => Ok(Number::Float(f64::from(value as f32))),
        _ if is_float(to) => fit(to, Number::Float(number.float())),
        Number::Int(_) => match fit(to, number)? {
            wrapped if wrapped != number && from.is_abstract() => out_of_range(to),
            wrapped => Ok(wrapped),
        },
        Number::Float(value) => {
            // The result saturates at the last integer that both types can hold.
            let (low, high) = limits(to);
            let precision = match from {
                Scalar::F16 => 11,
                Scalar::F32 => f32::MANTISSA_DIGITS,
                _ => f64::MANTISSA_DIGITS,
            };
            let lost = (high.ilog2() + 1).saturating_sub(precision);
            let high = high >> lost << lost;
            Ok(Number::Int((value as i128).clamp(low, high)))
        }
    }
}

/// A Numeric is a constant scalar, vector or matrix. A matrix lists its components by columns.
#[derive(Clone)]
pub struct Numeric {
    pub scalar: Scalar,
    pub shape: Shape,
    pub items: Vec<Number>,
}

impl Numeric {
    /// Makes a value from exact results, each of which is [`fit`] to the type.
    pub fn new(
        scalar: Scalar,
        shape: Shape,
        items: impl IntoIterator<Item = Number>,
    ) -> Outcome<Self> {
        let items = items.into_iter().map(|it| fit(scalar, it));
        Ok(Self {
            scalar,
            shape,
            items: items.collect::<Outcome<_>>()?,
        })
    }

    pub fn single(scalar: Scalar, number: Number) -> Outcome<Self> {
        Self::new(scalar, Shape::Scalar, [number])
    }

    pub fn zero(scalar: Scalar, shape: Shape) -> Self {
        let zero = match is_float(scalar) {
            true => Number::Float(0.0),
            false => Number::Int(0),
        };
        Self {
            scalar,
            shape,
            items: vec![zero; shape.count()],
        }
    }

    /// Makes a value of this shape, with a result for each component's index.
    pub fn generate(
        scalar: Scalar,
        shape: Shape,
        component: impl Fn(usize) -> Outcome<Number>,
    ) -> Outcome<Self> {
        let items: Outcome<Vec<_>> = (0..shape.count()).map(component).collect();
        Self::new(scalar, shape, items?)
    }

    /// Returns a component. A scalar stands for every component.
    pub fn at(&self, index: usize) -> Number {
        self.items[index.min(self.items.len() - 1)]
    }

    /// Returns the components at these indices, as a scalar or a vector.
    pub fn pick(&self, indices: impl IntoIterator<Item = usize>) -> Outcome<Self> {
        let items = indices.into_iter().map(|it| self.items.get(it).copied());
        let items: Vec<_> = items.collect::<Option<_>>().ok_or(Failure::Mismatch)?;
        Self::new(self.scalar, Shape::of(items.len()), items)
    }

    /// Returns the value of an integer scalar that is not negative.
    pub fn as_index(&self) -> Outcome<usize> {
        require(self.shape == Shape::Scalar && is_integer(self.scalar))?;
        usize::try_from(self.at(0).int()).or_else(|_| undefined("the index is negative"))
    }

    /// Applies an explicit conversion, as in `vec2f(v)`.
    pub fn cast(&self, to: Scalar) -> Outcome<Self> {
        Self::generate(to, self.shape, |it| cast(self.at(it), self.scalar, to))
    }

    /// Applies an automatic conversion, which only abstract numbers have.
    pub fn convert(&self, to: Scalar) -> Outcome<Self> {
        require(self.scalar.automatically_converts_to(to))?;
        self.cast(to)
    }
}

/// Converts the values to the best type that all of them, and `least`, convert to automatically.
pub fn unify(values: &[Numeric], least: Option<Scalar>) -> Outcome<Vec<Numeric>> {
    let mut scalars = values.iter().map(|it| it.scalar).chain(least);
    let first = scalars.next().ok_or(Failure::Mismatch)?;
    let common = scalars.try_fold(first, Scalar::automatic_conversion_combine);
    let common = common.ok_or(Failure::Mismatch)?;
    values.iter().map(|it| it.convert(common)).collect()
}
