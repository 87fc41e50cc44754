//! The built-in functions that WGSL marks `@const`. Those that work on bits are in `bits.rs`.

use naga::{BinaryOperator, Scalar, ScalarKind};

use super::bits;
use super::numeric::{
    Failure, Number, Numeric, Outcome, Shape, is_float, require, round_to, undefined, unify,
};
use super::operators::{binary, sum_of_products};
use super::value::{Split, Value, numerics};

/// Returns whether naga cannot evaluate the built-in function of this name.
pub fn naga_lacks(name: &str) -> bool {
    const LACKED: [&str; 9] = [
        "bitcast",
        "determinant",
        "frexp",
        "ldexp",
        "mix",
        "modf",
        "quantizeToF16",
        "smoothstep",
        "transpose",
    ];
    LACKED.contains(&name) || name.starts_with("pack") || name.starts_with("unpack")
}

/// Evaluates a call of a built-in function other than `bitcast`. A name that is not one, or whose
/// function is not `@const`, is a mismatch.
pub fn call(name: &str, arguments: &[Value]) -> Outcome<Value> {
    let arguments = numerics(arguments)?;
    let takes_matrix = matches!(name, "determinant" | "transpose");
    let mut shapes = arguments.iter().map(|it| it.shape);
    require(shapes.all(|it| it.is_matrix() == takes_matrix))?;
    let result = match (name, arguments.as_slice()) {
        ("frexp", [_]) => return Ok(Value::Split(Split::Frexp, floats(&arguments)?.remove(0))),
        ("modf", [_]) => return Ok(Value::Split(Split::Modf, floats(&arguments)?.remove(0))),
        ("all" | "any", [truths]) => {
            require(truths.scalar == Scalar::BOOL)?;
            let count = truths.items.iter().filter(|it| it.int() != 0).count();
            let wanted = if name == "all" { truths.items.len() } else { 1 };
            Numeric::single(Scalar::BOOL, (count >= wanted).into())
        }
        ("select", [_, _, condition]) => select(&unify(&arguments[..2], None)?, condition),
        ("abs" | "sign", [_]) | ("min" | "max" | "dot", [_, _]) | ("clamp", [_, _, _]) => {
            on_numbers(name, &unify(&arguments, None)?)
        }
        ("ldexp", [_, exponent]) => ldexp(&floats(&arguments[..1])?[0], exponent),
        ("quantizeToF16", [only]) => {
            let narrowed = only.convert(Scalar::F32)?.cast(Scalar::F16)?;
            narrowed.cast(Scalar::F32)
        }
        _ => match bits::call(name, &arguments) {
            Err(Failure::Mismatch) => on_floats(name, &floats(&arguments)?),
            result => result,
        },
    };
    result.map(Value::Numeric)
}

/// Converts the arguments to one floating-point type.
fn floats(arguments: &[Numeric]) -> Outcome<Vec<Numeric>> {
    require(!arguments.is_empty())?;
    unify(arguments, Some(Scalar::ABSTRACT_FLOAT))
}

/// Returns the shape that all the arguments have.
pub fn common_shape(arguments: &[Numeric]) -> Outcome<Shape> {
    let shape = arguments[0].shape;
    require(arguments.iter().all(|it| it.shape == shape))?;
    Ok(shape)
}

fn select(choices: &[Numeric], condition: &Numeric) -> Outcome<Numeric> {
    let shape = common_shape(choices)?;
    require(condition.scalar == Scalar::BOOL)?;
    require(condition.shape == shape || condition.shape == Shape::Scalar)?;
    Numeric::generate(choices[0].scalar, shape, |at| {
        Ok(choices[condition.at(at).int() as usize].at(at))
    })
}

fn dot(left: &Numeric, right: &Numeric) -> Outcome<Numeric> {
    require(matches!(left.shape, Shape::Vector(_)))?;
    let pair = |at| (left.at(at), right.at(at));
    let sum = sum_of_products(left.scalar, left.items.len(), pair)?;
    Numeric::single(left.scalar, sum)
}

/// Evaluates the functions that take integers as well as floating-point numbers.
fn on_numbers(name: &str, arguments: &[Numeric]) -> Outcome<Numeric> {
    let (scalar, shape) = (arguments[0].scalar, common_shape(arguments)?);
    require(scalar != Scalar::BOOL && (name != "sign" || scalar.kind != ScalarKind::Uint))?;
    if name == "dot" {
        return dot(&arguments[0], &arguments[1]);
    }
    let min = |a, b| if b < a { b } else { a };
    let max = |a, b| if a < b { b } else { a };
    Numeric::generate(scalar, shape, |at| {
        let argument = |index: usize| arguments[index].at(at);
        Ok(match (name, argument(0)) {
            ("abs", Number::Int(value)) => Number::Int(value.abs()),
            ("abs", Number::Float(value)) => Number::Float(value.abs()),
            ("sign", Number::Int(value)) => Number::Int(value.signum()),
            ("sign", Number::Float(0.0)) => Number::Float(0.0),
            ("sign", Number::Float(value)) => Number::Float(value.signum()),
            ("min", first) => min(first, argument(1)),
            ("max", first) => max(first, argument(1)),
            _ if argument(1) > argument(2) => return undefined("'low' is greater than 'high'"),
            (_, first) => min(max(first, argument(1)), argument(2)),
        })
    })
}

fn ldexp(fraction: &Numeric, exponent: &Numeric) -> Outcome<Numeric> {
    require(matches!(
        exponent.scalar,
        Scalar::I32 | Scalar::ABSTRACT_INT
    ))?;
    require(fraction.shape == exponent.shape)?;
    let largest = match fraction.scalar {
        Scalar::F16 => 16,
        Scalar::F32 => 128,
        _ => 1024,
    };
    Numeric::generate(fraction.scalar, fraction.shape, |at| {
        let power = exponent.at(at).int().max(i32::MIN.into());
        if power > largest {
            return undefined(&format!("the exponent is greater than {largest}"));
        }
        let scaled = libm::ldexp(fraction.at(at).float(), power as i32);
        Ok(Number::Float(scaled))
    })
}

/// Returns the determinant of the submatrix that has the last columns and these rows, by expansion
/// along its first column.
fn determinant(matrix: &Numeric, size: usize, rows: &[usize]) -> f64 {
    let round = |value| round_to(matrix.scalar, value);
    if rows.is_empty() {
        return 1.0;
    }
    rows.iter().enumerate().fold(0.0, |sum, (at, &row)| {
        let others = [&rows[..at], &rows[at + 1..]].concat();
        let entry = matrix.at((size - rows.len()) * size + row).float();
        let term = round(entry * determinant(matrix, size, &others));
        round(if at % 2 == 0 { sum + term } else { sum - term })
    })
}

fn length(vector: &Numeric) -> Outcome<Numeric> {
    match vector.shape {
        Shape::Scalar => on_numbers("abs", std::slice::from_ref(vector)),
        _ => on_floats("sqrt", &[dot(vector, vector)?]),
    }
}

/// Evaluates the functions that take only floating-point numbers, all of one type. Each step is
/// rounded to that type, as it would be at run time.
fn on_floats(name: &str, arguments: &[Numeric]) -> Outcome<Numeric> {
    let Numeric { scalar, shape, .. } = arguments[0];
    require(is_float(scalar))?;
    // The last argument of these two is, or may be, a scalar among vectors.
    let ends_in_scalar = matches!(arguments, [_, _, last] if last.shape == Shape::Scalar);
    let scaled = ends_in_scalar && matches!(name, "mix" | "refract");
    common_shape(&arguments[..arguments.len() - usize::from(scaled)])?;
    let round = |value| round_to(scalar, value);
    let each = |component: &dyn Fn(usize) -> f64| {
        Numeric::generate(scalar, shape, |at| Ok(Number::Float(component(at))))
    };
    let of = |argument: usize, at: usize| arguments[argument].at(at).float();
    match (name, arguments, shape) {
        ("length", [vector], _) => length(vector),
        ("distance", [from, to], _) => length(&binary(BinaryOperator::Subtract, from, to)?),
        ("normalize", [vector], Shape::Vector(_)) => {
            binary(BinaryOperator::Divide, vector, &length(vector)?)
        }
        ("cross", [_, _], Shape::Vector(3)) => each(&|at| {
            let (next, last) = ((at + 1) % 3, (at + 2) % 3);
            round(of(0, next) * of(1, last)) - round(of(0, last) * of(1, next))
        }),
        ("faceForward", [_, incident, reference], _) => {
            let faces = dot(incident, reference)?.at(0).float() < 0.0;
            each(&|at| if faces { of(0, at) } else { -of(0, at) })
        }
        ("reflect", [incident, normal], _) => {
            let twice = round(2.0 * dot(normal, incident)?.at(0).float());
            each(&|at| of(0, at) - round(twice * of(1, at)))
        }
        ("refract", [incident, normal, _], _) if scaled => {
            let (cosine, ratio) = (dot(normal, incident)?.at(0).float(), of(2, 0));
            let sine_squared = round(1.0 - round(cosine * cosine));
            let k = round(1.0 - round(round(ratio * ratio) * sine_squared));
            let along = round(round(ratio * cosine) + round(k.sqrt()));
            each(&|at| match k < 0.0 {
                true => 0.0,
                false => round(ratio * of(0, at)) - round(along * of(1, at)),
            })
        }
        ("transpose", [matrix], Shape::Matrix { columns, rows }) => {
            let (columns, rows) = (rows, columns);
            Numeric::generate(scalar, Shape::Matrix { columns, rows }, |at| {
                Ok(matrix.at(at % rows * columns + at / rows))
            })
        }
        ("determinant", [matrix], Shape::Matrix { columns, rows }) if columns == rows => {
            let all: Vec<_> = (0..rows).collect();
            Numeric::single(scalar, Number::Float(determinant(matrix, rows, &all)))
        }
        _ => Numeric::generate(scalar, shape, |at| {
            let components: Vec<_> = (0..arguments.len()).map(|it| of(it, at)).collect();
            on_components(name, &components, round).map(Number::Float)
        }),
    }
}

/// Evaluates one component of a floating-point function that treats its components alike.
fn on_components(name: &str, arguments: &[f64], round: impl Fn(f64) -> f64) -> Outcome<f64> {
    Ok(match (name, arguments) {
        ("acos", &[x]) => x.acos(),
        ("acosh", &[x]) => libm::acosh(x),
        ("asin", &[x]) => x.asin(),
        ("asinh", &[x]) => libm::asinh(x),
        ("atan", &[x]) => x.atan(),
        ("atan2", &[y, x]) => y.atan2(x),
        ("atanh", &[x]) => libm::atanh(x),
        ("ceil", &[x]) => x.ceil(),
        ("cos", &[x]) => x.cos(),
        ("cosh", &[x]) => x.cosh(),
        ("degrees", &[x]) => x.to_degrees(),
        ("exp", &[x]) => x.exp(),
        ("exp2", &[x]) => x.exp2(),
        ("floor", &[x]) => x.floor(),
        ("fma", &[a, b, c]) => a.mul_add(b, c),
        ("fract", &[x]) => x - x.floor(),
        ("inverseSqrt", &[x]) => 1.0 / x.sqrt(),
        ("log", &[x]) => x.ln(),
        ("log2", &[x]) => x.log2(),
        ("mix", &[a, b, t]) => round(a * round(1.0 - t)) + round(b * t),
        ("pow", &[x, y]) if x < 0.0 || (x == 0.0 && y <= 0.0) => f64::NAN,
        ("pow", &[x, y]) => x.powf(y),
        ("radians", &[x]) => x.to_radians(),
        ("round", &[x]) => x.round_ties_even(),
        ("saturate", &[x]) => x.clamp(0.0, 1.0),
        ("sin", &[x]) => x.sin(),
        ("sinh", &[x]) => x.sinh(),
        ("smoothstep", &[low, high, _]) if low == high => return undefined("the edges are equal"),
        ("smoothstep", &[low, high, x]) => {
            let t = round((x - low) / (high - low)).clamp(0.0, 1.0);
            round(t * t) * round(3.0 - 2.0 * t)
        }
        ("sqrt", &[x]) => x.sqrt(),
        ("step", &[edge, x]) => f64::from(edge <= x),
        ("tan", &[x]) => x.tan(),
        ("tanh", &[x]) => x.tanh(),
        ("trunc", &[x]) => x.trunc(),
        _ => return Err(Failure::Mismatch),
    })
}
