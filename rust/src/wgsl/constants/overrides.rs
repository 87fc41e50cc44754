//! Evaluates the module-scope expressions that depend on overrides, for shaders in which naga could
//! not: those that call a built-in function that it lacks.

use half::f16;
use naga::back::PipelineConstants;
use naga::common::wgsl::TryToWgsl;
use naga::proc::{ExpressionKindTracker, TypeResolution};
use naga::{ArraySize, Expression, Handle, Literal, Module, Scalar, Span, TypeInner};

use super::numeric::{Failure, Number, Numeric, Outcome, Shape};
use super::value::{Type, Value, construct_array, construct_numeric, numerics};
use super::{bits, builtins, operators};

/// Returns a copy of the module in which such expressions are replaced with their values, or
/// nothing if naga needs no help. An expression stays if it has no value, or needs an override that
/// has none. The second result says why the first undefined expression has no value.
pub fn evaluate_overrides(
    module: &Module,
    given: &PipelineConstants,
) -> Option<(Module, Option<String>)> {
    let is_lacked = |(_, expression): (_, &Expression)| match *expression {
        Expression::Math { fun, .. } => fun.try_to_wgsl().is_some_and(builtins::naga_lacks),
        _ => matches!(expression, Expression::Bitcast { .. }),
    };
    if !module.global_expressions.iter().any(is_lacked) {
        return None;
    }

    // The arena lists each expression after its operands.
    let mut known = Known {
        module,
        given,
        values: Vec::new(),
    };
    let mut first_cause = None;
    for (_, expression) in module.global_expressions.iter() {
        let outcome = known.evaluate(expression);
        if let Err(Failure::Undefined(cause)) = &outcome {
            first_cause.get_or_insert_with(|| cause.clone());
        }
        known.values.push(outcome.ok());
    }

    // Overrides, array sizes and workgroup sizes are scalars. Once those are literals, only the
    // initializers of variables still refer to the other expressions.
    let mut evaluated = module.clone();
    let kinds = ExpressionKindTracker::from_arena(&module.global_expressions);
    for (handle, expression) in evaluated.global_expressions.iter_mut() {
        if let Ok(Value::Numeric(value)) = known.value(handle)
            && value.shape == Shape::Scalar
            && !kinds.is_const(handle)
        {
            *expression = Expression::Literal(literal(value.scalar, value.at(0)));
        }
    }
    for (handle, variable) in module.global_variables.iter() {
        if let Some(init) = variable.init.filter(|&it| !kinds.is_const(it))
            && let Ok(value) = known.value(init)
        {
            let init = append(&mut evaluated, &value, variable.ty);
            evaluated.global_variables[handle].init = Some(init);
        }
    }
    for (_, constant) in evaluated.overrides.iter_mut() {
        if given_value(constant, given).is_some() {
            constant.init = None;
        }
    }
    Some((evaluated, first_cause))
}

fn given_value(constant: &naga::Override, given: &PipelineConstants) -> Option<f64> {
    let key = constant.id.map(|id| id.to_string());
    given.get(key.as_ref().or(constant.name.as_ref())?).copied()
}

/// Known has the values of a module's global expressions, as far as they are evaluated.
struct Known<'m> {
    module: &'m Module,
    given: &'m PipelineConstants,
    values: Vec<Option<Value>>,
}

impl Known<'_> {
    fn value(&self, handle: Handle<Expression>) -> Outcome<Value> {
        let value = self.values.get(handle.index()).cloned();
        value.flatten().ok_or(Failure::Mismatch)
    }

    fn values(&self, handles: impl IntoIterator<Item = Handle<Expression>>) -> Outcome<Vec<Value>> {
        handles.into_iter().map(|it| self.value(it)).collect()
    }

    fn numeric(&self, handle: Handle<Expression>) -> Outcome<Numeric> {
        self.value(handle)?.numeric().cloned()
    }

    fn ty(&self, handle: Handle<naga::Type>) -> Outcome<Type> {
        let naga::Type { name, inner } = &self.module.types[handle];
        match *inner {
            TypeInner::Scalar(scalar) => Ok(Type::Numeric(scalar, Shape::Scalar)),
            TypeInner::Vector { size, scalar } => {
                Ok(Type::Numeric(scalar, Shape::Vector(size as usize)))
            }
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => {
                let (columns, rows) = (columns as usize, rows as usize);
                Ok(Type::Numeric(scalar, Shape::Matrix { columns, rows }))
            }
            TypeInner::Array {
                base,
                size: ArraySize::Constant(count),
                ..
            } => Type::array(self.ty(base)?, count.get() as usize),
            TypeInner::Struct { ref members, .. } => {
                let members = members.iter();
                let members = members.map(|it| Ok((String::new(), self.ty(it.ty)?)));
                let members = members.collect::<Outcome<_>>()?;
                Type::structure(name.clone().unwrap_or_default(), members)
            }
            _ => Err(Failure::Mismatch),
        }
    }

    fn scalar_and_shape(&self, handle: Handle<naga::Type>) -> Outcome<(Scalar, Shape)> {
        match self.ty(handle)? {
            Type::Numeric(scalar, shape) => Ok((scalar, shape)),
            _ => Err(Failure::Mismatch),
        }
    }

    fn evaluate(&self, expression: &Expression) -> Outcome<Value> {
        let numeric = match *expression {
            Expression::Constant(it) => return self.value(self.module.constants[it].init),
            Expression::ZeroValue(ty) => return self.ty(ty)?.zero(),
            Expression::Compose { ty, ref components } => {
                let components = self.values(components.iter().copied())?;
                return match self.module.types[ty].inner {
                    // The elements may be results of frexp or modf, which `ty` takes for structs.
                    TypeInner::Array { .. } => construct_array(&components),
                    _ => self.ty(ty)?.construct(&components),
                };
            }
            Expression::AccessIndex { base, index } => {
                return self.value(base)?.part(index as usize);
            }
            Expression::Access { base, index } => {
                return self.value(base)?.index(&self.value(index)?);
            }
            Expression::Select {
                condition,
                accept,
                reject,
            } => return builtins::call("select", &self.values([reject, accept, condition])?),
            Expression::Relational { fun, argument } => {
                let name = format!("{fun:?}").to_lowercase();
                return builtins::call(&name, &self.values([argument])?);
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let arguments = self.values([Some(arg), arg1, arg2, arg3].into_iter().flatten())?;
                return builtins::call(fun.try_to_wgsl().unwrap_or_default(), &arguments);
            }
            Expression::Override(handle) => {
                let constant = &self.module.overrides[handle];
                let Some(value) = given_value(constant, self.given) else {
                    return self.value(constant.init.ok_or(Failure::Mismatch)?);
                };
                let (scalar, _) = self.scalar_and_shape(constant.ty)?;
                Numeric::single(Scalar::ABSTRACT_FLOAT, Number::Float(value))?.cast(scalar)
            }
            Expression::Literal(literal) => Numeric::single(literal.scalar(), number(literal)),
            Expression::Splat { size, value } => {
                let shape = Shape::Vector(size as usize);
                construct_numeric(None, shape, &numerics(&self.values([value])?)?)
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let indices = pattern[..size as usize].iter().map(|&it| it as usize);
                self.numeric(vector)?.pick(indices)
            }
            Expression::Unary { op, expr } => operators::unary(op, &self.numeric(expr)?),
            Expression::Binary { op, left, right } => {
                operators::binary(op, &self.numeric(left)?, &self.numeric(right)?)
            }
            Expression::As { expr, target } => self.numeric(expr)?.cast(target),
            Expression::Bitcast { expr, ty } => {
                let (scalar, shape) = self.scalar_and_shape(ty)?;
                bits::bitcast(&self.numeric(expr)?, scalar, shape)
            }
            _ => Err(Failure::Mismatch),
        };
        numeric.map(Value::from)
    }
}

fn number(literal: Literal) -> Number {
    match literal {
        Literal::Bool(value) => value.into(),
        Literal::F16(value) => Number::Float(value.to_f64()),
        Literal::F32(value) => Number::Float(value.into()),
        Literal::F64(value) | Literal::AbstractFloat(value) => Number::Float(value),
        Literal::I16(value) => Number::Int(value.into()),
        Literal::U16(value) => Number::Int(value.into()),
        Literal::I32(value) => Number::Int(value.into()),
        Literal::U32(value) => Number::Int(value.into()),
        Literal::I64(value) | Literal::AbstractInt(value) => Number::Int(value.into()),
        Literal::U64(value) => Number::Int(value.into()),
    }
}

fn literal(scalar: Scalar, number: Number) -> Literal {
    match scalar {
        Scalar::BOOL => Literal::Bool(number.int() != 0),
        Scalar::F16 => Literal::F16(f16::from_f64(number.float())),
        Scalar::F32 => Literal::F32(number.float() as f32),
        Scalar::I16 => Literal::I16(number.int() as i16),
        Scalar::U16 => Literal::U16(number.int() as u16),
        Scalar::I32 => Literal::I32(number.int() as i32),
        Scalar::U32 => Literal::U32(number.int() as u32),
        Scalar::I64 => Literal::I64(number.int() as i64),
        Scalar::U64 => Literal::U64(number.int() as u64),
        _ => Literal::F64(number.float()),
    }
}

/// Adds a value of the type `ty` to the module's global expressions.
fn append(module: &mut Module, value: &Value, ty: Handle<naga::Type>) -> Handle<Expression> {
    let expression = match value {
        Value::Numeric(it) if it.shape == Shape::Scalar => {
            Expression::Literal(literal(it.scalar, it.at(0)))
        }
        _ => {
            let mut components = Vec::new();
            while let Ok(part) = value.part(components.len())
                && let Some(part_type) = module.types[ty].inner.component_type(components.len())
            {
                let part_type = match part_type {
                    TypeResolution::Handle(handle) => handle,
                    TypeResolution::Value(inner) => module
                        .types
                        .insert(naga::Type { name: None, inner }, Span::UNDEFINED),
                };
                components.push(append(module, &part, part_type));
            }
            Expression::Compose { ty, components }
        }
    };
    module
        .global_expressions
        .append(expression, Span::UNDEFINED)
}
