//! wgsl-parse's syntax tree, with the ranges that its nodes have in the text.

use std::collections::HashMap;
use wgsl_parse::error::{ErrorKind, ParseError};
use wgsl_parse::lexer::{Token, TokenIterator};
use wgsl_parse::parser::{ParseEntryPoint, parse_tokens};
use wgsl_parse::syntax::{
    BuiltinValue, Expression, ExpressionNode, Ident, TranslationUnit, TypeExpression,
};

use super::{Range, Tokens, fault_at};

/// No tree is built that might be deeper than this, since it is walked and dropped recursively.
const MAX_DEPTH: usize = 20_000;

/// A Tree is a parsed text. The spans of declarations, statements and attributes are their ranges
/// in the text. For other nodes, use the methods here.
pub struct Tree {
    pub text: String,
    pub tokens: Tokens,
    pub unit: TranslationUnit,
    /// The tree has no spans for identifiers. But the parser moves each one's string from its
    /// token, so the string's address leads back to the token's index.
    identifiers: HashMap<usize, usize>,
}

struct Stream(std::vec::IntoIter<(usize, Token, usize)>);

impl Iterator for Stream {
    type Item = Result<(usize, Token, usize), (usize, ParseError, usize)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|it| match it {
            (start, Token::Ignored, end) => Err((start, ParseError::LexerError, end)),
            token => Ok(token),
        })
    }
}

impl TokenIterator for Stream {}

/// Returns the index of a token at which the tree might be deeper than `MAX_DEPTH`. Each symbol of
/// an expression is counted as a level, as it is in `a + b + c`.
fn too_deep(tokens: &Tokens) -> Option<usize> {
    #[derive(Default)]
    struct Level {
        symbols: usize,
        deepest_child: usize,
        deepest_item: usize,
    }
    let (mut outer, mut level) = (Vec::new(), Level::default());
    for (index, kind) in tokens.kinds.iter().enumerate() {
        if tokens.partners[index] > index {
            outer.push(std::mem::take(&mut level));
        } else if tokens.partners[index] < index {
            let depth = level.deepest_item + 1;
            level = outer.pop().unwrap_or_default();
            level.deepest_child = level.deepest_child.max(depth);
            level.symbols += 1;
        } else if kind.is_symbol() {
            level.symbols += 1;
        }
        level.deepest_item = level.deepest_item.max(level.symbols + level.deepest_child);
        if outer.len() + level.deepest_item > MAX_DEPTH {
            return Some(index);
        }
        if let Token::SymComma | Token::SymSemicolon | Token::SymBraceRight = kind {
            (level.symbols, level.deepest_child) = (0, 0);
        }
    }
    None
}

fn syntax_fault(text: &str, error: &wgsl_parse::Error) -> String {
    let found = text.get(error.span.range()).unwrap_or_default();
    let message = match &error.error {
        ErrorKind::UnexpectedToken { expected, .. } if expected.len() <= 4 => {
            let expected = expected.join(" or ").replace('"', "`");
            let expected = expected.replace("IdentPatternToken or ReservedWord", "a name");
            format!("expected {expected}, found `{found}`")
        }
        ErrorKind::UnexpectedToken { .. } => format!("unexpected `{found}`"),
        ErrorKind::UnexpectedEof { .. } => "unexpected end of the file".to_owned(),
        ErrorKind::InvalidToken if found == "#" => {
            "there is no preprocessor. Write `import a::b;` for #import, and `@if(flag)` for #ifdef"
                .to_owned()
        }
        ErrorKind::InvalidToken => format!("`{found}` is not valid here"),
        other => other.to_string(),
    };
    fault_at(error.span.range(), &message)
}

impl Tree {
    pub fn parse(text: &str) -> Result<Self, String> {
        let tokens = Tokens::new(text).with_template_lists();
        if let Some(index) = too_deep(&tokens) {
            let message = "the code nests too deeply. Name the parts with 'let'";
            return Err(fault_at(tokens.ranges[index].clone(), message));
        }
        let mut identifiers = HashMap::new();
        let mut stream = Vec::with_capacity(tokens.kinds.len());
        for (index, range) in tokens.ranges.iter().enumerate() {
            let mut kind = tokens.kinds[index].clone();
            if let Token::Ident(name) | Token::ReservedWord(name) = &mut kind {
                // The parser refuses a built-in value that it does not know. It gets a stand-in,
                // so a pass must read the name from the text.
                let follows =
                    |back: usize, word| &text[tokens.ranges[index - back].clone()] == word;
                let is_builtin = index > 2 && follows(2, "builtin") && follows(3, "@");
                if is_builtin && name.parse::<BuiltinValue>().is_err() {
                    "position".clone_into(name);
                }
                identifiers.insert(name.as_ptr().addr(), index);
            }
            stream.push((range.start, kind, range.end));
        }
        match parse_tokens(Stream(stream.into_iter()), Token::EntryPointTranslationUnit) {
            Ok(ParseEntryPoint::TranslationUnit(unit)) => Ok(Self {
                text: text.to_owned(),
                tokens,
                unit,
                identifiers,
            }),
            Ok(_) => unreachable!("the parser was asked for a translation unit"),
            Err(error) => Err(syntax_fault(text, &error)),
        }
    }

    /// Returns the index of an identifier's token. The `_` of an assignment has none, and neither
    /// has a keyword in an import.
    pub fn token_of(&self, identifier: &Ident) -> Option<usize> {
        let name = identifier.name();
        let index = *self.identifiers.get(&name.as_ptr().addr())?;
        (self.text[self.tokens.ranges[index].clone()] == **name).then_some(index)
    }

    /// Returns the range of an identifier. It is empty for those that have no token.
    pub fn identifier_range(&self, identifier: &Ident) -> Range {
        let index = self.token_of(identifier);
        index.map_or(0..0, |it| self.tokens.ranges[it].clone())
    }

    /// Returns the range of a name with its module path, and without its template list.
    pub fn name_range(&self, name: &TypeExpression) -> Range {
        let Some(last) = self.token_of(&name.ident) else {
            return 0..0;
        };
        let mut first = last;
        while first >= 2 && self.tokens.is(first - 1, &Token::SymColonColon) {
            first -= 2;
        }
        self.tokens.range(first, last)
    }

    /// Returns the range of a name with its module path and its template list.
    pub fn type_range(&self, name: &TypeExpression) -> Range {
        let range = self.name_range(name);
        match name.template_args {
            Some(_) => range.start..self.end_of_brackets_at(range.end),
            None => range,
        }
    }

    fn end_of_brackets_at(&self, at: usize) -> usize {
        self.tokens.ranges[self.tokens.partners[self.tokens.index_at(at)]].end
    }

    /// Returns the range of an expression. Its span will not do: that of `a` in `a.b` or `a[i]`
    /// takes in what follows.
    pub fn range(&self, expression: &ExpressionNode) -> Range {
        let span = expression.span();
        let token_end = |at| self.tokens.ranges[self.tokens.index_at(at)].end;
        let end = match expression.node() {
            Expression::Unary(_) | Expression::Binary(_) => span.end,
            Expression::Literal(_) => token_end(span.start),
            Expression::Parenthesized(_) => self.end_of_brackets_at(span.start),
            Expression::NamedComponent(it) => self.identifier_range(&it.component).end,
            Expression::Indexing(it) => token_end(it.index.span().end),
            Expression::FunctionCall(it) => self.end_of_brackets_at(self.type_range(&it.ty).end),
            Expression::TypeOrIdentifier(it) => self.type_range(it).end.max(span.start + 1),
        };
        span.start..end
    }
}
