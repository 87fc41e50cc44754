//! `@if`, `@elif` and `@else`, and the flags that they test.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use wgsl_parse::lexer::Token;
use wgsl_parse::syntax::{
    Attribute, AttributeNode, BinaryOperator, Expression, ExpressionNode, GlobalDeclaration,
    LiteralExpression, Statement, UnaryOperator,
};

use crate::wgsl::syntax::{Code, Edits, Names, Node, Range, Tokens, Tree, fault_at, walk};

/// Defines holds the user's `defines`, and records how the shader's files use them.
pub struct Defines<'a> {
    values: &'a BTreeMap<String, String>,
    used: BTreeSet<String>,
    /// The flags that are tested and have no value, each with the text of its first test.
    unset: BTreeMap<String, Code>,
}

/// Returns whether two names differ by little more than a slip of the fingers.
fn resemble(first: &str, second: &str) -> bool {
    let [a, b] = [first, second].map(|it| it.replace('_', "").to_lowercase().into_bytes());
    // Flags come in families, such as `LIGHTS_2` and `LIGHTS_16`, or `UV_A` and `UV_B`.
    let family = |name: &str| match name.rsplit_once('_') {
        Some((start, end)) if end.len() == 1 => start.to_owned(),
        _ => name
            .trim_end_matches(|it: char| it.is_ascii_digit() || it == '_')
            .to_owned(),
    };
    if a != b && family(first) == family(second) {
        return false;
    }
    // The edit distance, in which swapping two neighbours is one edit.
    let mut rows = [vec![], vec![], (0..=b.len()).collect()];
    for i in 0..a.len() {
        rows.rotate_left(1);
        rows[2] = vec![i + 1];
        for j in 0..b.len() {
            let changed = rows[1][j] + usize::from(a[i] != b[j]);
            let mut edits = changed.min(rows[1][j + 1] + 1).min(rows[2][j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                edits = edits.min(rows[0][j - 1] + 1);
            }
            rows[2].push(edits);
        }
    }
    rows[2][b.len()] <= (a.len().max(b.len()) / 3).min(3)
}

impl<'a> Defines<'a> {
    pub fn new(values: &'a BTreeMap<String, String>) -> Self {
        Self {
            values,
            used: BTreeSet::new(),
            unset: BTreeMap::new(),
        }
    }

    /// Returns the value of `constants::NAME` as an expression, or why it has none.
    pub fn constant(&mut self, name: &str) -> Result<String, String> {
        let Some(value) = self.values.get(name) else {
            return Err(format!(
                "'constants::{name}' has no value. Give '{name}' in 'defines'"
            ));
        };
        self.used.insert(name.to_owned());
        let is_literal = |it: &Token| {
            it.is_numeric_literal()
                || matches!(it, Token::I64(_) | Token::U64(_) | Token::F64(_))
                || matches!(it, Token::KwTrue | Token::KwFalse)
        };
        let unsigned = value.trim().strip_prefix('-').unwrap_or(value.trim());
        let tokens = Tokens::new(unsigned);
        match &tokens.kinds[..] {
            [it] if is_literal(it) && tokens.ranges[0].len() == unsigned.len() => {
                Ok(format!("({value})"))
            }
            _ => Err(format!(
                "'{name}' is defined as '{value}', which is not a number"
            )),
        }
    }

    fn flag(&mut self, code: &Code, range: Range) -> Result<bool, String> {
        let name = &code.text()[range.clone()];
        let Some(value) = self.values.get(name) else {
            self.unset.entry(name.to_owned()).or_insert_with(|| {
                let mut test = Code::default();
                test.append_copy(code, range.clone());
                test
            });
            return Ok(false);
        };
        self.used.insert(name.to_owned());
        let word = value.trim().to_lowercase();
        match (
            word.as_str(),
            word.trim_end_matches(['u', 'i']).parse::<i128>(),
        ) {
            ("" | "true", _) => Ok(true),
            ("false", _) => Ok(false),
            (_, Ok(number)) => Ok(number != 0),
            _ => Err(fault_at(
                range,
                &format!("the flag '{name}' is defined as '{value}'. Give it true or false"),
            )),
        }
    }

    /// Returns the names that were given and that nothing has used.
    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.values.keys().filter(|it| !self.used.contains(*it))
    }

    /// Either a flag with no value or a value for no flag is common. Two with nearly the same name
    /// are a misspelling, which is an error.
    pub fn check_spelling(&self) -> Result<(), String> {
        for given in self.unused() {
            if let Some((flag, test)) = self.unset.iter().find(|it| resemble(given, it.0)) {
                let message = format!(
                    "the flag '{flag}' has no value, and nothing uses the '{given}' of 'defines'. \
                     Correct the spelling, or define '{flag}' as false"
                );
                return Err(test.locate(fault_at(0..flag.len(), &message)));
            }
        }
        Ok(())
    }
}

/// Applies the conditions of one file, as a walk meets them.
struct Chooser<'a, 'd> {
    code: &'a Code,
    tree: &'a Tree,
    defines: &'a mut Defines<'d>,
    edits: Edits,
    /// The latest declaration or statement. Its attributes are visited right after it.
    owner: Option<Node<'a>>,
    /// How many members the latest struct has lost.
    lost_members: usize,
    /// The latest run of attributes, and whether it has a condition.
    run: (Range, bool),
    /// For each node with `@if` or `@elif`, by its last token: whether its chain has made a choice.
    chains: HashMap<usize, bool>,
}

impl Chooser<'_, '_> {
    fn evaluate(&mut self, condition: &ExpressionNode) -> Result<bool, String> {
        let range = self.tree.range(condition);
        match condition.node() {
            Expression::Literal(LiteralExpression::Bool(value)) => Ok(*value),
            Expression::Parenthesized(it) => self.evaluate(&it.expression),
            Expression::Unary(it) if it.operator == UnaryOperator::LogicalNegation => {
                Ok(!self.evaluate(&it.operand)?)
            }
            Expression::Binary(it) if it.operator == BinaryOperator::ShortCircuitAnd => {
                Ok(self.evaluate(&it.left)? & self.evaluate(&it.right)?)
            }
            Expression::Binary(it) if it.operator == BinaryOperator::ShortCircuitOr => {
                Ok(self.evaluate(&it.left)? | self.evaluate(&it.right)?)
            }
            Expression::TypeOrIdentifier(it) if it.path.is_none() && it.template_args.is_none() => {
                self.defines.flag(self.code, range)
            }
            _ => Err(fault_at(
                range,
                "a condition has only flags, true, false, !, && and ||",
            )),
        }
    }

    /// Returns the last token of the node whose attributes start at the token `first`, or nothing
    /// if such a node cannot be left out.
    fn last_token(&self, first: usize) -> Option<usize> {
        let tokens = &self.tree.tokens;
        let span = match self.owner {
            Some(Node::Global(it)) => Some(it.span()),
            Some(Node::Statement(it)) => Some(it.span()),
            _ => None,
        };
        if let Some(span) = span.filter(|it| it.start == tokens.ranges[first].start) {
            return Some(tokens.index_at(span.end) - 1);
        }
        // The tree has no spans for the other nodes.
        let mut at = first;
        while tokens.is(at, &Token::SymAttr) {
            at += 2;
            if tokens.is(at, &Token::SymParenLeft) {
                at = tokens.partners[at] + 1;
            }
        }
        match tokens.kinds[at] {
            Token::KwCase | Token::KwDefault | Token::KwContinuing => {
                Some(tokens.partners[tokens.find(at, &Token::SymBraceLeft)])
            }
            Token::KwImport
            | Token::KwEnable
            | Token::KwRequires
            | Token::KwDiagnostic
            | Token::KwBreak => Some(tokens.find(at, &Token::SymSemicolon)),
            Token::Ident(_) if tokens.is(at + 1, &Token::SymColon) => {
                let end = tokens.find(at, &Token::SymComma);
                Some(end - usize::from(!tokens.is(end, &Token::SymComma)))
            }
            _ => None,
        }
    }

    fn attribute(&mut self, attribute: &AttributeNode) -> Result<(), String> {
        let tokens = &self.tree.tokens;
        let range = attribute.span().range();
        if self.run.0.is_empty() || tokens.index_at(self.run.0.end) != tokens.index_at(range.start)
        {
            self.run = (range.clone(), false);
        }
        self.run.0.end = range.end;
        let holds = match attribute.node() {
            Attribute::If(it) | Attribute::Elif(it) => self.evaluate(it)?,
            Attribute::Else => true,
            _ => return Ok(()),
        };
        let fault = |message| fault_at(range.clone(), message);
        if std::mem::replace(&mut self.run.1, true) {
            return Err(fault("this is a second condition. Join the two with &&"));
        }
        let first = tokens.index_at(self.run.0.start);
        let last = self.last_token(first).ok_or_else(|| {
            fault("a condition cannot be on a body or a type. Put it before the whole construct")
        })?;

        let is_decided = match attribute.node() {
            Attribute::If(_) => false,
            _ => {
                let mut before = first.saturating_sub(1);
                while before > 0
                    && !self.chains.contains_key(&before)
                    && tokens.is(before, &Token::SymSemicolon)
                    && tokens.is(before - 1, &Token::SymBraceRight)
                {
                    before -= 1;
                }
                let chain = self.chains.get(&before);
                *chain.ok_or_else(|| fault("this must follow something that has @if or @elif"))?
            }
        };
        if *attribute.node() != Attribute::Else {
            self.chains.insert(last, is_decided || holds);
        }

        let is_owner = |start| start == self.run.0.start;
        match self.owner {
            _ if is_decided || !holds => {
                self.edits.remove(tokens.range(first, last));
                // A struct goes with its last member, since it cannot be empty.
                if let Some(Node::Global(global)) = self.owner
                    && let GlobalDeclaration::Struct(it) = global.node()
                    && !is_owner(global.span().start)
                {
                    self.lost_members += 1;
                    if self.lost_members == it.members.len() {
                        self.edits.remove(global.span().range());
                    }
                }
            }
            Some(Node::Global(it))
                if is_owner(it.span().start)
                    && matches!(it.node(), GlobalDeclaration::Compound(_)) =>
            {
                self.edits
                    .remove(tokens.range(first, tokens.partners[last]));
                self.edits.remove(tokens.range(last, last));
            }
            Some(Node::Statement(it))
                if is_owner(it.span().start) && matches!(it.node(), Statement::Compound(_)) =>
            {
                self.edits.replace(range, KEPT_BLOCK);
            }
            _ => self.edits.remove(range),
        }
        Ok(())
    }
}

/// Marks a block of statements whose condition holds, until `open_blocks` has seen it.
const KEPT_BLOCK: &str = "@if(true)";

/// Removes what is under a condition that does not hold, and the conditions themselves.
fn choose(code: &Code, tree: &Tree, defines: &mut Defines) -> Result<Edits, String> {
    let mut chooser = Chooser {
        code,
        tree,
        defines,
        edits: Edits::default(),
        owner: None,
        lost_members: 0,
        run: (0..0, false),
        chains: HashMap::new(),
    };
    let mut result = Ok(());
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Global(_) | Node::Statement(_) => {
                (chooser.owner, chooser.lost_members) = (Some(node), 0);
            }
            Node::Attribute(it) if result.is_ok() => result = chooser.attribute(it),
            _ => {}
        }
        !matches!(node, Node::Expression(_))
    });
    result.map(|()| chooser.edits)
}

/// A Scope is a block that `open_blocks` is in.
#[derive(Default)]
struct Scope {
    /// The token of its opening brace, if it has a condition.
    brace: Option<usize>,
    declared: HashSet<String>,
    /// The names that its conditional blocks have declared, each with the braces around it.
    inner: HashMap<String, Vec<usize>>,
}

/// WESL's specification keeps the scope of `@if(flag) { let x = 1; }`. Bevy's linker drops the
/// braces, and its shaders use `x` afterwards. So the braces are dropped where a later name needs
/// that, and a name that the two readings would resolve differently is an error.
fn open_blocks(tree: &Tree) -> Result<Edits, String> {
    let names = Names::new(&tree.unit);
    let (mut edits, mut result) = (Edits::default(), Ok(()));
    let (mut scopes, mut next_brace) = (Vec::<Scope>::new(), None);
    walk(&tree.unit, &mut |node| {
        match node {
            Node::Statement(statement) => {
                if let Statement::Compound(block) = statement.node()
                    && let Some(mark) = block.attributes.iter().find(|it| it.is_condcomp())
                {
                    edits.remove(mark.span().range());
                    let last = tree.tokens.index_at(statement.span().end) - 1;
                    next_brace = Some(tree.tokens.partners[last]);
                }
            }
            Node::OpenScope => scopes.push(Scope {
                brace: next_brace.take(),
                ..Scope::default()
            }),
            Node::CloseScope => {
                let closed = scopes.pop().unwrap_or_default();
                if let (Some(brace), Some(outer)) = (closed.brace, scopes.last_mut()) {
                    let own = closed.declared.into_iter().map(|it| (it, Vec::new()));
                    for (name, mut braces) in closed.inner.into_iter().chain(own) {
                        braces.push(brace);
                        outer.inner.insert(name, braces);
                    }
                }
            }
            Node::Local(name, _) => {
                if let Some(scope) = scopes.last_mut() {
                    scope.declared.insert(name.to_string());
                }
            }
            Node::Name(used) if used.path.is_none() => {
                let name = used.ident.to_string();
                let mut around = scopes
                    .iter()
                    .rev()
                    .take_while(|it| !it.declared.contains(&name));
                if let Some(braces) = around.find_map(|it| it.inner.get(&name)) {
                    if names.get(used).is_some() && result.is_ok() {
                        let message = format!(
                            "'{name}' is declared both in a conditional block before this and \
                             further out, and linkers differ on which is meant. Rename one of them"
                        );
                        result = Err(fault_at(tree.name_range(used), &message));
                    }
                    for brace in braces.iter().flat_map(|&it| [it, tree.tokens.partners[it]]) {
                        edits.remove(tree.tokens.range(brace, brace));
                    }
                }
            }
            _ => {}
        }
        true
    });
    result.map(|()| edits)
}

/// Returns a file's text after its conditions, and the tree of that text.
pub fn apply(mut code: Code, defines: &mut Defines) -> Result<(Code, Tree), String> {
    let parse = |code: &Code| Tree::parse(code.text()).map_err(|fault| code.locate(fault));
    let mut tree = parse(&code)?;
    let edits = choose(&code, &tree, defines).map_err(|fault| code.locate(fault))?;
    if !edits.is_empty() {
        code = edits.apply(&code);
        tree = parse(&code)?;
    }
    if code.text().contains(KEPT_BLOCK) {
        let edits = open_blocks(&tree).map_err(|fault| code.locate(fault))?;
        code = edits.apply(&code);
        tree = parse(&code)?;
    }
    Ok((code, tree))
}
