//! WGSL's `swizzle_assignment`, as in `v.zx = a` and `v.rgb *= 2`.

use wgsl_parse::syntax::{Expression, ExpressionNode, Statement, StatementNode};

use crate::wgsl::syntax::{Edits, Names, Node, Part, Range, Tree, fault_at, walk};

const LETTERS: [&str; 4] = ["x", "y", "z", "w"];

/// Returns the indices of the components that a name would select from a vector.
fn components(name: &str) -> Option<Vec<usize>> {
    let indices = |set: &str| name.chars().map(|it| set.find(it)).collect();
    let indices: Option<Vec<_>> = ["xyzw", "rgba"].into_iter().find_map(indices);
    indices.filter(|it| it.len() <= 4)
}

/// A View is some components of a vector, in the order that one or more swizzles give them.
struct View<'t> {
    vector: &'t ExpressionNode,
    components: Vec<usize>,
    /// An index into the components, as in `v.zyx[i]`.
    index: Option<&'t ExpressionNode>,
}

/// Returns the View that a left-hand side is, if it has a swizzle of several components.
fn view_of<'t>(expression: &'t ExpressionNode, names: &Names<'t>) -> Option<View<'t>> {
    match expression.node() {
        Expression::Parenthesized(it) => view_of(&it.expression, names),
        Expression::Indexing(it) => {
            let view = view_of(&it.base, names).filter(|it| it.index.is_none())?;
            let index = Some(&it.index);
            (view.components.len() > 1).then_some(View { index, ..view })
        }
        Expression::NamedComponent(it) => {
            let chosen = components(&it.component.name())?;
            if let Some(view) = view_of(&it.base, names) {
                let composed = chosen.iter().map(|&it| view.components.get(it).copied());
                let components = composed.collect::<Option<_>>()?;
                let is_vector = view.index.is_none() && view.components.len() > 1;
                return is_vector.then_some(View { components, ..view });
            }
            // A struct may have a member with a name such as `rgb` or `bar`.
            (chosen.len() > 1 && names.struct_in_value(&it.base).is_none()).then_some(View {
                vector: &it.base,
                components: chosen,
                index: None,
            })
        }
        _ => None,
    }
}

fn left_side(statement: &Statement) -> Option<&ExpressionNode> {
    match statement {
        Statement::Assignment(it) => Some(&it.lhs),
        Statement::Increment(it) => Some(&it.expression),
        Statement::Decrement(it) => Some(&it.expression),
        _ => None,
    }
}

/// Calls `visit` for each statement, unless the shader plainly assigns to no swizzle.
fn for_each_statement<'t>(tree: &'t Tree, visit: &mut dyn FnMut(&'t StatementNode, &Names<'t>)) {
    let (mut statements, mut may_have_swizzle) = (Vec::new(), false);
    walk(&tree.unit, &mut |node| {
        if let Node::Statement(statement) = node {
            statements.push(statement);
            let mut part = left_side(statement);
            while let Some(expression) = part {
                part = match expression.node() {
                    Expression::Parenthesized(it) => Some(&it.expression),
                    Expression::Indexing(it) => Some(&it.base),
                    Expression::NamedComponent(it) => {
                        let chosen = components(&it.component.name());
                        may_have_swizzle |= chosen.is_some_and(|it| it.len() > 1);
                        Some(&it.base)
                    }
                    _ => None,
                };
            }
        }
        !matches!(node, Node::Expression(_))
    });
    if may_have_swizzle {
        let names = Names::new(&tree.unit);
        statements.into_iter().for_each(|it| visit(it, &names));
    }
}

fn text(text: impl Into<String>) -> Part {
    Part::Text(text.into())
}

/// Turns a `for` whose header assigns to a swizzle into a `loop`, where a block can take the place
/// of that assignment.
pub fn open_for_headers(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    for_each_statement(tree, &mut |statement, names| {
        let Statement::For(it) = statement.node() else {
            return;
        };
        let header = it.initializer.iter().chain(&it.update);
        let mut sides = header.filter_map(|it| left_side(it));
        if !sides.any(|side| view_of(side, names).is_some()) {
            return;
        }
        let tokens = &tree.tokens;
        let first = tokens.index_at(statement.span().start);
        let last = tokens.index_at(statement.span().end) - 1;
        let copy = |it: &StatementNode| Part::Copy(it.span().range());

        let mut start = vec![text("{")];
        start.extend(it.initializer.as_ref().map(copy));
        start.push(text("; loop {"));
        if let Some(condition) = &it.condition {
            let condition = Part::Copy(tree.range(condition));
            start.extend([text("if "), condition, text(" {} else { break; }")]);
        }
        edits.rewrite(tokens.range(first, tokens.partners[last] - 1), start);
        let mut end = vec![text("} continuing {")];
        end.extend(it.update.as_ref().map(copy));
        end.push(text("; } } }"));
        edits.rewrite(tokens.range(last, last), end);
    });
    Ok(())
}

/// Lists the ranges of the indices in a reference, from left to right.
fn indices(tree: &Tree, reference: &ExpressionNode, found: &mut Vec<Range>) {
    match reference.node() {
        Expression::Parenthesized(it) => indices(tree, &it.expression, found),
        Expression::Unary(it) => indices(tree, &it.operand, found),
        Expression::NamedComponent(it) => indices(tree, &it.base, found),
        Expression::Indexing(it) => {
            indices(tree, &it.base, found);
            found.push(tree.range(&it.index));
        }
        _ => {}
    }
}

/// Returns a block that assigns to a copy of the components, and then stores each of them. The
/// indices on the way to the vector are evaluated once. `rest` is the operator and what follows it.
fn block(tree: &Tree, view: &View, rest: Range) -> Vec<Part> {
    let mut ranges = Vec::new();
    indices(tree, view.vector, &mut ranges);
    let vector = |parts: &mut Vec<Part>, components: &[usize]| {
        let Range { mut start, end } = tree.range(view.vector);
        for (number, index) in ranges.iter().enumerate() {
            parts.push(Part::Copy(start..index.start));
            parts.push(text(format!("pumice_index_{number}")));
            start = index.end;
        }
        let letters: String = components.iter().map(|&it| LETTERS[it]).collect();
        parts.extend([Part::Copy(start..end), text(format!(".{letters}"))]);
    };

    let mut parts = vec![text("{")];
    for (number, index) in ranges.iter().enumerate() {
        let start = text(format!("let pumice_index_{number} = "));
        parts.extend([start, Part::Copy(index.clone()), text(";")]);
    }
    parts.push(text("var pumice_swizzle = "));
    vector(&mut parts, &view.components);
    parts.extend([text("; pumice_swizzle "), Part::Copy(rest)]);
    for (&component, letter) in view.components.iter().zip(LETTERS) {
        vector(&mut parts, &[component]);
        parts.push(text(format!(" = pumice_swizzle.{letter};")));
    }
    parts.push(text("}"));
    parts
}

/// Rewrites each assignment to a swizzle as assignments to single components.
pub fn assign_components(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    let mut result = Ok(());
    for_each_statement(tree, &mut |statement, names| {
        let Some(side) = left_side(statement) else {
            return;
        };
        let Some(view) = view_of(side, names) else {
            return;
        };
        let (side, whole) = (tree.range(side), statement.span().range());
        let vector = Part::Copy(tree.range(view.vector));
        let chosen = &view.components;
        let mut built_ins = ["array", "min", "u32"].into_iter();
        let hidden = built_ins.find(|it| names.global(it).is_some());
        if let (Some(_), Some(name)) = (view.index, hidden) {
            let message = format!(
                "an index into a swizzle cannot be assigned to in a shader that declares its own \
                 `{name}`. Rename that, or index the vector itself"
            );
            result = result.clone().and(Err(fault_at(side, &message)));
        } else if let Some(index) = view.index {
            // The table's last entry is beyond any vector, so a wild index writes nothing.
            let table: String = chosen.iter().map(|it| format!("{it}u, ")).collect();
            let before = text(format!("[array({table}4u)[min(u32("));
            let after = text(format!("), {}u)]]", chosen.len()));
            edits.rewrite(
                side,
                vec![vector, before, Part::Copy(tree.range(index)), after],
            );
        } else if let [only] = chosen[..] {
            edits.rewrite(side, vec![vector, text(format!(".{}", LETTERS[only]))]);
        } else if (1..chosen.len()).any(|at| chosen[..at].contains(&chosen[at])) {
            let message = "a swizzle that is assigned to cannot name a component twice";
            result = result.clone().and(Err(fault_at(side, message)));
        } else {
            let rest = side.end..whole.end;
            edits.rewrite(whole, block(tree, &view, rest));
        }
    });
    result
}
