//! The type `buffer` and its built-in functions, which naga lacks. They are put in terms that it can
//! parse, and `ir/views.rs`, which shows those terms, does the rest.

use std::collections::HashSet;
use std::ptr::from_ref;
use wgsl_parse::lexer::Token;
use wgsl_parse::syntax::{
    AccessMode, AddressSpace, Declaration, DeclarationKind, Expression, ExpressionNode,
    FunctionCall, GlobalDeclaration, TypeExpression,
};

use crate::wgsl::ir::{BUFFER_ROUTINES, BYTE_TYPE, VIEW_PREFIX, size_alias};
use crate::wgsl::syntax::{Declared, Edits, Names, Node, Part, Tokens, Tree, fault_at, walk};

const VIEW_FUNCTIONS: [&str; 2] = ["bufferView", "bufferArrayView"];
const ASSIGNABLE: &str = "pumice_assignable";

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

/// Makes `bufferLength(p)` an element of a placeholder, so that the type of `p` is checked as it is
/// for a view.
fn measure(tree: &Tree, expression: &ExpressionNode, call: &FunctionCall, edits: &mut Edits) {
    let range = tree.name_range(&call.ty);
    let variable = format!("{VIEW_PREFIX}{}", range.start);
    edits.declare(
        range.clone(),
        vec![Part::Text(format!("var<storage> {variable}: array<u32>;"))],
    );
    edits.wrap(tree.range(expression), format!("{variable}["), "]");
    edits.replace(range, "arrayLength");
}

/// WGSL lets a view be on the left of an assignment, where wgsl-parse takes no call. So before the
/// text is parsed, each view becomes an index of `ASSIGNABLE`, until `use_arrays_of_bytes` runs.
pub fn make_views_assignable(text: &str, edits: &mut Edits) {
    if !VIEW_FUNCTIONS.iter().any(|it| text.contains(it)) {
        return;
    }
    let tokens = Tokens::new(text).with_template_lists();
    for (index, kind) in tokens.kinds.iter().enumerate() {
        if matches!(kind, Token::Ident(name) if VIEW_FUNCTIONS.contains(&name.as_str()))
            && tokens.is(index + 1, &Token::TemplateArgsStart)
            && let opening = tokens.partners[index + 1] + 1
            && tokens.is(opening, &Token::SymParenLeft)
        {
            let call = tokens.range(index, tokens.partners[opening]);
            edits.wrap(call, format!("{ASSIGNABLE}["), "]");
        }
    }
}

pub fn use_arrays_of_bytes(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    if !tree.text.contains("buffer") {
        return Ok(());
    }
    let names = Names::new(&tree.unit);
    let (mut first, mut outcome) = (None, Ok(()));
    // A `buffer` that is used as a value is a variable that the user has forgotten to declare.
    let (mut values, mut template_arguments) = (HashSet::new(), HashSet::new());
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Global(global) => declare_sizes(tree, &names, global.node(), edits),
            Node::Name(name) => {
                let arguments = name.template_args.iter().flatten();
                template_arguments.extend(arguments.map(|it| from_ref(&it.expression)));
                if *name.ident.name() == "buffer"
                    && names.get(name).is_none()
                    && !values.contains(&from_ref(name))
                {
                    edits.replace(tree.type_range(name), format!("array<{BYTE_TYPE}> "));
                    first.get_or_insert(tree.type_range(name));
                }
            }
            Node::Expression(expression) => match expression.node() {
                Expression::TypeOrIdentifier(name)
                    if !template_arguments.contains(&from_ref(expression)) =>
                {
                    values.insert(from_ref(name));
                }
                Expression::Indexing(it)
                    if name_in(&it.base).is_some_and(|it| *it.ident.name() == ASSIGNABLE) =>
                {
                    let (whole, view) = (tree.range(expression), tree.range(&it.index));
                    edits.remove(whole.start..view.start);
                    edits.remove(view.end..whole.end);
                }
                Expression::FunctionCall(call)
                    if outcome.is_ok() && names.get(&call.ty).is_none() =>
                {
                    let function = call.ty.ident.to_string();
                    if VIEW_FUNCTIONS.contains(&function.as_str()) {
                        outcome = open_view(tree, &names, call, edits);
                    } else if function == "bufferLength" {
                        measure(tree, expression, call, edits);
                    } else {
                        return true;
                    }
                    first.get_or_insert(tree.name_range(&call.ty));
                }
                _ => {}
            },
            _ => {}
        }
        true
    });
    if let Some(cause) = first {
        edits.declare(cause, vec![Part::Text(BUFFER_ROUTINES.to_owned())]);
    }
    outcome
}
