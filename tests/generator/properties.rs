//! Seeded random projects, edits and blueprint changes.

use std::collections::BTreeMap;

use fastrand::Rng;
use groundplan::merge::manifest::{self, Format, Versions};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Inserts, replaces and deletes lines. New lines are unique and start with `author`.
fn scribble(random: &mut Rng, text: &str, author: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for _ in 0..random.usize(..4) {
        let at = random.usize(..=lines.len());
        let end = (at + random.usize(..2)).min(lines.len());
        let added = random.u8(..4).min(1);
        lines.splice(at..end, (0..added).map(|_| format!("{author} {}", random.u64(..))));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn texts(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let files = sandbox
        .files(folder)
        .into_iter()
        .filter(|(path, _)| path.ends_with(".txt") && !path.contains('/'));
    files
        .map(|(path, bytes)| (format!("{folder}/{path}"), String::from_utf8(bytes).unwrap()))
        .collect()
}

#[test]
fn no_line_of_the_users_is_lost_and_a_second_update_changes_nothing() {
    for seed in 0..25 {
        let (sandbox, random) = (Sandbox::new(), &mut Rng::with_seed(seed));
        let rule = random.choice(["error", "append", "skip"]).unwrap();
        sandbox.feature(
            "text",
            &format!("files: [{{ from: files, onConflict: {rule} }}]"),
            &[("keep", "")],
        );
        sandbox.new_app("--with text");
        for _ in 0..5 {
            let name = |random: &mut Rng| format!("{}.txt", random.u8(..5));
            let (template, own) =
                (format!("bp/text/files/{}", name(random)), format!("app/{}", name(random)));
            match sandbox.has(&template) {
                true => sandbox.delete(&template),
                false => sandbox.write(&template, "a\nb\nc\nd\ne\nf\n"),
            }
            if !sandbox.has(&own) && random.bool() {
                sandbox.write(&own, "b\n");
            }
            for (folder, author) in [("bp/text/files", "blueprint"), ("app", "user")] {
                for (path, text) in texts(&sandbox, folder) {
                    sandbox.write(&path, scribble(random, &text, author));
                }
            }

            let before = texts(&sandbox, "app");
            let run = sandbox.run("-C app update");
            for (path, text) in &before {
                for line in text.lines().filter(|line| line.starts_with("user")) {
                    assert!(
                        sandbox.read(path).contains(line),
                        "seed {seed}: {path} lost {line}\n{run}"
                    );
                }
            }
            assert_ne!(run.code, Some(2), "seed {seed}: {run}");
            for (path, text) in texts(&sandbox, "app") {
                let lines =
                    text.split_inclusive('\n').filter(|line| !line.starts_with(['<', '=', '>']));
                sandbox.write(&path, lines.collect::<String>());
            }
            sandbox.ok("-C app update --force");
            let settled = sandbox.files("app");
            sandbox.ok("-C app update").prints(&["Up to date."]);
            assert!(sandbox.files("app") == settled, "seed {seed}");
        }
    }
}

/// Keys come from a small set, so that two random manifests meet often.
fn random_table(random: &mut Rng, depth: u8) -> Value {
    let mut table = json!({});
    for _ in 0..random.usize(1..4) {
        table[format!("k{}", random.u8(..4))] = match random.u8(..if depth == 0 { 3 } else { 5 }) {
            0 => random.u8(..3).into(),
            1 => format!("s{}", random.u8(..3)).into(),
            2 => (0..4).filter(|_| random.bool()).collect(),
            _ => random_table(random, depth - 1),
        };
    }
    table
}

fn random_manifest(random: &mut Rng, name: &str) -> String {
    let mut data = random_table(random, 2);
    let packages: Vec<&str> = ["a", "b", "c", "d"].into_iter().filter(|_| random.bool()).collect();
    if name == "pyproject.toml" {
        data["project"]["dependencies"] =
            packages.iter().map(|name| format!("{name}>=1")).collect();
    } else {
        data["dependencies"] = packages.iter().map(|name| (*name, "1")).collect();
    }
    if name.ends_with(".json") {
        return serde_json::to_string_pretty(&data).unwrap();
    }
    let mut text = String::new();
    write_toml(random, "", &data, &mut text);
    text
}

/// Spells each table as a header, inline or with dotted keys, and each array flat or tall.
fn write_toml(random: &mut Rng, header: &str, table: &Value, text: &mut String) {
    let mut later = Vec::new();
    for (key, value) in table.as_object().unwrap() {
        let inline = |value: &Value| value.to_string().replace("\":", "\" = ");
        match (value, random.u8(..3)) {
            (Value::Object(_), 0) => later.push((key, value)),
            (Value::Object(fields), 1) => {
                text.extend(
                    fields
                        .iter()
                        .map(|(name, field)| format!("{key}.{name} = {}\n", inline(field))),
                );
            }
            (Value::Array(items), 0) => {
                let items =
                    items.iter().map(|item| format!("  {item}, # note {}\n", random.u32(..)));
                *text += &format!("{key} = [\n{}]\n", items.collect::<String>());
            }
            _ => *text += &format!("{key} = {}\n", inline(value)),
        }
    }
    for (key, value) in later {
        *text += &format!("\n# note {}\n[{header}{key}]\n", random.u32(..));
        write_toml(random, &format!("{header}{key}."), value, text);
    }
}

fn keeps(merged: &Value, theirs: &Value) -> bool {
    match (merged, theirs) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, field)| keeps(&merged[key], field))
        }
        (Value::Array(all), Value::Array(items)) => items.iter().all(|item| all.contains(item)),
        _ => merged == theirs,
    }
}

#[test]
fn a_merged_manifest_parses_and_keeps_every_entry_and_comment_of_the_users() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let path = random.choice(["package.json", "Cargo.toml", "pyproject.toml"]).unwrap();
        let format = Format::of(path).unwrap();
        let [theirs, first, second] = [(); 3].map(|()| random_manifest(random, path));
        let (mut current, mut claimed) = (theirs.clone(), Default::default());
        // The overlay is added, updated and removed.
        for (last, new) in [("", &*first), (&first, &second), (&second, "")] {
            let versions = Versions {
                path,
                last,
                current: &current,
                new,
                claimed,
                workspace: &Default::default(),
            };
            let merged = manifest::merge(format, versions, manifest::Occasion::Update).unwrap();
            let story = format!(
                "seed {seed}\n{theirs}\n--- last\n{last}\n--- new\n{new}\n--- from\n{current}\n--- gave\n{}",
                merged.text
            );
            let data =
                format.parse(path, &merged.text).unwrap_or_else(|error| panic!("{error}: {story}"));
            assert!(keeps(&data, &format.parse(path, &theirs).unwrap()), "{story}");
            let mut notes = theirs.lines().filter_map(|line| line.split_once('#'));
            assert!(notes.all(|(_, note)| merged.text.contains(note)), "{story}");
            if last.is_empty() {
                let names = |data| manifest::dependency_names(path, data);
                let (has, wanted) = (names(&data), format.parse(path, new).unwrap());
                assert!(names(&wanted).iter().all(|name| has.contains(name)), "{story}");
            }
            (current, claimed) = (merged.text, merged.claimed);
        }
    }
}

#[test]
fn adding_an_overlay_gives_the_same_project_as_choosing_it_at_once() {
    for seed in 0..20 {
        let (sandbox, random) = (Sandbox::new(), &mut Rng::with_seed(seed));
        for id in ["a", "b"] {
            let yaml = format!("provides: [{id}]\nfiles: [{{ from: files, onConflict: merge }}]");
            let [cargo, npm] =
                ["Cargo.toml", "package.json"].map(|name| random_manifest(random, name));
            let lines = scribble(random, "x\ny\n", id);
            let files = [
                ("Cargo.toml", &*cargo.replace("}}", "} }")),
                ("package.json", &npm),
                ("lines", &lines),
                (id, "{{ capabilities }}"),
            ];
            sandbox.feature(id, &yaml, &files);
        }
        sandbox.ok("new once/app --from bp --base plain --no-git --with a,b");
        sandbox.ok("new then/app --from bp --base plain --no-git --with a");
        sandbox.ok("-C then/app add b");
        assert!(sandbox.files("once") == sandbox.files("then"), "seed {seed}");
    }
}
