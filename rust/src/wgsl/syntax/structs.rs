//! As much of type inference as tells a struct's member from a vector's swizzle.
//!
//! These functions look through aliases, arrays and pointers, to the struct at the bottom.

use wgsl_parse::syntax::{Expression, GlobalDeclaration, Struct, TypeExpression};

use super::{Declared, Names};

/// Declarations are followed no further than this, since invalid ones may form a cycle.
const MAX_STEPS: usize = 100_000;

enum Step<'t> {
    Type(&'t TypeExpression),
    Value(&'t Expression),
}

impl<'t> Names<'t> {
    pub fn struct_in_type(&self, ty: &'t TypeExpression) -> Option<&'t Struct> {
        self.follow(Step::Type(ty))
    }

    pub fn struct_in_value(&self, value: &'t Expression) -> Option<&'t Struct> {
        self.follow(Step::Value(value))
    }

    fn follow(&self, mut step: Step<'t>) -> Option<&'t Struct> {
        // The members to select, last first, once the struct that has them is known.
        let mut members = Vec::new();
        for _ in 0..MAX_STEPS {
            step = match step {
                Step::Value(Expression::Parenthesized(it)) => Step::Value(&it.expression),
                Step::Value(Expression::Unary(it)) => Step::Value(&it.operand),
                Step::Value(Expression::Indexing(it)) => Step::Value(&it.base),
                Step::Value(Expression::NamedComponent(it)) => {
                    members.push(&it.component);
                    Step::Value(&it.base)
                }
                Step::Value(Expression::TypeOrIdentifier(it)) => Step::Type(it),
                // `array(a, b)` and `workgroupUniformLoad(&a)` have the struct of their argument.
                Step::Value(Expression::FunctionCall(it))
                    if matches!(
                        it.ty.ident.name().as_str(),
                        "array" | "workgroupUniformLoad"
                    ) && it.ty.template_args.is_none()
                        && self.get(&it.ty).is_none() =>
                {
                    Step::Value(it.arguments.first()?)
                }
                Step::Value(Expression::FunctionCall(it)) => Step::Type(&it.ty),
                Step::Value(Expression::Literal(_) | Expression::Binary(_)) => return None,
                Step::Type(name) => match self.get(name) {
                    Some(Declared::Parameter(it)) => Step::Type(&it.ty),
                    Some(
                        Declared::Local(it) | Declared::Global(GlobalDeclaration::Declaration(it)),
                    ) => match &it.ty {
                        Some(ty) => Step::Type(ty),
                        None => Step::Value(it.initializer.as_ref()?),
                    },
                    Some(Declared::Global(GlobalDeclaration::TypeAlias(it))) => Step::Type(&it.ty),
                    Some(Declared::Global(GlobalDeclaration::Function(it))) => {
                        Step::Type(it.return_type.as_ref()?)
                    }
                    Some(Declared::Global(GlobalDeclaration::Struct(it))) => {
                        let Some(wanted) = members.pop() else {
                            return Some(it);
                        };
                        let mut all = it.members.iter();
                        Step::Type(&all.find(|it| *it.ident.name() == *wanted.name())?.ty)
                    }
                    Some(Declared::Global(_)) => return None,
                    None => {
                        let element = usize::from(*name.ident.name() == "ptr");
                        Step::Value(&name.template_args.as_ref()?.get(element)?.expression)
                    }
                },
            };
        }
        None
    }
}
