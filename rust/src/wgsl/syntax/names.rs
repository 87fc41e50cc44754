//! Finds the declaration that each name refers to, by WGSL's rules of scope.

use std::collections::HashMap;
use wgsl_parse::SyntaxNode;
use wgsl_parse::syntax::{
    Declaration, Expression, FormalParameter, GlobalDeclaration, TranslationUnit, TypeExpression,
};

use super::{Node, walk};

/// Declared is the declaration of a name.
#[derive(Clone, Copy)]
pub enum Declared<'t> {
    Global(&'t GlobalDeclaration),
    Parameter(&'t FormalParameter),
    Local(&'t Declaration),
}

/// Names maps each use of a name in a tree to its declaration.
pub struct Names<'t> {
    globals: HashMap<String, &'t GlobalDeclaration>,
    locals: HashMap<*const TypeExpression, Declared<'t>>,
}

impl<'t> Names<'t> {
    pub fn new(unit: &'t TranslationUnit) -> Self {
        let globals = unit.global_declarations.iter().map(|it| it.node());
        let globals = globals.filter_map(|it| Some((it.ident()?.to_string(), it)));
        let mut locals = HashMap::new();
        // The declarations of each name that are in scope, and the names that each scope declares.
        let mut visible: HashMap<String, Vec<Declared>> = HashMap::new();
        let mut scopes: Vec<Vec<String>> = Vec::new();
        walk(unit, &mut |node| {
            match node {
                Node::OpenScope => scopes.push(Vec::new()),
                Node::CloseScope => {
                    for name in scopes.pop().into_iter().flatten() {
                        visible.entry(name).or_default().pop();
                    }
                }
                Node::Local(name, declared) => {
                    visible.entry(name.to_string()).or_default().push(declared);
                    if let Some(scope) = scopes.last_mut() {
                        scope.push(name.to_string());
                    }
                }
                Node::Name(name) if name.path.is_none() => {
                    let found = visible.get(&*name.ident.name());
                    if let Some(declared) = found.and_then(|it| it.last()) {
                        locals.insert(std::ptr::from_ref(name), *declared);
                    }
                }
                _ => {}
            }
            true
        });
        Self {
            globals: globals.collect(),
            locals,
        }
    }

    /// Returns the declaration for a name in the tree, or nothing if it is predeclared or unknown.
    pub fn get(&self, name: &TypeExpression) -> Option<Declared<'t>> {
        let local = self.locals.get(&std::ptr::from_ref(name)).copied();
        local.or_else(|| self.global(&name.ident.name()).map(Declared::Global))
    }

    pub fn global(&self, name: &str) -> Option<&'t GlobalDeclaration> {
        self.globals.get(name).copied()
    }

    /// Follows aliases to a predeclared type. Gives nothing for a struct, or for a cycle.
    pub fn predeclared_type(&self, mut name: &'t TypeExpression) -> Option<&'t TypeExpression> {
        for _ in 0..=self.globals.len() {
            match self.get(name) {
                None => return Some(name),
                Some(Declared::Global(GlobalDeclaration::TypeAlias(alias))) => name = &alias.ty,
                Some(_) => break,
            }
        }
        None
    }

    /// Returns the predeclared type that one argument of a template list names.
    pub fn template_argument(
        &self,
        name: &'t TypeExpression,
        index: usize,
    ) -> Option<&'t TypeExpression> {
        match name.template_args.as_ref()?.get(index)?.expression.node() {
            Expression::TypeOrIdentifier(argument) => self.predeclared_type(argument),
            _ => None,
        }
    }
}
