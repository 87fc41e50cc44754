//! Replaces constant expressions in the text with their values.

use naga::Scalar;
use std::collections::{HashMap, HashSet};
use wgsl_parse::syntax::{
    Declaration, DeclarationKind, Expression, ExpressionNode, FunctionCall, GlobalDeclaration,
    ReturnStatement, Statement, TypeExpression, UnaryOperator,
};

use super::builtins::naga_lacks;
use super::evaluator::{Evaluator, Meaning, shape_named};
use super::literals::Writer;
use super::numeric::{Failure, Numeric, Outcome, Shape, concrete};
use super::run_time::{checked_operand, declaration_named, reference_path};
use super::tables::LONGEST_TABLE;
use super::value::{LONGEST_CONSTRUCTOR, Type, Value};
use crate::wgsl::syntax::{Declared, Edits, Node, Part, Range, Tree, fault_at, walk};

/// Returns whether naga can have no constant of this type. Each use of such a constant is replaced.
fn is_beyond_naga(ty: &Type) -> bool {
    ty.holds_table() || ty.holds_split()
}

/// Returns whether an expression only writes out a value, with nothing to evaluate.
fn is_plain(expression: &ExpressionNode) -> bool {
    match expression.node() {
        Expression::Literal(_) | Expression::TypeOrIdentifier(_) => true,
        Expression::Parenthesized(_) => true,
        Expression::Unary(it) => it.operator == UnaryOperator::Negation && it.operand.is_literal(),
        Expression::FunctionCall(it) => {
            it.arguments.len() != 1 && shape_named(&it.ty.ident.name()).is_some()
        }
        _ => false,
    }
}

struct Folder<'a, 't> {
    tree: &'t Tree,
    evaluator: &'a Evaluator<'t>,
    edits: &'a mut Edits,
    writer: Writer,
    /// Whether the walk is in a declaration or an assertion that is evaluated before the shader
    /// runs.
    before_run: bool,
    return_type: Option<&'t TypeExpression>,
    /// The values that expressions must be replaced with, since naga would not convert them
    /// rightly.
    converted: HashMap<*const ExpressionNode, Value>,
    /// The expressions that must be references. A constant there is an error, for naga to report.
    references: HashSet<*const ExpressionNode>,
    /// The range and the value of the latest `false && e` or `true || e` that is not inside
    /// another.
    short_circuit: Option<(Range, bool)>,
}

pub fn fold<'t>(
    tree: &'t Tree,
    evaluator: &Evaluator<'t>,
    edits: &mut Edits,
) -> Result<(), String> {
    let mut folder = Folder {
        tree,
        evaluator,
        edits,
        writer: Writer::new(tree),
        before_run: true,
        return_type: None,
        converted: HashMap::new(),
        references: HashSet::new(),
        short_circuit: None,
    };
    let mut outcome = Ok(());
    walk(&tree.unit, &mut |node| {
        outcome.is_ok()
            && folder.visit(node).unwrap_or_else(|fault| {
                outcome = Err(fault);
                false
            })
    });
    outcome
}

impl<'t> Folder<'_, 't> {
    /// Returns whether the parts of the node are to be visited too.
    fn visit(&mut self, node: Node<'t>) -> Result<bool, String> {
        let path = reference_path(node);
        self.references.extend(path.map(std::ptr::from_ref));
        match node {
            Node::Global(global) => {
                self.before_run = true;
                self.writer.at_module_scope = !global.is_function();
                match global.node() {
                    GlobalDeclaration::Declaration(it) => {
                        return Ok(self.declaration(it, global.span().start));
                    }
                    GlobalDeclaration::Function(it) => self.return_type = it.return_type.as_ref(),
                    _ => {}
                }
            }
            Node::Statement(statement) => {
                self.before_run = statement.is_const_assert();
                match statement.node() {
                    Statement::Declaration(it) => {
                        self.before_run = it.kind == DeclarationKind::Const;
                        return Ok(self.declaration(it, statement.span().start));
                    }
                    Statement::FunctionCall(it) => self.convert_arguments(&it.call)?,
                    Statement::Assignment(it) => {
                        let variable = declaration_named(self.evaluator, &it.lhs);
                        self.convert_table(&it.rhs, variable.and_then(|it| it.ty.as_ref()))?;
                    }
                    Statement::Return(ReturnStatement {
                        expression: Some(it),
                        ..
                    }) => self.convert_table(it, self.return_type)?,
                    _ => {}
                }
            }
            Node::Expression(expression) => return self.expression(expression),
            _ => {}
        }
        Ok(true)
    }

    fn declaration(&mut self, declaration: &Declaration, start: usize) -> bool {
        if let Some(initializer) = &declaration.initializer
            && let Meaning::Constant(value) = self.evaluator.initial(declaration)
            && is_beyond_naga(&value.ty())
        {
            if declaration.kind == DeclarationKind::Const {
                // The declaration stays, so that naga still finds a name that is declared twice.
                let range = start..self.tree.range(initializer).end;
                let text = format!("const {} = false", declaration.ident);
                self.edits.replace(range, text);
                return false;
            }
            self.converted.insert(initializer, value);
        }
        true
    }

    fn expression(&mut self, expression: &'t ExpressionNode) -> Result<bool, String> {
        if self.references.contains(&std::ptr::from_ref(expression)) {
            return Ok(true);
        }
        if let Some(value) = self.converted.remove(&std::ptr::from_ref(expression)) {
            return self.replace(expression, value).map(|()| false);
        }
        if self.drops_short_circuit(expression) {
            return Ok(false);
        }
        match (self.evaluator.meaning(expression), expression.node()) {
            (Meaning::Constant(value), _) if self.takes_from_beyond_naga(expression, &value) => {
                self.replace(expression, value)?;
                return Ok(false);
            }
            (Meaning::Constant(value @ Value::Numeric(_)), _) if !is_plain(expression) => {
                // If the shader has taken a name that the value needs, naga gets the expression.
                return Ok(self.replace(expression, value).is_err());
            }
            (meaning, Expression::FunctionCall(call)) => {
                self.check_call(call, &meaning)?;
                self.convert_arguments(call)?;
            }
            (Meaning::Undefined(cause), Expression::Indexing(it)) => {
                let base = self.evaluator.value(&it.base);
                if base.is_some_and(|base| base.ty().holds_table()) {
                    return Err(fault_at(self.tree.range(&it.index), &cause));
                }
            }
            _ => {}
        }
        Ok(true)
    }

    /// WGSL does not check the values in an operand that a constant short-circuits, as in
    /// `N > 0 && x / N == 1`. If naga would check this part of one, the whole is replaced.
    fn drops_short_circuit(&mut self, expression: &ExpressionNode) -> bool {
        let start = expression.span().start;
        let enclosing = self.short_circuit.as_ref();
        let Some((whole, value)) = enclosing.filter(|(whole, _)| whole.contains(&start)) else {
            if let Expression::Binary(it) = expression.node()
                && let Some(value) = self.evaluator.short_circuit(it)
            {
                self.short_circuit = Some((self.tree.range(expression), value));
            }
            return false;
        };
        let operand = match expression.node() {
            Expression::Indexing(it) => Some(&it.index),
            _ => checked_operand(Node::Expression(expression)),
        };
        let is_checked = match self.evaluator.meaning(expression) {
            Meaning::Constant(_) => false,
            Meaning::Undefined(_) => true,
            _ => operand.is_some_and(|it| self.evaluator.value(it).is_some()),
        };
        if is_checked {
            self.edits.replace(whole.clone(), format!("({value})"));
        }
        is_checked
    }

    /// Returns whether the value, or the one that it is a part of, is beyond naga.
    fn takes_from_beyond_naga(&self, expression: &ExpressionNode, value: &Value) -> bool {
        let whole = match expression.node() {
            Expression::Indexing(it) => self.evaluator.value(&it.base),
            Expression::NamedComponent(it) => self.evaluator.value(&it.base),
            _ => None,
        };
        is_beyond_naga(&whole.as_ref().unwrap_or(value).ty())
    }

    fn replace(&mut self, expression: &ExpressionNode, mut value: Value) -> Result<(), String> {
        let range = self.tree.range(expression);
        let ty = value.ty();
        if matches!(ty, Type::Array(_, count) if count > LONGEST_TABLE) {
            let message = format!(
                "a constant array can have at most {LONGEST_TABLE} elements. Put it in a buffer"
            );
            return Err(fault_at(range, &message));
        }
        if is_beyond_naga(&ty) {
            value = explained(value.convert(&ty.concrete()), &range)?.unwrap_or(value);
        }
        let text = self.writer.expression(&value).map_err(|name| {
            let message = format!("this constant needs WGSL's own '{name}'. Rename the shader's");
            fault_at(range.clone(), &message)
        });
        for declaration in self.writer.declarations.drain(..) {
            self.edits
                .declare(range.clone(), vec![Part::Text(declaration)]);
        }
        self.edits.replace(range, text?);
        Ok(())
    }

    /// Reports the errors for which naga would blame only its own limits.
    fn check_call(&self, call: &FunctionCall, meaning: &Meaning) -> Result<(), String> {
        let arguments = call.arguments.iter();
        let values: Option<Vec<_>> = arguments.map(|it| self.evaluator.value(it)).collect();
        let name = call.ty.ident.name();
        let message = match (meaning, values) {
            (Meaning::Undefined(cause), Some(values)) if naga_lacks(&name) => {
                // In a function naga leaves the call to the device, which gives people their
                // infinities from `bitcast`. But it cannot do that with abstract arguments.
                let is_abstract = |it: &Value| it.ty() != it.ty().concrete();
                if !self.before_run && (*name == "bitcast" || !values.iter().all(is_abstract)) {
                    return Ok(());
                }
                format!("this call of {name} has no value: {cause}")
            }
            _ if call.arguments.len() <= LONGEST_CONSTRUCTOR => return Ok(()),
            (Meaning::Constant(_), _) => return Ok(()),
            (Meaning::Undefined(cause), _) => format!("an element has no value: {cause}"),
            (_, Some(_)) => "the number or the types of the elements do not fit the array".into(),
            (_, None) => format!(
                "naga takes more than {LONGEST_CONSTRUCTOR} elements in a constructor only if all \
                 are constants. Assign the others to the elements of a 'var'"
            ),
        };
        Err(fault_at(self.tree.type_range(&call.ty), &message))
    }

    /// Gives types to those arguments of a run-time call for which naga would choose wrong ones.
    fn convert_arguments(&mut self, call: &'t FunctionCall) -> Result<(), String> {
        let name = call.ty.ident.name();
        match (
            self.evaluator.names.get(&call.ty),
            call.arguments.as_slice(),
        ) {
            (Some(Declared::Global(GlobalDeclaration::Function(function))), arguments) => {
                for (argument, parameter) in arguments.iter().zip(&function.parameters) {
                    self.convert_table(argument, Some(&parameter.ty))?;
                }
                Ok(())
            }
            (None, [_, lane]) => match name.as_str() {
                "subgroupBroadcast" | "subgroupShuffle" | "quadBroadcast" => self.lane(lane),
                "subgroupShuffleXor" | "subgroupShuffleUp" | "subgroupShuffleDown" => {
                    self.convert_abstract(lane, Scalar::U32)
                }
                "ldexp" => self.convert_abstract(&call.arguments[0], Scalar::F32),
                _ => Ok(()),
            },
            (None, [only]) if name.starts_with("dpd") || name.starts_with("fwidth") => {
                self.convert_abstract(only, Scalar::F32)
            }
            _ => Ok(()),
        }
    }

    /// Gives an abstract table the type that is declared for the place it goes to.
    fn convert_table(
        &mut self,
        table: &ExpressionNode,
        declared: Option<&TypeExpression>,
    ) -> Result<(), String> {
        match declared.map(|it| self.evaluator.ty(it)) {
            Some(Ok(ty)) if ty.holds_table() => self.convert(table, |it| it.convert(&ty)),
            _ => Ok(()),
        }
    }

    /// Makes a u32 of a lane that WGSL also takes as an i32.
    fn lane(&mut self, lane: &ExpressionNode) -> Result<(), String> {
        if self.evaluator.value(lane).is_none()
            && let Ok(unsigned) = self.writer.predeclared("u32")
        {
            // The `|` keeps other types from being converted too.
            let range = self.tree.range(lane);
            self.edits.wrap(range, format!("{unsigned}(("), ") | 0)");
        }
        self.convert(lane, |value| {
            let value = value.numeric()?;
            match (concrete(value.scalar), value.shape) {
                (Scalar::I32, Shape::Scalar) => {
                    let signless = Numeric::single(Scalar::ABSTRACT_INT, value.at(0))?;
                    signless.convert(Scalar::U32).map(Value::from)
                }
                _ => Err(Failure::Mismatch),
            }
        })
    }

    fn convert_abstract(&mut self, argument: &ExpressionNode, to: Scalar) -> Result<(), String> {
        self.convert(argument, |it| it.numeric()?.convert(to).map(Value::from))
    }

    /// Arranges for an argument to be converted, if it is a constant that the conversion takes.
    fn convert(
        &mut self,
        argument: &ExpressionNode,
        conversion: impl FnOnce(&Value) -> Outcome<Value>,
    ) -> Result<(), String> {
        if let Some(value) = self.evaluator.value(argument)
            && let Some(value) = explained(conversion(&value), &self.tree.range(argument))?
        {
            self.converted.insert(argument, value);
        }
        Ok(())
    }
}

/// Turns an undefined result into an error at `range`, and a mismatch into nothing.
fn explained(outcome: Outcome<Value>, range: &Range) -> Result<Option<Value>, String> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Failure::Mismatch) => Ok(None),
        Err(Failure::Undefined(cause)) => Err(fault_at(range.clone(), &cause)),
    }
}
