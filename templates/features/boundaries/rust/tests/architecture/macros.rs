//! Reads a macro's tokens, which follow no fixed grammar, for every piece of Rust in them.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::visit::Visit;
use syn::{Expr, Token};

use super::given::{self, Gives};
use super::source::Mention;
use super::visitor::Collector;

pub fn scan(tokens: TokenStream, collector: &mut Collector) {
    let scan_all = |input: ParseStream| {
        while !input.is_empty() {
            scan_one(input, collector)?;
        }
        Ok(())
    };
    // Any token can be skipped, so an error only says that a group had tokens left over.
    let _ = scan_all.parse2(without_metavariables(tokens));
}

fn scan_one(input: ParseStream, collector: &mut Collector) -> syn::Result<()> {
    if let Some(statement) = attempt(input) {
        collector.visit_stmt(&statement);
    } else if input.peek(Token![pub]) {
        input.parse::<syn::Visibility>()?;
    } else if let Some(entry) = attempt::<Entry>(input) {
        collector.visit_expr(&entry.key);
        collector.visit_expr(&entry.value);
        collector.give_values(&entry);
    } else if let Some(expr) = attempt(input) {
        collector.visit_expr(&expr);
    } else if let Some(path) = attempt(input) {
        collector.visit_path(&path);
    } else if let TokenTree::Group(group) = input.parse()? {
        scan(group.stream(), collector);
    }
    Ok(())
}

fn attempt<T: Parse>(input: ParseStream) -> Option<T> {
    let fork = input.fork();
    let parsed = fork.parse().ok()?;
    input.advance_to(&fork);
    Some(parsed)
}

/// `key: value` or `key => value`, as in `json!`.
struct Entry {
    key: Expr,
    value: Expr,
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let key = input.parse()?;
        if input.parse::<Option<Token![=>]>>()?.is_none() {
            input.parse::<Token![:]>()?;
        }
        let value = input.parse()?;
        Ok(Self { key, value })
    }
}

impl Gives for Entry {
    fn given_values(&self) -> Vec<(Mention, &Expr)> {
        let name = given::last_name(&self.key);
        name.map(|name| (name, &self.value)).into_iter().collect()
    }
}

/// Turns `$crate` into `crate`, and any other `$name` into a name that means nothing.
fn without_metavariables(tokens: TokenStream) -> TokenStream {
    let mut plain: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let is_variable = matches!(plain.last(), Some(TokenTree::Punct(it)) if it.as_char() == '$');
        if is_variable {
            plain.pop();
        }
        plain.push(match token {
            TokenTree::Ident(it) if is_variable && it != "crate" => {
                Ident::new("__metavariable", it.span()).into()
            }
            TokenTree::Group(it) => {
                Group::new(it.delimiter(), without_metavariables(it.stream())).into()
            }
            other => other,
        });
    }
    plain.into_iter().collect()
}
