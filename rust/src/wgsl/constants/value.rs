//! The types and values of constant expressions: how they are constructed, converted and taken
//! apart.

use naga::Scalar;
use std::rc::Rc;

use super::numeric::{
    Failure, Number, Numeric, Outcome, Shape, concrete, is_float, require, undefined, unify,
};

/// naga takes no more elements than this in the constructor of an array.
pub const LONGEST_CONSTRUCTOR: usize = 2047;

/// A type with more components than this is not evaluated, since a few lines can declare one that
/// no memory holds.
const MOST_COMPONENTS: usize = 1 << 20;

/// The two built-in functions that return a struct.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Frexp,
    Modf,
}

pub struct Struct {
    pub name: String,
    pub members: Vec<(String, Type)>,
    components: usize,
    holds_table: bool,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Numeric(Scalar, Shape),
    Array(Rc<Type>, usize),
    Struct(Rc<Struct>),
    /// The result of `frexp` or `modf` for an argument of this scalar type and shape.
    Split(Split, Scalar, Shape),
}

impl Type {
    pub fn array(element: Self, count: usize) -> Outcome<Self> {
        require(count > 0 && element.components().saturating_mul(count) <= MOST_COMPONENTS)?;
        Ok(Self::Array(Rc::new(element), count))
    }

    pub fn structure(name: String, members: Vec<(String, Self)>) -> Outcome<Self> {
        let components = members.iter().map(|(_, it)| it.components()).sum();
        require(components <= MOST_COMPONENTS)?;
        Ok(Self::Struct(Rc::new(Struct {
            name,
            components,
            holds_table: members.iter().any(|(_, it)| it.holds_table()),
            members,
        })))
    }

    fn components(&self) -> usize {
        match self {
            Self::Numeric(_, shape) | Self::Split(_, _, shape) => shape.count(),
            Self::Array(element, count) => element.components() * count,
            Self::Struct(structure) => structure.components,
        }
    }

    /// Returns whether this is an array that is too long for naga to construct.
    pub fn is_table(&self) -> bool {
        matches!(*self, Self::Array(_, count) if count > LONGEST_CONSTRUCTOR)
    }

    pub fn holds_table(&self) -> bool {
        match self {
            Self::Array(element, _) => self.is_table() || element.holds_table(),
            Self::Struct(structure) => structure.holds_table,
            _ => false,
        }
    }

    /// Returns whether this is the result of `frexp` or `modf`, or an array of them.
    pub fn holds_split(&self) -> bool {
        match self {
            Self::Array(element, _) => element.holds_split(),
            _ => matches!(self, Self::Split(..)),
        }
    }

    /// Returns the type that a value of this one takes when nothing asks for another.
    pub fn concrete(&self) -> Self {
        match *self {
            Self::Numeric(scalar, shape) => Self::Numeric(concrete(scalar), shape),
            Self::Split(split, scalar, shape) => Self::Split(split, concrete(scalar), shape),
            Self::Array(ref element, count) => Self::Array(Rc::new(element.concrete()), count),
            Self::Struct(_) => self.clone(),
        }
    }

    /// Returns the best type that both convert to automatically.
    fn common(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (&Self::Numeric(a, shape), &Self::Numeric(b, _)) => {
                Self::Numeric(a.automatic_conversion_combine(b)?, shape)
            }
            (&Self::Split(split, a, shape), &Self::Split(_, b, _)) => {
                Self::Split(split, a.automatic_conversion_combine(b)?, shape)
            }
            (Self::Array(a, count), Self::Array(b, _)) => {
                Self::Array(Rc::new(a.common(b)?), *count)
            }
            _ => self.clone(),
        })
    }

    /// Returns the type of an array's element or a struct's member.
    fn part(&self, index: usize) -> Option<&Self> {
        match self {
            Self::Array(element, count) => (index < *count).then_some(element),
            Self::Struct(structure) => structure.members.get(index).map(|(_, it)| it),
            _ => None,
        }
    }

    pub fn zero(&self) -> Outcome<Value> {
        // naga makes a large zero value without listing its elements.
        require(!self.holds_table())?;
        let parts = match self {
            &Self::Numeric(scalar, shape) => return Ok(Numeric::zero(scalar, shape).into()),
            Self::Array(element, count) => vec![element.zero()?; *count],
            Self::Struct(structure) => {
                let members = structure.members.iter().map(|(_, it)| it.zero());
                members.collect::<Outcome<_>>()?
            }
            Self::Split(..) => return Err(Failure::Mismatch),
        };
        Ok(Value::Composite(self.clone(), parts.into()))
    }

    /// Evaluates a call of this type's constructor.
    pub fn construct(&self, arguments: &[Value]) -> Outcome<Value> {
        if arguments.is_empty() {
            return self.zero();
        }
        if let Self::Numeric(scalar, shape) = *self {
            return construct_numeric(Some(scalar), shape, &numerics(arguments)?).map(Value::from);
        }
        require(self.part(arguments.len()).is_none())?; // There are not too few arguments.
        let parts = arguments.iter().enumerate();
        let parts = parts.map(|(at, it)| it.convert(self.part(at).ok_or(Failure::Mismatch)?));
        Ok(Value::Composite(
            self.clone(),
            parts.collect::<Outcome<_>>()?,
        ))
    }
}

/// Evaluates the constructor of a scalar, vector or matrix. Without a `scalar`, as in `vec2(1, 2)`,
/// the arguments decide the type of the components.
pub fn construct_numeric(
    scalar: Option<Scalar>,
    shape: Shape,
    arguments: &[Numeric],
) -> Outcome<Numeric> {
    match arguments {
        [] if !shape.is_matrix() => return Ok(Numeric::zero(Scalar::ABSTRACT_INT, shape)),
        [only] if only.shape == shape => return only.cast(scalar.unwrap_or(only.scalar)),
        _ => {}
    }
    let least = scalar.or(shape.is_matrix().then_some(Scalar::ABSTRACT_FLOAT));
    let arguments = unify(arguments, least)?;
    let common = arguments.first().ok_or(Failure::Mismatch)?.scalar;
    require(scalar.is_none_or(|it| it == common))?;
    let all_are = |shape| arguments.iter().all(|it| it.shape == shape);
    let mut items: Vec<_> = arguments.iter().flat_map(|it| it.items.clone()).collect();
    require(match shape {
        Shape::Scalar => false,
        Shape::Vector(_) => !arguments.iter().any(|it| it.shape.is_matrix()),
        Shape::Matrix { rows, .. } => all_are(Shape::Scalar) || all_are(Shape::Vector(rows)),
    })?;
    if let (Shape::Vector(size), &[only]) = (shape, items.as_slice()) {
        items = vec![only; size];
    }
    require(items.len() == shape.count())?;
    Numeric::new(common, shape, items)
}

/// Evaluates `array(...)`, whose arguments decide its type.
pub fn construct_array(elements: &[Value]) -> Outcome<Value> {
    let mut types = elements.iter().map(Value::ty);
    let first = types.next().ok_or(Failure::Mismatch)?;
    let element = types.try_fold(first, |common, it| common.common(&it));
    Type::array(element.ok_or(Failure::Mismatch)?, elements.len())?.construct(elements)
}

#[derive(Clone)]
pub enum Value {
    Numeric(Numeric),
    /// An array or a struct.
    Composite(Type, Rc<[Value]>),
    /// The result of `frexp` or `modf`, kept as its argument.
    Split(Split, Numeric),
}

impl From<Numeric> for Value {
    fn from(numeric: Numeric) -> Self {
        Self::Numeric(numeric)
    }
}

pub fn numerics(values: &[Value]) -> Outcome<Vec<Numeric>> {
    values.iter().map(|it| it.numeric().cloned()).collect()
}

impl Value {
    pub fn ty(&self) -> Type {
        match self {
            Self::Numeric(it) => Type::Numeric(it.scalar, it.shape),
            Self::Composite(ty, _) => ty.clone(),
            Self::Split(split, it) => Type::Split(*split, it.scalar, it.shape),
        }
    }

    pub fn numeric(&self) -> Outcome<&Numeric> {
        match self {
            Self::Numeric(numeric) => Ok(numeric),
            _ => Err(Failure::Mismatch),
        }
    }

    /// Applies an automatic conversion, which only abstract types have.
    pub fn convert(&self, to: &Type) -> Outcome<Self> {
        match (self, to) {
            _ if self.ty() == *to => Ok(self.clone()),
            (Self::Numeric(it), &Type::Numeric(scalar, shape)) if it.shape == shape => {
                it.convert(scalar).map(Self::Numeric)
            }
            (Self::Split(split, it), &Type::Split(wanted, scalar, shape))
                if (*split, it.shape) == (wanted, shape) =>
            {
                Ok(Self::Split(wanted, it.convert(scalar)?))
            }
            (Self::Composite(Type::Array(..), parts), Type::Array(..)) => to.construct(parts),
            _ => Err(Failure::Mismatch),
        }
    }

    /// Returns an element, a column, a component or a member, by its position.
    pub fn part(&self, index: usize) -> Outcome<Self> {
        let part = match self {
            Self::Composite(_, parts) => return parts.get(index).cloned().ok_or(Failure::Mismatch),
            Self::Split(split, argument) => split_part(*split, argument, index),
            Self::Numeric(it) => match it.shape {
                Shape::Vector(_) => it.pick([index]),
                Shape::Matrix { columns, rows } if index < columns => {
                    it.pick(index * rows..(index + 1) * rows)
                }
                _ => Err(Failure::Mismatch),
            },
        };
        part.map(Self::Numeric)
    }

    /// Evaluates `self[index]`.
    pub fn index(&self, index: &Self) -> Outcome<Self> {
        let length = match self.ty() {
            Type::Array(_, count)
            | Type::Numeric(_, Shape::Vector(count) | Shape::Matrix { columns: count, .. }) => {
                count
            }
            _ => return Err(Failure::Mismatch),
        };
        match index.numeric()?.as_index()? {
            index if index < length => self.part(index),
            index => undefined(&format!("the index is {index}, but the length is {length}")),
        }
    }

    /// Evaluates `self.name`, which is a member or a swizzle.
    pub fn member(&self, name: &str) -> Outcome<Self> {
        let position = match self.ty() {
            Type::Struct(it) => it.members.iter().position(|(member, _)| member == name),
            Type::Split(Split::Frexp, ..) => ["fract", "exp"].iter().position(|&it| it == name),
            Type::Split(Split::Modf, ..) => ["fract", "whole"].iter().position(|&it| it == name),
            Type::Numeric(_, Shape::Vector(_)) if name.len() <= 4 => {
                let among = |letters: &str| name.chars().map(|it| letters.find(it)).collect();
                let indices: Option<Vec<_>> = among("xyzw");
                let indices = indices.or_else(|| among("rgba")).ok_or(Failure::Mismatch)?;
                return self.numeric()?.pick(indices).map(Self::Numeric);
            }
            _ => None,
        };
        self.part(position.ok_or(Failure::Mismatch)?)
    }
}

/// Returns the first or the second member of the result of `frexp` or `modf`.
fn split_part(split: Split, argument: &Numeric, index: usize) -> Outcome<Numeric> {
    require(index < 2 && is_float(argument.scalar))?;
    let scalar = match (split, index) {
        (Split::Frexp, 1) if argument.scalar.is_abstract() => Scalar::ABSTRACT_INT,
        (Split::Frexp, 1) => Scalar::I32,
        _ => argument.scalar,
    };
    let items = argument.items.iter().map(|it| match (split, index) {
        (Split::Frexp, 0) => Number::Float(libm::frexp(it.float()).0),
        (Split::Frexp, _) => Number::Int(libm::frexp(it.float()).1.into()),
        (Split::Modf, 0) => Number::Float(it.float().fract()),
        (Split::Modf, _) => Number::Float(it.float().trunc()),
    });
    Numeric::new(scalar, argument.shape, items)
}
