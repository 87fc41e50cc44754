//! Implements WGSL's `buffer` type, and the views that give a type to some of its bytes.
//!
//! A syntax pass has put both in terms that naga can parse, though not validate:
//!
//!     buffer, buffer<N>                  array<pumice_byte>
//!     bufferLength(p)                    pumice_view_K[arrayLength(p)]
//!     bufferArrayView<T>(p, at, size)    &pumice_view_K[arrayLength(p)][at][size].view_K
//!
//! All buffers have one type there, since naga would not convert between their pointers. The size
//! of a variable or a parameter is in an alias of `array<pumice_byte, N>` that is named after it.
//!
//! `pumice_view_K` is a placeholder variable, whose innermost elements have a member of type `T`.
//! A view is thus an ordinary pointer, which `pointers` can pass to functions. In each instance of
//! a function, this pass then turns such pointers into byte offsets, and their loads and stores
//! into calls of the functions in `words`. A buffer ends up as an array of 32-bit words.

use naga::{
    AddressSpace, Arena, ArraySize, BinaryOperator, Expression, Function, GlobalVariable, Handle,
    Literal, Module, Override, Scalar, Span, Statement, Type, TypeInner,
};
use std::collections::HashMap;

use super::operands::{Operand, for_each_statement};
use super::rebuild::Builder;
use super::words::{Access, Routines, Words, part_of};
use super::{BYTE_TYPE, Fault, HIDDEN_PREFIX, VIEW_PREFIX, add_type};

type Variable = Handle<GlobalVariable>;

/// Returns the size in bytes of a `buffer` type, or nothing for any other type.
fn buffer_size(module: &Module, handle: Handle<Type>) -> Option<ArraySize> {
    let TypeInner::Array { base, size, .. } = module.types[handle].inner else {
        return None;
    };
    (module.types[base].name.as_deref() == Some(BYTE_TYPE)).then_some(size)
}

pub fn has_buffers(module: &Module) -> bool {
    module
        .types
        .iter()
        .any(|(_, it)| it.name.as_deref() == Some(BYTE_TYPE))
}

/// Returns the name of the alias that has the size of a variable, or of a function's parameter.
pub fn size_alias(owner: &str, parameter: Option<usize>) -> String {
    let index = parameter.map(|it| it.to_string()).unwrap_or_default();
    format!("pumice_size_{index}_of_{owner}")
}

/// Gives the variables and the parameters that are buffers of some size the types of their aliases.
pub fn restore_sizes(module: &mut Module) {
    let named = module
        .types
        .iter()
        .filter_map(|(handle, it)| Some((it.name.clone()?, handle)));
    let named: HashMap<_, _> = named.collect();
    let sized = |owner: &Option<String>, index| named.get(&size_alias(owner.as_ref()?, index));
    for (_, variable) in module.global_variables.iter_mut() {
        variable.ty = *sized(&variable.name, None).unwrap_or(&variable.ty);
    }
    let mut functions = module.functions.take();
    for (_, function) in functions.iter_mut() {
        for (index, parameter) in function.arguments.iter_mut().enumerate() {
            if let Some(&base) = sized(&function.name, Some(index))
                && let Some(space) = module.types[parameter.ty].inner.pointer_space()
            {
                parameter.ty = add_type(module, TypeInner::Pointer { base, space });
            }
        }
    }
    module.functions = functions;
}

fn is_placeholder(name: Option<&String>) -> bool {
    name.is_some_and(|it| it.starts_with(VIEW_PREFIX))
}

/// What a pointer expression points to, if that is in a buffer.
#[derive(Clone)]
enum Place {
    Buffer(Variable),
    /// A placeholder that has been indexed with the first few of length, offset and size.
    Opening {
        buffer: Variable,
        ty: Handle<Type>,
        indices: Vec<Operand>,
    },
    /// A value in a view, whose expression is now its byte offset. `start` and `room` are the
    /// offset and the size of the whole view.
    Value {
        buffer: Variable,
        ty: Handle<Type>,
        start: Operand,
        room: Operand,
    },
}

/// The state of the pass, which lasts for all the functions of a module.
pub struct Views {
    words: Words,
    /// The buffer behind each variable that this pass has added.
    buffers: HashMap<Variable, Variable>,
    stand_ins: HashMap<(Variable, Handle<Type>), Variable>,
}

impl Views {
    pub fn new(module: &mut Module, routines: Routines) -> Self {
        // A function can refer to an override only if it has a name.
        for (handle, it) in module.overrides.iter_mut() {
            it.name
                .get_or_insert_with(|| format!("{HIDDEN_PREFIX}length_{}", handle.index()));
        }
        Self {
            words: Words::new(routines),
            buffers: HashMap::new(),
            stand_ins: HashMap::new(),
        }
    }

    fn buffer_behind(&self, variable: Variable) -> Variable {
        *self.buffers.get(&variable).unwrap_or(&variable)
    }

    /// Returns a variable of another type that stands for a buffer: a placeholder, or a shorter
    /// buffer for a parameter that asks for one.
    fn stand_in(&mut self, module: &mut Module, buffer: Variable, ty: Handle<Type>) -> Variable {
        let buffer = self.buffer_behind(buffer);
        *self.stand_ins.entry((buffer, ty)).or_insert_with(|| {
            let variable = GlobalVariable {
                name: None,
                ty,
                ..module.global_variables[buffer]
            };
            let handle = module.global_variables.append(variable, Span::UNDEFINED);
            self.buffers.insert(handle, buffer);
            handle
        })
    }

    /// Returns the variable that a parameter of the type `pointer` sees, if it is given one. A
    /// pointer to a buffer converts to one to a buffer of no size, or of a smaller one.
    pub fn convert(
        &mut self,
        module: &mut Module,
        given: Variable,
        pointer: Handle<Type>,
        span: Span,
    ) -> Result<Variable, Fault> {
        let TypeInner::Pointer { base, .. } = module.types[pointer].inner else {
            return Ok(given);
        };
        match (
            buffer_size(module, base),
            buffer_size(module, module.global_variables[given].ty),
        ) {
            (None | Some(ArraySize::Dynamic), _) => Ok(given),
            (wanted, actual) if wanted == actual => Ok(given),
            (Some(ArraySize::Constant(part)), Some(ArraySize::Constant(all))) if part < all => {
                Ok(self.stand_in(module, given, base))
            }
            _ => {
                let message = "the parameter is a buffer of a certain size, and the argument is smaller or has none";
                Err(Fault::new(message, span))
            }
        }
    }

    /// Gives each view that a function opens a placeholder of its own buffer's, which is known once
    /// the function's pointer parameters are.
    pub fn bind(&mut self, module: &mut Module, code: &mut Arena<Expression>) -> Result<(), Fault> {
        let handles: Vec<_> = code.iter().map(|(handle, _)| handle).collect();
        for handle in handles {
            let Expression::Access { base, index } = code[handle] else {
                continue;
            };
            let (&Expression::GlobalVariable(placeholder), &Expression::ArrayLength(pointer)) =
                (&code[base], &code[index])
            else {
                continue;
            };
            let GlobalVariable { ref name, ty, .. } = module.global_variables[placeholder];
            if !is_placeholder(name.as_ref()) {
                continue;
            }
            code[base] = match code[pointer] {
                Expression::GlobalVariable(it)
                    if buffer_size(module, module.global_variables[it].ty).is_some() =>
                {
                    Expression::GlobalVariable(self.stand_in(module, it, ty))
                }
                _ => {
                    let message =
                        "this function needs a pointer to a variable of the type 'buffer'";
                    return Err(Fault::new(message, code.get_span(handle)));
                }
            };
        }
        Ok(())
    }

    /// Emits the length of a buffer in bytes.
    fn length(&self, module: &Module, code: &mut Builder, variable: Variable) -> Operand {
        match buffer_size(module, module.global_variables[variable].ty) {
            Some(ArraySize::Constant(bytes)) => code.number(bytes.get()),
            Some(ArraySize::Pending(constant)) => {
                let bytes = code.add(Expression::Override(constant));
                code.unsigned(bytes)
            }
            _ => {
                let pointer = code.add(Expression::GlobalVariable(variable));
                let words = code.add(Expression::ArrayLength(pointer));
                code.call(self.words.routines.length, vec![words])
            }
        }
    }

    /// Emits the offset and the size of a view whose placeholder has the struct type `holder`.
    fn open(
        &self,
        module: &Module,
        code: &mut Builder,
        holder: Handle<Type>,
        [length, offset, size]: [Operand; 3],
    ) -> Result<(Handle<Type>, Operand, Operand), Fault> {
        // The member follows a single byte, so its offset is its alignment, `@align` included.
        let TypeInner::Struct { members, .. } = &module.types[holder].inner else {
            unreachable!("a placeholder holds structs");
        };
        let (ty, alignment) = (members[1].ty, members[1].offset);
        if let Expression::Literal(Literal::U32(known)) = code.expressions[offset]
            && known % alignment != 0
        {
            let message = format!("the offset of this view must be a multiple of {alignment}");
            return Err(Fault::new(message, code.span));
        }
        let offset = code.combine(BinaryOperator::And, offset, !(alignment - 1));
        let least = code.number(module.types[ty].inner.size(module.to_ctx()));
        let room = code.call(self.words.routines.room, vec![length, offset, size, least]);
        // A view that does not fit has no room, and so is an element of an empty array.
        let zero = code.number(0);
        Ok((
            ty,
            code.call(self.words.routines.element, vec![offset, zero, room, zero]),
            room,
        ))
    }

    /// Emits the length of the runtime-sized array at `offset`, if the place is one.
    fn count(
        &self,
        module: &Module,
        code: &mut Builder,
        place: &Place,
        offset: Operand,
    ) -> Option<Operand> {
        let &Place::Value {
            ty, start, room, ..
        } = place
        else {
            return None;
        };
        let TypeInner::Array {
            size: ArraySize::Dynamic,
            stride,
            ..
        } = module.types[ty].inner
        else {
            return None;
        };
        let stride = code.number(stride);
        Some(code.call(self.words.routines.count, vec![room, start, offset, stride]))
    }

    /// Translates an expression whose first operand points to `place`.
    fn translate(
        &mut self,
        module: &mut Module,
        code: &mut Builder,
        place: Place,
        expression: Expression,
    ) -> Result<(Operand, Option<Place>), Fault> {
        let misuse = Fault::new("a buffer can only be used through a view", code.span);
        let (base, index, known) = match (&place, expression) {
            (&Place::Buffer(it), Expression::ArrayLength(_)) => {
                return Ok((self.length(module, code, it), None));
            }
            (_, Expression::ArrayLength(offset)) => {
                let message = "arrayLength needs a pointer to a runtime-sized array";
                let count = self.count(module, code, &place, offset);
                return Ok((count.ok_or(Fault::new(message, code.span))?, None));
            }
            // This is `bufferLength`, whose placeholder has the length as its only index.
            (Place::Opening { .. }, Expression::Load { pointer }) => {
                return Ok((code.unsigned(pointer), None));
            }
            (&Place::Value { buffer, ty, .. }, Expression::Load { pointer }) => {
                let load = self
                    .words
                    .function(module, Access::Load, buffer, ty, code.span)?;
                return Ok((code.call(load, vec![pointer]), None));
            }
            (_, Expression::Access { base, index }) => (base, code.unsigned(index), None),
            (_, Expression::AccessIndex { base, index }) => (base, code.number(index), Some(index)),
            _ => return Err(misuse),
        };
        match place {
            Place::Buffer(_) => Err(misuse),
            Place::Opening {
                buffer,
                ty,
                mut indices,
            } => {
                if let Ok(indices) = indices[..].try_into() {
                    let (ty, start, room) = self.open(module, code, ty, indices)?;
                    return Ok((
                        start,
                        Some(Place::Value {
                            buffer,
                            ty,
                            start,
                            room,
                        }),
                    ));
                }
                indices.push(index);
                let ty = part_of(module, ty, 0).ok_or(misuse)?.ty;
                Ok((
                    index,
                    Some(Place::Opening {
                        buffer,
                        ty,
                        indices,
                    }),
                ))
            }
            Place::Value {
                buffer,
                ty,
                start,
                room,
            } => {
                let part = part_of(module, ty, known.unwrap_or(0)).ok_or(misuse)?;
                let offset = if matches!(module.types[ty].inner, TypeInner::Struct { .. }) {
                    self.words.advance(code, base, part.offset)
                } else {
                    let count = self.count(module, code, &place, base);
                    let count = count.unwrap_or_else(|| code.number(part.count));
                    let stride = code.number(part.stride);
                    code.call(
                        self.words.routines.element,
                        vec![base, index, count, stride],
                    )
                };
                Ok((
                    offset,
                    Some(Place::Value {
                        buffer,
                        ty: part.ty,
                        start,
                        room,
                    }),
                ))
            }
        }
    }

    fn place_of(&self, module: &Module, variable: Variable) -> Option<Place> {
        let ty = module.global_variables[variable].ty;
        if buffer_size(module, ty).is_some() {
            return Some(Place::Buffer(variable));
        }
        let buffer = *self.buffers.get(&variable)?;
        Some(Place::Opening {
            buffer,
            ty,
            indices: Vec::new(),
        })
    }

    /// Replaces the pointers into views of a function, which must pass none of them to another.
    pub fn lower(&mut self, module: &mut Module, function: &mut Function) -> Result<(), Fault> {
        let mut places: HashMap<Operand, Place> = HashMap::new();
        Builder::default().rebuild(function, &mut |code, expression| {
            let (handle, place) = match expression {
                Expression::GlobalVariable(variable) => match self.place_of(module, variable) {
                    Some(place) => (code.number(0), Some(place)),
                    None => (code.add(expression), None),
                },
                Expression::Access { base: pointer, .. }
                | Expression::AccessIndex { base: pointer, .. }
                | Expression::Load { pointer }
                | Expression::ArrayLength(pointer)
                    if places.contains_key(&pointer) =>
                {
                    self.translate(module, code, places[&pointer].clone(), expression)?
                }
                other => (code.add(other), None),
            };
            places.extend(place.map(|it| (handle, it)));
            Ok(handle)
        })?;
        let expressions = &mut function.expressions;
        for_each_statement(&mut function.body, &mut |statement, span| {
            let (access, pointer, value, result) = match *statement {
                Statement::Store { pointer, value } => (Access::Store, pointer, Some(value), None),
                Statement::WorkGroupUniformLoad { pointer, result } => {
                    (Access::UniformLoad, pointer, None, Some(result))
                }
                _ => return Ok(()),
            };
            let Some(&Place::Value { buffer, ty, .. }) = places.get(&pointer) else {
                return Ok(());
            };
            let function = self.words.function(module, access, buffer, ty, span)?;
            if let Some(result) = result {
                expressions[result] = Expression::CallResult(function);
            }
            let arguments = [pointer].into_iter().chain(value).collect();
            *statement = Statement::Call {
                function,
                arguments,
                result,
            };
            Ok(())
        })
    }

    /// Makes the buffers arrays of words, and leaves nothing of the placeholders that is invalid.
    pub fn finish(&self, module: &mut Module) {
        let variables: Vec<_> = module.global_variables.iter().map(|(it, _)| it).collect();
        for handle in variables {
            let variable = &module.global_variables[handle];
            if self.buffers.contains_key(&handle) || is_placeholder(variable.name.as_ref()) {
                let ty = add_type(module, TypeInner::Scalar(Scalar::U32));
                let variable = &mut module.global_variables[handle];
                let space = AddressSpace::Private;
                *variable = GlobalVariable {
                    name: None,
                    space,
                    binding: None,
                    ty,
                    ..*variable
                };
            } else if let Some(bytes) = buffer_size(module, variable.ty) {
                let base = add_type(module, self.words.element_of(handle));
                let size = size_in_words(module, bytes);
                module.global_variables[handle].ty = add_type(
                    module,
                    TypeInner::Array {
                        base,
                        size,
                        stride: 4,
                    },
                );
            }
        }
        // Compaction keeps a type that has a name.
        let holders = module
            .types
            .iter()
            .filter(|(_, it)| is_placeholder(it.name.as_ref()));
        for (handle, inner) in holders
            .map(|(handle, it)| (handle, it.inner.clone()))
            .collect::<Vec<_>>()
        {
            module.types.replace(handle, Type { name: None, inner });
        }
        naga::compact::compact(module, naga::compact::KeepUnused::Yes);
    }
}

/// Divides a size by 4, rounding up.
fn size_in_words(module: &mut Module, bytes: ArraySize) -> ArraySize {
    let constant = match bytes {
        ArraySize::Dynamic => return bytes,
        ArraySize::Constant(bytes) => {
            return bytes
                .get()
                .div_ceil(4)
                .try_into()
                .map_or(ArraySize::Dynamic, ArraySize::Constant);
        }
        ArraySize::Pending(constant) => constant,
    };
    let mut code = Builder::default();
    code.expressions = module.global_expressions.take();
    let bytes = code.add(Expression::Override(constant));
    let bytes = code.unsigned(bytes);
    let padded = code.combine(BinaryOperator::Add, bytes, 3);
    let init = Some(code.combine(BinaryOperator::Divide, padded, 4));
    module.global_expressions = code.expressions;
    let ty = add_type(module, TypeInner::Scalar(Scalar::U32));
    let words = Override {
        name: None,
        id: None,
        ty,
        init,
    };
    ArraySize::Pending(module.overrides.append(words, Span::UNDEFINED))
}
