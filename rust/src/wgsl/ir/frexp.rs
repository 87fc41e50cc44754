//! Gives the exponent of `frexp` the type `i32`. naga makes it as wide as the float, which neither
//! WGSL nor Vulkan allows.

use naga::{Expression, Function, Handle, Module, PredeclaredType, Scalar, Span, Type, TypeInner};
use std::collections::HashMap;

use super::add_type;

/// Returns the type that replaces a result of `frexp`, or an array of them at any depth.
fn replacement(
    module: &mut Module,
    handle: Handle<Type>,
    replaced: &HashMap<Handle<Type>, Handle<Type>>,
) -> Option<TypeInner> {
    let is_result = module
        .special_types
        .predeclared_types
        .iter()
        .any(|(kind, &it)| {
            it == handle
                && matches!(kind, PredeclaredType::FrexpResult { scalar, .. } if scalar.width != 4)
        });
    match module.types[handle].inner.clone() {
        TypeInner::Struct { mut members, .. } if is_result => {
            let exponent = match module.types[members[1].ty].inner {
                TypeInner::Vector { size, .. } => TypeInner::Vector {
                    size,
                    scalar: Scalar::I32,
                },
                _ => TypeInner::Scalar(Scalar::I32),
            };
            // Both members fit in this many bytes. The type is never in a buffer.
            const MEMBER_SIZE: u32 = 32;
            members[1].ty = add_type(module, exponent);
            members[1].offset = MEMBER_SIZE;
            Some(TypeInner::Struct {
                members,
                span: 2 * MEMBER_SIZE,
            })
        }
        TypeInner::Array { base, size, .. } => {
            let base = *replaced.get(&base)?;
            let stride = module.types[base].inner.size(module.to_ctx());
            Some(TypeInner::Array { base, size, stride })
        }
        _ => None,
    }
}

/// Replaces the types of the results. Returns whether there were any, which are then left unused.
pub fn use_32_bit_exponents(module: &mut Module) -> bool {
    let mut replaced = HashMap::new();
    let handles: Vec<_> = module.types.iter().map(|(handle, _)| handle).collect();
    for handle in handles {
        let Some(inner) = replacement(module, handle, &replaced) else {
            continue;
        };
        // Compaction keeps a type that has a name.
        let mut old = module.types[handle].clone();
        let name = old.name.take();
        if name.is_some() {
            module.types.replace(handle, old);
        }
        replaced.insert(
            handle,
            module.types.insert(Type { name, inner }, Span::UNDEFINED),
        );
    }
    let replace = |ty: &mut Handle<Type>| *ty = *replaced.get(ty).unwrap_or(ty);
    module
        .special_types
        .predeclared_types
        .values_mut()
        .for_each(replace);
    for (_, variable) in module.global_variables.iter_mut() {
        replace(&mut variable.ty);
    }
    super::for_each_function(module, |function: &mut Function| {
        for (_, variable) in function.local_variables.iter_mut() {
            replace(&mut variable.ty);
        }
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::Compose { ty, .. } | Expression::ZeroValue(ty) = expression {
                replace(ty);
            }
        }
    });
    !replaced.is_empty()
}
