//! Visits the nodes of a syntax tree in the order of the text, each before its parts.

use wgsl_parse::syntax::*;

use super::Declared;

/// A Node is one step of a walk.
#[derive(Clone, Copy)]
pub enum Node<'t> {
    Global(&'t GlobalDeclarationNode),
    Attribute(&'t AttributeNode),
    Statement(&'t StatementNode),
    Expression(&'t ExpressionNode),
    /// The use of a name: of a value, of a type or of a function that is called.
    Name(&'t TypeExpression),
    /// The point from which a parameter or a local declaration is in scope.
    Local(&'t Ident, Declared<'t>),
    OpenScope,
    CloseScope,
}

/// Calls `visit` for each node. It returns whether to visit that node's parts too.
pub fn walk<'t>(unit: &'t TranslationUnit, visit: &mut dyn FnMut(Node<'t>) -> bool) {
    let mut walker = Walker { visit };
    for import in &unit.imports {
        walker.attributes(&import.attributes);
    }
    for directive in &unit.global_directives {
        walker.attributes(match directive {
            GlobalDirective::Diagnostic(it) => &it.attributes,
            GlobalDirective::Enable(it) => &it.attributes,
            GlobalDirective::Requires(it) => &it.attributes,
        });
    }
    for global in &unit.global_declarations {
        walker.global(global);
    }
}

struct Walker<'t, 'v> {
    visit: &'v mut dyn FnMut(Node<'t>) -> bool,
}

impl<'t> Walker<'t, '_> {
    fn global(&mut self, global: &'t GlobalDeclarationNode) {
        if !(self.visit)(Node::Global(global)) {
            return;
        }
        match global.node() {
            GlobalDeclaration::Void => {}
            GlobalDeclaration::Declaration(it) => self.declaration(it),
            GlobalDeclaration::TypeAlias(it) => {
                self.attributes(&it.attributes);
                self.name(&it.ty);
            }
            GlobalDeclaration::Struct(it) => {
                self.attributes(&it.attributes);
                for member in &it.members {
                    self.attributes(&member.attributes);
                    self.name(&member.ty);
                }
            }
            GlobalDeclaration::Function(it) => self.function(it),
            GlobalDeclaration::ConstAssert(it) => self.simple(&it.attributes, [&it.expression]),
            GlobalDeclaration::Compound(it) => {
                self.attributes(&it.attributes);
                it.body.iter().for_each(|it| self.global(it));
            }
        }
    }

    fn function(&mut self, function: &'t Function) {
        self.attributes(&function.attributes);
        for parameter in &function.parameters {
            self.attributes(&parameter.attributes);
            self.name(&parameter.ty);
        }
        self.attributes(&function.return_attributes);
        function.return_type.iter().for_each(|it| self.name(it));
        self.scope(|walker| {
            for it in &function.parameters {
                (walker.visit)(Node::Local(&it.ident, Declared::Parameter(it)));
            }
            walker.statements(&function.body);
        });
    }

    fn declaration(&mut self, declaration: &'t Declaration) {
        self.attributes(&declaration.attributes);
        declaration.ty.iter().for_each(|it| self.name(it));
        self.expressions(&declaration.initializer);
    }

    fn attributes(&mut self, attributes: &'t [AttributeNode]) {
        for attribute in attributes {
            if !(self.visit)(Node::Attribute(attribute)) {
                continue;
            }
            match attribute.node() {
                Attribute::Align(it)
                | Attribute::Binding(it)
                | Attribute::BlendSrc(it)
                | Attribute::Group(it)
                | Attribute::Id(it)
                | Attribute::Location(it)
                | Attribute::Size(it)
                | Attribute::Payload(it)
                | Attribute::Mesh(it) => self.expression(it),
                Attribute::WorkgroupSize(it) => {
                    self.expressions([&it.x].into_iter().chain(&it.y).chain(&it.z));
                }
                Attribute::Custom(it) => self.expressions(it.arguments.iter().flatten()),
                _ => {}
            }
        }
    }

    fn scope(&mut self, inside: impl FnOnce(&mut Self)) {
        (self.visit)(Node::OpenScope);
        inside(self);
        (self.visit)(Node::CloseScope);
    }

    fn statements(&mut self, block: &'t CompoundStatement) {
        self.attributes(&block.attributes);
        block.statements.iter().for_each(|it| self.statement(it));
    }

    fn block(&mut self, block: &'t CompoundStatement) {
        self.scope(|walker| walker.statements(block));
    }

    fn simple(
        &mut self,
        attributes: &'t [AttributeNode],
        expressions: impl IntoIterator<Item = &'t ExpressionNode>,
    ) {
        self.attributes(attributes);
        self.expressions(expressions);
    }

    fn statement(&mut self, statement: &'t StatementNode) {
        if (self.visit)(Node::Statement(statement)) {
            self.parts_of_statement(statement);
        }
        if let Statement::Declaration(it) = statement.node() {
            (self.visit)(Node::Local(&it.ident, Declared::Local(it)));
        }
    }

    fn parts_of_statement(&mut self, statement: &'t Statement) {
        match statement {
            Statement::Void => {}
            Statement::Compound(it) => self.block(it),
            Statement::Assignment(it) => self.simple(&it.attributes, [&it.lhs, &it.rhs]),
            Statement::Increment(it) => self.simple(&it.attributes, [&it.expression]),
            Statement::Decrement(it) => self.simple(&it.attributes, [&it.expression]),
            Statement::If(it) => {
                self.simple(&it.attributes, [&it.if_clause.expression]);
                self.block(&it.if_clause.body);
                for clause in &it.else_if_clauses {
                    self.expression(&clause.expression);
                    self.block(&clause.body);
                }
                it.else_clause.iter().for_each(|it| self.block(&it.body));
            }
            Statement::Switch(it) => {
                self.simple(&it.attributes, [&it.expression]);
                self.attributes(&it.body_attributes);
                for clause in &it.clauses {
                    self.attributes(&clause.attributes);
                    for selector in &clause.case_selectors {
                        if let CaseSelector::Expression(it) = selector {
                            self.expression(it);
                        }
                    }
                    self.block(&clause.body);
                }
            }
            Statement::Loop(it) => self.scope(|walker| {
                walker.attributes(&it.attributes);
                walker.statements(&it.body);
                let Some(it) = &it.continuing else { return };
                walker.attributes(&it.attributes);
                walker.scope(|walker| {
                    walker.statements(&it.body);
                    if let Some(it) = &it.break_if {
                        walker.simple(&it.attributes, [&it.expression]);
                    }
                });
            }),
            Statement::For(it) => self.scope(|walker| {
                walker.attributes(&it.attributes);
                it.initializer.iter().for_each(|it| walker.statement(it));
                walker.expressions(&it.condition);
                it.update.iter().for_each(|it| walker.statement(it));
                walker.block(&it.body);
            }),
            Statement::While(it) => {
                self.simple(&it.attributes, [&it.condition]);
                self.block(&it.body);
            }
            Statement::Break(it) => self.attributes(&it.attributes),
            Statement::Continue(it) => self.attributes(&it.attributes),
            Statement::Return(it) => self.simple(&it.attributes, &it.expression),
            Statement::Discard(it) => self.attributes(&it.attributes),
            Statement::FunctionCall(it) => {
                self.attributes(&it.attributes);
                self.call(&it.call);
            }
            Statement::ConstAssert(it) => self.simple(&it.attributes, [&it.expression]),
            Statement::Declaration(it) => self.declaration(it),
        }
    }

    fn call(&mut self, call: &'t FunctionCall) {
        self.name(&call.ty);
        self.expressions(&call.arguments);
    }

    fn name(&mut self, name: &'t TypeExpression) {
        if (self.visit)(Node::Name(name)) {
            let arguments = name.template_args.iter().flatten();
            self.expressions(arguments.map(|it| &it.expression));
        }
    }

    fn expressions(&mut self, expressions: impl IntoIterator<Item = &'t ExpressionNode>) {
        expressions.into_iter().for_each(|it| self.expression(it));
    }

    fn expression(&mut self, expression: &'t ExpressionNode) {
        if !(self.visit)(Node::Expression(expression)) {
            return;
        }
        match expression.node() {
            Expression::Literal(_) => {}
            Expression::Parenthesized(it) => self.expression(&it.expression),
            Expression::NamedComponent(it) => self.expression(&it.base),
            Expression::Indexing(it) => self.expressions([&it.base, &it.index]),
            Expression::Unary(it) => self.expression(&it.operand),
            Expression::Binary(it) => self.expressions([&it.left, &it.right]),
            Expression::FunctionCall(it) => self.call(it),
            Expression::TypeOrIdentifier(it) => self.name(it),
        }
    }
}
