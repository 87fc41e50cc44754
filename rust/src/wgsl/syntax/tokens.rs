//! The tokens of a text, from wgsl-parse's lexer.
//!
//! The crate's own `Lexer` is not used. It skips what it cannot read, and finds template lists by
//! parsing ahead, in a time that doubles with each `<` of a list such as `a < b, c < d`.

use logos::Logos;
use wgsl_parse::lexer::Token;

use super::Range;

/// Tokens lists the tokens of a text, without comments. Text that is no token is `Token::Ignored`.
pub struct Tokens {
    pub kinds: Vec<Token>,
    pub ranges: Vec<Range>,
    /// For each bracket of any shape, the index of its partner. For other tokens, their own.
    pub partners: Vec<usize>,
}

/// Returns the value and the suffix of a hexadecimal floating-point literal, or nothing for any
/// other text.
pub fn hexadecimal_float(text: &str) -> Option<(f64, &str)> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"))?;
    let (mantissa, exponent) = match digits.split_once(['p', 'P']) {
        Some(parts) => parts,
        None => digits.contains('.').then_some((digits, "0"))?,
    };
    let (exponent, suffix) = exponent.split_at(exponent.trim_end_matches(['l', 'f', 'h']).len());
    let mut exponent = exponent.parse::<f64>().ok()?;
    let (mut bits, mut in_fraction) = (0_u64, false);
    for digit in mantissa.chars() {
        if digit == '.' {
            in_fraction = true;
        } else if bits >> 60 == 0 {
            bits = bits << 4 | u64::from(digit.to_digit(16)?);
            exponent -= if in_fraction { 4.0 } else { 0.0 };
        } else {
            // A digit that does not fit can only break a tie.
            bits |= u64::from(digit != '0');
            exponent += if in_fraction { 0.0 } else { 4.0 };
        }
    }
    // The power is applied in halves, since it may be out of range where the product is not.
    let exponent = exponent.clamp(-2000.0, 2000.0) as i32;
    let halves = [exponent / 2, exponent - exponent / 2].map(|it| 2_f64.powi(it));
    Some((bits as f64 * halves[0] * halves[1], suffix))
}

impl Tokens {
    pub fn new(text: &str) -> Self {
        let mut tokens = Self {
            kinds: Vec::new(),
            ranges: Vec::new(),
            partners: Vec::new(),
        };
        for (kind, range) in Token::lexer(text).spanned() {
            // The lexer takes the exponent of a hexadecimal number for a power of 16.
            let kind = match (hexadecimal_float(&text[range.clone()]), kind) {
                (Some((value, "")), _) => Token::AbstractFloat(value),
                (Some((value, "f")), _) => Token::F32(value as f32),
                (Some((value, "h")), _) => Token::F16(value as f32),
                (Some((value, _)), _) => Token::F64(value),
                (_, Ok(Token::LineComment | Token::BlockComment)) => continue,
                (_, kind) => kind.unwrap_or(Token::Ignored),
            };
            tokens.kinds.push(kind);
            tokens.ranges.push(range);
        }
        tokens.pair_brackets();
        tokens
    }

    fn pair_brackets(&mut self) {
        self.partners = (0..self.kinds.len()).collect();
        let mut open = Vec::new();
        for (index, kind) in self.kinds.iter().enumerate() {
            match kind {
                Token::SymParenLeft
                | Token::SymBracketLeft
                | Token::SymBraceLeft
                | Token::TemplateArgsStart => open.push(index),
                Token::SymParenRight
                | Token::SymBracketRight
                | Token::SymBraceRight
                | Token::TemplateArgsEnd => {
                    if let Some(start) = open.pop() {
                        self.partners.swap(start, index);
                    }
                }
                _ => {}
            }
        }
    }

    /// Marks the angle brackets of template lists, by the algorithm in section 3.9 of the WGSL
    /// specification. A token such as `>>` is split if its first character ends a list.
    pub fn with_template_lists(self) -> Self {
        let (mut kinds, mut ranges) = (Vec::<Token>::new(), Vec::new());
        // Each candidate is the index of a `<`, and the depth of the brackets around it.
        let (mut candidates, mut depth) = (Vec::<(usize, usize)>::new(), 0_usize);
        'tokens: for (mut kind, mut range) in self.kinds.into_iter().zip(self.ranges) {
            while let Some(&(start, _)) = candidates.last().filter(|it| it.1 == depth) {
                let rest = match kind {
                    Token::SymGreaterThan => None,
                    Token::SymShiftRight => Some(Token::SymGreaterThan),
                    Token::SymGreaterThanEqual => Some(Token::SymEqual),
                    Token::SymShiftRightAssign => Some(Token::SymGreaterThanEqual),
                    _ => break,
                };
                candidates.pop();
                kinds[start] = Token::TemplateArgsStart;
                kinds.push(Token::TemplateArgsEnd);
                ranges.push(range.start..range.start + 1);
                let Some(rest) = rest else { continue 'tokens };
                (kind, range.start) = (rest, range.start + 1);
            }
            match kind {
                Token::SymLessThan => {
                    if let Some(Token::Ident(_) | Token::KwVar) = kinds.last() {
                        candidates.push((kinds.len(), depth));
                    }
                }
                Token::SymParenLeft | Token::SymBracketLeft => depth += 1,
                Token::SymParenRight
                | Token::SymBracketRight
                | Token::SymAndAnd
                | Token::SymOrOr => {
                    while candidates.pop_if(|it| it.1 >= depth).is_some() {}
                    let closes = matches!(kind, Token::SymParenRight | Token::SymBracketRight);
                    depth = depth.saturating_sub(usize::from(closes));
                }
                Token::SymEqual | Token::SymSemicolon | Token::SymBraceLeft | Token::SymColon => {
                    candidates.clear();
                    depth = 0;
                }
                _ => {}
            }
            kinds.push(kind);
            ranges.push(range);
        }
        let mut tokens = Self {
            kinds,
            ranges,
            partners: Vec::new(),
        };
        tokens.pair_brackets();
        tokens
    }

    /// Returns the index of the first token that starts at this byte, or after it.
    pub fn index_at(&self, at: usize) -> usize {
        self.ranges.partition_point(|it| it.start < at)
    }

    /// Returns whether there is a token with this index, and of this kind.
    pub fn is(&self, index: usize, kind: &Token) -> bool {
        self.kinds.get(index) == Some(kind)
    }

    /// Returns the bytes from the start of one token to the end of another.
    pub fn range(&self, first: usize, last: usize) -> Range {
        self.ranges[first].start..self.ranges[last].end
    }

    /// Returns the index of the first token of a kind from `start` on, leaving out what is in
    /// brackets. The search also ends at a bracket that closes around `start`, and at the end.
    pub fn find(&self, start: usize, kind: &Token) -> usize {
        let mut at = start;
        while at < self.kinds.len() && self.kinds[at] != *kind && self.partners[at] >= at {
            at = self.partners[at] + 1;
        }
        at
    }
}
