//! The attribute `@subgroup_size`, which naga lacks.
//!
//! Its argument becomes a hidden override that the entry point uses, and so a named constant in the
//! SPIR-V. `src/spirv/passes/naga/subgroup_size.cpp` takes it from there.

use wgsl_parse::lexer::Token;
use wgsl_parse::syntax::{Attribute, GlobalDeclaration};

use crate::wgsl::ir::HIDDEN_PREFIX;
use crate::wgsl::syntax::{Edits, Part, Tree, fault_at};

pub fn declare_as_override(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    for global in &tree.unit.global_declarations {
        let GlobalDeclaration::Function(function) = global.node() else {
            continue;
        };
        for attribute in &function.attributes {
            let arguments = match attribute.node() {
                Attribute::Custom(it) if it.name == "subgroup_size" => it.arguments.as_deref(),
                _ => continue,
            };
            let range = attribute.span().range();
            let is_compute = function
                .attributes
                .iter()
                .any(|it| matches!(it.node(), Attribute::Compute));
            let (Some([size]), true) = (arguments, is_compute) else {
                let message = "@subgroup_size takes one integer, and is for @compute entry points";
                return Err(fault_at(range, message));
            };
            let name = format!("{HIDDEN_PREFIX}subgroup_size_{}", function.ident);
            // Only an integer can be an operand of `|`.
            let declaration = vec![
                Part::Text(format!("override {name} = u32((")),
                Part::Copy(tree.range(size)),
                Part::Text(") | 0);".to_owned()),
            ];
            edits.declare(range.clone(), declaration);
            edits.remove(range);
            let signature = tree
                .tokens
                .index_at(tree.identifier_range(&function.ident).start);
            let body = tree.tokens.find(signature, &Token::SymBraceLeft);
            edits.wrap(tree.tokens.range(body, body), "", format!("_ = {name};"));
        }
    }
    Ok(())
}
