//! Changes single tokens that naga or wgsl-parse know only in another spelling. This runs on each
//! file before it is parsed.

use wgsl_parse::lexer::Token;

use crate::wgsl::syntax::{Code, Edits, Tokens, hexadecimal_float};
use crate::wgsl::wesl::is_condition;

/// Stands in for any name in a `requires` directive, which only documents. A use of a feature that
/// pumice lacks is still reported where it occurs.
const KNOWN_REQUIREMENT: &str = "pointer_composite_access";

/// naga refuses to enable these, although it behaves as if they were enabled.
const IMPLIED_EXTENSIONS: [&str; 5] = [
    "subgroups",
    "subgroup_size_control",
    "atomic_vec2u_min_max",
    "chromium_experimental_subgroups",
    "chromium_disable_uniformity_analysis",
];

/// Stands in for any of those.
const HARMLESS_EXTENSION: &str = "wgpu_f64";

pub fn respell(code: Code, tokens: &Tokens) -> Code {
    let mut edits = Edits::default();
    super::buffers::make_views_assignable(code.text(), &mut edits);
    let mut directive = None;
    for (index, kind) in tokens.kinds.iter().enumerate() {
        let range = tokens.ranges[index].clone();
        let precedes = |kind| tokens.is(index + 1, &kind);
        let follows = |back, kind| index >= back && tokens.is(index - back, &kind);
        match kind {
            Token::KwEnable | Token::KwRequires if !precedes(Token::SymColonColon) => {
                directive = Some(kind);
            }
            Token::SymSemicolon => directive = None,
            Token::Ident(_) if directive == Some(&Token::KwRequires) => {
                edits.replace(range, KNOWN_REQUIREMENT);
            }
            Token::Ident(name) if directive.is_some() && IMPLIED_EXTENSIONS.contains(&&**name) => {
                edits.replace(range, HARMLESS_EXTENSION);
            }
            Token::Ident(name)
                if name == "push_constant"
                    && follows(1, Token::SymLessThan)
                    && follows(2, Token::KwVar) =>
            {
                edits.replace(range, "immediate");
            }
            // A decrement ends a statement. Anywhere else these are two signs, as in `a--b`.
            Token::SymMinusMinus
                if !precedes(Token::SymSemicolon)
                    && !precedes(Token::SymParenRight)
                    && !precedes(Token::SymBraceRight) =>
            {
                edits.wrap(range.start..range.start + 1, "", " ");
                edits.wrap(range, "", " ");
            }
            Token::F16(_) => {
                if let Some((value, _)) = hexadecimal_float(&code.text()[range.clone()]) {
                    // A value that is too large stays so, for naga to report.
                    edits.replace(range, format!("{:e}h", value.min(f64::MAX)));
                }
            }
            // In `@if(flag) (*p).x = 1;` the second parentheses would seem part of the attribute.
            Token::SymAttr if is_condition(tokens, index) => {
                let first = match tokens.partners.get(index + 2) {
                    Some(end) if !precedes(Token::KwElse) => end + 1,
                    _ => index + 2,
                };
                if tokens.is(first, &Token::SymParenLeft) {
                    let last = tokens.find(first, &Token::SymSemicolon);
                    if tokens.is(last, &Token::SymSemicolon) {
                        edits.wrap(tokens.range(first, last), "{", "}");
                    }
                }
            }
            _ => {}
        }
    }
    if edits.is_empty() {
        code
    } else {
        edits.apply(&code)
    }
}
