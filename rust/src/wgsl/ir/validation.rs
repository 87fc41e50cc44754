//! Validates modules by today's WGSL, which allows two things that naga's validator does not:
//!
//! - A uniform that is laid out like a storage buffer, with no rounding to 16 bytes.
//! - `subgroup_id` and `subgroup_invocation_id` in a workgroup of several dimensions.
//!
//! naga generates correct code for both. A module that it rejects is therefore tried again, in a
//! form that hides them. Layouts need no check of their own, since naga computes them itself, and
//! its parser rejects an `@align` or `@size` that is too small.

use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{
    AddressSpace, EntryPoint, Expression, Function, Module, ShaderStage, StorageAccess, WithSpan,
};
use std::borrow::Cow;
use std::collections::HashMap;
use std::convert::Infallible;

use super::for_each_function;
use super::operands::{for_each_statement, of_statement};

type Validated = Result<ModuleInfo, Box<WithSpan<ValidationError>>>;

/// Moves the workgroup size of each entry point to an empty twin of it. The twins come last.
fn hide_workgroup_sizes(module: &mut Module) {
    let twin_of = |entry: &mut EntryPoint| EntryPoint {
        name: format!("size of {}", entry.name),
        stage: ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: std::mem::replace(&mut entry.workgroup_size, [1; 3]),
        workgroup_size_overrides: entry.workgroup_size_overrides.take(),
        function: Function::default(),
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    };
    let twins: Vec<_> = compute_entries(&mut module.entry_points)
        .map(twin_of)
        .collect();
    module.entry_points.extend(twins);
}

fn restore_workgroup_sizes(module: &mut Module) {
    let count = compute_entries(&mut module.entry_points).count() / 2;
    let twins = module
        .entry_points
        .split_off(module.entry_points.len() - count);
    for (entry, twin) in compute_entries(&mut module.entry_points).zip(twins) {
        entry.workgroup_size = twin.workgroup_size;
        entry.workgroup_size_overrides = twin.workgroup_size_overrides;
    }
}

fn compute_entries(all: &mut [EntryPoint]) -> impl Iterator<Item = &mut EntryPoint> {
    all.iter_mut().filter(|it| it.stage == ShaderStage::Compute)
}

fn validator() -> Validator {
    let flags = ValidationFlags::all() - ValidationFlags::STRUCT_LAYOUTS;
    Validator::new(flags, Capabilities::all())
}

/// Gives each load that a statement uses, and that has no span, the span of the statement. naga
/// leaves the load of a whole local variable without one, so an error about it would have no line.
fn place_loads(function: &mut Function) {
    let mut spans = HashMap::new();
    let Ok(()) = for_each_statement::<Infallible>(&mut function.body, &mut |statement, span| {
        spans.extend(of_statement(statement).into_iter().map(|it| (*it, span)));
        Ok(())
    });
    for (handle, expression, own) in function.expressions.take().drain() {
        let lacks_span = matches!(expression, Expression::Load { .. }) && !own.is_defined();
        let span = spans.get(&handle).copied().filter(|_| lacks_span);
        function.expressions.append(expression, span.unwrap_or(own));
    }
}

/// Validates a module, and analyses it for naga's back end.
pub fn validate(module: &Module) -> Validated {
    validator().validate(module).or_else(|_| {
        let mut module = module.clone();
        hide_workgroup_sizes(&mut module);
        for_each_function(&mut module, place_loads);
        validator().validate(&module)
    })
}

/// Does what naga's `process_overrides` does, which always ends with the strictest validation.
pub fn resolve_overrides<'a>(
    module: &'a Module,
    info: &'a ModuleInfo,
    entry: Option<(ShaderStage, &str)>,
    constants: &PipelineConstants,
) -> Result<(Cow<'a, Module>, Cow<'a, ModuleInfo>), PipelineConstantError> {
    match process_overrides(module, info, entry, constants) {
        Err(PipelineConstantError::ValidationError(_)) => {}
        other => return other,
    }
    let mut hidden = module.clone();
    let is_chosen = |it: &EntryPoint| entry.is_none_or(|entry| entry == (it.stage, &it.name));
    hidden.entry_points.retain(is_chosen);
    hide_workgroup_sizes(&mut hidden);
    let mut uniforms = Vec::new();
    for (_, variable) in hidden.global_variables.iter_mut() {
        if variable.space == AddressSpace::Uniform {
            variable.space = AddressSpace::Storage {
                access: StorageAccess::LOAD,
            };
            uniforms.push(variable.name.clone());
        }
    }
    // Without overrides, naga would leave in what only the other entry points use.
    if hidden.overrides.is_empty() {
        naga::compact::compact(&mut hidden, naga::compact::KeepUnused::No);
    }

    let mut resolved = process_overrides(&hidden, info, None, constants)?
        .0
        .into_owned();
    for (_, variable) in resolved.global_variables.iter_mut() {
        if uniforms.contains(&variable.name) {
            variable.space = AddressSpace::Uniform;
        }
    }
    let info = validator().validate_resolved_overrides(&resolved)?;
    restore_workgroup_sizes(&mut resolved);
    Ok((Cow::Owned(resolved), Cow::Owned(info)))
}
