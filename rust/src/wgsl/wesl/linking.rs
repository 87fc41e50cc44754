//! Finds the items that a main file reaches, and what each name in them refers to.
//!
//! Linking is lazy, as WESL specifies: a file is read only when one of its items is used. Libraries
//! rely on that, and import items that exist only under some conditions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use wgsl_parse::syntax::PathOrigin;

use super::conditions::Defines;
use super::module::{Address, Import, Kind, Module, Use};
use crate::wgsl::input::{Finder, MAIN_FILE};
use crate::wgsl::passes::respell;
use crate::wgsl::syntax::{Code, Range, Tokens};

/// The index of the main file's module.
pub const MAIN: usize = 0;

/// An ItemId is the index of a module, and of an item in it.
pub type ItemId = (usize, usize);

/// A Target is what a name refers to.
#[derive(Clone, PartialEq)]
pub enum Target {
    Item(ItemId),
    /// A value from `defines`, as an expression.
    Constant(String),
    /// Something of WGSL's own, or else an unknown name, which naga will report.
    Predeclared,
}

pub struct Linked {
    pub modules: Vec<Rc<Module>>,
    /// The items to compile, those of the main file first, each with a Target for each of its uses.
    pub items: Vec<(ItemId, Vec<Target>)>,
    /// The names by which the main file imports items.
    pub imported_as: HashMap<ItemId, String>,
}

/// A Miss is why a path leads to no item.
enum Miss {
    /// A message that is to be reported where the path is written.
    Absent(String),
    /// An error that has its place, in a file on the way.
    Fault(String),
}

struct Linker<'a> {
    finder: &'a Finder,
    defines: Defines<'a>,
    modules: Vec<Rc<Module>>,
    module_of_file: HashMap<usize, usize>,
    module_at: HashMap<Address, usize>,
    /// The items that have been reached, in order, and as a set.
    queue: Vec<ItemId>,
    reached: HashSet<ItemId>,
    reached_modules: HashSet<usize>,
}

impl Linker<'_> {
    fn module(&mut self, address: &Address) -> Result<usize, Miss> {
        if let Some(&known) = self.module_at.get(address) {
            return Ok(known);
        }
        let files = address.files();
        let others = (0..self.finder.folders).filter(|&it| it != address.folder);
        for folder in std::iter::once(address.folder).chain(others) {
            let found = files.iter().find_map(|it| self.finder.find(folder, it));
            let Some((file, code)) = found else { continue };
            if !self.module_of_file.contains_key(&file) {
                let tokens = Tokens::new(code.text());
                let address = Address {
                    folder,
                    ..address.clone()
                };
                let module = Module::read(address, respell(code, &tokens), &mut self.defines);
                self.modules.push(Rc::new(module.map_err(Miss::Fault)?));
                self.module_of_file.insert(file, self.modules.len() - 1);
            }
            let index = self.module_of_file[&file];
            self.module_at.insert(address.clone(), index);
            return Ok(index);
        }
        Err(Miss::Absent(format!(
            "there is no file '{}' or '{}' beside the shader, in 'includes' or in 'include_dirs'",
            files[0], files[1]
        )))
    }

    /// Finds the item at an address, following any imports that republish it.
    fn item(&mut self, address: &Address) -> Result<Target, Miss> {
        let mut address = address.clone();
        let mut seen = HashSet::new();
        loop {
            let Some(name) = address.segments.pop() else {
                return Err(Miss::Absent("this is a package, not an item".to_owned()));
            };
            let is_constant =
                address.segments.is_empty() && address.package.as_deref() == Some("constants");
            let index = match self.module(&address) {
                Err(Miss::Absent(_)) if is_constant => {
                    let value = self.defines.constant(&name);
                    return value.map(Target::Constant).map_err(Miss::Absent);
                }
                found => found?,
            };
            let module = &self.modules[index];
            if let Some(&item) = module.item_named.get(&name) {
                return Ok(Target::Item((index, item)));
            }
            let file = address.files().swap_remove(0);
            let path = file.trim_end_matches(".wesl").replace('/', "::");
            let problem = match module.imports.iter().find(|it| it.name == name) {
                None => format!("the module '{path}' declares no '{name}'"),
                Some(import) if !import.is_published => {
                    format!("the module '{path}' imports '{name}' without @publish")
                }
                Some(_) if !seen.insert((index, name.clone())) => {
                    format!("the imports of '{name}' form a cycle, and no module declares it")
                }
                Some(import) => {
                    address = import.address.clone();
                    continue;
                }
            };
            return Err(Miss::Absent(problem));
        }
    }

    fn resolve(&mut self, index: usize, used: &Use) -> Result<Target, String> {
        let module = self.modules[index].clone();
        let report = |miss, range: &Range| match miss {
            Miss::Absent(why) => {
                module.fault(range, &format!("cannot find '{}': {why}", used.name))
            }
            Miss::Fault(fault) => fault,
        };
        let imports_of = |name: &str| -> Vec<&Import> {
            module.imports.iter().filter(|it| it.name == name).collect()
        };
        let own = module.item_named.get(&used.name);
        let own = own.map(|&item| Target::Item((index, item)));

        // A name may be imported several times, or be declared as well, if only one item results.
        let (mut found, addresses): (_, Vec<(Address, &Range)>) = match &used.path {
            None => {
                let imports = imports_of(&used.name).into_iter();
                (
                    own,
                    imports.map(|it| (it.address.clone(), &it.range)).collect(),
                )
            }
            Some(path) => match &path.origin {
                PathOrigin::Relative(0) if path.components.is_empty() && own.is_some() => {
                    (own, Vec::new())
                }
                PathOrigin::Package(first) if !imports_of(first).is_empty() => {
                    let rest = || path.components.iter().chain([&used.name]);
                    let imports = imports_of(first).into_iter();
                    let whole = imports.map(|it| (it.address.clone().join(rest()), &used.range));
                    (None, whole.collect())
                }
                _ => {
                    let whole = module.address.follow(path).join([&used.name]);
                    (None, vec![(whole, &used.range)])
                }
            },
        };
        let mut failure = None;
        for (address, range) in addresses {
            match self.item(&address) {
                Ok(target) if found.as_ref().is_some_and(|it| *it != target) => {
                    let message = format!(
                        "'{}' already names another item. Import this one under another name, \
                         with 'as'",
                        used.name
                    );
                    return Err(module.fault(range, &message));
                }
                Ok(target) => found = Some(target),
                Err(Miss::Fault(fault)) => return Err(fault),
                Err(miss) => failure = failure.or(Some(report(miss, range))),
            }
        }
        match (found, failure) {
            (Some(target), _) => Ok(target),
            (None, Some(failure)) => Err(failure),
            (None, None) => Ok(Target::Predeclared),
        }
    }

    /// Adds an item to those that are compiled. The first of a module brings its assertions.
    fn reach(&mut self, id: ItemId) {
        if self.reached.insert(id) {
            self.queue.push(id);
        }
        if self.reached_modules.insert(id.0) {
            let module = self.modules[id.0].clone();
            for (index, item) in module.items.iter().enumerate() {
                if item.kind == Kind::Assertion {
                    self.reach((id.0, index));
                }
            }
        }
    }

    /// Returns the items that the main file imports, and adds its functions if it is a library.
    fn imports_of_main(&mut self) -> Result<HashMap<ItemId, String>, String> {
        let main = self.modules[MAIN].clone();
        // A file with no entry point is there for its functions, those that it imports included.
        let is_library = main.items.iter().all(|it| it.kind != Kind::EntryPoint);
        let uses = main.items.iter().flat_map(|it| &it.uses);
        let used: HashSet<_> = uses
            .filter(|it| it.path.is_none())
            .map(|it| &it.name)
            .collect();
        let mut names = HashMap::new();
        for import in &main.imports {
            if !is_library && !used.contains(&import.name) {
                continue;
            }
            match self.item(&import.address) {
                Ok(Target::Item(id)) if id.0 != MAIN => {
                    names.entry(id).or_insert_with(|| import.name.clone());
                    if let Kind::Function | Kind::EntryPoint = self.modules[id.0].items[id.1].kind {
                        self.reach(id);
                    }
                }
                Err(Miss::Fault(fault)) => return Err(fault),
                _ => {}
            }
        }
        Ok(names)
    }

    /// Refuses a define that nothing uses and that was probably meant as something else.
    fn check_defines(&self) -> Result<(), String> {
        let main = &self.modules[MAIN];
        for name in self.defines.unused() {
            if let Some(&item) = main.item_named.get(name) {
                let message = format!(
                    "'{name}' is in 'defines', but is no flag of an @if. To give it a value, \
                     declare it as an `override`, and put it in 'constants'"
                );
                return Err(main.fault(&main.items[item].name_range, &message));
            }
        }
        self.defines.check_spelling()
    }
}

pub fn link(
    main: Code,
    defines: &BTreeMap<String, String>,
    finder: &Finder,
) -> Result<Linked, String> {
    let mut defines = Defines::new(defines);
    // Only the depth of the main module's address matters, for `super`.
    let address = Address::default().join([&"main".to_owned()]);
    let main = Rc::new(Module::read(address, main, &mut defines)?);
    let queue: Vec<_> = (0..main.items.len()).map(|it| (MAIN, it)).collect();
    let mut linker = Linker {
        finder,
        defines,
        modules: vec![main],
        module_of_file: HashMap::from([(MAIN_FILE, MAIN)]),
        module_at: HashMap::new(),
        reached: queue.iter().copied().collect(),
        queue,
        reached_modules: HashSet::from([MAIN]),
    };
    let imported_as = linker.imports_of_main()?;

    let mut items = Vec::new();
    while let Some(&id) = linker.queue.get(items.len()) {
        let module = linker.modules[id.0].clone();
        let mut targets = Vec::new();
        for used in &module.items[id.1].uses {
            // A misspelt flag is the likely cause of an item that is missing.
            let target = linker.resolve(id.0, used);
            let target = target.or_else(|fault| linker.check_defines().and(Err(fault)))?;
            if let Target::Item(other) = target {
                linker.reach(other);
            }
            targets.push(target);
        }
        items.push((id, targets));
    }
    linker.check_defines()?;
    Ok(Linked {
        modules: linker.modules,
        items,
        imported_as,
    })
}
