//! Lets functions take pointers of every address space, and pointers to members and elements.
//!
//! naga, like SPIR-V without variable pointers, can pass only a pointer to a whole `function` or
//! `private` variable. But in WGSL every pointer is a known variable with a known path into it, of
//! which only the indices vary. So a function gets an *instance* for each combination of paths that
//! it is called with. The instance takes the indices as arguments, and follows the path itself:
//!
//!     bump(&cells[i].count)    becomes    bump(i),  in which  *p  is  cells[i].count
//!
//! Every access then names its variable, which is what index guards, reflection and large bindings
//! need. Calls that differ only in indices share an instance, constant indices included.
//!
//! A texture or a sampler is passed in the same way, as if it were a pointer to its variable. naga
//! cannot store to a texture that is a parameter, nor pass an element of a binding array.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Arena, Expression, Function, FunctionArgument, GlobalVariable, Handle, Literal,
    MemoryDecorations, Module, ResourceBinding, Scalar, Span, Statement, Type, TypeInner,
};
use std::collections::{HashMap, HashSet};

use super::operands::{Operand, for_each_statement};
use super::rebuild::Builder;
use super::views::{Views, has_buffers};
use super::words::Routines;
use super::{Fault, add_type};

/// The limit on the expressions in the second and later instances of all functions.
const MAX_COPIED_EXPRESSIONS: usize = 1 << 20;

/// The variable that a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    /// A variable that the instance names.
    Global(Handle<GlobalVariable>),
    /// A `function` or `private` variable, which the instance gets as a pointer of this type.
    Passed(Handle<Type>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// A member of a struct, or a resource of a binding array. A constant index into the latter is
    /// not passed, since indexing with a variable needs a feature of the device.
    Fixed(u32),
    /// An element or a column, whose index the instance gets as an argument of this type.
    Passed(Scalar),
}

/// A Path is all that an instance knows of a pointer that it is given.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Path {
    root: Root,
    steps: Vec<Step>,
}

/// An instance is identified by its function, and a Path for each parameter that is a pointer.
type Key = (Handle<Function>, Vec<Option<Path>>);

/// The state of the pass. `module.functions` collects the instances, each after its callees.
struct Instances<'a> {
    module: &'a mut Module,
    originals: &'a Arena<Function>,
    made: HashMap<Key, Handle<Function>>,
    instantiated: HashSet<Handle<Function>>,
    copied_expressions: usize,
    /// The pass for buffer views, if the module has any. It needs to know each pointer's variable.
    views: Option<Views>,
}

fn is_passed_whole(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::Function | AddressSpace::Private)
}

/// Returns the type and the address space of what a parameter refers to, unless it is a plain value.
fn referent(module: &Module, parameter: &FunctionArgument) -> Option<(Handle<Type>, AddressSpace)> {
    match module.types[parameter.ty].inner {
        TypeInner::Pointer { base, space } => Some((base, space)),
        TypeInner::Image { .. } | TypeInner::Sampler { .. } | TypeInner::BindingArray { .. } => {
            Some((parameter.ty, AddressSpace::Handle))
        }
        _ => None,
    }
}

/// Checks the number of a call's arguments. naga's parser has checked their types.
fn check_count(callee: &Function, given: usize, span: Span) -> Result<(), Fault> {
    let wanted = callee.arguments.len();
    if given == wanted {
        return Ok(());
    }
    let name = callee.name.as_deref().unwrap_or_default();
    let plural = if wanted == 1 { "" } else { "s" };
    let message = format!("'{name}' takes {wanted} argument{plural}, but is given {given}");
    Err(Fault { message, span })
}

impl Instances<'_> {
    /// Replaces a function's pointer parameters with the roots and indices of their paths.
    fn follow_paths(
        &mut self,
        function: &mut Function,
        paths: &[Option<Path>],
    ) -> Result<(), Fault> {
        let mut code = Builder::default();
        let mut parameters = Vec::new();
        let mut values = Vec::new();
        for (parameter, path) in function.arguments.iter().zip(paths) {
            let mut receive = |code: &mut Builder, parameter| {
                parameters.push(parameter);
                code.add(Expression::FunctionArgument(parameters.len() as u32 - 1))
            };
            let typed = |ty| FunctionArgument {
                ty,
                ..parameter.clone()
            };
            let mut base = match path.as_ref().map(|it| it.root) {
                None => receive(&mut code, parameter.clone()),
                Some(Root::Passed(ty)) => receive(&mut code, typed(ty)),
                Some(Root::Global(variable)) => code.add(Expression::GlobalVariable(variable)),
            };
            for step in path.iter().flat_map(|it| &it.steps) {
                let access = match *step {
                    Step::Fixed(index) => Expression::AccessIndex { base, index },
                    Step::Passed(scalar) => {
                        let ty = add_type(self.module, TypeInner::Scalar(scalar));
                        let index = receive(&mut code, typed(ty));
                        Expression::Access { base, index }
                    }
                };
                base = code.add(access);
            }
            values.push(base);
        }
        function.arguments = parameters;
        code.rebuild(function, &mut |code, expression| match expression {
            Expression::FunctionArgument(index) => Ok(values[index as usize]),
            other => Ok(code.add(other)),
        })
    }

    /// Traces a pointer to its variable. Appends to `passed` the arguments that an instance needs.
    fn trace(
        &mut self,
        pointer: Operand,
        expressions: &mut Arena<Expression>,
        types: &Typifier,
        passed: &mut Vec<Operand>,
    ) -> Path {
        let (mut path, step) = match expressions[pointer] {
            Expression::Access { base, index } => {
                let path = self.trace(base, expressions, types, passed);
                passed.push(index);
                // The validator reports an index of a wrong type in the caller.
                let scalar = types.get(index, &self.module.types).scalar();
                (path, Step::Passed(scalar.unwrap_or(Scalar::U32)))
            }
            Expression::AccessIndex { base, index } => {
                let path = self.trace(base, expressions, types, passed);
                let all = &self.module.types;
                let whole = match types.get(base, all) {
                    TypeInner::Pointer { base, .. } => &all[*base].inner,
                    other => other,
                };
                if let TypeInner::Struct { .. } | TypeInner::BindingArray { .. } = whole {
                    (path, Step::Fixed(index))
                } else {
                    let span = expressions.get_span(pointer);
                    passed.push(expressions.append(Expression::Literal(Literal::U32(index)), span));
                    (path, Step::Passed(Scalar::U32))
                }
            }
            Expression::GlobalVariable(variable)
                if !is_passed_whole(self.module.global_variables[variable].space) =>
            {
                return Path {
                    root: Root::Global(variable),
                    steps: Vec::new(),
                };
            }
            _ => {
                passed.push(pointer);
                let ty = types.get(pointer, &self.module.types).clone();
                return Path {
                    root: Root::Passed(add_type(self.module, ty)),
                    steps: Vec::new(),
                };
            }
        };
        path.steps.push(step);
        path
    }

    /// Makes each call in a function go to an instance.
    fn redirect_calls(&mut self, function: &mut Function) -> Result<(), Fault> {
        let originals = self.originals;
        let mut types = Typifier::new();
        if let Some((last, _)) = function.expressions.iter().next_back() {
            let (locals, parameters) = (&function.local_variables, &function.arguments);
            let mut context = ResolveContext::with_locals(self.module, locals, parameters);
            context.functions = originals;
            types
                .grow(last, &function.expressions, &context)
                .map_err(|error| Fault {
                    message: error.to_string(),
                    span: Span::UNDEFINED,
                })?;
        }
        let expressions = &mut function.expressions;
        for_each_statement(&mut function.body, &mut |statement, span| {
            let Statement::Call {
                function: callee,
                arguments,
                result,
            } = statement
            else {
                return Ok(());
            };
            let original = &originals[*callee];
            check_count(original, arguments.len(), span)?;
            let mut paths = Vec::new();
            for (parameter, argument) in original.arguments.iter().zip(std::mem::take(arguments)) {
                if referent(self.module, parameter).is_none() {
                    arguments.push(argument);
                    paths.push(None);
                    continue;
                }
                let mut path = self.trace(argument, expressions, &types, arguments);
                if let (Root::Global(variable), Some(views)) = (&mut path.root, &mut self.views) {
                    *variable = views.convert(self.module, *variable, parameter.ty, span)?;
                }
                paths.push(Some(path));
            }
            *callee = self.instance((*callee, paths))?;
            if let Some(result) = *result {
                expressions[result] = Expression::CallResult(*callee);
            }
            Ok(())
        })
    }

    /// Finishes a function whose own pointer parameters have been replaced.
    fn complete(&mut self, function: &mut Function) -> Result<(), Fault> {
        if let Some(views) = &mut self.views {
            views.bind(self.module, &mut function.expressions)?;
        }
        self.redirect_calls(function)?;
        match &mut self.views {
            Some(views) => views.lower(self.module, function),
            None => Ok(()),
        }
    }

    /// Returns the instance of one of the functions in `views.wgsl`.
    fn routine(&mut self, name: &str) -> Result<Handle<Function>, Fault> {
        let name = Some(format!("pumice_buffer_{name}"));
        let found = self.originals.iter().find(|(_, it)| it.name == name);
        let (handle, function) = found.expect("a shader with buffers has their routines");
        self.instance((handle, vec![None; function.arguments.len()]))
    }

    fn instance(&mut self, key: Key) -> Result<Handle<Function>, Fault> {
        if let Some(&known) = self.made.get(&key) {
            return Ok(known);
        }
        let (original, paths) = &key;
        let mut function = self.originals[*original].clone();
        let span = self.originals.get_span(*original);
        if !self.instantiated.insert(*original) {
            self.copied_expressions += function.expressions.len();
        }
        if self.copied_expressions > MAX_COPIED_EXPRESSIONS {
            let message = format!(
                "'{}' is called with pointers to too many combinations of variables and members, \
                 each of which needs a copy of it. Pass values, or make the variables elements of \
                 one array",
                function.name.unwrap_or_default()
            );
            return Err(Fault { message, span });
        }
        if paths.iter().any(Option::is_some) {
            self.follow_paths(&mut function, paths)?;
        }
        self.complete(&mut function)?;
        let handle = self.module.functions.append(function, span);
        self.made.insert(key, handle);
        Ok(handle)
    }

    /// Returns a path for a parameter of a function that nothing calls. It makes up a variable, if
    /// the pointer is not one that can be passed.
    fn imagined_path(&mut self, parameter: &FunctionArgument) -> Option<Path> {
        let (base, space) = referent(self.module, parameter)?;
        let root = if is_passed_whole(space) {
            Root::Passed(parameter.ty)
        } else {
            let is_bound = matches!(
                space,
                AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Handle
            );
            let variable = GlobalVariable {
                name: parameter.name.clone(),
                space,
                binding: is_bound.then_some(ResourceBinding {
                    group: 0,
                    binding: 0,
                }),
                ty: base,
                init: None,
                memory_decorations: MemoryDecorations::empty(),
            };
            let span = self.module.types.get_span(parameter.ty);
            Root::Global(self.module.global_variables.append(variable, span))
        };
        Some(Path {
            root,
            steps: Vec::new(),
        })
    }

    /// Makes an instance of each function that has none and is `wanted`, so that it is validated.
    /// That is asked of each pointer's address space, and of whether its pointee has a size.
    /// Returns whether any function is left without one.
    fn add_uncalled(&mut self, wanted: fn(AddressSpace, bool) -> bool) -> Result<bool, Fault> {
        let originals = self.originals;
        for (handle, function) in originals.iter().rev() {
            let types = &self.module.types;
            let parameters = function.arguments.iter();
            let is_wanted = parameters
                .filter_map(|it| referent(self.module, it))
                .all(|(ty, space)| wanted(space, !types[ty].inner.is_dynamically_sized(types)));
            if is_wanted && !self.instantiated.contains(&handle) {
                let paths = function.arguments.iter().map(|it| self.imagined_path(it));
                let key = (handle, paths.collect());
                self.instance(key)?;
            }
        }
        Ok(self.instantiated.len() < originals.len())
    }
}

/// Replaces a module's functions with their instances.
///
/// A function that takes a texture, a sampler, or a pointer to a buffer or to workgroup memory has
/// no instance if nothing calls it. If there is any such, this returns a copy of the module in which
/// it has one for a made-up variable, for the caller to validate.
pub fn instantiate_functions(module: &mut Module) -> Result<Option<Module>, Fault> {
    let is_pointer = |it: &FunctionArgument| referent(module, it).is_some();
    let takes_pointer = |(_, it): (_, &Function)| it.arguments.iter().any(is_pointer);
    if !module.functions.iter().any(takes_pointer) && !has_buffers(module) {
        return Ok(None);
    }
    let originals = module.functions.take();
    let mut entry_points = std::mem::take(&mut module.entry_points);
    let mut instances = Instances {
        module,
        originals: &originals,
        made: HashMap::new(),
        instantiated: HashSet::new(),
        copied_expressions: 0,
        views: None,
    };
    if has_buffers(instances.module) {
        let routines = Routines {
            length: instances.routine("length")?,
            room: instances.routine("room")?,
            count: instances.routine("count")?,
            element: instances.routine("element")?,
            word: instances.routine("word")?,
        };
        instances.views = Some(Views::new(instances.module, routines));
    }
    for entry in &mut entry_points {
        instances.complete(&mut entry.function)?;
    }
    instances.module.entry_points = entry_points;
    let mut with_uncalled = None;
    if instances.add_uncalled(|space, _| is_passed_whole(space))? {
        let real = instances.module.clone();
        // Outside storage, only a view can be without a size, and no variable can stand for that.
        instances.add_uncalled(|space, is_sized| {
            is_sized || matches!(space, AddressSpace::Storage { .. })
        })?;
        with_uncalled = Some(std::mem::replace(instances.module, real));
    }
    if let Some(views) = instances.views {
        with_uncalled
            .iter_mut()
            .chain([module])
            .for_each(|it| views.finish(it));
    }
    Ok(with_uncalled)
}
