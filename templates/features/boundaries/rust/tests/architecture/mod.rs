//! Checks the project against a rule file. See docs/architecture/boundaries.md.
//!
//! Throughout, a module of this project is a path that starts with `/`, as in `/src/agent/model`.
//! Anything from another crate has no leading `/`, as in `std/env/var`.

mod attributes;
mod checks;
mod given;
mod layout;
mod macros;
mod numbers;
mod project;
mod resolve;
mod rules;
mod source;
mod visitor;

use std::error::Error;

use checks::Finding;
use project::Project;
use rules::RuleFile;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Every finding, as `path:line:column: rule-name: what to do instead`.
pub fn check(rule_file: &str) -> Result<Vec<String>> {
    let rules = RuleFile::read(rule_file)?;
    let found = findings(&rules, &Project::load(&rules)?)?;
    Ok(found.iter().map(Finding::to_string).collect())
}

/// Adds each rule's example to the project, in memory, and names the rules that miss it.
pub fn self_test(rule_file: &str) -> Result<Vec<String>> {
    let rules = RuleFile::read(rule_file)?;
    let mut project = Project::load(&rules)?;
    for rule in &rules.rules {
        project.add(rule.example.file.clone(), rule.example.code.clone());
    }
    let found = findings(&rules, &project)?;
    let silent = rules.rules.iter().filter(|rule| {
        let is_expected = |it: &Finding| it.rule == rule.name && it.file == rule.example.file;
        !found.iter().any(is_expected)
    });
    Ok(silent
        .map(|rule| format!("{rule_file}: {} does not fire on its example", rule.name))
        .collect())
}

#[track_caller]
pub fn assert_none(problems: Result<Vec<String>>) {
    let problems = problems.unwrap_or_else(|error| vec![error.to_string()]);
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

fn findings(rules: &RuleFile, project: &Project) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for rule in &rules.rules {
        // A rule about a module that was moved or renamed would pass for ever.
        if let Some(module) = rule.required().find(|module| !project.has(module)) {
            let problem = format!("no source at {}; correct `root` or the rule", &module[1..]);
            return Err(format!("{}: {}: {problem}", rules.path, rule.name).into());
        }
        found.extend(checks::run(rule, project));
    }
    found.extend(checks::syntax_errors(project));
    found.sort();
    let mut lines = std::collections::HashSet::new();
    found.retain(|it| lines.insert((it.file.clone(), it.at.line, it.rule.clone())));
    Ok(found)
}
