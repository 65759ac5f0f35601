//! `list` and `show`.

use std::collections::BTreeSet;
use std::fmt::Write;

use groundplan::command;
use groundplan::formats::blueprint::Variable;
use groundplan::steps::catalogue::{Catalogue, Entry};
use groundplan::steps::render::rules::{self, Matcher};
use groundplan::steps::resolve::stacks_of;
use groundplan::support::error::Result;
use serde_json::{Value, json};

use super::DONE;
use super::args::Cli;
use super::output::{self, STRONG};

pub fn list(cli: &Cli) -> Result<u8> {
    let catalogue = command::catalogue_here(&cli.from)?;
    let entries = catalogue.all()?;
    if cli.json {
        let all: Vec<Value> = entries.iter().map(|entry| as_json(&catalogue, entry)).collect();
        return output::json(&all).map(|()| DONE);
    }
    let width = entries.iter().map(|entry| entry.id.len()).max().unwrap_or(0);
    let mut text = String::new();
    for of_kind in entries.chunk_by(|one, other| one.kind == other.kind) {
        let _ = writeln!(text, "{STRONG}{}{STRONG:#}", of_kind[0].kind);
        for entry in of_kind {
            let description = entry.description.split_whitespace().collect::<Vec<_>>().join(" ");
            let line =
                format!("  {:width$}  {}", entry.id, output::wrapped(&description, width + 4));
            let _ = writeln!(text, "{}", line.trim_end());
        }
    }
    output::styled(&text).map(|()| DONE)
}

pub fn show(cli: &Cli, id: &str) -> Result<u8> {
    let catalogue = command::catalogue_here(&cli.from)?;
    let entry = catalogue.get(id)?;
    let (rules, mut matcher, mut files) =
        (rules::rules_of(entry), Matcher::new(entry), BTreeSet::new());
    for (index, rule) in rules.iter().enumerate() {
        files.extend(matcher.matches(index, rule).into_iter().flat_map(|(files, _)| files));
    }
    let hooks = entry.post_apply.iter().map(|hook| hook.run.as_str());
    let migrations = entry.migrations.iter().map(|migration| migration.run.as_str());
    if cli.json {
        let mut result = as_json(&catalogue, entry);
        result["variables"] = json!(entry.variables);
        result["files"] = json!(files);
        result["postApply"] = hooks.collect();
        result["migrations"] = migrations.collect();
        return output::json(&result).map(|()| DONE);
    }
    let mut text = format!("{STRONG}{id}{STRONG:#} ({})\n", entry.kind);
    for paragraph in [&entry.description].into_iter().chain(&entry.caution) {
        let _ = writeln!(text, "{}\n", output::wrapped(paragraph.trim(), 0));
    }
    let facts = [
        ("stacks", stacks_of(&catalogue, entry).join(", ")),
        ("requires", entry.requires.join(", ")),
        ("recommends", entry.recommends.join(", ")),
        ("conflicts", entry.conflicts.join(", ")),
        ("provides", entry.provides.join(", ")),
        ("source", source(&catalogue, entry).unwrap_or_default()),
    ];
    for (label, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        let _ = writeln!(text, "{label:10}  {value}");
    }
    let sections: [(&str, Vec<String>); 3] = [
        ("Variables", entry.variables.iter().map(describe).collect()),
        ("Files", files.into_iter().collect()),
        (
            "Commands, run only with your trust",
            hooks.chain(migrations).map(|run| run.escape_debug().to_string()).collect(),
        ),
    ];
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = writeln!(text, "\n{STRONG}{heading}{STRONG:#}\n  {}", lines.join("\n  "));
    }
    output::styled(&text).map(|()| DONE)
}

fn describe(variable: &Variable) -> String {
    let choices: Vec<&str> = variable.choices.iter().map(|choice| choice.value.as_str()).collect();
    let facts = [
        json!(variable.kind).as_str().map(str::to_owned),
        (!choices.is_empty()).then(|| choices.join(" | ")),
        variable.min.as_ref().map(|min| format!("min {min}")),
        variable.max.as_ref().map(|max| format!("max {max}")),
        variable.default.as_ref().map(|default| format!("default `{default}`")),
        variable.when.as_ref().map(|when| format!("when {when}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let prose = [&variable.prompt, &variable.help].into_iter().flatten();
    let prose = prose.map(|text| format!("\n      {}", output::wrapped(text.trim(), 6)));
    format!("{} ({facts}){}", variable.name, prose.collect::<String>())
}

fn source(catalogue: &Catalogue, entry: &Entry) -> Option<String> {
    entry.source.map(|index| catalogue.sources[index].location.to_string())
}

fn as_json(catalogue: &Catalogue, entry: &Entry) -> Value {
    json!({
        "id": entry.id,
        "kind": entry.kind,
        "name": entry.name,
        "description": entry.description.trim(),
        "caution": entry.caution,
        "tags": entry.tags,
        "stacks": stacks_of(catalogue, entry),
        "requires": entry.requires,
        "recommends": entry.recommends,
        "conflicts": entry.conflicts,
        "provides": entry.provides,
        "source": source(catalogue, entry),
    })
}
