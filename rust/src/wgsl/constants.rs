//! Evaluates WGSL's constant expressions, so that naga gets only their values.
//!
//! naga's own evaluator lacks a third of the built-in functions and most 64-bit arithmetic, and it
//! takes a `let` with a constant initializer for a constant. The [`rewrite`] pass therefore
//! replaces each constant expression in the text with a literal, and hides such a `let` from naga.
//! An expression that is ill-typed, or whose result WGSL leaves undefined, stays as it is written,
//! and naga judges it.
//!
//! | File | Job |
//! |---|---|
//! | `numeric`, `value` | Values and their types |
//! | `operators`, `builtins`, `bits` | The operations on values |
//! | `evaluator` | The value of each expression in a syntax tree |
//! | `folding`, `literals`, `run_time` | The edits to the text |
//! | `tables` | Arrays that are too long for naga's constructors |
//! | `overrides` | The same operations on naga's IR, once the overrides have their values |
//! | `initializers` | Local variables that start with a value computed from overrides |

mod bits;
mod builtins;
mod evaluator;
mod folding;
mod initializers;
mod literals;
mod numeric;
mod operators;
mod overrides;
mod run_time;
mod tables;
mod value;

pub use overrides::evaluate_overrides;

use super::syntax::{Edits, Tree};
use evaluator::Evaluator;

/// This is the pass that runs before naga. naga's module then needs [`complete`].
pub fn rewrite(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    let evaluator = Evaluator::new(&tree.unit);
    run_time::hide_from_naga(tree, &evaluator, edits);
    folding::fold(tree, &evaluator, edits)
}

/// Completes the module that naga has parsed, before it is validated.
pub fn complete(module: &mut naga::Module) {
    tables::join_tables(module);
    if module.overrides.is_empty() {
        return;
    }
    let functions = module.functions.iter_mut().map(|(_, it)| it);
    let entry_points = module.entry_points.iter_mut().map(|it| &mut it.function);
    functions
        .chain(entry_points)
        .for_each(initializers::store_computed_initializers);
}
