//! Tells whether a value is, or falls back to, a number written in the same file.

use std::collections::{HashMap, HashSet};

use syn::visit::Visit;
use syn::{Expr, Ident, Lit, Pat};

use super::given::{bound, last_name, value_of};
use super::source::name_of;

/// Methods for which a number as the first argument is enough.
const FALLBACKS: [&str; 6] = [
    "unwrap_or",
    "unwrap_or_else",
    "map_or",
    "or",
    "get_or_insert",
    "min",
];

#[derive(Default)]
pub struct Numbers {
    constants: HashMap<String, Expr>,
    /// Immutable variables that hold a number.
    variables: HashSet<String>,
}

impl Numbers {
    pub fn in_file(file: &syn::File) -> Self {
        let mut numbers = Self::default();
        numbers.visit_file(file);
        numbers
    }

    pub fn forget(&mut self, variable: &Ident) {
        self.variables.remove(&name_of(variable));
    }

    pub fn remember(&mut self, local: &syn::Local) {
        let Some(init) = local.init.as_ref().filter(|_| !is_mutable(&local.pat)) else {
            return;
        };
        for (name, value) in bound(&local.pat, &init.expr) {
            if self.is_number(value) {
                self.variables.insert(name.text);
            }
        }
    }

    pub fn is_number(&self, expr: &Expr) -> bool {
        self.judge(expr, &[])
    }

    fn judge(&self, expr: &Expr, seen: &[&str]) -> bool {
        let number = |it: &Expr| self.judge(it, seen);
        match expr {
            Expr::Lit(it) => matches!(it.lit, Lit::Int(_) | Lit::Float(_)),
            Expr::Binary(it) => number(&it.left) && number(&it.right),
            Expr::Unary(it) => number(&it.expr),
            Expr::Paren(it) => number(&it.expr),
            Expr::Cast(it) => number(&it.expr),
            Expr::Try(it) => number(&it.expr),
            Expr::Reference(it) => number(&it.expr),
            Expr::Closure(it) => number(&it.body),
            Expr::Block(it) => value_of(&it.block).is_some_and(number),
            Expr::Const(it) => value_of(&it.block).is_some_and(number),
            Expr::Match(it) => it.arms.iter().any(|arm| number(&arm.body)),
            Expr::If(it) => {
                let otherwise = it.else_branch.as_ref().map(|(_, it)| &**it);
                value_of(&it.then_branch).is_some_and(number) || otherwise.is_some_and(number)
            }
            Expr::Macro(it) => it.mac.parse_body().is_ok_and(|body| number(&body)),
            Expr::Call(it) if last_name(&it.func).is_some_and(|it| it.text == "min") => {
                it.args.iter().any(number)
            }
            // A wrapper, such as `Some(4)` or `Duration::from_secs(30)`.
            Expr::Call(it) => !it.args.is_empty() && it.args.iter().all(number),
            Expr::MethodCall(it) if FALLBACKS.iter().any(|name| it.method == name) => {
                number(&it.receiver) || it.args.first().is_some_and(number)
            }
            Expr::MethodCall(it) => {
                number(&it.receiver) && (it.method == "expect" || it.args.iter().all(number))
            }
            Expr::Path(it) => {
                let names: Vec<_> = it
                    .path
                    .segments
                    .iter()
                    .map(|it| name_of(&it.ident))
                    .collect();
                let (name, owners) = names.split_last().expect("a path has a segment");
                let is_constant = |value| self.judge(value, &[seen, &[name]].concat());
                owners.iter().all(|it| it == "Self" || it == "self")
                    && !seen.contains(&name.as_str())
                    && (self.variables.contains(name)
                        || self.constants.get(name).is_some_and(is_constant))
            }
            _ => false,
        }
    }
}

impl Visit<'_> for Numbers {
    fn visit_item_const(&mut self, it: &syn::ItemConst) {
        self.constants
            .insert(name_of(&it.ident), (*it.expr).clone());
    }

    fn visit_item_static(&mut self, it: &syn::ItemStatic) {
        self.constants
            .insert(name_of(&it.ident), (*it.expr).clone());
    }

    fn visit_impl_item_const(&mut self, it: &syn::ImplItemConst) {
        self.constants.insert(name_of(&it.ident), it.expr.clone());
    }
}

fn is_mutable(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(it) => it.mutability.is_some(),
        Pat::Type(it) => is_mutable(&it.pat),
        Pat::Tuple(it) => it.elems.iter().any(is_mutable),
        _ => false,
    }
}
