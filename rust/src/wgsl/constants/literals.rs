//! Writes constant values as WGSL, in forms that naga reads exactly.

use naga::Scalar;
use naga::common::wgsl::TryToWgsl;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::numeric::{Number, Numeric, Shape, limits};
use super::tables;
use super::value::{LONGEST_CONSTRUCTOR, Split, Type, Value};
use crate::wgsl::ir::HIDDEN_PREFIX;
use crate::wgsl::syntax::{Node, Tree, walk};

/// The text of a value, or else the predeclared name that it needs and the shader has taken.
type Written = Result<String, String>;

/// A Writer makes the text of values. Arrays and structs become constants at module scope, where
/// naga does not copy them. So does a value whose type a local name may hide.
pub struct Writer {
    /// The names that the shader declares at module scope, and those in any of its functions.
    globals: HashSet<String>,
    locals: HashSet<String>,
    /// The names of the new declarations, by their initializers or their whole text.
    hoisted: HashMap<String, String>,
    /// The new declarations, which the caller must add to the shader.
    pub declarations: Vec<String>,
    /// Whether the values are for places outside functions.
    pub at_module_scope: bool,
}

impl Writer {
    pub fn new(tree: &Tree) -> Self {
        use wgsl_parse::SyntaxNode;
        let (mut globals, mut locals) = (HashSet::new(), HashSet::new());
        walk(&tree.unit, &mut |node| {
            match node {
                Node::Global(it) => globals.extend(it.node().ident().map(|name| name.to_string())),
                Node::Local(name, _) => locals.extend([name.to_string()]),
                _ => {}
            }
            !matches!(node, Node::Expression(_))
        });
        Self {
            globals,
            locals,
            hoisted: HashMap::new(),
            declarations: Vec::new(),
            at_module_scope: true,
        }
    }

    pub fn predeclared(&self, name: impl Into<String>) -> Written {
        let name = name.into();
        match self.globals.contains(&name) || (!self.at_module_scope && self.locals.contains(&name))
        {
            true => Err(name),
            false => Ok(name),
        }
    }

    /// Returns a primary expression, which can stand wherever the original did.
    pub fn expression(&mut self, value: &Value) -> Written {
        let ty = value.ty();
        if ty.holds_split() {
            return self.value(value);
        }
        if let Value::Numeric(numeric) = value
            && let Ok(text) = self.numeric(numeric)
        {
            return Ok(format!("({text})"));
        }
        let was_at_module_scope = std::mem::replace(&mut self.at_module_scope, true);
        let initializer = self.value(value);
        self.at_module_scope = was_at_module_scope;
        Ok(self.hoist(initializer?))
    }

    /// At module scope, naga leaves unevaluated only what depends on an override. Such a call is
    /// evaluated later, by `evaluate_overrides`.
    fn depending_on_an_override(&mut self, value: &str) -> Written {
        let name = format!("{HIDDEN_PREFIX}true");
        self.declare(format!("override {name} = true;"), &name);
        let select = self.predeclared("select")?;
        Ok(format!("{select}({value}, {value}, {name})"))
    }

    /// Adds a declaration unless it has been added before.
    fn declare(&mut self, declaration: String, name: &str) {
        if let Entry::Vacant(entry) = self.hoisted.entry(declaration) {
            self.declarations.push(entry.key().clone());
            entry.insert(name.to_owned());
        }
    }

    fn hoist(&mut self, initializer: String) -> String {
        let name = format!("pumice_constant_{}", self.hoisted.len());
        let declare = |initializer: &String| {
            self.declarations
                .push(format!("const {name} = {initializer};"));
            name
        };
        self.hoisted
            .entry(initializer)
            .or_insert_with_key(declare)
            .clone()
    }

    fn value(&mut self, value: &Value) -> Written {
        let (ty, parts) = match value {
            Value::Numeric(numeric) => return self.numeric(numeric),
            // Only a call gives a value of these types. In a function, naga leaves it to the
            // device.
            Value::Split(split, argument) => {
                let function = self.predeclared(match split {
                    Split::Frexp => "frexp",
                    Split::Modf => "modf",
                })?;
                let mut argument = self.numeric(argument)?;
                if self.at_module_scope {
                    argument = self.depending_on_an_override(&argument)?;
                }
                return Ok(format!("{function}({argument})"));
            }
            Value::Composite(ty, parts) => (ty, parts),
        };
        let parts = parts.iter().map(|it| self.value(it));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let constructor = match ty {
            Type::Struct(structure) => structure.name.clone(),
            _ => self.predeclared("array")?,
        };
        let construct = |parts: &[String]| format!("{constructor}({})", parts.join(", "));
        if !ty.is_table() {
            return Ok(construct(&parts));
        }
        let pieces = parts.chunks(LONGEST_CONSTRUCTOR);
        let pieces: Vec<_> = pieces.map(|it| self.hoist(construct(it))).collect();
        let (name, declaration) = tables::declare(&self.type_name(ty)?, &pieces);
        self.declare(declaration, &name);
        Ok(name)
    }

    fn type_name(&self, ty: &Type) -> Written {
        Ok(match ty {
            &Type::Numeric(scalar, shape) | &Type::Split(_, scalar, shape) => {
                let scalar = self.predeclared(scalar.to_wgsl_for_diagnostics())?;
                match self.constructor(shape) {
                    Some(constructor) => format!("{}<{scalar}>", constructor?),
                    None => scalar,
                }
            }
            Type::Array(element, count) => format!("array<{}, {count}>", self.type_name(element)?),
            Type::Struct(structure) => structure.name.clone(),
        })
    }

    fn constructor(&self, shape: Shape) -> Option<Written> {
        Some(self.predeclared(match shape {
            Shape::Scalar => return None,
            Shape::Vector(size) => format!("vec{size}"),
            Shape::Matrix { columns, rows } => format!("mat{columns}x{rows}"),
        }))
    }

    fn numeric(&self, numeric: &Numeric) -> Written {
        let items = numeric.items.iter();
        let items = items.map(|&it| self.number(numeric.scalar, it));
        let items = items.collect::<Result<Vec<_>, _>>()?.join(", ");
        match self.constructor(numeric.shape) {
            Some(constructor) => Ok(format!("{}({items})", constructor?)),
            None => Ok(items),
        }
    }

    fn number(&self, scalar: Scalar, number: Number) -> Written {
        let suffix = match scalar {
            Scalar::BOOL => return Ok((number.int() != 0).to_string()),
            Scalar::I16 | Scalar::U16 => {
                let name = self.predeclared(scalar.to_wgsl_for_diagnostics())?;
                return Ok(format!("{name}({})", number.int()));
            }
            Scalar::I32 => "i",
            Scalar::U32 => "u",
            Scalar::I64 => "li",
            Scalar::U64 => "lu",
            Scalar::F16 => "h",
            Scalar::F32 => "f",
            Scalar::F64 => "lf",
            _ => "",
        };
        Ok(match number {
            Number::Float(value) => format!("{value:?}{suffix}"),
            // The lowest integer is not the negation of any literal.
            Number::Int(value) if value < 0 && value == limits(scalar).0 => {
                format!("~{}{suffix}", !value)
            }
            Number::Int(value) => format!("{value}{suffix}"),
        })
    }
}
