//! `atomic<vec2u>` with `atomicStoreMin` and `atomicStoreMax`, which naga lacks. The pair is a
//! 64-bit number whose low word is `x`, so these become an `atomic<u64>` and its operations.

use wgsl_parse::syntax::{Statement, TypeExpression};

use crate::wgsl::ir::ATOMIC_PAIR_TYPE;
use crate::wgsl::syntax::{Edits, Names, Node, Part, Tree, walk};

fn is_atomic_pair<'t>(names: &Names<'t>, name: &'t TypeExpression) -> bool {
    let inside = |outer: &'t TypeExpression| names.template_argument(outer, 0);
    let is = |name: &TypeExpression, spelling: &str| *name.ident.name() == spelling;
    is(name, "atomic")
        && names.get(name).is_none()
        && inside(name).is_some_and(|it| {
            is(it, "vec2u") || (is(it, "vec2") && inside(it).is_some_and(|it| is(it, "u32")))
        })
}

pub fn use_64_bit_atomics(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    if !tree.text.contains("atomic") || !tree.text.contains("vec2") {
        return Ok(());
    }
    let names = Names::new(&tree.unit);
    let mut cause = None;
    walk(&tree.unit, &mut |node| {
        if let Node::Name(name) = node
            && is_atomic_pair(&names, name)
        {
            edits.replace(tree.type_range(name), ATOMIC_PAIR_TYPE);
            cause.get_or_insert(tree.type_range(name));
        }
        if let Node::Statement(statement) = node
            && let Statement::FunctionCall(it) = statement.node()
            && let Some(extreme @ ("Min" | "Max")) =
                it.call.ty.ident.name().strip_prefix("atomicStore")
            && names.get(&it.call.ty).is_none()
            && let [_, value] = &it.call.arguments[..]
        {
            edits.replace(tree.name_range(&it.call.ty), format!("atomic{extreme}"));
            edits.wrap(tree.range(value), "pumice_join_pair(", ")");
            cause.get_or_insert(tree.name_range(&it.call.ty));
        }
        true
    });
    if let Some(cause) = cause {
        let declarations = format!(
            "alias {ATOMIC_PAIR_TYPE} = atomic<u64>;
             fn pumice_join_pair(it: vec2<u32>) -> u64 {{ return (u64(it.y) << 32) | u64(it.x); }}"
        );
        edits.declare(cause, vec![Part::Text(declarations)]);
    }
    Ok(())
}
