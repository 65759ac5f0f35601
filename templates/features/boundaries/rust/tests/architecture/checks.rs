//! The five kinds of check that a rule can ask for.

use std::fmt;

use proc_macro2::LineColumn;

use super::layout::{is_inside, module_of, parent};
use super::project::{File, Project};
use super::resolve::resolve;
use super::rules::{Check, Rule};
use super::source::{Source, Use};

const TOP: LineColumn = LineColumn { line: 1, column: 0 };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub file: String,
    pub at: LineColumn,
    pub rule: String,
    message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (file, line, column) = (&self.file[1..], self.at.line.max(1), self.at.column + 1);
        write!(f, "{file}:{line}:{column}: {}: {}", self.rule, self.message)
    }
}

pub fn run(rule: &Rule, project: &Project) -> Vec<Finding> {
    // Only a rule over the whole project has enough files to need the shortcut.
    let has_shortcut =
        rule.within.0.is_empty() && rule.packages.0.is_empty() && !rule.modules.0.is_empty();
    // Every file of the tree must parse, also one that the rule exempts.
    for file in project.files().filter(|it| rule.within.has(&it.path)) {
        file.source();
    }
    let files = project.files();
    let sources: Vec<_> = files
        .filter(|file| rule.covers(module_of(&file.path)))
        .filter(|file| !has_shortcut || project.may_spell_telltale(file))
        .filter(|file| !project.is_test(file))
        .map(File::source)
        .collect();
    let mut checker = Checker {
        rule,
        project,
        found: Vec::new(),
    };
    match rule.check {
        Check::Uses => sources
            .iter()
            .for_each(|it| checker.uses(it, |module| rule.forbids(module))),
        Check::Siblings => sources.iter().for_each(|it| checker.siblings(it)),
        Check::Numbers => sources.iter().for_each(|it| checker.numbers(it)),
        Check::Registered => checker.registered(&sources),
        Check::Fields => checker.fields(&sources),
    }
    checker.found
}

/// The files that a check needed and could not parse.
pub fn syntax_errors(project: &Project) -> impl Iterator<Item = Finding> + '_ {
    let sources = project.files().filter_map(File::source_if_parsed);
    sources.filter_map(|source| {
        let error = source.error.as_ref()?;
        Some(Finding {
            file: source.file.clone(),
            at: error.at,
            rule: "parse-error".to_owned(),
            message: format!("{}; fix it so that the file can be checked", error.text),
        })
    })
}

struct Checker<'a> {
    rule: &'a Rule,
    project: &'a Project,
    found: Vec<Finding>,
}

impl Checker<'_> {
    fn report(&mut self, file: &str, at: LineColumn, fact: &str) {
        self.found.push(Finding {
            file: file.to_owned(),
            at,
            rule: self.rule.name.clone(),
            message: format!("{} ({fact})", self.rule.advice),
        });
    }

    fn uses(&mut self, source: &Source, is_forbidden: impl Fn(&str) -> bool) {
        for written in &source.uses {
            let trail = resolve(self.project, written).unwrap_or_default();
            let mut others = trail.modules().filter(|module| *module != source.module);
            // The trail ends at an exempt module: what that hands on is its own public surface.
            let end = others.find(|it| is_forbidden(it) || self.rule.exempt.has(it));
            if let Some(module) = end.filter(|it| is_forbidden(it)) {
                let shown = module
                    .strip_prefix('/')
                    .map_or(module.replace('/', "::"), String::from);
                self.report(&source.file, written.at, &format!("uses {shown}"));
            }
        }
    }

    fn siblings(&mut self, source: &Source) {
        let (rule, project) = (self.rule, self.project);
        let folder_of = |module: &str| {
            let stem = rule.within.stems().find(|it| is_inside(module, it))?;
            let child = format!("{stem}/{}", module[stem.len()..].split('/').nth(1)?);
            (project.is_folder(&child) && !rule.exempt.has(&child)).then_some(child)
        };
        if let Some(own) = folder_of(&source.module) {
            self.uses(source, |module| {
                folder_of(module).is_some_and(|it| it != own)
            });
        }
    }

    fn numbers(&mut self, source: &Source) {
        for name in &source.numbered {
            let text = name.text.as_str();
            let starts_word = |(at, letter): (usize, char)| {
                let after_lowercase = text[..at].ends_with(char::is_lowercase);
                (at == 0 || letter == '_' || (letter.is_uppercase() && after_lowercase))
                    .then_some(at)
            };
            let mut starts = text.char_indices().filter_map(starts_word);
            if starts.any(|at| self.rule.lists(&text[at..])) {
                self.report(&source.file, name.at, &format!("gives {text} a number"));
            }
        }
    }

    fn registered(&mut self, sources: &[&Source]) {
        let mut used = vec![self.rule.registry.clone()];
        let mut pending = self.project.sources_of(&self.rule.registry);
        while let Some(user) = pending.pop() {
            // A tool that is a folder vouches for the modules it uses in that folder.
            let folder = match &user.module {
                module if *module == self.rule.registry => "",
                module if self.rule.within.stems().any(|it| it == parent(module)) => module,
                _ => parent(&user.file),
            };
            for trail in user.uses.iter().filter_map(|it| resolve(self.project, it)) {
                for module in trail.modules().filter(|it| is_inside(it, folder)) {
                    if self.rule.covers(module) && !used.iter().any(|it| it == module) {
                        used.push(module.to_owned());
                        pending.extend(self.project.sources_of(module));
                    }
                }
            }
        }
        for source in sources {
            if !used.iter().any(|it| is_inside(it, &source.module)) {
                self.report(&source.file, TOP, "the registry does not use it");
            }
        }
    }

    fn fields(&mut self, sources: &[&Source]) {
        let name = &self.rule.type_name;
        let scopes = sources.iter().flat_map(|source| source.scopes.keys());
        let lookup = |scope: &String| Use {
            scope: scope.clone(),
            path: vec![name.clone()],
            may_be_module: false,
            at: TOP,
        };
        let mut pending: Vec<_> = scopes.map(lookup).collect();
        let mut seen = Vec::new();
        while let Some(written) = pending.pop() {
            let trail = resolve(self.project, &written).unwrap_or_default();
            let Some(item) = trail.item else { continue };
            if seen.contains(&(trail.module.clone(), item.clone())) {
                continue;
            }
            for source in self.project.sources_of(&trail.module) {
                for shape in source.shapes.iter().filter(|it| it.name == item) {
                    pending.extend(shape.flattened.iter().cloned());
                    for field in shape.fields.iter().filter(|it| self.rule.lists(&it.text)) {
                        let fact = format!("{name} has the field {}", field.text);
                        self.report(&source.file, field.at, &fact);
                    }
                }
            }
            seen.push((trail.module, item));
        }
        if seen.is_empty() {
            self.found.push(Finding {
                file: sources.first().map_or("/", |it| &it.file).to_owned(),
                at: TOP,
                rule: self.rule.name.clone(),
                message: format!("declare {name} here, where it can be checked"),
            });
        }
    }
}
