//! WGSL's unary and binary operators on constants.

use naga::{BinaryOperator as Binary, Scalar, ScalarKind, UnaryOperator as Unary};

use super::numeric::{
    Failure, Number, Numeric, Outcome, Shape, bits_of, fit, is_float, is_integer, require,
    undefined, unify,
};

pub fn unary(operator: Unary, operand: &Numeric) -> Outcome<Numeric> {
    let Numeric { scalar, shape, .. } = *operand;
    require(!shape.is_matrix())?;
    require(match operator {
        Unary::Negate => !matches!(scalar.kind, ScalarKind::Bool | ScalarKind::Uint),
        Unary::LogicalNot => scalar == Scalar::BOOL,
        Unary::BitwiseNot => is_integer(scalar),
    })?;
    let items = operand.items.iter().map(|&it| match (operator, it) {
        (_, Number::Float(value)) => Number::Float(-value),
        (Unary::Negate, Number::Int(value)) => Number::Int(-value),
        (Unary::LogicalNot, Number::Int(value)) => (value == 0).into(),
        (Unary::BitwiseNot, Number::Int(value)) => Number::Int(!value),
    });
    Numeric::new(scalar, shape, items)
}

/// Applies an arithmetic or bitwise operator to two components of the type `scalar`.
fn combine(operator: Binary, scalar: Scalar, left: Number, right: Number) -> Outcome<Number> {
    if matches!(operator, Binary::Divide | Binary::Modulo) && right.float() == 0.0 {
        return undefined("the divisor is zero");
    }
    let exact = match (left, right) {
        (Number::Int(a), Number::Int(b)) => Number::Int(match operator {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a.wrapping_mul(b),
            Binary::Divide | Binary::Modulo if fit(scalar, Number::Int(a / b))?.int() != a / b => {
                return undefined("the quotient overflows");
            }
            Binary::Divide => a / b,
            Binary::Modulo => a % b,
            Binary::And | Binary::LogicalAnd => a & b,
            Binary::InclusiveOr | Binary::LogicalOr => a | b,
            Binary::ExclusiveOr => a ^ b,
            _ => return Err(Failure::Mismatch),
        }),
        (Number::Float(a), Number::Float(b)) => Number::Float(match operator {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            Binary::Modulo => a % b,
            _ => return Err(Failure::Mismatch),
        }),
        _ => return Err(Failure::Mismatch),
    };
    fit(scalar, exact)
}

/// Sums the products of `count` pairs, rounding or wrapping after each step.
pub fn sum_of_products(
    scalar: Scalar,
    count: usize,
    pair: impl Fn(usize) -> (Number, Number),
) -> Outcome<Number> {
    let product = |at| combine(Binary::Multiply, scalar, pair(at).0, pair(at).1);
    (1..count).try_fold(product(0)?, |sum, at| {
        combine(Binary::Add, scalar, sum, product(at)?)
    })
}

/// Multiplies two matrices, or a matrix and a vector in either order.
fn matrix_product(left: &Numeric, right: &Numeric) -> Outcome<Numeric> {
    // A vector is a row on the left, and a column on the right.
    let (inner, rows) = match left.shape {
        Shape::Matrix { columns, rows } => (columns, rows),
        vector => (vector.count(), 1),
    };
    let (columns, right_rows) = match right.shape {
        Shape::Matrix { columns, rows } => (columns, rows),
        vector => (1, vector.count()),
    };
    require(inner == right_rows)?;
    let shape = match columns.min(rows) {
        1 => Shape::Vector(columns * rows),
        _ => Shape::Matrix { columns, rows },
    };
    Numeric::generate(left.scalar, shape, |at| {
        let (column, row) = (at / rows, at % rows);
        sum_of_products(left.scalar, inner, |step| {
            (left.at(step * rows + row), right.at(column * inner + step))
        })
    })
}

fn shift(operator: Binary, left: &Numeric, right: &Numeric) -> Outcome<Numeric> {
    let Numeric { scalar, shape, .. } = *left;
    require(is_integer(scalar) && shape == right.shape)?;
    let counts = right.convert(Scalar::U32)?;
    Numeric::generate(scalar, shape, |at| {
        let (value, count) = (left.at(at).int(), counts.at(at).int());
        if count >= bits_of(scalar).into() && !scalar.is_abstract() {
            return undefined("the shift count is not less than the width");
        }
        let count = count.min(64);
        if operator == Binary::ShiftRight {
            return Ok(Number::Int(value >> count));
        }
        match Number::Int(value << count) {
            exact if fit(scalar, exact)? == exact => Ok(exact),
            _ => undefined("the shift overflows"),
        }
    })
}

fn compare(operator: Binary, left: Number, right: Number) -> Option<bool> {
    Some(match operator {
        Binary::Equal => left == right,
        Binary::NotEqual => left != right,
        Binary::Less => left < right,
        Binary::LessEqual => left <= right,
        Binary::Greater => left > right,
        Binary::GreaterEqual => left >= right,
        _ => return None,
    })
}

pub fn binary(operator: Binary, left: &Numeric, right: &Numeric) -> Outcome<Numeric> {
    use Binary::*;
    if matches!(operator, ShiftLeft | ShiftRight) {
        return shift(operator, left, right);
    }
    let operands = unify(&[left.clone(), right.clone()], None)?;
    let (left, right) = (&operands[0], &operands[1]);
    let scalar = left.scalar;
    let is_bool = scalar == Scalar::BOOL;
    let alike = left.shape == right.shape;
    let has_scalar = left.shape == Shape::Scalar || right.shape == Shape::Scalar;
    let has_matrix = left.shape.is_matrix() || right.shape.is_matrix();
    require(match operator {
        Multiply if has_matrix && !has_scalar => return matrix_product(left, right),
        Multiply if has_matrix => true,
        Add | Subtract if has_matrix => alike,
        _ if has_matrix => false,
        Add | Subtract | Multiply | Divide | Modulo => !is_bool && (alike || has_scalar),
        Equal | NotEqual => alike,
        And | InclusiveOr => alike && !is_float(scalar),
        ExclusiveOr => alike && is_integer(scalar),
        LogicalAnd | LogicalOr => alike && has_scalar && is_bool,
        _ => alike && !is_bool,
    })?;
    let shape = match left.shape {
        Shape::Scalar => right.shape,
        shape => shape,
    };
    let comparisons = (0..shape.count()).map(|at| compare(operator, left.at(at), right.at(at)));
    match comparisons.collect::<Option<Vec<_>>>() {
        Some(truths) => Numeric::new(Scalar::BOOL, shape, truths.into_iter().map(Number::from)),
        None => Numeric::generate(scalar, shape, |at| {
            combine(operator, scalar, left.at(at), right.at(at))
        }),
    }
}
