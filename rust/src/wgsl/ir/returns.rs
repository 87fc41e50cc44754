//! Lets a function that has a result end with a statement that never completes, such as a `loop`
//! that is left only by `return`. naga puts a bare `return` after it, and then rejects that.

use naga::{Block, Expression, Function, Span, Statement};

use super::operands::Operand;

/// The ways in which control can leave a statement, other than by returning. They are the
/// "behaviors" of WGSL's specification.
#[derive(Clone, Copy, Default)]
struct Exits {
    next: bool,
    breaks: bool,
    continues: bool,
}

impl Exits {
    const NEXT: Self = Self {
        next: true,
        breaks: false,
        continues: false,
    };

    fn or(self, other: Self) -> Self {
        Self {
            next: self.next || other.next,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
        }
    }
}

/// Returns the exits of a block. Each `return` of naga's that cannot be reached gets `value`.
fn follow_block(block: &mut Block, is_reached: bool, value: &mut dyn FnMut() -> Operand) -> Exits {
    let mut exits = Exits {
        next: is_reached,
        ..Exits::default()
    };
    for (statement, span) in block.span_iter_mut() {
        let is_implicit = span.is_none_or(|it| !it.is_defined());
        if let Statement::Return {
            value: missing @ None,
        } = statement
            && is_implicit
            && !exits.next
        {
            *missing = Some(value());
        }
        let own = follow(statement, exits.next, value);
        if exits.next {
            exits = Exits {
                next: false,
                ..exits
            }
            .or(own);
        }
    }
    exits
}

fn follow(
    statement: &mut Statement,
    is_reached: bool,
    value: &mut dyn FnMut() -> Operand,
) -> Exits {
    let none = Exits::default();
    let mut inside = |block: &mut Block| follow_block(block, is_reached, value);
    match statement {
        Statement::Return { .. } | Statement::Kill => none,
        Statement::Break => Exits {
            breaks: true,
            ..none
        },
        Statement::Continue => Exits {
            continues: true,
            ..none
        },
        Statement::Block(block) => inside(block),
        Statement::If { accept, reject, .. } => inside(accept).or(inside(reject)),
        Statement::Switch { cases, .. } => cases.iter_mut().fold(none, |exits, case| {
            let own = inside(&mut case.body);
            let next = own.breaks || (own.next && !case.fall_through);
            exits.or(Exits {
                next,
                breaks: false,
                ..own
            })
        }),
        Statement::Loop { body, break_if, .. } => {
            let own = inside(body);
            let next = own.breaks || (break_if.is_some() && (own.next || own.continues));
            Exits { next, ..none }
        }
        _ => Exits::NEXT,
    }
}

/// Makes each of naga's bare `return`s that cannot be reached give zero. One that can be reached
/// stays, for the validator to report.
pub fn complete_unreachable(function: &mut Function) {
    let Some(result) = &function.result else {
        return;
    };
    let zero = Expression::ZeroValue(result.ty);
    let expressions = &mut function.expressions;
    follow_block(&mut function.body, true, &mut || {
        expressions.append(zero.clone(), Span::UNDEFINED)
    });
}
