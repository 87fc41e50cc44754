//! Rewrites standard WGSL that naga does not take into WGSL that it does.
//!
//! To add a pass, write a function of the type [`Pass`] in a file of `passes/`, and list it in
//! [`PASSES`]. The text is parsed again after each pass that edits it, and only then. So a pass
//! sees the work of those before it, and should leave alone what naga already takes.

mod aliases;
mod atomic_pairs;
mod buffers;
mod diagnostics;
mod elect;
mod exponents;
mod linear_indices;
mod spelling;
mod subgroup_size;
mod swizzles;

pub use spelling::respell;

use super::syntax::{Code, Edits, Tree};

/// A Pass lists its changes to a linked shader. Its errors are made with `syntax::fault_at`.
type Pass = fn(&Tree, &mut Edits) -> Result<(), String>;

const PASSES: &[Pass] = &[
    diagnostics::remove_from_statements,
    elect::declare_subgroup_elect,
    aliases::expand_uses,
    atomic_pairs::use_64_bit_atomics,
    buffers::use_arrays_of_bytes,
    subgroup_size::declare_as_override,
    linear_indices::compute_from_ids,
    swizzles::open_for_headers,
    swizzles::assign_components,
    super::constants::rewrite,
    // This follows the constants, since a constant `exp` may be abstract.
    exponents::read_as_i32,
];

/// Users need not enable naga's own extensions. Whether the device has them is checked later.
const PROLOGUE: &str =
    "enable wgpu_f64, wgpu_int16, wgpu_binding_array, wgpu_cooperative_matrix;\n";

/// Runs the passes, and returns the text for naga. A text that wgsl-parse cannot read goes to naga
/// as it is: it either has a syntax error, which naga reports, or uses an extension of naga's.
pub fn run(mut code: Code) -> Result<Code, String> {
    let mut parsed = None;
    for pass in PASSES {
        let Ok(tree) = parsed.get_or_insert_with(|| Tree::parse(code.text())) else {
            break;
        };
        let mut edits = Edits::default();
        pass(tree, &mut edits).map_err(|fault| code.locate(fault))?;
        if !edits.is_empty() {
            code = edits.apply(&code);
            parsed = None;
        }
    }
    let mut whole = Code::default();
    whole.append_generated(PROLOGUE);
    whole.append(&code);
    Ok(whole)
}
