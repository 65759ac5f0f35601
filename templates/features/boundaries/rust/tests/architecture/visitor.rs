//! Walks a file's syntax and fills in its `Source`.

use std::collections::HashSet;
use std::mem::replace;

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Ident, Item, Type, UseTree};

use super::attributes::{is_serde_flatten, is_test_only, path_attribute};
use super::given::{self, Gives};
use super::layout::{crate_root, join, module_of, parent};
use super::macros;
use super::numbers::Numbers;
use super::source::name_of;
use super::source::{Binding, Scope, Shape, Source, Use};

pub struct Collector<'a> {
    source: &'a mut Source,
    scope: String,
    /// Set by a test attribute, and cleared at the end of what the attribute is on.
    in_test: bool,
    /// Inside `matches!`, where `max_turns: 0` compares and gives nothing.
    in_pattern: bool,
    numbers: Numbers,
    /// The variables met so far in this function.
    variables: HashSet<String>,
}

impl<'a> Collector<'a> {
    pub fn collect(file: &syn::File, source: &'a mut Source) {
        let module = source.module.clone();
        let mut collector = Self {
            source,
            scope: String::new(),
            in_test: false,
            in_pattern: false,
            numbers: Numbers::in_file(file),
            variables: HashSet::new(),
        };
        collector.in_module(module.clone(), |it| it.visit_file(file));
        if collector.in_test {
            collector.source.test_modules.push(module);
        }
    }

    pub fn give_values(&mut self, node: &impl Gives) {
        for (name, value) in node.given_values() {
            if !self.in_test && !self.in_pattern && self.numbers.is_number(value) {
                self.source.numbered.push(name);
            }
        }
    }

    fn current(&mut self) -> &mut Scope {
        self.source.scopes.entry(self.scope.clone()).or_default()
    }

    fn in_module(&mut self, module: String, visit: impl FnOnce(&mut Self)) {
        let outer = replace(&mut self.scope, module.clone());
        self.current().module = module;
        visit(self);
        self.scope = outer;
    }

    fn bind(&mut self, name: &Ident, binding: Binding) {
        if !self.in_test {
            self.current().names.push((name_of(name), binding));
        }
    }

    fn use_of(&self, path: Vec<String>, span: Span) -> Use {
        Use {
            scope: self.scope.clone(),
            path,
            may_be_module: true,
            at: span.start(),
        }
    }

    fn written(&self, path: &syn::Path) -> Use {
        let start = path.leading_colon.map(|_| String::new());
        let names = path.segments.iter().map(|it| name_of(&it.ident));
        let span = path
            .segments
            .first()
            .map_or(Span::call_site(), |it| it.ident.span());
        let mut written = self.use_of(start.into_iter().chain(names).collect(), span);
        written.may_be_module = written.path.len() > 1;
        written
    }

    fn record(&mut self, path: Vec<String>, span: Span) -> Use {
        let found = self.use_of(path, span);
        if !self.in_test {
            self.source.uses.push(found.clone());
        }
        found
    }

    fn import(&mut self, tree: &UseTree, mut path: Vec<String>) {
        let (name, rename) = match tree {
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(&it.rename)),
            UseTree::Path(it) => {
                path.push(name_of(&it.ident));
                return self.import(&it.tree, path);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.import(it, path.clone()));
            }
            UseTree::Glob(glob) => {
                let target = self.record(path, glob.span());
                return self.current().globs.push(target);
            }
        };
        if name != "self" || path.is_empty() {
            path.push(name_of(name));
        }
        let bound = rename.map(name_of).or(path.last().cloned());
        let alias = Binding::Alias(self.record(path, name.span()));
        self.current().names.extend(bound.map(|it| (it, alias)));
    }

    fn declare_type<'f>(&mut self, name: &Ident, fields: impl Iterator<Item = &'f syn::Field>) {
        self.bind(name, Binding::Type);
        let mut shape = Shape {
            name: name_of(name),
            ..Shape::default()
        };
        for field in fields.filter(|field| !field.attrs.iter().any(is_test_only)) {
            shape
                .fields
                .extend(field.ident.as_ref().map(given::mention));
            let is_flat = field.ident.is_none() || field.attrs.iter().any(is_serde_flatten);
            if let (true, Type::Path(inner)) = (is_flat, &field.ty) {
                shape.flattened.push(self.written(&inner.path));
            }
        }
        if !self.in_test {
            self.source.shapes.push(shape);
        }
    }

    /// The module that `#[path]` or `include!` pulls in.
    fn module_in(&self, relative: &str) -> String {
        module_of(&join(parent(&self.source.file), relative)).to_owned()
    }
}

/// Visits nodes that may carry a test attribute, whose effect ends with the node.
macro_rules! attributed {
    ($($method:ident: $node:ident),*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            let outer = self.in_test;
            visit::$method(self, node);
            self.give_values(node);
            self.in_test = outer;
        }
    )*};
}

impl Visit<'_> for Collector<'_> {
    attributed!(visit_stmt: Stmt, visit_impl_item: ImplItem, visit_trait_item: TraitItem);
    attributed!(visit_field: Field, visit_field_value: FieldValue);
    attributed!(visit_arm: Arm, visit_variant: Variant);

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.in_test |= is_test_only(attribute);
        visit::visit_attribute(self, attribute);
    }

    fn visit_item(&mut self, item: &Item) {
        let outer = self.in_test;
        visit::visit_item(self, item);
        match item {
            Item::Use(it) if !self.in_test => {
                self.import(
                    &it.tree,
                    it.leading_colon.iter().map(|_| String::new()).collect(),
                );
            }
            Item::ExternCrate(it) => {
                let path = match name_of(&it.ident) {
                    name if name == "self" => vec!["crate".to_owned()],
                    name => vec![String::new(), name],
                };
                let alias = Binding::Alias(self.record(path, it.ident.span()));
                self.bind(
                    it.rename.as_ref().map_or(&it.ident, |(_, name)| name),
                    alias,
                );
            }
            Item::Type(it) => match &*it.ty {
                Type::Path(to) => self.bind(&it.ident, Binding::Alias(self.written(&to.path))),
                _ => self.bind(&it.ident, Binding::Type),
            },
            Item::Struct(it) => self.declare_type(&it.ident, it.fields.iter()),
            Item::Enum(it) => {
                self.declare_type(&it.ident, it.variants.iter().flat_map(|v| &v.fields))
            }
            Item::Trait(it) => self.bind(&it.ident, Binding::Type),
            Item::Fn(it) => self.bind(&it.sig.ident, Binding::Value),
            Item::Const(it) => self.bind(&it.ident, Binding::Value),
            Item::Static(it) => self.bind(&it.ident, Binding::Value),
            _ => {}
        }
        self.give_values(item);
        self.in_test = outer;
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        item.attrs.iter().for_each(|it| self.visit_attribute(it));
        let owner = self.current().module.clone();
        // The files of a binary's modules lie beside it.
        let is_beside = item.content.is_none() && crate_root(&owner) == owner;
        let folder = if is_beside {
            parent(&self.source.file)
        } else {
            &owner
        };
        let mut module = join(folder, &name_of(&item.ident));
        match (&item.content, item.attrs.iter().find_map(path_attribute)) {
            (None, Some(relative)) => {
                module = self.module_in(&relative);
                self.record(vec![module.clone()], item.ident.span());
            }
            (Some((_, items)), _) => self.in_module(module.clone(), |collector| {
                items.iter().for_each(|it| collector.visit_item(it));
            }),
            (None, None) => {}
        }
        if self.in_test {
            self.source.test_modules.push(module.clone());
        }
        self.bind(&item.ident, Binding::Module(module));
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let module = self.current().module.clone();
        let name = format!("{module}/{}", self.source.scopes.len());
        let outer = replace(&mut self.scope, name);
        let scope = self.current();
        (scope.module, scope.outer) = (module, Some(outer.clone()));
        visit::visit_block(self, block);
        self.scope = outer;
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written = self.written(path);
        if !self.in_test && (written.may_be_module || !self.variables.contains(&written.path[0])) {
            self.source.uses.push(written);
        }
        visit::visit_path(self, path);
    }

    /// `pub(in path)` limits who sees an item, and uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.variables.clear();
        visit::visit_signature(self, signature);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.insert(name_of(&pattern.ident));
        self.numbers.forget(&pattern.ident);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        visit::visit_local(self, local);
        self.numbers.remember(local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        visit::visit_expr(self, expr);
        self.give_values(expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = call.path.segments.last().map(|it| name_of(&it.ident));
        let first = call.tokens.clone().into_iter().take(1).collect();
        let literal = syn::parse2::<syn::LitStr>(first).map(|it| it.value());
        match (name.as_deref(), literal) {
            // What Cargo tells a crate about itself is no setting.
            (Some("env" | "option_env"), Ok(it)) if it.starts_with("CARGO_") || it == "OUT_DIR" => {
            }
            (Some("env" | "option_env"), _) => {
                self.record(
                    ["", "std", "env!"].map(String::from).into(),
                    call.path.span(),
                );
            }
            (Some("include"), Ok(it)) => {
                self.record(vec![self.module_in(&it)], call.path.span());
            }
            _ => {}
        }
        let is_match = name.is_some_and(|it| it.ends_with("matches"));
        let outer = replace(&mut self.in_pattern, is_match);
        self.visit_path(&call.path);
        macros::scan(call.tokens.clone(), self);
        self.in_pattern = outer;
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        macros::scan(list.tokens.clone(), self);
    }

    /// Syntax that syn accepts but has no node for. Scanned whole, it would only come back here.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        macros::scan(tokens.clone().into_iter().skip(1).collect(), self);
    }
}
