//! Makes a `texture_external` a `texture_2d<f32>`. In a browser it may be the planes of a video
//! frame, or else just such a texture. naga writes no SPIR-V for it.

use naga::{Expression, ImageClass, Module, ScalarKind, TypeInner};

use super::Fault;
use super::rebuild::Builder;

pub fn use_plain_textures(module: &mut Module) -> Result<(), Fault> {
    let is_external = |inner: &TypeInner| {
        matches!(
            inner,
            TypeInner::Image {
                class: ImageClass::External,
                ..
            }
        )
    };
    let types = module.types.iter().filter(|(_, it)| is_external(&it.inner));
    let externals: Vec<_> = types.map(|(handle, _)| handle).collect();
    if externals.is_empty() {
        return Ok(());
    }
    for &handle in &externals {
        let mut plain = module.types[handle].clone();
        if let TypeInner::Image { class, .. } = &mut plain.inner {
            *class = ImageClass::Sampled {
                kind: ScalarKind::Float,
                multi: false,
            };
        }
        // The arena cannot have one type twice, so a name keeps this one apart.
        plain
            .name
            .get_or_insert_with(|| "texture_external".to_owned());
        module.types.replace(handle, plain);
    }

    // A load from a plain texture needs a mip level.
    let plain = module.functions.iter_mut().map(|(_, it)| it);
    for function in plain.chain(module.entry_points.iter_mut().map(|it| &mut it.function)) {
        let parameters = function.arguments.clone();
        Builder::default().rebuild(function, &mut |code, mut expression| {
            if let Expression::ImageLoad {
                image,
                level: level @ None,
                ..
            } = &mut expression
            {
                let ty = match code.expressions[*image] {
                    Expression::GlobalVariable(it) => Some(module.global_variables[it].ty),
                    Expression::FunctionArgument(index) => Some(parameters[index as usize].ty),
                    _ => None,
                };
                if ty.is_some_and(|it| externals.contains(&it)) {
                    *level = Some(code.number(0));
                }
            }
            Ok(code.add(expression))
        })?;
    }
    Ok(())
}
