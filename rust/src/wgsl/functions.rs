//! Describes the signatures of a shader's plain functions, for `src/compile/wgsl/signatures.cpp`.

use naga::common::wgsl::TypeContext;
use naga::{
    AddressSpace, ArraySize, Block, Expression, Function, Handle, Module, Statement, Type,
    TypeInner,
};
use serde_json::{Value, json};

use super::describe_type;

/// Returns whether a type is made only of scalars, vectors, matrices, fixed arrays and structs.
fn is_plain_data(module: &Module, handle: Handle<Type>) -> bool {
    match module.types[handle].inner {
        TypeInner::Scalar(_) | TypeInner::Vector { .. } | TypeInner::Matrix { .. } => true,
        TypeInner::Array {
            base,
            size: ArraySize::Constant(_),
            ..
        } => is_plain_data(module, base),
        TypeInner::Struct { ref members, .. } => {
            members.iter().all(|it| is_plain_data(module, it.ty))
        }
        _ => false,
    }
}

/// Marks the parameters of a function through which a block of it may write. `callees` has the same
/// for each function that comes before it in the module.
fn mark_written(function: &Function, block: &Block, callees: &[Vec<bool>], written: &mut [bool]) {
    for statement in block {
        let (pointers, blocks): (Vec<_>, Vec<_>) = match statement {
            Statement::Store { pointer, .. } => (vec![pointer], vec![]),
            Statement::Call {
                function,
                arguments,
                ..
            } => {
                let passed = arguments.iter().zip(&callees[function.index()]);
                (
                    passed
                        .filter(|(_, writes)| **writes)
                        .map(|(it, _)| it)
                        .collect(),
                    vec![],
                )
            }
            Statement::Block(block) => (vec![], vec![block]),
            Statement::If { accept, reject, .. } => (vec![], vec![accept, reject]),
            Statement::Loop {
                body, continuing, ..
            } => (vec![], vec![body, continuing]),
            Statement::Switch { cases, .. } => (vec![], cases.iter().map(|it| &it.body).collect()),
            _ => continue,
        };
        for mut pointer in pointers {
            while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
                &function.expressions[*pointer]
            {
                pointer = base;
            }
            if let Expression::FunctionArgument(index) = function.expressions[*pointer] {
                written[index as usize] = true;
            }
        }
        for block in blocks {
            mark_written(function, block, callees, written);
        }
    }
}

/// Describes a parameter or a result. `type` is that of the pointee, if `space` is not null.
fn describe_value(module: &Module, name: Option<&str>, declared: Handle<Type>) -> Value {
    let (handle, space) = match module.types[declared].inner {
        TypeInner::Pointer { base, space } => match space {
            AddressSpace::Function => (base, Some("function")),
            AddressSpace::Private => (base, Some("private")),
            AddressSpace::WorkGroup => (base, Some("workgroup")),
            _ => (base, Some("buffer")),
        },
        _ => (declared, None),
    };
    json!({
        "name": name.unwrap_or_default(),
        "declared": module.to_ctx().type_to_string(declared),
        "spelling": module.to_ctx().type_to_string(handle),
        "type": handle.index(),
        "space": space,
        "plain": is_plain_data(module, handle),
    })
}

fn describe_function(
    module: &Module,
    function: &Function,
    written: &[bool],
    is_entry_point: bool,
) -> Value {
    let parameters = function.arguments.iter().zip(written).map(|(it, written)| {
        let mut value = describe_value(module, it.name.as_deref(), it.ty);
        value["written"] = json!(written);
        value
    });
    json!({
        "name": function.name.as_deref().unwrap_or_default(),
        "entry_point": is_entry_point,
        "parameters": parameters.collect::<Value>(),
        "result": function.result.as_ref().map(|it| describe_value(module, None, it.ty)),
    })
}

/// Describes each function and entry point, with the types that they refer to by index. Call it
/// before any pass changes signatures or renumbers types.
pub fn describe(module: &Module) -> Value {
    let plain = module.functions.iter().map(|(_, it)| (it, false));
    let entry_points = module.entry_points.iter().map(|it| (&it.function, true));
    let mut writes = Vec::new();
    let signatures = plain.chain(entry_points).map(|(function, is_entry_point)| {
        let mut written = vec![false; function.arguments.len()];
        mark_written(function, &function.body, &writes, &mut written);
        let signature = describe_function(module, function, &written, is_entry_point);
        writes.push(written);
        signature
    });
    let types = module.types.iter().map(|(it, _)| describe_type(module, it));
    json!({"signatures": signatures.collect::<Value>(), "types": types.collect::<Value>()})
}
