//! Finds the value of each constant expression in a syntax tree.

use naga::{BinaryOperator as Binary, Scalar, UnaryOperator as Unary};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use wgsl_parse::syntax::{
    self as ast, BinaryOperator, Declaration, DeclarationKind, Expression, ExpressionNode,
    FunctionCall, GlobalDeclaration, GlobalDirective, LiteralExpression, TranslationUnit,
    TypeExpression, UnaryOperator,
};

use super::numeric::{Failure, Number, Numeric, Outcome, Shape, is_float, require};
use super::value::{Type, Value, construct_array, construct_numeric, numerics};
use super::{bits, builtins, operators};
use crate::wgsl::syntax::{Declared, Names};

/// Evaluation recurses through expressions and declarations, and gives up at this depth.
const MAX_DEPTH: usize = 20_000;

/// A Meaning is what is known about an expression before the shader runs.
#[derive(Clone)]
pub enum Meaning {
    Constant(Value),
    /// The expression is constant, but WGSL defines no value for it, for this reason.
    Undefined(String),
    /// Its value follows from those of the overrides.
    Override,
    /// It is computed at run time, is ill-typed, or is not a value.
    Unknown,
}

impl From<Outcome<Value>> for Meaning {
    fn from(outcome: Outcome<Value>) -> Self {
        match outcome {
            Ok(value) => Self::Constant(value),
            Err(Failure::Undefined(cause)) => Self::Undefined(cause),
            Err(Failure::Mismatch) => Self::Unknown,
        }
    }
}

/// An Evaluator remembers each result by the address of its node. While a node is being evaluated
/// its result is unknown, which ends a cycle of declarations.
pub struct Evaluator<'t> {
    pub names: Names<'t>,
    has_f16: bool,
    expressions: RefCell<HashMap<*const ExpressionNode, Meaning>>,
    declarations: RefCell<HashMap<*const Declaration, Meaning>>,
    types: RefCell<HashMap<*const GlobalDeclaration, Option<Type>>>,
    depth: Cell<usize>,
}

impl<'t> Evaluator<'t> {
    pub fn new(unit: &'t TranslationUnit) -> Self {
        let enables_f16 = |directive: &GlobalDirective| match directive {
            GlobalDirective::Enable(it) => it.extensions.iter().any(|name| name == "f16"),
            _ => false,
        };
        Self {
            names: Names::new(unit),
            has_f16: unit.global_directives.iter().any(enables_f16),
            expressions: RefCell::default(),
            declarations: RefCell::default(),
            types: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    fn remembered<Node, Known: Clone>(
        &self,
        known: &RefCell<HashMap<*const Node, Known>>,
        node: &Node,
        unknown: Known,
        evaluate: impl FnOnce() -> Known,
    ) -> Known {
        let key = std::ptr::from_ref(node);
        if let Some(result) = known.borrow().get(&key) {
            return result.clone();
        }
        known.borrow_mut().insert(key, unknown.clone());
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = if depth < MAX_DEPTH {
            evaluate()
        } else {
            unknown
        };
        self.depth.set(depth);
        known.borrow_mut().insert(key, result.clone());
        result
    }

    pub fn meaning(&self, expression: &ExpressionNode) -> Meaning {
        let evaluate = || self.evaluate(expression);
        self.remembered(&self.expressions, expression, Meaning::Unknown, evaluate)
    }

    pub fn value(&self, expression: &ExpressionNode) -> Option<Value> {
        match self.meaning(expression) {
            Meaning::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Returns the meaning of a declaration's initializer, converted to the declared type.
    pub fn initial(&self, declaration: &Declaration) -> Meaning {
        self.remembered(&self.declarations, declaration, Meaning::Unknown, || {
            let initializer = declaration.initializer.as_ref();
            let meaning = initializer.map_or(Meaning::Unknown, |it| self.meaning(it));
            match (meaning, &declaration.ty) {
                (Meaning::Constant(value), Some(declared)) => {
                    self.ty(declared).and_then(|it| value.convert(&it)).into()
                }
                (meaning, _) => meaning,
            }
        })
    }

    /// Applies an operation to the values of its operands, if all of them have one.
    fn apply<'e>(
        &self,
        operands: impl IntoIterator<Item = &'e ExpressionNode>,
        operation: impl FnOnce(&[Value]) -> Outcome<Value>,
    ) -> Meaning {
        let (mut values, mut lacking) = (Vec::new(), None);
        for operand in operands {
            match self.meaning(operand) {
                Meaning::Constant(value) => values.push(value),
                Meaning::Unknown => return Meaning::Unknown,
                Meaning::Override => lacking = Some(Meaning::Override),
                undefined => lacking = lacking.or(Some(undefined)),
            }
        }
        lacking.unwrap_or_else(|| operation(&values).into())
    }

    fn evaluate(&self, expression: &Expression) -> Meaning {
        match expression {
            Expression::Literal(literal) => self.literal(*literal).into(),
            Expression::Parenthesized(it) => self.meaning(&it.expression),
            Expression::NamedComponent(it) => {
                self.apply([&it.base], |base| base[0].member(&it.component.name()))
            }
            Expression::Indexing(it) => {
                self.apply([&it.base, &it.index], |both| both[0].index(&both[1]))
            }
            Expression::Unary(it) => {
                let operator = match it.operator {
                    UnaryOperator::LogicalNegation => Unary::LogicalNot,
                    UnaryOperator::Negation => Unary::Negate,
                    UnaryOperator::BitwiseComplement => Unary::BitwiseNot,
                    _ => return Meaning::Unknown,
                };
                self.apply([&it.operand], |operand| {
                    operators::unary(operator, operand[0].numeric()?).map(Value::from)
                })
            }
            Expression::Binary(it) => self.binary(it),
            Expression::FunctionCall(call) => match self.names.get(&call.ty) {
                Some(Declared::Global(GlobalDeclaration::Function(_))) => Meaning::Unknown,
                _ => self.apply(&call.arguments, |arguments| self.call(call, arguments)),
            },
            Expression::TypeOrIdentifier(name) => match self.declaration_of(name) {
                Some(it) if it.kind == DeclarationKind::Const => self.initial(it),
                Some(it) if it.kind == DeclarationKind::Override => Meaning::Override,
                _ => Meaning::Unknown,
            },
        }
    }

    /// Returns the `const`, `override`, `let` or `var` that a name refers to.
    pub fn declaration_of(&self, name: &TypeExpression) -> Option<&'t Declaration> {
        match self
            .names
            .get(name)
            .filter(|_| name.template_args.is_none())?
        {
            Declared::Local(it) | Declared::Global(GlobalDeclaration::Declaration(it)) => Some(it),
            _ => None,
        }
    }

    fn literal(&self, literal: LiteralExpression) -> Outcome<Value> {
        let (scalar, number) = match literal {
            LiteralExpression::Bool(it) => (Scalar::BOOL, it.into()),
            LiteralExpression::AbstractInt(it) => (Scalar::ABSTRACT_INT, Number::Int(it.into())),
            LiteralExpression::I32(it) => (Scalar::I32, Number::Int(it.into())),
            LiteralExpression::U32(it) => (Scalar::U32, Number::Int(it.into())),
            LiteralExpression::I64(it) => (Scalar::I64, Number::Int(it.into())),
            LiteralExpression::U64(it) => (Scalar::U64, Number::Int(it.into())),
            LiteralExpression::AbstractFloat(it) => (Scalar::ABSTRACT_FLOAT, Number::Float(it)),
            LiteralExpression::F16(it) => (Scalar::F16, Number::Float(it.into())),
            LiteralExpression::F32(it) => (Scalar::F32, Number::Float(it.into())),
            LiteralExpression::F64(it) => (Scalar::F64, Number::Float(it)),
        };
        require(scalar != Scalar::F16 || self.has_f16)?;
        // A literal that is out of range is an error even where it is not evaluated.
        let numeric = Numeric::single(scalar, number).or(Err(Failure::Mismatch))?;
        Ok(numeric.into())
    }

    fn binary(&self, binary: &ast::BinaryExpression) -> Meaning {
        let operator = match binary.operator {
            BinaryOperator::ShortCircuitOr => Binary::LogicalOr,
            BinaryOperator::ShortCircuitAnd => Binary::LogicalAnd,
            BinaryOperator::Addition => Binary::Add,
            BinaryOperator::Subtraction => Binary::Subtract,
            BinaryOperator::Multiplication => Binary::Multiply,
            BinaryOperator::Division => Binary::Divide,
            BinaryOperator::Remainder => Binary::Modulo,
            BinaryOperator::Equality => Binary::Equal,
            BinaryOperator::Inequality => Binary::NotEqual,
            BinaryOperator::LessThan => Binary::Less,
            BinaryOperator::LessThanEqual => Binary::LessEqual,
            BinaryOperator::GreaterThan => Binary::Greater,
            BinaryOperator::GreaterThanEqual => Binary::GreaterEqual,
            BinaryOperator::BitwiseOr => Binary::InclusiveOr,
            BinaryOperator::BitwiseAnd => Binary::And,
            BinaryOperator::BitwiseXor => Binary::ExclusiveOr,
            BinaryOperator::ShiftLeft => Binary::ShiftLeft,
            BinaryOperator::ShiftRight => Binary::ShiftRight,
        };
        let meaning = self.apply([&binary.left, &binary.right], |both| {
            operators::binary(operator, both[0].numeric()?, both[1].numeric()?).map(Value::from)
        });
        match meaning {
            Meaning::Undefined(_) if self.short_circuit(binary).is_some() => {
                self.meaning(&binary.left)
            }
            _ => meaning,
        }
    }

    /// Returns the value of `false && e` or `true || e`, which have one even if `e` has none.
    pub fn short_circuit(&self, binary: &ast::BinaryExpression) -> Option<bool> {
        let decisive = match binary.operator {
            BinaryOperator::ShortCircuitOr => true,
            BinaryOperator::ShortCircuitAnd => false,
            _ => return None,
        };
        let left = self.value(&binary.left)?;
        let is_bool = left.ty() == Type::Numeric(Scalar::BOOL, Shape::Scalar);
        (is_bool && left.numeric().ok()?.at(0) == decisive.into()).then_some(decisive)
    }

    fn call(&self, call: &FunctionCall, arguments: &[Value]) -> Outcome<Value> {
        if let Ok(constructed) = self.ty(&call.ty) {
            return constructed.construct(arguments);
        }
        require(self.names.get(&call.ty).is_none())?;
        let name = call.ty.ident.name();
        match (name.as_str(), call.ty.template_args.as_deref()) {
            ("bitcast", Some([target])) => match (self.type_argument(target)?, arguments) {
                (Type::Numeric(scalar, shape), [operand]) => {
                    bits::bitcast(operand.numeric()?, scalar, shape).map(Value::from)
                }
                _ => Err(Failure::Mismatch),
            },
            (_, Some(_)) => Err(Failure::Mismatch),
            ("array", None) => construct_array(arguments),
            (name, None) => match shape_named(name) {
                Some((shape, "")) => {
                    construct_numeric(None, shape, &numerics(arguments)?).map(Value::from)
                }
                _ => builtins::call(name, arguments),
            },
        }
    }

    fn type_argument(&self, argument: &ast::TemplateArg) -> Outcome<Type> {
        match argument.expression.node() {
            Expression::TypeOrIdentifier(name) => self.ty(name),
            _ => Err(Failure::Mismatch),
        }
    }

    /// Returns the type that a name denotes, if constants can have it.
    pub fn ty(&self, name: &TypeExpression) -> Outcome<Type> {
        match (self.names.get(name), &name.template_args) {
            (None, arguments) => {
                self.predeclared(&name.ident.name(), arguments.as_deref().unwrap_or_default())
            }
            (Some(Declared::Global(global)), None) => self
                .remembered(&self.types, global, None, || self.declared(global).ok())
                .ok_or(Failure::Mismatch),
            _ => Err(Failure::Mismatch),
        }
    }

    fn declared(&self, global: &GlobalDeclaration) -> Outcome<Type> {
        match global {
            GlobalDeclaration::TypeAlias(alias) => self.ty(&alias.ty),
            GlobalDeclaration::Struct(structure) => {
                let members = structure.members.iter();
                let members = members.map(|it| Ok((it.ident.to_string(), self.ty(&it.ty)?)));
                let members = members.collect::<Outcome<_>>()?;
                Type::structure(structure.ident.to_string(), members)
            }
            _ => Err(Failure::Mismatch),
        }
    }

    fn predeclared(&self, name: &str, arguments: &[ast::TemplateArg]) -> Outcome<Type> {
        if let ("array", [element, count]) = (name, arguments) {
            let count = self.value(&count.expression).ok_or(Failure::Mismatch)?;
            return Type::array(self.type_argument(element)?, count.numeric()?.as_index()?);
        }
        let (shape, suffix) = shape_named(name).unwrap_or((Shape::Scalar, name));
        let scalar = match (shape, suffix, arguments) {
            (Shape::Scalar, _, []) => scalar_named(name).ok_or(Failure::Mismatch)?,
            (_, "f", []) => Scalar::F32,
            (_, "h", []) => Scalar::F16,
            (_, "i", []) => Scalar::I32,
            (_, "u", []) => Scalar::U32,
            (_, "", [component]) => match self.type_argument(component)? {
                Type::Numeric(scalar, Shape::Scalar) => scalar,
                _ => return Err(Failure::Mismatch),
            },
            _ => return Err(Failure::Mismatch),
        };
        require(scalar != Scalar::F16 || self.has_f16)?;
        require(!shape.is_matrix() || is_float(scalar))?;
        Ok(Type::Numeric(scalar, shape))
    }
}

fn scalar_named(name: &str) -> Option<Scalar> {
    Some(match name {
        "bool" => Scalar::BOOL,
        "i16" => Scalar::I16,
        "u16" => Scalar::U16,
        "i32" => Scalar::I32,
        "u32" => Scalar::U32,
        "i64" => Scalar::I64,
        "u64" => Scalar::U64,
        "f16" => Scalar::F16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}

/// Splits a name such as `vec3f` or `mat2x4` into its shape and the rest.
pub fn shape_named(name: &str) -> Option<(Shape, &str)> {
    let size = |digit: u8| usize::from(digit - b'0');
    match *name.as_bytes() {
        [b'v', b'e', b'c', count @ b'2'..=b'4', ..] => {
            Some((Shape::Vector(size(count)), &name[4..]))
        }
        [
            b'm',
            b'a',
            b't',
            columns @ b'2'..=b'4',
            b'x',
            rows @ b'2'..=b'4',
            ..,
        ] => {
            let (columns, rows) = (size(columns), size(rows));
            Some((Shape::Matrix { columns, rows }, &name[6..]))
        }
        _ => None,
    }
}
