//! Reads a rule file.

use serde::Deserialize;

use super::layout::join;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    #[serde(skip)]
    pub path: String,
    pub root: String,
    pub skip: Vec<String>,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub check: Check,
    pub advice: String,
    pub example: Example,
    #[serde(default)]
    pub within: Modules,
    #[serde(default)]
    pub exempt: Modules,
    #[serde(default)]
    pub modules: Modules,
    #[serde(default)]
    pub allow: Modules,
    #[serde(default)]
    pub packages: Modules,
    #[serde(default)]
    pub registry: String,
    #[serde(default, rename = "type")]
    pub type_name: String,
    #[serde(default)]
    names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Uses,
    Siblings,
    Registered,
    Numbers,
    Fields,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub file: String,
    pub code: String,
}

/// Some modules, and everything below them.
#[derive(Default, Deserialize)]
pub struct Modules(pub Vec<String>);

impl RuleFile {
    /// Cargo runs tests in the package's folder, so `path` starts there.
    pub fn read(path: &str) -> super::Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
        let mut file: Self = toml::from_str(&text).map_err(|error| format!("{path}: {error}"))?;
        file.path = path.to_owned();
        file.root = join("", &file.root);
        for rule in &mut file.rules {
            let lists = [
                &mut rule.within,
                &mut rule.exempt,
                &mut rule.modules,
                &mut rule.allow,
            ];
            let modules = lists.into_iter().flat_map(|list| &mut list.0);
            let others = [&mut rule.registry, &mut rule.example.file];
            for path in modules.chain(others).filter(|path| !path.is_empty()) {
                *path = join(&file.root, path);
            }
            for package in &mut rule.packages.0 {
                *package = package.replace("::", "/").replace('-', "_");
            }
        }
        Ok(file)
    }
}

impl Rule {
    pub fn covers(&self, module: &str) -> bool {
        (self.within.0.is_empty() || self.within.has(module)) && !self.exempt.has(module)
    }

    pub fn forbids(&self, module: &str) -> bool {
        (self.modules.has(module) && !self.allow.has(module)) || self.packages.has(module)
    }

    /// Whether `name` is one of `names`, in any case style.
    pub fn lists(&self, name: &str) -> bool {
        let squash = |text: &str| text.replace(['_', '-'], "").to_lowercase();
        let name = squash(name);
        self.names.iter().any(|it| matches(&squash(it), &name))
    }

    /// The modules that must exist for the rule to mean anything.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let named = self.within.stems().chain(self.modules.stems());
        named.chain([&*self.registry]).filter(|it| !it.is_empty())
    }
}

impl Modules {
    pub fn has(&self, module: &str) -> bool {
        self.0.iter().any(|pattern| {
            let mut parts = module.split('/');
            let mut wanted = pattern.split('/');
            wanted.all(|it| parts.next().is_some_and(|part| matches(it, part)))
        })
    }

    /// Each pattern, up to its first part that holds a `*`.
    pub fn stems(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|pattern| match pattern.split_once('*') {
            Some((before, _)) => before.rsplit_once('/').map_or("", |(stem, _)| stem),
            None => pattern,
        })
    }
}

/// Matches a pattern in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((before, after)) = pattern.split_once('*') else {
        return pattern == text;
    };
    text.strip_prefix(before).is_some_and(|rest| {
        let mut tails = (0..=rest.len()).filter_map(|start| rest.get(start..));
        tails.any(|tail| matches(after, tail))
    })
}
