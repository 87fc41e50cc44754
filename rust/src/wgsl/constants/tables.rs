//! Constant arrays that have more elements than naga takes in a constructor.
//!
//! Such a table goes to naga as several shorter constants, its pieces, and as a constant of the
//! full type that is given only its first element. naga counts a constructor's elements only when
//! it validates, and by then [`join_tables`] has put in the rest.

use naga::{Expression, Handle, Module};
use std::collections::HashMap;

/// SPIR-V has room for this many elements in the instruction that makes a constant.
pub const LONGEST_TABLE: usize = 65_532;

/// A table's name is this prefix and the names of its pieces, with the separator between them.
const PREFIX: &str = "pumice_table_of_";
const SEPARATOR: &str = "_and_";

/// Returns the name and the declaration of the table that consists of the constants `pieces`.
pub fn declare(type_name: &str, pieces: &[String]) -> (String, String) {
    let name = format!("{PREFIX}{}", pieces.join(SEPARATOR));
    // The table mentions every piece, so that their elements come before it in naga's arena.
    let firsts: Vec<_> = pieces.iter().map(|it| format!("{it}[0]")).collect();
    let first = format!("array({})[0]", firsts.join(", "));
    let declaration = format!("const {name} = {type_name}({first});");
    (name, declaration)
}

/// Gives each table the elements of its pieces.
pub fn join_tables(module: &mut Module) {
    let constants = module.constants.iter();
    let initializers: HashMap<&str, Handle<Expression>> = constants
        .filter_map(|(_, it)| Some((it.name.as_deref()?, it.init)))
        .collect();
    for (name, &table) in &initializers {
        let Some(pieces) = name.strip_prefix(PREFIX) else {
            continue;
        };
        let mut elements = Vec::new();
        for &piece in pieces
            .split(SEPARATOR)
            .filter_map(|it| initializers.get(it))
        {
            if let Expression::Compose { components, .. } = &module.global_expressions[piece] {
                elements.extend(components);
            }
        }
        if let Expression::Compose { components, .. } = &mut module.global_expressions[table] {
            *components = elements;
        }
    }
}
