//! Replaces expressions of a function with runs of new ones.
//!
//! In naga's arena an expression must come after its operands, and an `Emit` statement evaluates a
//! contiguous range of it. Nothing can be inserted in place, so the arena is built anew.

use naga::{
    Arena, BinaryOperator, Block, Expression, Function, Handle, Literal, Range, Scalar, Span,
    Statement,
};
use std::collections::HashMap;

use super::Fault;
use super::operands::{self, Operand};

/// A Builder is a function's new arena of expressions.
#[derive(Default)]
pub struct Builder {
    pub expressions: Arena<Expression>,
    /// The place in the source that new expressions get.
    pub span: Span,
    /// The statement that gives each new `CallResult` its value.
    calls: HashMap<Operand, Statement>,
}

impl Builder {
    pub fn add(&mut self, expression: Expression) -> Operand {
        self.expressions.append(expression, self.span)
    }

    /// Adds a `u32` literal.
    pub fn number(&mut self, value: u32) -> Operand {
        self.add(Expression::Literal(Literal::U32(value)))
    }

    /// Adds an operation on a `u32` and a literal.
    pub fn combine(&mut self, op: BinaryOperator, left: Operand, right: u32) -> Operand {
        let right = self.number(right);
        self.add(Expression::Binary { op, left, right })
    }

    /// Adds the conversion of a scalar to `u32`.
    pub fn unsigned(&mut self, expr: Operand) -> Operand {
        self.add(Expression::As {
            expr,
            target: Scalar::U32,
        })
    }

    /// Adds the result of a call, which is made when the result is emitted.
    pub fn call(&mut self, function: Handle<Function>, arguments: Vec<Operand>) -> Operand {
        let handle = self.add(Expression::CallResult(function));
        let result = Some(handle);
        self.calls.insert(
            handle,
            Statement::Call {
                function,
                arguments,
                result,
            },
        );
        handle
    }

    /// Appends to a block the statements that evaluate the expressions with these indices.
    pub fn emit(&mut self, indices: std::ops::Range<usize>, span: Span, block: &mut Block) {
        let indices = indices.start as u32..indices.end as u32;
        let mut run = None;
        let flush = |run: &mut Option<(Operand, Operand)>, block: &mut Block| {
            if let Some((first, last)) = run.take() {
                block.push(Statement::Emit(Range::new_from_bounds(first, last)), span);
            }
        };
        for handle in Range::from_index_range(indices, &self.expressions) {
            if let Some(call) = self.calls.remove(&handle) {
                flush(&mut run, block);
                block.push(call, self.expressions.get_span(handle));
            } else if self.expressions[handle].needs_pre_emit() {
                flush(&mut run, block);
            } else {
                run = Some((run.map_or(handle, |(first, _)| first), handle));
            }
        }
        flush(&mut run, block);
    }

    /// Passes each expression of a function to `translate`, with its operands renumbered. That adds
    /// any number of expressions, and returns the one that takes the place of the original. They
    /// are evaluated where the original was. What the Builder already has is evaluated on entry.
    pub fn rebuild(
        mut self,
        function: &mut Function,
        translate: &mut dyn FnMut(&mut Self, Expression) -> Result<Operand, Fault>,
    ) -> Result<(), Fault> {
        let mut moved = Moved {
            handles: Vec::new(),
            starts: vec![self.expressions.len()],
        };
        for (_, mut expression, span) in function.expressions.drain() {
            moved.renumber(operands::of_expression(&mut expression));
            self.span = span;
            moved.handles.push(translate(&mut self, expression)?);
            moved.starts.push(self.expressions.len());
        }
        for (_, variable) in function.local_variables.iter_mut() {
            moved.renumber(variable.init.iter_mut().collect());
        }
        let names = std::mem::take(&mut function.named_expressions).into_iter();
        function.named_expressions = names
            .map(|(handle, name)| (moved.handles[handle.index()], name))
            .collect();
        let mut body = Block::new();
        self.emit(0..moved.starts[0], Span::UNDEFINED, &mut body);
        self.rebuild_block(&mut function.body, &moved);
        body.append(&mut function.body);
        function.body = body;
        function.expressions = self.expressions;
        Ok(())
    }

    fn rebuild_block(&mut self, block: &mut Block, moved: &Moved) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            if let Statement::Emit(range) = &statement {
                let range = range.index_range();
                let (start, end) = (range.start as usize, range.end as usize);
                self.emit(moved.starts[start]..moved.starts[end], span, block);
                continue;
            }
            moved.renumber(operands::of_statement(&mut statement));
            for inner in operands::blocks_of(&mut statement) {
                self.rebuild_block(inner, moved);
            }
            block.push(statement, span);
        }
    }
}

/// Says where the expressions of the old arena went. Both lists are in the old order.
struct Moved {
    /// The new expression that stands for each.
    handles: Vec<Operand>,
    /// The index at which the run of each starts, and then the end of the last run.
    starts: Vec<usize>,
}

impl Moved {
    fn renumber(&self, operands: Vec<&mut Operand>) {
        for operand in operands {
            *operand = self.handles[operand.index()];
        }
    }
}
