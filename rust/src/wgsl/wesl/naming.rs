//! Gives each linked item a name of its own, and writes the items as one text.
//!
//! An item has a public name, by which the host binds or calls it. That is its name in the text
//! too, unless something there would be hidden by it or would hide it.

use naga::Module as NagaModule;
use std::collections::{BTreeSet, HashMap, HashSet};
use wgsl_types::idents::{RESERVED_WORDS, iter_builtin_idents};

use super::linking::{ItemId, Linked, MAIN, Target};
use super::module::{Item, Kind};
use crate::wgsl::syntax::{Code, Edits};

/// Renamed maps the names in a linked text to public names, where the two differ.
#[derive(Default)]
pub struct Renamed(HashMap<String, String>);

impl Renamed {
    /// Returns the name by which the host knows what the text calls `name`.
    pub fn public<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    /// Gives the resources, overrides and entry points of a module their public names.
    pub fn restore(&self, module: &mut NagaModule) {
        let variables = module.global_variables.iter_mut();
        let variables = variables.filter_map(|(_, it)| it.name.as_mut());
        let overrides = module.overrides.iter_mut();
        let overrides = overrides.filter_map(|(_, it)| it.name.as_mut());
        let entry_points = module.entry_points.iter_mut().map(|it| &mut it.name);
        for name in variables.chain(overrides).chain(entry_points) {
            *name = self.public(name).to_owned();
        }
    }
}

fn item(linked: &Linked, id: ItemId) -> &Item {
    &linked.modules[id.0].items[id.1]
}

/// Returns `name`, or else the first of `name_2`, `name_3` and so on that is free.
fn first_free(name: &str, is_free: impl Fn(&String) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    let mut names = std::iter::once(name.to_owned()).chain(numbered);
    names.find(is_free).unwrap_or_default()
}

/// Chooses the public names. The main file's items keep theirs, and so does any resource, override
/// or entry point whose name no other has. What the main file imports comes next, under the name
/// that it has there. Any other item whose name is in use has its module's path put before it.
fn public_names(linked: &Linked) -> Vec<(ItemId, String)> {
    let ids = linked.items.iter().map(|it| it.0);
    let ids: Vec<_> = ids
        .filter(|&id| !item(linked, id).name.is_empty())
        .collect();
    let is_for_host = |id| matches!(item(linked, id).kind, Kind::Bound | Kind::EntryPoint);
    let mut host_count: HashMap<&str, usize> = HashMap::new();
    for &id in ids.iter().filter(|&&id| is_for_host(id)) {
        *host_count.entry(&item(linked, id).name).or_default() += 1;
    }
    let own = |id| Some(item(linked, id).name.clone());
    let rules: [&dyn Fn(ItemId) -> Option<String>; 5] = [
        &|id| own(id).filter(|_| id.0 == MAIN && (is_for_host(id) || is_function(linked, id))),
        &|id| own(id).filter(|it| is_for_host(id) && host_count[it.as_str()] == 1),
        &|id| own(id).filter(|_| id.0 == MAIN),
        &|id| linked.imported_as.get(&id).cloned(),
        // Generated code must still find WGSL's own functions and types.
        &|id| own(id).filter(|it| !is_for_host(id) && !is_predeclared(it)),
    ];

    let (mut names, mut taken, mut rest) = (Vec::new(), HashSet::new(), ids);
    for rule in rules {
        rest.retain(|&id| match rule(id) {
            Some(name) if taken.insert(name.clone()) => {
                names.push((id, name));
                false
            }
            _ => true,
        });
    }
    for id in rest {
        let address = &linked.modules[id.0].address;
        let path = address.package.iter().chain(&address.segments);
        let path = path
            .filter(|it| *it != "..")
            .chain([&item(linked, id).name]);
        let qualified = path.cloned().collect::<Vec<_>>().join("_");
        let name = first_free(&qualified, |it| !taken.contains(it) && !is_predeclared(it));
        taken.insert(name.clone());
        names.push((id, name));
    }
    names
}

fn is_function(linked: &Linked, id: ItemId) -> bool {
    item(linked, id).kind == Kind::Function
}

fn is_predeclared(name: &str) -> bool {
    iter_builtin_idents().any(|it| it == name)
}

/// Chooses the names in the text.
fn text_names(linked: &Linked, public: &[(ItemId, String)]) -> HashMap<ItemId, String> {
    // A name is unfit if it would hide something predeclared that any module uses, or if a local
    // declaration could hide it where the item is used under another spelling.
    let mut predeclared: HashSet<&str> = RESERVED_WORDS.iter().copied().collect();
    let mut users: HashMap<ItemId, Vec<(&Item, Option<&str>)>> = HashMap::new();
    for (id, targets) in &linked.items {
        let user = item(linked, *id);
        for (used, target) in user.uses.iter().zip(targets) {
            match target {
                Target::Item(other) => {
                    let spelling = used.path.is_none().then_some(used.name.as_str());
                    users.entry(*other).or_default().push((user, spelling));
                }
                Target::Predeclared => drop(predeclared.insert(&used.name)),
                Target::Constant(_) => {}
            }
        }
    }
    let mut taken: HashSet<String> = public.iter().map(|it| it.1.clone()).collect();
    let mut names = HashMap::new();
    for (id, wanted) in public {
        let name = first_free(wanted, |name| {
            let mut users = users.get(id).into_iter().flatten();
            (name == wanted || !taken.contains(name))
                && !predeclared.contains(name.as_str())
                && users.all(|(user, it)| *it == Some(name) || !user.locals.contains(name))
        });
        taken.insert(name.clone());
        names.insert(*id, name);
    }
    names
}

pub fn write(linked: &Linked) -> (Code, Renamed) {
    let public = public_names(linked);
    let names = text_names(linked, &public);

    let mut code = Code::default();
    let modules = linked.items.iter().map(|it| it.0.0).chain([MAIN]);
    for index in modules.collect::<BTreeSet<_>>() {
        let module = &linked.modules[index];
        // The `diagnostic` directives of two files might contradict each other.
        for (range, _) in module.directives.iter().filter(|it| index == MAIN || !it.1) {
            code.append_copy(&module.code, range.clone());
            code.append_generated("\n");
        }
    }
    for (id, targets) in &linked.items {
        let item = item(linked, *id);
        let mut edits = Edits::default();
        if let Some(name) = names.get(id).filter(|it| **it != item.name) {
            edits.replace(item.name_range.clone(), name);
        }
        for (used, target) in item.uses.iter().zip(targets) {
            let text = match target {
                Target::Item(other) => &names[other],
                Target::Constant(value) => value,
                Target::Predeclared => continue,
            };
            if used.path.is_some() || *text != used.name {
                edits.replace(used.range.clone(), text);
            }
        }
        code.append(&edits.apply_within(&linked.modules[id.0].code, item.range.clone()));
        code.append_generated("\n");
    }
    let pairs = public.into_iter().map(|(id, it)| (names[&id].clone(), it));
    (code, Renamed(pairs.filter(|it| it.0 != it.1).collect()))
}
