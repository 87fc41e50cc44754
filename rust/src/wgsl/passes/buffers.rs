//! The type `buffer` and its built-in functions, which naga lacks. They are put in terms that it can
//! parse, and `ir/views.rs`, which shows those terms, does the rest.

use wgsl_parse::syntax::{
    AccessMode, AddressSpace, Declaration, DeclarationKind, Expression, ExpressionNode,
    FunctionCall, GlobalDeclaration, TypeExpression,
};

use crate::wgsl::ir::{BUFFER_ROUTINES, BYTE_TYPE, VIEW_PREFIX, size_alias};
use crate::wgsl::syntax::{Declared, Edits, Names, Node, Part, Tree, fault_at, walk};

/// The most pointers and aliases that `space_of` follows. Invalid source can have a cycle.
const MAX_STEPS: usize = 256;

fn name_in(expression: &ExpressionNode) -> Option<&TypeExpression> {
    match expression.node() {
        Expression::Parenthesized(it) => name_in(&it.expression),
        Expression::Unary(it) => name_in(&it.operand),
        Expression::TypeOrIdentifier(name) => Some(name),
        _ => None,
    }
}

/// Returns the address space and the access mode of a pointer to a whole variable, as the template
/// list of a `var` spells them.
fn space_of<'t>(names: &Names<'t>, pointer: &'t ExpressionNode) -> Option<String> {
    let mut name = name_in(pointer)?;
    for _ in 0..MAX_STEPS {
        name = match names.get(name) {
            Some(Declared::Parameter(it)) => &it.ty,
            Some(Declared::Local(it)) => name_in(it.initializer.as_ref()?)?,
            Some(Declared::Global(GlobalDeclaration::TypeAlias(it))) => &it.ty,
            Some(Declared::Global(GlobalDeclaration::Declaration(Declaration {
                kind: DeclarationKind::Var(Some((space, access))),
                ..
            }))) => {
                return Some(match (space, access) {
                    (AddressSpace::Storage, Some(AccessMode::ReadWrite)) => {
                        "storage, read_write".to_owned()
                    }
                    _ => space.to_string(),
                });
            }
            Some(Declared::Global(_)) => return None,
            None => {
                // This is the `ptr<space, T, access>` of a parameter.
                let arguments = name.template_args.as_ref()?.iter().step_by(2);
                let words: Vec<_> = arguments.map(|it| it.expression.to_string()).collect();
                return Some(words.join(", "));
            }
        };
    }
    None
}

/// Rewrites a call of `bufferView` or `bufferArrayView`, and declares its placeholder. The
/// arguments stay in place, since they may have views of their own.
fn open_view<'t>(
    tree: &Tree,
    names: &Names<'t>,
    call: &'t FunctionCall,
    edits: &mut Edits,
) -> Result<(), String> {
    let (function, range) = (call.ty.ident.to_string(), tree.type_range(&call.ty));
    let has_size = function == "bufferArrayView";
    let (Some([viewed]), true) = (
        call.ty.template_args.as_deref(),
        call.arguments.len() == 2 + usize::from(has_size),
    ) else {
        let size = if has_size { ", size" } else { "" };
        return Err(fault_at(
            range,
            &format!("expected {function}<T>(&buffer, offset{size})"),
        ));
    };
    let id = range.start;
    let variable = format!("{VIEW_PREFIX}{id}");
    let space = space_of(names, &call.arguments[0]).unwrap_or_else(|| "storage".to_owned());
    let declarations = vec![
        Part::Text(format!(
            "struct {variable}_holder {{ head: bool, view_{id}: "
        )),
        Part::Copy(tree.range(&viewed.expression)),
        Part::Text(format!(
            " }} var<{space}> {variable}: array<array<array<{variable}_holder>>>;"
        )),
    ];
    edits.declare(range.clone(), declarations);

    let ranges: Vec<_> = call.arguments.iter().map(|it| tree.range(it)).collect();
    edits.replace(
        range.start..ranges[0].start,
        format!("(&{variable}[arrayLength("),
    );
    edits.replace(ranges[0].end..ranges[1].start, ")][");
    if has_size {
        edits.replace(ranges[1].end..ranges[2].start, "][");
    }
    let opening = tree.tokens.index_at(range.end);
    let closing = tree.tokens.partners[opening];
    let rest = if has_size { "" } else { "[0xffffffffu]" };
    let tail = ranges[ranges.len() - 1].end..tree.tokens.ranges[closing].end;
    edits.replace(tail, format!("]{rest}.view_{id})"));
    Ok(())
}

/// Declares an alias with the size of each variable and parameter that is a `buffer<N>`.
fn declare_sizes<'t>(
    tree: &Tree,
    names: &Names<'t>,
    global: &'t GlobalDeclaration,
    edits: &mut Edits,
) {
    let mut declare = |alias: String, ty: Option<&TypeExpression>| {
        let Some(buffer) = ty.filter(|it| *it.ident.name() == "buffer") else {
            return;
        };
        let Some(arguments @ [first, ..]) = buffer.template_args.as_deref() else {
            return;
        };
        // If there are several arguments, naga reports that.
        let end = tree.range(&arguments[arguments.len() - 1].expression).end;
        let parts = vec![
            Part::Text(format!("alias {alias} = array<{BYTE_TYPE}, ")),
            Part::Copy(tree.range(&first.expression).start..end),
            Part::Text(">;".to_owned()),
        ];
        edits.declare(tree.type_range(buffer), parts);
    };
    match global {
        GlobalDeclaration::Declaration(Declaration {
            ident,
            ty: Some(ty),
            ..
        }) => {
            declare(size_alias(&ident.name(), None), names.predeclared_type(ty));
        }
        GlobalDeclaration::Function(function) => {
            for (index, parameter) in function.parameters.iter().enumerate() {
                let pointer = names.predeclared_type(&parameter.ty);
                let pointee = pointer.and_then(|it| names.template_argument(it, 1));
                declare(size_alias(&function.ident.name(), Some(index)), pointee);
            }
        }
        _ => {}
    }
}

pub fn use_arrays_of_bytes(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    if !tree.text.contains("buffer") {
        return Ok(());
    }
    let names = Names::new(&tree.unit);
    let (mut first, mut outcome) = (None, Ok(()));
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Global(global) => declare_sizes(tree, &names, global.node(), edits),
            Node::Name(name) if *name.ident.name() == "buffer" && names.get(name).is_none() => {
                let range = tree.type_range(name);
                edits.replace(range.clone(), format!("array<{BYTE_TYPE}> "));
                first.get_or_insert(range);
            }
            Node::Expression(expression) if outcome.is_ok() => {
                if let Expression::FunctionCall(call) = expression.node()
                    && names.get(&call.ty).is_none()
                {
                    let function = call.ty.ident.to_string();
                    match function.as_str() {
                        "bufferLength" => edits.replace(tree.name_range(&call.ty), "arrayLength"),
                        "bufferView" | "bufferArrayView" => {
                            outcome = open_view(tree, &names, call, edits)
                        }
                        _ => return true,
                    }
                    first.get_or_insert(tree.name_range(&call.ty));
                }
            }
            _ => {}
        }
        true
    });
    if let Some(cause) = first {
        edits.declare(cause, vec![Part::Text(BUFFER_ROUTINES.to_owned())]);
    }
    outcome
}
