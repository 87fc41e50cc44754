//! Corrects the layout of nested structs. In WGSL a struct is as aligned as its most aligned
//! member, `@align` included. naga forgets the attribute once it has placed the member, so it
//! misplaces that struct inside another.

use naga::front::wgsl::parse_str;
use naga::proc::Layouter;
use naga::valid::MAX_TYPE_SIZE;
use naga::{Expression, Handle, Literal, Module, Type, TypeInner};
use std::collections::HashMap;
use wgsl_parse::syntax::{Attribute, GlobalDeclaration};

const CONSTANT_PREFIX: &str = "pumice_layout_attribute_";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Align,
    Size,
}

/// An `@align` or `@size` attribute is identified by its struct, its member's index and its kind.
type Place = (Handle<Type>, usize, Kind);

/// Returns the source text of the argument of each `@align` and `@size`.
fn arguments<'a>(module: &Module, source: &'a str) -> Result<Vec<(Place, &'a str)>, String> {
    let mut found = Vec::new();
    for (handle, declared) in module.types.iter() {
        let range = module.types.get_span(handle).to_range();
        let (TypeInner::Struct { .. }, Some(range)) = (&declared.inner, range) else {
            continue;
        };
        let text = &source[range];
        if !text.contains("align") && !text.contains("size") {
            continue;
        }
        let parsed = wgsl_parse::parse_str(text).map_err(|error| error.to_string())?;
        for declaration in &parsed.global_declarations {
            let GlobalDeclaration::Struct(structure) = declaration.node() else {
                continue;
            };
            for (index, member) in structure.members.iter().enumerate() {
                for attribute in &member.attributes {
                    let (kind, argument) = match attribute.node() {
                        Attribute::Align(argument) => (Kind::Align, argument),
                        Attribute::Size(argument) => (Kind::Size, argument),
                        _ => continue,
                    };
                    found.push(((handle, index, kind), &text[argument.span().range()]));
                }
            }
        }
    }
    Ok(found)
}

/// Returns the value of each attribute. An argument can be any constant expression, so naga
/// evaluates it, as a constant that is added to the source.
fn attributes(module: &Module, source: &str) -> Result<HashMap<Place, u64>, String> {
    let arguments = arguments(module, source)?;
    if arguments.is_empty() {
        return Ok(HashMap::new());
    }
    let constants = arguments.iter().enumerate();
    let constants =
        constants.map(|(at, (_, it))| format!("const {CONSTANT_PREFIX}{at} = u32({it});"));
    let extended = format!("{source}\n{}", constants.collect::<String>());
    let extended = parse_str(&extended).map_err(|error| error.message().to_owned())?;
    let values = extended.constants.iter().filter_map(|(_, constant)| {
        let at = constant.name.as_ref()?.strip_prefix(CONSTANT_PREFIX)?;
        let (place, _) = arguments.get(at.parse::<usize>().ok()?)?;
        let mut init = constant.init;
        while let Expression::Constant(other) = extended.global_expressions[init] {
            init = extended.constants[other].init;
        }
        match extended.global_expressions[init] {
            Expression::Literal(Literal::U32(value)) => Some((*place, u64::from(value))),
            _ => None,
        }
    });
    Ok(values.collect())
}

fn within_limit(bytes: u64) -> Result<u32, String> {
    let fitting = u32::try_from(bytes).ok().filter(|&it| it <= MAX_TYPE_SIZE);
    fitting.ok_or_else(|| format!("a type is larger than {MAX_TYPE_SIZE} bytes"))
}

/// Recomputes the offsets, sizes and strides of the types that naga parsed from `source`.
pub fn lay_out_nested_structs(module: &mut Module, source: &str) -> Result<(), String> {
    if !source.contains("align") {
        return Ok(());
    }
    let attributes = attributes(module, source)?;
    let mut layouter = Layouter::default();
    layouter
        .update(module.to_ctx())
        .map_err(|it| it.to_string())?;
    let size_of = |module: &Module, part: Handle<Type>| {
        let size = module.types[part].inner.try_size(module.to_ctx());
        size.map_or(u64::from(u32::MAX), u64::from)
    };

    // The arena lists each type after its parts.
    let handles: Vec<_> = module.types.iter().map(|(handle, _)| handle).collect();
    let mut alignments: Vec<u64> = Vec::new();
    for handle in handles {
        let mut alignment = u64::from(layouter[handle].alignment.round_up(1));
        let mut changed = module.types[handle].clone();
        match &mut changed.inner {
            TypeInner::Array { base, stride, .. } => {
                alignment = alignments[base.index()];
                *stride = within_limit(size_of(module, *base).next_multiple_of(alignment))?;
            }
            // The structs that built-in functions return have no declaration, and no attributes.
            TypeInner::Struct { members, span } if module.types.get_span(handle).is_defined() => {
                let mut end: u64 = 0;
                for (index, member) in members.iter_mut().enumerate() {
                    let given = |kind| attributes.get(&(handle, index, kind)).map_or(0, |it| *it);
                    let wanted = alignments[member.ty.index()].max(given(Kind::Align));
                    member.offset = within_limit(end.next_multiple_of(wanted))?;
                    end = u64::from(member.offset)
                        + size_of(module, member.ty).max(given(Kind::Size));
                    alignment = alignment.max(wanted);
                }
                *span = within_limit(end.next_multiple_of(alignment))?;
            }
            _ => {}
        }
        alignments.push(alignment);
        if changed != module.types[handle] {
            module.types.replace(handle, changed);
        }
    }
    Ok(())
}
