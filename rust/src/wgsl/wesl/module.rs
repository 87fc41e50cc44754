//! What the linker needs to know of one file: its imports, its declarations and the names in them.

use std::collections::{HashMap, HashSet};
use wgsl_parse::SyntaxNode;
use wgsl_parse::lexer::Token;
use wgsl_parse::syntax::{
    AddressSpace, Attribute, DeclarationKind, GlobalDeclaration, GlobalDirective, ImportContent,
    ModulePath, PathOrigin,
};

use super::conditions::{self, Defines};
use crate::wgsl::syntax::{Code, Declared, Names, Node, Range, Tree, fault_at, walk};

/// An Address is the whole path of a module or of an item.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Address {
    /// The folder to search first.
    pub folder: usize,
    /// The name of its package, or nothing for that of the main file.
    pub package: Option<String>,
    /// The rest of the path. It starts with `..` where `super` has left the main file's folder.
    pub segments: Vec<String>,
}

impl Address {
    pub fn join<'a>(mut self, segments: impl IntoIterator<Item = &'a String>) -> Self {
        self.segments.extend(segments.into_iter().cloned());
        self
    }

    fn of_package(name: &str) -> Self {
        Self {
            package: Some(name.to_owned()),
            ..Self::default()
        }
    }

    /// Returns the address that a path has when it is written in the module at this address.
    pub fn follow(&self, path: &ModulePath) -> Self {
        let mut start = self.clone();
        match &path.origin {
            PathOrigin::Absolute => start.segments.clear(),
            PathOrigin::Package(name) => start = Self::of_package(name),
            PathOrigin::Relative(levels) => {
                for _ in 0..*levels {
                    if start.segments.pop_if(|it| it != "..").is_none() {
                        start.segments.push("..".to_owned());
                    }
                }
            }
        }
        start.join(&path.components)
    }

    /// Returns the paths that a module's file may have within a folder, in the order of preference.
    pub fn files(&self) -> Vec<String> {
        let parts = self.package.iter().chain(&self.segments);
        let path = parts.map(String::as_str).collect::<Vec<_>>().join("/");
        let stems = match self.segments.last().map(String::as_str) {
            None if path.is_empty() => vec!["package".to_owned(), "lib".to_owned()],
            None => vec![
                path.clone(),
                format!("{path}/package"),
                format!("{path}/lib"),
            ],
            Some("..") => vec![format!("{path}/package"), format!("{path}/lib")],
            Some(_) => vec![path],
        };
        let both = |stem| [format!("{stem}.wesl"), format!("{stem}.wgsl")];
        stems.into_iter().flat_map(both).collect()
    }
}

pub struct Import {
    /// The name by which the importing module knows it.
    pub name: String,
    pub address: Address,
    pub range: Range,
    /// Whether it has `@publish`, so that other modules may import it from this one.
    pub is_published: bool,
}

/// A Use is an occurrence of a name that is not a local one.
pub struct Use {
    pub path: Option<ModulePath>,
    pub name: String,
    pub range: Range,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    EntryPoint,
    /// A resource or an override, which the host finds by its name.
    Bound,
    Assertion,
    Other,
}

/// An Item is a declaration at module scope.
pub struct Item {
    pub kind: Kind,
    /// Empty for an assertion.
    pub name: String,
    pub name_range: Range,
    pub range: Range,
    pub uses: Vec<Use>,
    /// The names of its parameters and local declarations.
    pub locals: HashSet<String>,
}

pub struct Module {
    pub address: Address,
    /// The text after its conditions, to which all the ranges refer.
    pub code: Code,
    pub imports: Vec<Import>,
    /// The range of each directive, and whether it is a `diagnostic`.
    pub directives: Vec<(Range, bool)>,
    pub items: Vec<Item>,
    pub item_named: HashMap<String, usize>,
}

fn kind_of(declaration: &GlobalDeclaration) -> Kind {
    match declaration {
        GlobalDeclaration::Function(it) if it.attributes.iter().any(|it| it.is_entry_point()) => {
            Kind::EntryPoint
        }
        GlobalDeclaration::Function(_) => Kind::Function,
        GlobalDeclaration::Declaration(it) => match it.kind {
            DeclarationKind::Var(Some((AddressSpace::Private | AddressSpace::Workgroup, _))) => {
                Kind::Other
            }
            DeclarationKind::Var(_) | DeclarationKind::Override => Kind::Bound,
            _ => Kind::Other,
        },
        GlobalDeclaration::ConstAssert(_) => Kind::Assertion,
        _ => Kind::Other,
    }
}

fn items_of(tree: &Tree) -> Vec<Item> {
    let names = Names::new(&tree.unit);
    let mut items: Vec<Item> = Vec::new();
    walk(&tree.unit, &mut |node| {
        match (node, items.last_mut()) {
            (Node::Global(global), _) => {
                let name = global.ident();
                items.push(Item {
                    kind: kind_of(global),
                    name: name.as_ref().map(ToString::to_string).unwrap_or_default(),
                    name_range: name.map_or(0..0, |it| tree.identifier_range(&it)),
                    range: global.span().range(),
                    uses: Vec::new(),
                    locals: HashSet::new(),
                });
                return !matches!(global.node(), GlobalDeclaration::Compound(_));
            }
            (Node::Local(name, _), Some(item)) => {
                item.locals.insert(name.to_string());
            }
            (Node::Name(name), Some(item)) => {
                if let None | Some(Declared::Global(_)) = names.get(name) {
                    item.uses.push(Use {
                        path: name.path.clone(),
                        name: name.ident.to_string(),
                        range: tree.name_range(name),
                    });
                }
            }
            _ => {}
        }
        true
    });
    items
}

/// Lists the items of an import. `base` is the path before them, if there is any yet.
fn flatten(
    content: &ImportContent,
    base: Option<Address>,
    found: &mut dyn FnMut(&wgsl_parse::syntax::ImportItem, Address),
) {
    let extend = |base: Option<Address>, name: &String| match base {
        Some(base) => Some(base.join([name])),
        None => Some(Address::of_package(name)),
    };
    match content {
        ImportContent::Item(item) => {
            found(item, extend(base, &item.ident.name()).unwrap_or_default());
        }
        ImportContent::Collection(imports) => {
            for import in imports {
                let base = import.path.iter().fold(base.clone(), extend);
                flatten(&import.content, base, found);
            }
        }
    }
}

impl Module {
    pub fn read(address: Address, code: Code, defines: &mut Defines) -> Result<Self, String> {
        let (code, tree) = conditions::apply(code, defines)?;

        // The imports and the directives have no spans, but each ends at a semicolon.
        let mut next = 0;
        let mut next_range = || {
            let first = next;
            next = tree.tokens.find(first, &Token::SymSemicolon) + 1;
            tree.tokens.range(first, next - 1)
        };
        let mut imports = Vec::new();
        for statement in &tree.unit.imports {
            let whole = next_range();
            let base = statement.path.as_ref().map(|it| address.follow(it));
            let mut attributes = statement.attributes.iter();
            let is_published = attributes.any(|it| *it.node() == Attribute::Publish);
            flatten(&statement.content, base, &mut |item, address| {
                let range = tree.identifier_range(&item.ident);
                imports.push(Import {
                    name: item.rename.as_ref().unwrap_or(&item.ident).to_string(),
                    address,
                    range: if range.is_empty() {
                        whole.clone()
                    } else {
                        range
                    },
                    is_published,
                });
            });
        }
        let directives = tree.unit.global_directives.iter();
        let directives = directives
            .map(|it| (next_range(), matches!(it, GlobalDirective::Diagnostic(_))))
            .collect();

        let items = items_of(&tree);
        let mut item_named = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            if !item.name.is_empty() && item_named.insert(item.name.clone(), index).is_some() {
                let message = format!("redefinition of `{}`", item.name);
                return Err(code.locate(fault_at(item.name_range.clone(), &message)));
            }
        }
        Ok(Self {
            address,
            code,
            imports,
            directives,
            items,
            item_named,
        })
    }

    /// Makes an error about a range of this module, with its place.
    pub fn fault(&self, range: &Range, message: &str) -> String {
        self.code.locate(fault_at(range.clone(), message))
    }
}
