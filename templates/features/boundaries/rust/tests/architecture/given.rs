//! Every way to give a name a value.

use syn::spanned::Spanned;
use syn::{Expr, ImplItem, Item, Lit, Member, Pat, Stmt, TraitItem};

use super::source::{self, Mention};

type Given<'a> = Vec<(Mention, &'a Expr)>;

pub trait Gives {
    fn given_values(&self) -> Given<'_> {
        Vec::new()
    }
}

impl Gives for Item {
    fn given_values(&self) -> Given<'_> {
        match self {
            Item::Const(it) => named(&it.ident, Some(&it.expr)),
            Item::Static(it) => named(&it.ident, Some(&it.expr)),
            Item::Fn(it) => named(&it.sig.ident, value_of(&it.block)),
            _ => Vec::new(),
        }
    }
}

impl Gives for ImplItem {
    fn given_values(&self) -> Given<'_> {
        match self {
            ImplItem::Const(it) => named(&it.ident, Some(&it.expr)),
            ImplItem::Fn(it) => named(&it.sig.ident, value_of(&it.block)),
            _ => Vec::new(),
        }
    }
}

impl Gives for TraitItem {
    fn given_values(&self) -> Given<'_> {
        match self {
            TraitItem::Const(it) => named(&it.ident, it.default.as_ref().map(|(_, value)| value)),
            TraitItem::Fn(it) => named(&it.sig.ident, it.default.as_ref().and_then(value_of)),
            _ => Vec::new(),
        }
    }
}

impl Gives for Stmt {
    fn given_values(&self) -> Given<'_> {
        match self {
            Stmt::Local(it) => it
                .init
                .iter()
                .flat_map(|init| bound(&it.pat, &init.expr))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Gives for syn::FieldValue {
    fn given_values(&self) -> Given<'_> {
        match &self.member {
            Member::Named(name) => named(name, Some(&self.expr)),
            Member::Unnamed(_) => Vec::new(),
        }
    }
}

impl Gives for syn::Field {}
impl Gives for syn::Arm {}
impl Gives for syn::Variant {}

impl Gives for Expr {
    fn given_values(&self) -> Given<'_> {
        let (name, value) = match self {
            Expr::Assign(it) => (last_name(&it.left), &*it.right),
            Expr::Tuple(it) if it.elems.len() == 2 => (key(&it.elems[0]), &it.elems[1]),
            Expr::MethodCall(it) if it.args.len() == 2 && it.method == "insert" => {
                (key(&it.args[0]), &it.args[1])
            }
            // A builder or a setter, such as `request.max_tokens(100)`.
            Expr::MethodCall(it) if it.args.len() == 1 => (Some(mention(&it.method)), &it.args[0]),
            Expr::Call(it) if it.args.len() == 1 => {
                // A variant, such as `Error::ToolTimeout(30)`, sets nothing.
                let is_function = |name: &Mention| name.text.starts_with(char::is_lowercase);
                (last_name(&it.func).filter(is_function), &it.args[0])
            }
            _ => return Vec::new(),
        };
        name.map(|name| (name, value)).into_iter().collect()
    }
}

/// The names that a `let` pattern gives a value.
pub fn bound<'a>(pattern: &Pat, value: &'a Expr) -> Given<'a> {
    match (pattern, value) {
        (Pat::Ident(it), _) => named(&it.ident, Some(value)),
        (Pat::Type(it), _) => bound(&it.pat, value),
        (Pat::Tuple(names), Expr::Tuple(values)) => {
            let pairs = names.elems.iter().zip(&values.elems);
            pairs.flat_map(|(name, value)| bound(name, value)).collect()
        }
        _ => Vec::new(),
    }
}

/// The expression that a block ends with.
pub fn value_of(block: &syn::Block) -> Option<&Expr> {
    match block.stmts.last()? {
        Stmt::Expr(Expr::Return(it), _) => it.expr.as_deref(),
        Stmt::Expr(value, None) => Some(value),
        _ => None,
    }
}

pub fn mention(name: &syn::Ident) -> Mention {
    Mention::new(source::name_of(name), name.span())
}

/// The text of a string literal, also through `.into()`, `String::from` and the like.
pub fn text_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        Expr::MethodCall(it) if it.args.is_empty() => text_of(&it.receiver),
        Expr::Call(it) if it.args.len() == 1 => text_of(&it.args[0]),
        _ => None,
    }
}

/// The last name in `a`, `x.a`, `*a` or `x["a"]`.
pub fn last_name(expr: &Expr) -> Option<Mention> {
    match expr {
        Expr::Path(it) => it.path.segments.last().map(|it| mention(&it.ident)),
        Expr::Field(syn::ExprField {
            member: Member::Named(name),
            ..
        }) => Some(mention(name)),
        Expr::Unary(it) => last_name(&it.expr),
        Expr::Index(it) => key(&it.index),
        _ => key(expr),
    }
}

fn key(expr: &Expr) -> Option<Mention> {
    text_of(expr).map(|text| Mention::new(text, expr.span()))
}

fn named<'a>(name: &syn::Ident, value: Option<&'a Expr>) -> Given<'a> {
    value.map(|it| (mention(name), it)).into_iter().collect()
}
