//! Initializers of local variables that are computed from overrides.
//!
//! naga makes such an initializer part of the variable's declaration, where SPIR-V needs a
//! constant. That fails if naga then cannot evaluate it, so it is stored by a statement instead.

use naga::proc::ExpressionKindTracker;
use naga::{Block, Expression, Function, Handle, Statement};
use std::collections::HashMap;

/// The pointer to each variable, by the expression that is to be stored in it.
type Stores = HashMap<Handle<Expression>, Handle<Expression>>;

pub fn store_computed_initializers(function: &mut Function) {
    let kinds = ExpressionKindTracker::from_arena(&function.expressions);
    let mut stores = Stores::new();
    for (pointer, expression) in function.expressions.iter() {
        if let Expression::LocalVariable(variable) = *expression {
            let is_computed = |init: &mut Handle<Expression>| {
                !kinds.is_const(*init) && !function.expressions[*init].needs_pre_emit()
            };
            let init = function.local_variables[variable].init.take_if(is_computed);
            stores.extend(init.map(|init| (init, pointer)));
        }
    }
    if !stores.is_empty() {
        add_stores(&mut function.body, &stores);
    }
}

/// Stores each value where it is computed, which is where its variable is declared. A variable in a
/// loop never has an initializer in naga's IR.
fn add_stores(block: &mut Block, stores: &Stores) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let mut computed = Vec::new();
        match &mut statement {
            Statement::Emit(range) => computed.extend(range.clone()),
            Statement::Block(inner) => add_stores(inner, stores),
            Statement::If { accept, reject, .. } => {
                add_stores(accept, stores);
                add_stores(reject, stores);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    add_stores(&mut case.body, stores);
                }
            }
            _ => {}
        }
        block.push(statement, span);
        for value in computed {
            if let Some(&pointer) = stores.get(&value) {
                block.push(Statement::Store { pointer, value }, span);
            }
        }
    }
}
