//! WESL: WGSL with imports and conditions (<https://wesl-lang.dev>).
//!
//! Each file is parsed by wgsl-parse and has its conditions applied. The declarations that the main
//! file reaches are then copied into one text, with the names in them replaced where need be.
//!
//! The `wesl` crate is not used for this, since it keeps no places for names and imports, and so
//! could not say where an error is.

mod conditions;
mod linking;
mod module;
mod naming;

use std::collections::BTreeMap;
use wgsl_parse::lexer::Token;

use super::input::Finder;
use super::syntax::{Code, Tokens};

pub use naming::Renamed;

/// Returns whether a text has any syntax that WESL adds to WGSL.
pub fn is_used_in(tokens: &Tokens) -> bool {
    tokens.kinds.iter().enumerate().any(|(index, kind)| {
        matches!(kind, Token::SymColonColon | Token::KwImport) || is_condition(tokens, index)
    })
}

/// Returns whether the token with this index starts `@if`, `@elif` or `@else`.
pub fn is_condition(tokens: &Tokens, index: usize) -> bool {
    tokens.is(index, &Token::SymAttr)
        && match tokens.kinds.get(index + 1) {
            Some(Token::KwIf | Token::KwElse) => true,
            Some(Token::Ident(name)) => name == "elif",
            _ => false,
        }
}

/// Makes one WGSL text of a main file and what it imports. Errors already have their places.
pub fn link(
    main: Code,
    defines: &BTreeMap<String, String>,
    finder: &Finder,
) -> Result<(Code, Renamed), String> {
    let linked = linking::link(main, defines, finder)?;
    Ok(naming::write(&linked))
}
