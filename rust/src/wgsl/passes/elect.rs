//! `subgroupElect`, which naga lacks.

use crate::wgsl::syntax::{Edits, Names, Node, Part, Tree, walk};

/// Declares the function if the shader calls it and has none of its own.
pub fn declare_subgroup_elect(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    const NAME: &str = "subgroupElect";
    if !tree.text.contains(NAME) || Names::new(&tree.unit).global(NAME).is_some() {
        return Ok(());
    }
    walk(&tree.unit, &mut |node| {
        if let Node::Name(name) = node
            && *name.ident.name() == NAME
            && edits.is_empty()
        {
            let text = format!("fn {NAME}() -> bool {{ return subgroupExclusiveAdd(1u) == 0u; }}");
            edits.declare(tree.name_range(name), vec![Part::Text(text)]);
        }
        true
    });
    Ok(())
}
