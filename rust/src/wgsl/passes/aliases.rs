//! Replaces each use of an alias with the type that it stands for.
//!
//! naga makes a type of its own for an alias. It then finds that `array<Real, 2>` differs from
//! `array<f32, 2>`, and that a pointer to one array does not fit a pointer to an alias of it.

use std::collections::{HashMap, HashSet};
use wgsl_parse::lexer::Token;
use wgsl_parse::syntax::{
    DeclarationKind, Expression, GlobalDeclaration, TypeAlias, TypeExpression,
};

use crate::wgsl::syntax::{Declared, Edits, Names, Node, Tree, walk};

/// The longest text that replaces an alias. It also ends the expansion of aliases in a cycle.
const MAX_LENGTH: usize = 400;

struct Expander<'t, 'n> {
    tree: &'t Tree,
    names: &'n Names<'t>,
    /// The names of all parameters and local declarations.
    locals: HashSet<String>,
}

impl<'t> Expander<'t, '_> {
    fn alias_for(&self, name: &TypeExpression) -> Option<&'t TypeAlias> {
        match self.names.get(name)? {
            Declared::Global(GlobalDeclaration::TypeAlias(alias))
                if name.template_args.is_none() =>
            {
                Some(alias)
            }
            _ => None,
        }
    }

    /// Returns whether a name means the same wherever it is written. An override does not count,
    /// since each array type whose length is computed from one is a type of its own.
    fn is_portable(&self, name: &str) -> bool {
        let is_override = matches!(self.names.global(name),
            Some(GlobalDeclaration::Declaration(it)) if it.kind == DeclarationKind::Override);
        !is_override && !self.locals.contains(name)
    }

    /// Appends a type to `text`, without aliases. Gives nothing if they must stay.
    fn expand(&self, name: &TypeExpression, depth: usize, text: &mut String) -> Option<()> {
        (text.len() + depth < MAX_LENGTH).then_some(())?;
        if let Some(alias) = self.alias_for(name) {
            return self.expand(&alias.ty, depth + 1, text);
        }
        self.is_portable(&name.ident.name()).then_some(())?;
        text.push_str(&name.ident.name());
        let Some(arguments) = &name.template_args else {
            return Some(());
        };
        for (index, argument) in arguments.iter().enumerate() {
            text.push_str(if index == 0 { "<" } else { ", " });
            if let Expression::TypeOrIdentifier(inner) = argument.expression.node() {
                self.expand(inner, depth + 1, text)?;
                continue;
            }
            let (range, tokens) = (self.tree.range(&argument.expression), &self.tree.tokens);
            let words = &tokens.kinds[tokens.index_at(range.start)..tokens.index_at(range.end)];
            let is_bound = |it: &Token| matches!(it, Token::Ident(word) if !self.is_portable(word));
            (!words.iter().any(is_bound)).then_some(())?;
            text.push_str(&self.tree.text[range]);
        }
        text.push_str("> ");
        Some(())
    }
}

pub fn expand_uses(tree: &Tree, edits: &mut Edits) -> Result<(), String> {
    let globals = &tree.unit.global_declarations;
    if !globals
        .iter()
        .any(|it| matches!(it.node(), GlobalDeclaration::TypeAlias(_)))
    {
        return Ok(());
    }
    let (mut locals, mut uses) = (HashSet::new(), Vec::new());
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Local(name, _) => drop(locals.insert(name.to_string())),
            Node::Name(name) => uses.push(name),
            _ => {}
        }
        true
    });
    let names = Names::new(&tree.unit);
    let expander = Expander {
        tree,
        names: &names,
        locals,
    };
    let mut expansions = HashMap::new();
    for name in uses
        .into_iter()
        .filter(|it| expander.alias_for(it).is_some())
    {
        let expansion = expansions.entry(name.ident.to_string()).or_insert_with(|| {
            let mut text = String::new();
            expander.expand(name, 0, &mut text).map(|()| text)
        });
        if let Some(text) = expansion {
            edits.replace(tree.name_range(name), text.as_str());
        }
    }
    Ok(())
}
