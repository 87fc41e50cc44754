//! `@diagnostic` on statements and bodies, which naga takes only on functions.

use wgsl_parse::syntax::{Attribute, GlobalDeclaration};

use crate::wgsl::syntax::{Edits, Node, Tree, walk};

/// Removes the attributes. They only filter the findings of uniformity analysis, which naga lacks.
pub fn remove_from_statements(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    if !tree.text.contains("diagnostic") {
        return Ok(());
    }
    let mut in_body = false;
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Global(global) => {
                in_body = false;
                return matches!(global.node(), GlobalDeclaration::Function(_));
            }
            Node::OpenScope => in_body = true,
            Node::Attribute(it) if in_body && matches!(it.node(), Attribute::Diagnostic(_)) => {
                edits.remove(it.span().range());
            }
            _ => {}
        }
        true
    });
    Ok(())
}
