//! Keeps naga from treating run-time values as constants.
//!
//! WGSL makes `7 / 0` an error, but defines `7 / zero` if `zero` is a `let`. naga's IR has no
//! `let`: the name stands for its initializer. So its validator refuses such a divisor, shift count
//! or index, and when it applies the overrides it evaluates whatever uses the name, with the errors
//! of a constant expression. A variable is opaque to both, and drivers remove it.

use std::collections::HashSet;
use wgsl_parse::syntax::{
    AssignmentOperator, BinaryOperator, Declaration, DeclarationKind, Expression, ExpressionNode,
    Statement, UnaryOperator,
};

use super::evaluator::{Evaluator, Meaning, shape_named};
use super::numeric::Shape;
use crate::wgsl::syntax::{Edits, Node, Tree, walk};

/// If the node writes to an expression or takes its address, this returns that expression and each
/// that it is a part of: `a.b[i]`, `a.b` and `a`.
pub fn reference_path(node: Node<'_>) -> impl Iterator<Item = &ExpressionNode> {
    let reference = match node {
        Node::Statement(statement) => match statement.node() {
            Statement::Assignment(it) => Some(&it.lhs),
            Statement::Increment(it) => Some(&it.expression),
            Statement::Decrement(it) => Some(&it.expression),
            _ => None,
        },
        Node::Expression(expression) => match expression.node() {
            Expression::Unary(it) if it.operator == UnaryOperator::AddressOf => Some(&it.operand),
            _ => None,
        },
        _ => None,
    };
    std::iter::successors(reference, |part| match part.node() {
        Expression::Parenthesized(it) => Some(&it.expression),
        Expression::NamedComponent(it) => Some(&it.base),
        Expression::Indexing(it) => Some(&it.base),
        _ => None,
    })
}

/// Returns the divisor or the shift count of an operation.
pub fn checked_operand(node: Node<'_>) -> Option<&ExpressionNode> {
    use AssignmentOperator::{DivisionEqual, ModuloEqual, ShiftLeftAssign, ShiftRightAssign};
    use BinaryOperator::{Division, Remainder, ShiftLeft, ShiftRight};
    match node {
        Node::Statement(statement) => match statement.node() {
            Statement::Assignment(it) => match it.operator {
                DivisionEqual | ModuloEqual | ShiftLeftAssign | ShiftRightAssign => Some(&it.rhs),
                _ => None,
            },
            _ => None,
        },
        Node::Expression(expression) => match expression.node() {
            Expression::Binary(it) => match it.operator {
                Division | Remainder | ShiftLeft | ShiftRight => Some(&it.right),
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

/// Returns the size of a run-time vector that is constructed from parts, as in `vec2(0, n)`. naga
/// checks each constant part as if the whole were constant.
fn constructed_size<'t>(
    evaluator: &Evaluator<'t>,
    mut vector: &'t ExpressionNode,
) -> Option<usize> {
    while matches!(evaluator.meaning(vector), Meaning::Unknown) {
        vector = match vector.node() {
            Expression::Parenthesized(it) => &it.expression,
            Expression::TypeOrIdentifier(name) => {
                let declaration = evaluator.declaration_of(name)?;
                let is_earlier = |it: &&ExpressionNode| it.span().start < vector.span().start;
                let initializer = declaration.initializer.as_ref().filter(is_earlier);
                initializer.filter(|_| declaration.kind == DeclarationKind::Let)?
            }
            Expression::FunctionCall(it) if evaluator.names.get(&it.ty).is_none() => {
                return match shape_named(&it.ty.ident.name()) {
                    Some((Shape::Vector(size), _)) if it.arguments.len() > 1 => Some(size),
                    _ => None,
                };
            }
            _ => return None,
        };
    }
    None
}

/// Returns the declaration that an expression refers to, if it is only a name.
pub fn declaration_named<'t>(
    evaluator: &Evaluator<'t>,
    expression: &ExpressionNode,
) -> Option<&'t Declaration> {
    match expression.node() {
        Expression::TypeOrIdentifier(name) => evaluator.declaration_of(name),
        _ => None,
    }
}

/// Returns the index that picks a resource from a `binding_array`.
fn resource_index<'t>(evaluator: &Evaluator<'t>, node: Node<'t>) -> Option<&'t ExpressionNode> {
    let Node::Expression(expression) = node else {
        return None;
    };
    let Expression::Indexing(indexing) = expression.node() else {
        return None;
    };
    let ty = declaration_named(evaluator, &indexing.base)?.ty.as_ref()?;
    (*ty.ident.name() == "binding_array").then_some(&indexing.index)
}

/// Turns each `let` whose value is known before the shader runs into a `var`, and hides the parts
/// of a constructed divisor or shift count behind a swizzle.
pub fn hide_from_naga<'t>(tree: &'t Tree, evaluator: &Evaluator<'t>, edits: &mut Edits) {
    let mut known: Vec<(&Declaration, usize)> = Vec::new();
    let mut kept: HashSet<*const Declaration> = HashSet::new();
    walk(&tree.unit, &mut |node| {
        if let Node::Statement(statement) = node
            && let Statement::Declaration(it) = statement.node()
            && it.kind == DeclarationKind::Let
            && it.attributes.is_empty()
            && !matches!(evaluator.initial(it), Meaning::Unknown)
        {
            known.push((it, statement.span().start));
        }
        // A `let` that is used as a variable stays, for naga to report. So does one that picks a
        // resource: with a variable there, all the array's resources would have to be bound.
        let name = reference_path(node).last();
        let name = name.or_else(|| resource_index(evaluator, node));
        let declaration = name.and_then(|it| declaration_named(evaluator, it));
        kept.extend(declaration.map(std::ptr::from_ref));
        if let Some(operand) = checked_operand(node)
            && let Some(size) = constructed_size(evaluator, operand)
        {
            edits.wrap(tree.range(operand), "", &".xyzw"[..=size]);
        }
        true
    });
    for (declaration, start) in known {
        if !kept.contains(&std::ptr::from_ref(declaration)) {
            edits.replace(start..start + "let".len(), "var");
        }
    }
}
