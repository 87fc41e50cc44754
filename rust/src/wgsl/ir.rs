//! Passes on naga's IR. They run between its parser and its validator, and turn WGSL that naga can
//! parse but not compile into WGSL that it can. New code keeps the spans of what it replaces, so
//! errors still point into the source.

mod external;
mod frexp;
mod operands;
mod pointers;
mod rebuild;
mod returns;
mod validation;
mod views;
mod words;

use naga::compact::{KeepUnused, compact};
use naga::{Function, Handle, Module, Span, Type, TypeInner};

pub use validation::{resolve_overrides, validate};
pub use views::size_alias;

/// The names of the overrides that pumice adds start with this. They are not shown to users.
pub const HIDDEN_PREFIX: &str = "pumice_hidden_";
/// The alias of `atomic<u64>` that stands for `atomic<vec2u>`.
pub const ATOMIC_PAIR_TYPE: &str = "pumice_atomic_pair";
/// The names of the placeholders for buffer views, and of their structs, start with this.
pub const VIEW_PREFIX: &str = "pumice_view_";
/// The element type of the array that stands for a `buffer`.
pub const BYTE_TYPE: &str = "pumice_byte";
/// The declarations that a shader needs if it has a `buffer`.
pub const BUFFER_ROUTINES: &str = include_str!("ir/views.wgsl");

/// A Fault is an error in the source that a pass has found.
struct Fault {
    message: String,
    span: Span,
}

impl Fault {
    fn new(message: impl Into<String>, span: Span) -> Self {
        let message = message.into();
        Self { message, span }
    }
}

impl From<Fault> for String {
    fn from(Fault { message, span }: Fault) -> Self {
        super::fault(&message, [(span, "")].into_iter(), Vec::new())
    }
}

/// Finds or adds a type that has no name.
fn add_type(module: &mut Module, inner: TypeInner) -> Handle<Type> {
    module
        .types
        .insert(Type { name: None, inner }, Span::UNDEFINED)
}

/// Visits the functions, and those of the entry points.
fn for_each_function(module: &mut Module, visit: impl FnMut(&mut Function)) {
    let plain = module.functions.iter_mut().map(|(_, it)| it);
    let entry_points = module.entry_points.iter_mut().map(|it| &mut it.function);
    plain.chain(entry_points).for_each(visit);
}

/// Runs the passes on a module that has just been parsed.
pub fn rewrite(module: &mut Module) -> Result<(), String> {
    for_each_function(module, returns::complete_unreachable);
    external::use_plain_textures(module)?;
    // naga declares the capabilities for every type of a module, used or not.
    if frexp::use_32_bit_exponents(module) {
        compact(module, KeepUnused::Yes);
    }
    if views::has_buffers(module) {
        views::restore_sizes(module);
    }
    if let Some(with_uncalled) = pointers::instantiate_functions(module)? {
        super::validate(&with_uncalled)?;
    }
    Ok(())
}
