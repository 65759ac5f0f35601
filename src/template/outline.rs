//! What a template reads, calls and includes in all of its branches, from minijinja's own parser.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr, Macro, Stmt};
use minijinja::machinery::{Span, Token, parse, tokenize};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value};

use super::python::methods;
use crate::support::limits;

pub const TOO_DEEP: &str = "an expression or a chain of `elif` is over the limit of 500 levels";

/// Methods of loops, and of what Copier and Jinja give a template.
const OTHER_METHODS: [&str; 10] = [
    "cycle",
    "changed",
    "next",
    "reset",
    "strftime",
    "isoformat",
    "as_posix",
    "is_absolute",
    "joinpath",
    "__attribute",
];

/// Each `usize` is a line.
#[derive(Default)]
pub struct Outline {
    /// Names from outside the template, such as `project.name`.
    pub reads: BTreeMap<String, usize>,
    /// Names that a tag binds, which a later branch or an included template may then read.
    pub bound: BTreeSet<String>,
    /// Names that it asks about with `is defined` or `default`.
    pub guarded: BTreeSet<String>,
    /// A name, and a text that it is compared with.
    pub comparisons: Vec<(String, String, usize)>,
    pub includes: Vec<Include>,
    /// Filters, tests and methods that the language does not have.
    pub unknown: Vec<(String, usize)>,
    /// Where `{# #}` stands in its text, outside a raw block.
    pub jinja_comments: Vec<usize>,
}

/// Only of a plain name: `"a" ~ b` is not known until it runs.
pub struct Include {
    pub name: String,
    pub may_be_missing: bool,
    pub line: usize,
}

impl Outline {
    pub fn of(environment: &Environment, source: &str) -> Result<Self, minijinja::Error> {
        let mut walk = Walk {
            environment,
            source,
            outline: Self::default(),
            lines: HashMap::new(),
            imported: Vec::new(),
        };
        let names = environment.template_from_str(source)?.undeclared_variables(true);
        walk.statement(&parse(source, "<template>", environment.syntax().clone())?);
        let Walk { mut outline, lines, .. } = walk;
        let is_global = |name: &str| environment.globals().any(|(global, _)| global == name);
        for name in names.into_iter().filter(|name| !is_global(root(name))) {
            let line = lines.get(&name).or(lines.get(root(&name))).copied().unwrap_or(1);
            outline.reads.insert(name, line);
        }
        Ok(outline)
    }
}

/// The `project` of `project.name`.
pub fn root(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

struct Walk<'a> {
    environment: &'a Environment<'a>,
    source: &'a str,
    outline: Outline,
    /// Where each name first stands.
    lines: HashMap<String, usize>,
    /// The names of imported templates, whose macros are called like methods.
    imported: Vec<String>,
}

impl Walk<'_> {
    fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn expressions<'e, 's: 'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr<'s>>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Template(template) => self.statements(&template.children),
            Stmt::EmitExpr(emit) => self.expression(&emit.expr),
            Stmt::EmitRaw(text) => self.text(text.span()),
            Stmt::ForLoop(each) => {
                self.bind(&each.target);
                self.expressions(each.filter_expr.iter().chain([&each.iter]));
                self.statements(&each.body);
                self.statements(&each.else_body);
            }
            Stmt::IfCond(choice) => {
                self.expression(&choice.expr);
                self.statements(&choice.true_body);
                self.statements(&choice.false_body);
            }
            Stmt::WithBlock(with) => {
                for (target, value) in &with.assignments {
                    self.bind(target);
                    self.expression(value);
                }
                self.statements(&with.body);
            }
            Stmt::Set(set) => {
                self.bind(&set.target);
                self.expression(&set.expr);
            }
            Stmt::SetBlock(set) => {
                self.bind(&set.target);
                self.expressions(&set.filter);
                self.statements(&set.body);
            }
            Stmt::AutoEscape(block) => self.statements(&block.body),
            Stmt::Block(block) => self.statements(&block.body),
            Stmt::FilterBlock(block) => {
                self.expression(&block.filter);
                self.statements(&block.body);
            }
            Stmt::Import(import) => {
                self.imported.extend(path(&import.name));
                self.bind(&import.name);
                self.include(&import.expr, false);
            }
            Stmt::FromImport(import) => {
                import
                    .names
                    .iter()
                    .for_each(|(name, alias)| self.bind(alias.as_ref().unwrap_or(name)));
                self.include(&import.expr, false);
            }
            Stmt::Extends(extends) => self.include(&extends.name, false),
            Stmt::Include(include) => self.include(&include.name, include.ignore_missing),
            Stmt::Macro(definition) => self.definition(definition),
            Stmt::CallBlock(block) => {
                self.call(&block.call, block.span().start_line.into());
                self.definition(&block.macro_decl);
            }
            Stmt::Do(done) => self.call(&done.call, done.span().start_line.into()),
            Stmt::Continue(_) | Stmt::Break(_) => {}
        }
    }

    fn text(&mut self, span: Span) {
        let (before, rest) = self.source.split_at(span.start_offset as usize);
        let last_word = before.trim_end_matches(|c: char| c.is_whitespace() || "-+%}".contains(c));
        if last_word.ends_with("raw") && !last_word.ends_with("endraw") {
            return;
        }
        let text = &rest[..(span.end_offset - span.start_offset) as usize];
        // `${#items[@]}` is shell and `{#if a}` is Svelte, and neither ends in `#}`.
        let is_comment = |at: &usize| {
            let inside = rest[at + 2..].split("{#").next().unwrap_or_default();
            !text[..*at].ends_with('$') && inside.contains("#}")
        };
        if let Some(at) = text.match_indices("{#").map(|(at, _)| at).find(is_comment) {
            let line = usize::from(span.start_line) + text[..at].matches('\n').count();
            self.outline.jinja_comments.push(line);
        }
    }

    fn definition(&mut self, definition: &Macro) {
        self.outline.bound.insert(definition.name.to_owned());
        self.expressions(&definition.defaults);
        self.statements(&definition.body);
    }

    fn bind(&mut self, target: &Expr) {
        match target {
            Expr::Var(name) => _ = self.outline.bound.insert(name.id.to_owned()),
            Expr::List(names) => names.items.iter().for_each(|name| self.bind(name)),
            _ => {}
        }
    }

    fn include(&mut self, name: &Expr, may_be_missing: bool) {
        self.expression(name);
        let line = name.span().start_line.into();
        self.outline.includes.extend(text(name).map(|name| Include { name, may_be_missing, line }));
    }

    fn expression(&mut self, expression: &Expr) {
        let line = expression.span().end_line.into();
        if let Some(name) = path(expression) {
            self.lines.entry(name).or_insert(line);
        }
        match expression {
            Expr::Var(_) | Expr::Const(_) => {}
            Expr::GetAttr(get) => self.expression(&get.expr),
            Expr::GetItem(get) => self.expressions([&get.expr, &get.subscript_expr]),
            Expr::UnaryOp(operation) => self.expression(&operation.expr),
            Expr::List(list) => self.expressions(&list.items),
            Expr::Tuple(tuple) => self.expressions(&tuple.items),
            Expr::Map(map) => self.expressions(map.keys.iter().chain(&map.values)),
            Expr::Call(call) => self.call(call, line),
            Expr::Slice(slice) => {
                self.expressions(
                    [&slice.start, &slice.stop, &slice.step]
                        .into_iter()
                        .flatten()
                        .chain([&slice.expr]),
                );
            }
            Expr::Compare(chain) => {
                self.expressions(chain.ops.iter().map(|step| &step.expr).chain([&chain.expr]))
            }
            Expr::IfExpr(choice) => {
                self.expressions(
                    [&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr),
                );
            }
            Expr::BinOp(operation) => {
                if matches!(operation.op, BinOpKind::Eq | BinOpKind::Ne | BinOpKind::In) {
                    self.comparison(&operation.left, &operation.right, line);
                }
                self.expressions([&operation.left, &operation.right]);
            }
            Expr::Filter(filter) => {
                self.applied("filter", filter.name, filter.expr.as_ref(), &filter.args, line)
            }
            Expr::Test(test) => self.applied("test", test.name, Some(&test.expr), &test.args, line),
        }
    }

    fn comparison(&mut self, left: &Expr, right: &Expr, line: usize) {
        let (name, texts) = match (path(left), right) {
            (Some(name), Expr::List(list)) => (name, list.items.iter().filter_map(text).collect()),
            (Some(name), Expr::Tuple(tuple)) => {
                (name, tuple.items.iter().filter_map(text).collect())
            }
            (Some(name), _) => (name, Vec::from_iter(text(right))),
            (None, _) => (path(right).unwrap_or_default(), Vec::from_iter(text(left))),
        };
        self.outline.comparisons.extend(texts.into_iter().map(|text| (name.clone(), text, line)));
    }

    /// A filter or a test.
    fn applied(
        &mut self,
        kind: &str,
        name: &str,
        value: Option<&Expr>,
        arguments: &[CallArg],
        line: usize,
    ) {
        if !has(self.environment, kind, name) {
            self.outline.unknown.push((format!("{kind} `{name}`"), line));
        }
        if matches!(name, "default" | "d" | "defined" | "undefined") {
            self.outline.guarded.extend(value.and_then(path));
        }
        self.expressions(value);
        self.arguments(arguments);
    }

    fn call(&mut self, call: &Call, line: usize) {
        if let Expr::GetAttr(method) = &call.expr {
            let is_macro = path(&method.expr)
                .is_some_and(|owner| self.imported.contains(&owner) || owner == "self");
            if !is_macro && !methods::names().chain(OTHER_METHODS).any(|known| known == method.name)
            {
                self.outline.unknown.push((format!("method `{}`", method.name), line));
            }
        }
        self.expression(&call.expr);
        self.arguments(&call.args);
    }

    fn arguments(&mut self, arguments: &[CallArg]) {
        for argument in arguments {
            let (CallArg::Pos(value)
            | CallArg::Kwarg(_, value)
            | CallArg::PosSplat(value)
            | CallArg::KwargSplat(value)) = argument;
            self.expression(value);
        }
    }
}

/// Whether the language has a `filter` or a `test` of this name.
pub fn has(environment: &Environment, kind: &str, name: &str) -> bool {
    environment.empty_state().perform_test(kind, &[name.into()]).unwrap_or(false)
}

/// `project.name`, if the expression is no more than that.
fn path(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(name) => Some(name.id.to_owned()),
        Expr::GetAttr(get) => Some(format!("{}.{}", path(&get.expr)?, get.name)),
        _ => None,
    }
}

fn text(expression: &Expr) -> Option<String> {
    expression.as_const().as_ref().and_then(Value::as_str).map(str::to_owned)
}

/// The byte at which the template's tree gets deep enough to overflow the stack of its compiler.
///
/// minijinja bounds brackets and blocks, but not `1 + 1 + ...`, `not not ...` or `elif`.
pub fn too_deep_at(source: &str, syntax: &SyntaxConfig) -> Option<usize> {
    /// Between two brackets.
    #[derive(Default)]
    struct Level {
        /// Operators since the last comma, and the deepest bracket among their operands.
        operators: usize,
        inner: usize,
        deepest_item: usize,
    }
    if source.len() <= limits::EXPRESSION_DEPTH {
        return None;
    }
    let (mut levels, mut branches) = (vec![Level::default()], Vec::new());
    let (mut open_branches, mut starts_block) = (0, false);
    for (token, span) in tokenize(source, false, syntax.clone()).map_while(Result::ok) {
        let is_keyword = std::mem::replace(&mut starts_block, matches!(token, Token::BlockStart));
        match token {
            Token::Ident("if") if is_keyword => branches.push(open_branches),
            Token::Ident("elif") if is_keyword => open_branches += 1,
            Token::Ident("endif") if is_keyword => open_branches = branches.pop().unwrap_or(0),
            Token::BlockStart | Token::VariableStart => levels = vec![Level::default()],
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                levels.push(Level::default())
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let (closed, outer) = (levels.pop()?, levels.last_mut()?);
                outer.inner = outer.inner.max(closed.deepest_item);
                outer.operators += 1;
            }
            Token::Comma => {
                let level = levels.last_mut()?;
                (level.operators, level.inner) = (0, 0);
            }
            Token::Ident("not" | "and" | "or" | "if" | "is") => levels.last_mut()?.operators += 1,
            Token::Ident(_)
            | Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::TemplateData(_) => {}
            _ => levels.last_mut()?.operators += 1,
        }
        let open_brackets = levels.len();
        let level = levels.last_mut()?;
        level.deepest_item = level.deepest_item.max(level.operators + level.inner);
        if level.deepest_item + open_branches + open_brackets > limits::EXPRESSION_DEPTH {
            return Some(span.start_offset as usize);
        }
    }
    None
}
