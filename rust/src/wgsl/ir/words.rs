//! Writes the functions that load and store values of any type in an array of 32-bit words, for
//! buffer views. Each takes a byte offset. The arithmetic on offsets is in `views.wgsl`.

use naga::{
    ArraySize, AtomicFunction, Barrier, BinaryOperator, Block, Expression, Function,
    FunctionArgument, FunctionResult, GlobalVariable, Handle, LocalVariable, Module, Scalar,
    ScalarKind, Span, Statement, Type, TypeInner, UnaryOperator, VectorSize,
};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::operands::Operand;
use super::rebuild::Builder;
use super::{Fault, add_type};

type Variable = Handle<GlobalVariable>;

/// The functions of `views.wgsl`.
pub struct Routines {
    pub length: Handle<Function>,
    pub room: Handle<Function>,
    pub count: Handle<Function>,
    pub element: Handle<Function>,
    pub word: Handle<Function>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    Load,
    Store,
    /// A load between two barriers, for `workgroupUniformLoad`.
    UniformLoad,
}

/// A Part is a member of a struct, or an element, a column or a component of another type.
pub struct Part {
    pub ty: Handle<Type>,
    pub offset: u32,
    /// The distance between the parts. It is 0 for a struct.
    pub stride: u32,
    /// The number of parts in the whole. It is 0 for an array without a constant length.
    pub count: u32,
}

/// Returns one part of a type, or nothing if the type has no parts.
pub fn part_of(module: &mut Module, whole: Handle<Type>, index: u32) -> Option<Part> {
    let (ty, stride, count) = match module.types[whole].inner {
        TypeInner::Struct { ref members, .. } => {
            let (member, count) = (members.get(index as usize)?, members.len() as u32);
            return Some(Part {
                ty: member.ty,
                offset: member.offset,
                stride: 0,
                count,
            });
        }
        TypeInner::Array {
            base,
            size: ArraySize::Constant(count),
            stride,
        } => (base, stride, count.get()),
        TypeInner::Array { base, stride, .. } => (base, stride, 0),
        TypeInner::Vector { size, scalar } => (
            add_type(module, TypeInner::Scalar(scalar)),
            scalar.width.into(),
            size.into(),
        ),
        TypeInner::Matrix {
            columns,
            rows,
            scalar,
        } => {
            let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
            (
                add_type(module, TypeInner::Vector { size: rows, scalar }),
                stride,
                columns.into(),
            )
        }
        _ => return None,
    };
    Some(Part {
        ty,
        offset: index.saturating_mul(stride),
        stride,
        count,
    })
}

/// A Body is a function that is being written.
struct Body {
    buffer: Variable,
    code: Builder,
    function: Function,
    /// The number of expressions that statements have evaluated.
    emitted: usize,
}

impl Body {
    fn push(&mut self, statement: Statement) {
        let pending = self.emitted..self.code.expressions.len();
        self.emitted = pending.end;
        self.code
            .emit(pending, self.code.span, &mut self.function.body);
        self.function.body.push(statement, self.code.span);
    }

    fn parameter(&mut self, ty: Handle<Type>) -> Operand {
        let parameters = &mut self.function.arguments;
        parameters.push(FunctionArgument {
            name: None,
            ty,
            binding: None,
        });
        self.code
            .add(Expression::FunctionArgument(parameters.len() as u32 - 1))
    }

    /// Adds a variable, which starts as zero, and returns a pointer to it.
    fn variable(&mut self, ty: Handle<Type>) -> Operand {
        let variable = LocalVariable {
            name: None,
            ty,
            init: None,
        };
        let handle = self
            .function
            .local_variables
            .append(variable, self.code.span);
        self.code.add(Expression::LocalVariable(handle))
    }

    /// Writes a loop over the indices below `count`, which is at least 1.
    fn repeat(
        &mut self,
        counter: Handle<Type>,
        count: u32,
        write: impl FnOnce(&mut Self, Operand),
    ) {
        let pointer = self.variable(counter);
        let zero = self.code.number(0);
        self.push(Statement::Store {
            pointer,
            value: zero,
        });
        let outer = std::mem::take(&mut self.function.body);
        let index = self.code.add(Expression::Load { pointer });
        write(self, index);
        let value = self.code.combine(BinaryOperator::Add, index, 1);
        let break_if = Some(self.code.combine(BinaryOperator::Equal, value, count));
        self.push(Statement::Store { pointer, value });
        let body = std::mem::replace(&mut self.function.body, outer);
        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if,
        });
    }

    /// Emits the position of a 16-bit value within its word, in bits.
    fn shift_of(&mut self, offset: Operand) -> Operand {
        let bytes = self.code.combine(BinaryOperator::And, offset, 2);
        self.code.combine(BinaryOperator::Multiply, bytes, 8)
    }
}

/// Each place in the source has functions of its own, so that checked mode reports the right line.
type Key = (Access, Variable, Handle<Type>, Option<Range<usize>>);

/// The functions that have been written for a module.
pub struct Words {
    pub routines: Routines,
    functions: HashMap<Key, Handle<Function>>,
    /// The buffers in which 16-bit values are stored. Another thread may store the other half of
    /// the word, so their words are atomics.
    shared_words: HashSet<Variable>,
}

fn pair_of(module: &mut Module, scalar: Scalar) -> Handle<Type> {
    add_type(
        module,
        TypeInner::Vector {
            size: VectorSize::Bi,
            scalar,
        },
    )
}

impl Words {
    pub fn new(routines: Routines) -> Self {
        Self {
            routines,
            functions: HashMap::new(),
            shared_words: HashSet::new(),
        }
    }

    /// Returns the type that the words of a buffer must have.
    pub fn element_of(&self, buffer: Variable) -> TypeInner {
        if self.shared_words.contains(&buffer) {
            TypeInner::Atomic(Scalar::U32)
        } else {
            TypeInner::Scalar(Scalar::U32)
        }
    }

    /// Emits the sum of an offset and a distance. An offset that is out of bounds stays so.
    pub fn advance(&self, code: &mut Builder, offset: Operand, bytes: u32) -> Operand {
        let [index, count, stride] = [1, 2, bytes].map(|it| code.number(it));
        code.call(self.routines.element, vec![offset, index, count, stride])
    }

    /// Emits a pointer to the word that is `bytes` after an offset.
    fn word(&self, body: &mut Body, offset: Operand, bytes: u32) -> Operand {
        let offset = if bytes == 0 {
            offset
        } else {
            self.advance(&mut body.code, offset, bytes)
        };
        let index = body.code.call(self.routines.word, vec![offset]);
        let base = body.code.add(Expression::GlobalVariable(body.buffer));
        body.code.add(Expression::Access { base, index })
    }

    fn load_scalar(
        &self,
        module: &mut Module,
        body: &mut Body,
        scalar: Scalar,
        offset: Operand,
    ) -> Operand {
        let load = |body: &mut Body, bytes| {
            let pointer = self.word(body, offset, bytes);
            body.code.add(Expression::Load { pointer })
        };
        let mut expr = load(body, 0);
        if scalar.width == 2 {
            let (op, right) = (BinaryOperator::ShiftRight, body.shift_of(offset));
            let expr = body.code.add(Expression::Binary {
                op,
                left: expr,
                right,
            });
            let base = body.code.add(Expression::Bitcast {
                expr,
                ty: pair_of(module, scalar),
            });
            return body.code.add(Expression::AccessIndex { base, index: 0 });
        }
        if scalar.width == 8 {
            let components = vec![expr, load(body, 4)];
            expr = body.code.add(Expression::Compose {
                ty: pair_of(module, Scalar::U32),
                components,
            });
        }
        body.code.add(Expression::Bitcast {
            expr,
            ty: add_type(module, TypeInner::Scalar(scalar)),
        })
    }

    fn store_scalar(
        &mut self,
        module: &mut Module,
        body: &mut Body,
        scalar: Scalar,
        offset: Operand,
        value: Operand,
    ) {
        let word = add_type(module, TypeInner::Scalar(Scalar::U32));
        if scalar.width == 8 {
            let base = body.code.add(Expression::Bitcast {
                expr: value,
                ty: pair_of(module, Scalar::U32),
            });
            for index in 0..2 {
                let pointer = self.word(body, offset, 4 * index);
                let value = body.code.add(Expression::AccessIndex { base, index });
                body.push(Statement::Store { pointer, value });
            }
            return;
        }
        let pointer = self.word(body, offset, 0);
        if scalar.width == 4 {
            let value = body.code.add(Expression::Bitcast {
                expr: value,
                ty: word,
            });
            return body.push(Statement::Store { pointer, value });
        }
        self.shared_words.insert(body.buffer);
        let (op, right, left) = (
            BinaryOperator::ShiftLeft,
            body.shift_of(offset),
            body.code.number(0xffff),
        );
        let mask = body.code.add(Expression::Binary { op, left, right });
        let others = body.code.add(Expression::Unary {
            op: UnaryOperator::BitwiseNot,
            expr: mask,
        });
        let twice = body.code.add(Expression::Splat {
            size: VectorSize::Bi,
            value,
        });
        let left = body.code.add(Expression::Bitcast {
            expr: twice,
            ty: word,
        });
        let bits = body.code.add(Expression::Binary {
            op: BinaryOperator::And,
            left,
            right: mask,
        });
        for (fun, value) in [
            (AtomicFunction::And, others),
            (AtomicFunction::InclusiveOr, bits),
        ] {
            body.push(Statement::Atomic {
                pointer,
                fun,
                value,
                result: None,
            });
        }
    }

    /// Emits a load of a composite, or a store if there is a `value`. Returns what it has loaded.
    fn access_parts(
        &mut self,
        module: &mut Module,
        body: &mut Body,
        ty: Handle<Type>,
        offset: Operand,
        value: Option<Operand>,
    ) -> Result<Option<Operand>, Fault> {
        let message = "a view can load and store only numbers, and vectors, matrices, fixed arrays and structs of them";
        let span = body.code.span;
        let first = part_of(module, ty, 0)
            .filter(|it| it.count != 0)
            .ok_or(Fault::new(message, span))?;
        let access = if value.is_some() {
            Access::Store
        } else {
            Access::Load
        };
        if let TypeInner::Array { .. } = module.types[ty].inner {
            let function = self.function(module, access, body.buffer, first.ty, span)?;
            let base = value.unwrap_or_else(|| body.variable(ty));
            let counter = add_type(module, TypeInner::Scalar(Scalar::U32));
            body.repeat(counter, first.count, |body, index| {
                let [count, stride] = [first.count, first.stride].map(|it| body.code.number(it));
                let at = body
                    .code
                    .call(self.routines.element, vec![offset, index, count, stride]);
                let element = body.code.add(Expression::Access { base, index });
                let statement = match value {
                    Some(_) => Statement::Call {
                        function,
                        arguments: vec![at, element],
                        result: None,
                    },
                    None => Statement::Store {
                        pointer: element,
                        value: body.code.call(function, vec![at]),
                    },
                };
                body.push(statement);
            });
            return Ok(value
                .is_none()
                .then(|| body.code.add(Expression::Load { pointer: base })));
        }
        let mut components = Vec::new();
        for index in 0..first.count {
            let part = part_of(module, ty, index).expect("the index is below the count");
            let function = self.function(module, access, body.buffer, part.ty, span)?;
            let at = self.advance(&mut body.code, offset, part.offset);
            if let Some(base) = value {
                let arguments = vec![at, body.code.add(Expression::AccessIndex { base, index })];
                body.push(Statement::Call {
                    function,
                    arguments,
                    result: None,
                });
            } else {
                components.push(body.code.call(function, vec![at]));
            }
        }
        Ok(value
            .is_none()
            .then(|| body.code.add(Expression::Compose { ty, components })))
    }

    /// Finds or writes a function that accesses a value in a buffer. It takes the offset, and for a
    /// store then the value. Its errors point to `span`.
    pub fn function(
        &mut self,
        module: &mut Module,
        access: Access,
        buffer: Variable,
        ty: Handle<Type>,
        span: Span,
    ) -> Result<Handle<Function>, Fault> {
        let key = (access, buffer, ty, span.to_range());
        if let Some(&known) = self.functions.get(&key) {
            return Ok(known);
        }
        let mut body = Body {
            buffer,
            code: Builder::default(),
            function: Function::default(),
            emitted: 0,
        };
        body.code.span = span;
        let offset = body.parameter(add_type(module, TypeInner::Scalar(Scalar::U32)));
        let stored = (access == Access::Store).then(|| body.parameter(ty));
        let value = match module.types[ty].inner {
            _ if access == Access::UniformLoad => {
                let load = self.function(module, Access::Load, buffer, ty, span)?;
                body.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
                let value = body.code.call(load, vec![offset]);
                body.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
                Some(value)
            }
            TypeInner::Scalar(scalar) if scalar.kind != ScalarKind::Bool => match stored {
                Some(value) => {
                    self.store_scalar(module, &mut body, scalar, offset, value);
                    None
                }
                None => Some(self.load_scalar(module, &mut body, scalar, offset)),
            },
            _ => self.access_parts(module, &mut body, ty, offset, stored)?,
        };
        body.push(Statement::Return { value });
        let function = Function {
            name: Some("buffer view".to_owned()),
            result: value.map(|_| FunctionResult { ty, binding: None }),
            expressions: body.code.expressions,
            ..body.function
        };
        let handle = module.functions.append(function, span);
        self.functions.insert(key, handle);
        Ok(handle)
    }
}
