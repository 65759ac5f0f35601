//! Rust's name resolution, as far as it takes to tell which modules a path passes through.

use std::collections::HashMap;

use super::layout::{crate_root, is_inside, parent};
use super::project::Project;
use super::source::{Binding, Scope, Source, Use};

/// Where a path leads.
#[derive(Clone, Default)]
pub struct Trail {
    /// The modules whose imports and re-exports were followed on the way.
    via: Vec<String>,
    pub module: String,
    /// None if the path names the module itself.
    pub item: Option<String>,
}

impl Trail {
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.via.iter().chain([&self.module]).map(String::as_str)
    }

    fn to(module: &str) -> Self {
        Self {
            module: module.to_owned(),
            ..Self::default()
        }
    }

    fn after(mut self, earlier: &[String]) -> Self {
        self.via = [earlier, &self.via].concat();
        self
    }
}

/// What a name may be in its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wanted {
    Anything,
    /// Before `::`, a function or constant of the same name is no match.
    Container,
    NoModule,
}

pub fn resolve(project: &Project, written: &Use) -> Option<Trail> {
    let known = HashMap::new();
    Resolver { project, known }.path(written)
}

struct Resolver<'a> {
    project: &'a Project,
    /// A lookup in progress counts as failed, which ends cycles of imports.
    known: HashMap<(String, String, Wanted), Option<Trail>>,
}

impl<'a> Resolver<'a> {
    fn path(&mut self, written: &Use) -> Option<Trail> {
        let module = &self.scopes(&written.scope).first()?.1.module;
        let (first, mut rest) = written.path.split_first()?;
        let mut trail = match first.as_str() {
            _ if !written.may_be_module => {
                self.in_scope(&written.scope, first, Wanted::NoModule)?
            }
            known if known.starts_with('/') => Trail::to(known),
            "crate" => Trail::to(crate_root(module)),
            "self" => Trail::to(module),
            "super" => Trail::to(parent(module)),
            "" => {
                let name;
                (name, rest) = rest.split_first()?;
                self.named_crate(name)
            }
            _ => {
                let found = self.in_scope(&written.scope, first, wanted(rest));
                found.unwrap_or_else(|| self.outer_crate(module, first))
            }
        };
        while let ([name, later @ ..], None) = (rest, &trail.item) {
            rest = later;
            if name == "super" {
                trail.module = parent(&trail.module).to_owned();
            } else if !trail.module.starts_with('/') {
                trail.module = format!("{}/{name}", trail.module);
            } else if let Some(next) = self.member(&trail.module, name, wanted(rest)) {
                trail = next.after(&trail.via);
            } else {
                trail.item = Some(name.clone());
            }
        }
        Some(trail)
    }

    fn named_crate(&self, name: &str) -> Trail {
        Trail::to(self.project.crate_names.get(name).map_or(name, |it| it))
    }

    /// An `extern crate` at the crate's root gives its name to every module.
    fn outer_crate(&self, module: &str, name: &str) -> Trail {
        let scopes = self.scopes(crate_root(module));
        let mut names = scopes.iter().flat_map(|(_, scope)| &scope.names);
        let declared = names.find_map(|(bound, binding)| match binding {
            Binding::Alias(it) if bound == name && it.path[0].is_empty() => it.path.get(1),
            _ => None,
        });
        self.named_crate(declared.map_or(name, |it| it))
    }

    /// Looks in a block, the blocks around it, and their module.
    fn in_scope(&mut self, scope: &str, name: &str, wanted: Wanted) -> Option<Trail> {
        self.member(scope, name, wanted).or_else(|| {
            let outer = self.scopes(scope).first()?.1.outer.as_ref()?;
            self.in_scope(outer, name, wanted)
        })
    }

    fn member(&mut self, scope: &str, name: &str, wanted: Wanted) -> Option<Trail> {
        let key = (scope.to_owned(), name.to_owned(), wanted);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        self.known.insert(key.clone(), None);
        // A file is a module whether or not a `mod` line declares it.
        let child = format!("{scope}/{name}");
        let found = if wanted != Wanted::NoModule && self.project.has(&child) {
            Some(Trail::to(&child))
        } else {
            self.scopes(scope).into_iter().find_map(|(source, scope)| {
                let declared = self.declared(source, scope, name, wanted);
                declared.or_else(|| self.globbed(source, scope, name, wanted))
            })
        };
        self.known.insert(key, found.clone());
        found
    }

    fn declared(
        &mut self,
        source: &Source,
        scope: &Scope,
        name: &str,
        wanted: Wanted,
    ) -> Option<Trail> {
        let mut bindings = scope.names.iter().filter(|(bound, _)| bound == name);
        bindings.find_map(|(_, binding)| match (binding, wanted) {
            (Binding::Module(_), Wanted::NoModule) | (Binding::Value, Wanted::Container) => None,
            (Binding::Module(module), _) => Some(Trail::to(module)),
            (Binding::Alias(to), _) => {
                let trail = self
                    .path(to)
                    .unwrap_or_else(|| Trail::to(&to.path.join("/")));
                Some(trail.after(std::slice::from_ref(&source.module)))
            }
            _ => Some(Trail {
                item: Some(name.to_owned()),
                ..Trail::to(&source.module)
            }),
        })
    }

    fn globbed(
        &mut self,
        source: &Source,
        scope: &Scope,
        name: &str,
        wanted: Wanted,
    ) -> Option<Trail> {
        scope.globs.iter().find_map(|glob| {
            let from = self.path(glob).filter(|it| it.item.is_none())?;
            let found = if from.module.starts_with('/') {
                self.member(&from.module, name, wanted)?
            } else {
                // Another crate's names are unknown, but for those that the rules mention.
                let path = format!("{}/{name}", from.module);
                self.project
                    .watched
                    .iter()
                    .find(|it| is_inside(it, &path))?;
                Trail::to(&path)
            };
            Some(
                found
                    .after(&from.via)
                    .after(std::slice::from_ref(&source.module)),
            )
        })
    }

    /// A scope is in the file of its own name, or else inline in the nearest file above.
    fn scopes(&self, name: &str) -> Vec<(&'a Source, &'a Scope)> {
        let mut module = name;
        while !module.is_empty() && self.project.sources_of(module).is_empty() {
            module = parent(module);
        }
        let sources = self.project.sources_of(module).into_iter();
        sources
            .filter_map(|it| Some((it, it.scopes.get(name)?)))
            .collect()
    }
}

fn wanted(rest: &[String]) -> Wanted {
    match rest {
        [] => Wanted::Anything,
        _ => Wanted::Container,
    }
}
