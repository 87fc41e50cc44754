//! WGSL's `linear_indexing`: the built-in values `global_invocation_index` and `workgroup_index`.
//!
//! An entry point that takes either gets a new list of parameters, one for each of the built-in
//! values that it needs. Its body then starts by declaring the old parameters from those.

use std::collections::BTreeMap;
use wgsl_parse::syntax::{
    Attribute, AttributeNode, Function, GlobalDeclaration, GlobalDeclarationNode, TypeExpression,
};

use crate::wgsl::syntax::{Edits, Names, Part, Range, Tree, fault_at};

const GLOBAL_INDEX: &str = "global_invocation_index";
const WORKGROUP_INDEX: &str = "workgroup_index";

/// An Input is a parameter, or a member of one, that has `@builtin`.
struct Input<'t> {
    name: &'t str,
    attribute: Range,
    ty: &'t TypeExpression,
}

impl<'t> Input<'t> {
    fn of(tree: &'t Tree, attributes: &[AttributeNode], ty: &'t TypeExpression) -> Option<Self> {
        let attribute = attributes.iter().find(|it| it.is_builtin())?.span().range();
        // The tokens are `@`, `builtin`, `(` and the name.
        let name = tree.tokens.ranges[tree.tokens.index_at(attribute.start) + 3].clone();
        Some(Self {
            name: &tree.text[name],
            attribute,
            ty,
        })
    }

    fn is_linear(&self) -> bool {
        self.name == GLOBAL_INDEX || self.name == WORKGROUP_INDEX
    }
}

fn text(text: impl Into<String>) -> Part {
    Part::Text(text.into())
}

/// Declares a function that gives an entry point's workgroup size, out of its parameters' scope.
fn declare_size(tree: &Tree, function: &Function, edits: &mut Edits) {
    let name = &function.ident;
    let mut parts = vec![text(format!(
        "fn pumice_size_of_{name}() -> vec2<u32> {{ return vec2<u32>("
    ))];
    let size = function.attributes.iter().find_map(|it| match it.node() {
        Attribute::WorkgroupSize(size) => Some(size),
        _ => None,
    });
    for axis in [size.map(|it| &it.x), size.and_then(|it| it.y.as_ref())] {
        let length = axis.map_or(text("1"), |it| Part::Copy(tree.range(it)));
        parts.extend([text("u32("), length, text("), ")]);
    }
    parts.push(text("); }"));
    edits.declare(tree.identifier_range(name), parts);
}

/// Returns the expression for a built-in value, and the other values that it is computed from.
fn formula(input: &Input, function: &Function) -> (String, Vec<&'static str>) {
    let (id, extent) = match input.name {
        GLOBAL_INDEX => (
            "global_invocation_id",
            format!(
                "(pumice_num_workgroups.xy * pumice_size_of_{}())",
                function.ident
            ),
        ),
        WORKGROUP_INDEX => ("workgroup_id", "pumice_num_workgroups".to_owned()),
        name => return (format!("pumice_{name}"), Vec::new()),
    };
    let index =
        format!("pumice_{id}.x + {extent}.x * (pumice_{id}.y + {extent}.y * pumice_{id}.z)");
    (index, vec![id, "num_workgroups"])
}

fn rewrite_entry_point<'t>(
    tree: &'t Tree,
    names: &Names<'t>,
    global: &GlobalDeclarationNode,
    function: &'t Function,
    edits: &mut Edits,
) -> Result<(), String> {
    // Each parameter has one input, or is a struct of them. naga reports any other.
    let mut parameters = Vec::new();
    for parameter in &function.parameters {
        let structure = names.struct_in_type(&parameter.ty);
        let inputs: Option<Vec<_>> = match structure {
            Some(it) => (it.members.iter())
                .map(|it| Input::of(tree, &it.attributes, &it.ty))
                .collect(),
            None => Input::of(tree, &parameter.attributes, &parameter.ty).map(|it| vec![it]),
        };
        let Some(inputs) = inputs else { return Ok(()) };
        parameters.push((parameter, structure.is_some(), inputs));
    }
    let inputs: Vec<_> = parameters.iter().flat_map(|it| &it.2).collect();
    if !inputs.iter().any(|it| it.is_linear()) {
        return Ok(());
    }

    let mut needed: BTreeMap<&str, Vec<Part>> = BTreeMap::new();
    for (index, input) in inputs.iter().enumerate() {
        let name = input.name;
        if inputs[..index].iter().any(|it| it.name == name) {
            let message = format!("the entry point takes '{name}' twice");
            return Err(fault_at(input.attribute.clone(), &message));
        }
        if !input.is_linear() {
            let attribute = Part::Copy(input.attribute.clone());
            let ty = Part::Copy(tree.type_range(input.ty));
            needed.insert(name, vec![attribute, text(format!(" pumice_{name}: ")), ty]);
        }
        if name == GLOBAL_INDEX {
            declare_size(tree, function, edits);
        }
    }
    let mut body = vec![text("{")];
    for (parameter, is_struct, inputs) in &parameters {
        let ty = || Part::Copy(tree.type_range(&parameter.ty));
        let name = Part::Copy(tree.identifier_range(&parameter.ident));
        body.extend([text("let "), name, text(": "), ty(), text(" = ")]);
        body.extend(is_struct.then(ty));
        let mut values = Vec::new();
        for input in inputs {
            let (value, sources) = formula(input, function);
            values.push(value);
            for name in sources {
                let declaration = format!("@builtin({name}) pumice_{name}: vec3<u32>");
                needed.entry(name).or_insert(vec![text(declaration)]);
            }
        }
        body.push(text(format!("({});", values.join(", "))));
    }

    let tokens = &tree.tokens;
    let open = tree.token_of(&function.ident).unwrap_or_default() + 1;
    let list = needed
        .into_values()
        .flat_map(|it| it.into_iter().chain([text(", ")]));
    edits.rewrite(
        tokens.range(open + 1, tokens.partners[open] - 1),
        list.collect(),
    );
    let brace = tokens.partners[tokens.index_at(global.span().end) - 1];
    edits.rewrite(tokens.range(brace, brace), body);
    Ok(())
}

pub fn compute_from_ids(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    if !tree.text.contains(GLOBAL_INDEX) && !tree.text.contains(WORKGROUP_INDEX) {
        return Ok(());
    }
    let names = Names::new(&tree.unit);
    for global in &tree.unit.global_declarations {
        match global.node() {
            GlobalDeclaration::Function(it) if it.attributes.iter().any(|it| it.is_compute()) => {
                rewrite_entry_point(tree, &names, global, it, edits)?;
            }
            GlobalDeclaration::Struct(it) => {
                let members = it.members.iter();
                let inputs = members.filter_map(|it| Input::of(tree, &it.attributes, &it.ty));
                for input in inputs.filter(Input::is_linear) {
                    edits.remove(input.attribute);
                }
            }
            _ => {}
        }
    }
    Ok(())
}
