//! Makes naga's parser take the `exp` of `frexp` for an `i32`, whatever the width of the float.
//!
//! `ir/frexp.rs` corrects the type, but by then the parser has checked it against declarations, and
//! has converted literals to it. A sum has the type of its left operand, with the shape of the
//! right, so `0i + parts.exp` has the right type from the start.

use std::collections::HashSet;
use wgsl_parse::syntax::{Expression, ExpressionNode, GlobalDeclaration, Statement, UnaryOperator};

use crate::wgsl::syntax::{Edits, Node, Tree, walk};

const MEMBER: &str = "exp";

/// Adds to `places` an expression that must stay a reference, and those that it is a part of.
fn mark_place(expression: &ExpressionNode, places: &mut HashSet<*const Expression>) {
    places.insert(std::ptr::from_ref(expression.node()));
    match expression.node() {
        Expression::NamedComponent(it) => mark_place(&it.base, places),
        Expression::Indexing(it) => mark_place(&it.base, places),
        Expression::Parenthesized(it) => mark_place(&it.expression, places),
        _ => {}
    }
}

pub fn read_as_i32(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    let has = |word| tree.text.contains(word);
    // If a struct of the user's has such a member, the syntax does not tell the two apart.
    let is_ambiguous = || {
        tree.unit.global_declarations.iter().any(|it| {
            matches!(it.node(), GlobalDeclaration::Struct(it)
                if it.members.iter().any(|it| *it.ident.name() == MEMBER))
        })
    };
    if !has("frexp") || !(has("f16") || has("f64")) || is_ambiguous() {
        return Ok(());
    }
    let mut places = HashSet::new();
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Statement(statement) => match statement.node() {
                Statement::Assignment(it) => mark_place(&it.lhs, &mut places),
                Statement::Increment(it) => mark_place(&it.expression, &mut places),
                Statement::Decrement(it) => mark_place(&it.expression, &mut places),
                _ => {}
            },
            Node::Expression(expression) => match expression.node() {
                Expression::Unary(it) if it.operator == UnaryOperator::AddressOf => {
                    mark_place(&it.operand, &mut places);
                }
                node @ Expression::NamedComponent(it)
                    if *it.component.name() == MEMBER
                        && !places.contains(&std::ptr::from_ref(node)) =>
                {
                    edits.wrap(tree.range(expression), "(0i + ", ")");
                }
                _ => {}
            },
            _ => {}
        }
        true
    });
    Ok(())
}
