//! YAML merges by key, and keeps its comments and layout.

use groundplan::merge::manifest::{Format, Occasion, merge_texts};
use insta::assert_snapshot;
use serde_json::Value;

use crate::sandbox::{Sandbox, new_app};

const ADD: &str = "-C app add more --from ../bp --stack plain";

fn overlay(sandbox: &Sandbox, id: &str, rule: &str, fragment: &str) {
    let yaml = format!("files: [{{ from: files, onConflict: {rule}, render: false }}]");
    sandbox.feature(id, &yaml, &[("a.yaml", fragment)]);
}

fn project(theirs: &str, fragment: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/a.yaml", theirs);
    overlay(&sandbox, "more", "merge", fragment);
    sandbox
}

/// The user's file with the fragment in it. Removing the fragment must give the file back.
#[track_caller]
fn merged(theirs: &str, fragment: &str) -> String {
    let sandbox = project(theirs, fragment);
    sandbox.ok(ADD);
    let text = sandbox.read("app/a.yaml");
    sandbox.ok("-C app remove more");
    assert_eq!(sandbox.read("app/a.yaml"), theirs, "after removing from\n{text}");
    text
}

fn combined(rule: &str, earlier: &str, later: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("bp/plain/files/a.yaml", earlier);
    overlay(&sandbox, "more", rule, later);
    sandbox.new_app("--with more");
    sandbox.read("app/a.yaml")
}

const HOOKS: &str = "# Run `pre-commit install` once.
repos:
  - repo: https://example.com/ruff
    rev: v1 # pinned
    hooks:
      - id: ruff
";

#[test]
fn two_blueprints_each_give_a_repo_or_a_service() {
    let later =
        "repos:\n# Types.\n- repo: https://example.com/mypy\n  rev: v1\n  hooks: [{ id: mypy }]\n";
    let expected =
        "  # Types.\n  - repo: https://example.com/mypy\n    rev: v1\n    hooks: [{ id: mypy }]\n";
    let web = "services:\n  web:\n    restart: always # ours\n";
    let db = "services:\n  # The database.\n  db:\n    restart: always\n";
    for rule in ["merge", "append", "override"] {
        assert_eq!(combined(rule, HOOKS, later), format!("{HOOKS}{expected}"));
        assert_eq!(combined(rule, web, db), format!("{web}{}", &db["services:\n".len()..]));
    }
    assert_eq!(combined("append", HOOKS, expected), format!("{HOOKS}{expected}"));
}

#[test]
fn items_are_matched_by_id_name_or_repo() {
    let fragment = "repos:
  - repo: https://example.com/ruff
    rev: v2
    hooks:
      - { id: ruff, args: [--fix] }
      - id: format
";
    assert_snapshot!(merged(HOOKS, fragment), @r"
    # Run `pre-commit install` once.
    repos:
      - repo: https://example.com/ruff
        rev: v1 # pinned
        hooks:
          - id: ruff
            args: [--fix]
          - id: format
    ");
    project(HOOKS, fragment).ok(ADD).says(&["rev` stays \"v1\""]);
}

#[test]
fn new_entries_take_the_layout_around_them() {
    let cases = [
        (
            "a:\n    x: 1\n\nb: 2\n",
            "a: {y: 'no'}\nc: 3\n",
            "a:\n    x: 1\n    y: 'no'\n\nb: 2\n\nc: 3\n",
        ),
        ("on: [push]\n", "on:\n  - pull\n  - a, b\n", "on: [push, pull, \"a, b\"]\n"),
        ("a: { x: 1 } # c\n", "a:\n  y:\n    - 1\n", "a: { x: 1, y: [1] } # c\n"),
        ("a: [\n  1,\n  2,\n]\n", "a: [3]", "a: [\n  1,\n  2,\n  3,\n]\n"),
        ("repos: []\nb: 1\n", "repos:\n  - repo: x\n", "repos:\n  - repo: x\nb: 1\n"),
        ("é: \"ü\" # ñ\nb: 'it''s'\n", "c: 日本\n", "é: \"ü\" # ñ\nb: 'it''s'\nc: 日本\n"),
        ("---\n- name: a\n", "---\n- name: b\n", "---\n- name: a\n- name: b\n"),
        ("# Nothing yet.\n", "a: 1\n", "# Nothing yet.\na: 1\n"),
        (
            "a: !Ref x\nb: !If [c, 1]\n",
            "d: !Sub ${x}\n",
            "a: !Ref x\nb: !If [c, 1]\nd: !Sub ${x}\n",
        ),
        ("a:\n  x: 1\n  # y: 2\n# End.\n", "b: 1\n", "a:\n  x: 1\n  # y: 2\nb: 1\n# End.\n"),
        (
            "j:\n    a: |\n        # text\n        x\n",
            "j:\n  b: |\n    one\n\n      two\n",
            "j:\n    a: |\n        # text\n        x\n    b: |\n      one\n\n        two\n",
        ),
        ("\u{feff}a: 1\r\n", "b:\n  c: 2\n", "\u{feff}a: 1\r\nb:\r\n  c: 2\r\n"),
    ];
    for (theirs, fragment, expected) in cases {
        assert_eq!(merged(theirs, fragment), expected);
    }
    assert_eq!(combined("merge", "a: # c\nb: 1\n", "a:\n  x: 1\n"), "a: # c\n  x: 1\nb: 1\n");
}

#[test]
fn an_anchor_arrives_before_its_aliases() {
    let fragment = "x-all: &all\n  restart: always\nservices:\n  db:\n    <<: *all\n";
    assert_eq!(
        merged("services:\n  web: {}\n", fragment),
        "x-all: &all\n  restart: always\nservices:\n  web: {}\n  db:\n    <<: *all\n"
    );
    project("x-mine: &all 1\nservices: {}\n", fragment).refuses(ADD, &["a.yaml", "anchor"]);
}

#[test]
fn what_has_no_keys_to_merge_by_is_refused() {
    project("a: 1\n---\nb: 2\n", "c: 3\n").refuses(ADD, &["second YAML document", "a.yaml:2"]);
    project("a: 1\na: 2\n", "c: 3\n").refuses(ADD, &["duplicate key"]);
    project("a: 1\rb: 2\r", "c: 3\n").refuses(ADD, &["carriage return"]);
    project("a: [1\n", "c: 3\n").refuses(ADD, &["invalid YAML"]);
}

#[test]
fn override_lets_the_later_blueprint_win_but_not_over_the_user() {
    let (earlier, later) = ("a: 1 # why\nb:\n  c: 2\nd: [x]\n", "a: 2\nb: none\nd: [y]\n");
    assert_eq!(combined("override", earlier, later), "a: 2 # why\nb: none\nd: [x, y]\n");
    let sandbox = project(earlier, "");
    overlay(&sandbox, "more", "override", "a: 2\n");
    sandbox.ok(ADD).says(&["`a` stays 1"]);
}

const STEPS: &str = "env:\n  A: 1\n  B: 1\nsteps:\n  - name: build\n  - name: ship\n";

fn updated(users: (&str, &str), blueprints: (&str, &str), code: i32) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("bp/plain/files/a.yml", STEPS);
    sandbox.ok(&new_app(""));
    sandbox.edit("app/a.yml", users.0, users.1);
    sandbox.edit("bp/plain/files/a.yml", blueprints.0, blueprints.1);
    sandbox.run("-C app update").exits(code);
    sandbox.read("app/a.yml")
}

#[test]
fn lines_that_conflict_are_tried_by_key() {
    let text = updated(("A: 1", "A: 7 # mine"), ("B: 1", "B: 2"), 0);
    assert_eq!(text, STEPS.replace("A: 1\n  B: 1", "A: 7 # mine\n  B: 2"));
    let text =
        updated(("build\n", "build\n  - name: mine\n"), ("build\n", "build\n  - name: test\n"), 0);
    assert_eq!(text, STEPS.replace("build\n", "build\n  - name: mine\n  - name: test\n"));
    let text = updated(("env:\n", "C: 1\nenv:\n"), ("ship\n", "ship\nC: 1\n"), 0);
    assert_eq!(text, format!("C: 1\n{STEPS}"));
}

#[test]
fn changes_that_really_overlap_are_a_conflict() {
    let swapped = ("build\n  - name: ship", "ship\n  - name: build");
    let overlaps = [
        (("A: 1", "A: 7"), ("A: 1", "A: 2")),
        (("  A: 1\n", ""), ("A: 1", "A: 2")),
        (("build", "make"), ("build", "compile")),
        (("build\n", "build\n    if: mine\n  - name: x\n"), swapped),
    ];
    for (users, blueprints) in overlaps {
        assert!(updated(users, blueprints, 1).contains("<<<<<<< yours"));
    }
    updated(("env:\n", "C: 1\nenv:\n"), ("ship\n", "ship\nC: 2\n"), 1);
}

/// Another parser must find in the result what merging the plain data gives.
#[test]
fn random_documents_merge_to_the_union_of_their_data() {
    fn data(random: &mut fastrand::Rng, depth: u8) -> Value {
        let texts = ["x", "a, b", "no", "1.10", "# c", "é: 日", "one\n  two\n", "", "'", "- y"];
        let mut fields = serde_json::Map::new();
        for _ in 0..random.usize(1..5) {
            let kind =
                random.choice(&["text", "list", "map"][..2 + usize::from(depth > 0)]).unwrap();
            let value = match *kind {
                "text" => random.choice(texts).unwrap().into(),
                "list" => texts.into_iter().filter(|_| random.u8(..4) == 0).collect(),
                _ => data(random, depth - 1),
            };
            fields.insert(format!("{kind}{}", random.u8(..2)), value);
        }
        fields.into()
    }
    fn unite(ours: &mut Value, other: &Value) {
        match (ours, other) {
            (Value::Object(ours), Value::Object(other)) => other.iter().for_each(|(key, value)| {
                unite(ours.entry(key).or_insert_with(|| value.clone()), value)
            }),
            (Value::Array(ours), Value::Array(other)) => {
                ours.extend(other.iter().cloned());
                ours.sort_by_key(Value::to_string);
                ours.dedup();
            }
            _ => {}
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let versions = [(); 2].map(|()| data(&mut random, 3));
        let [ours, other] = versions.each_ref().map(|data| match random.u8(..5) {
            0 => serde_json::to_string_pretty(data).unwrap(),
            1 => format!("{data}"),
            _ => serde_yaml::to_string(data).unwrap(),
        });
        let text = merge_texts(Format::Yaml, "a", ["", &ours, &other], Occasion::Combine)
            .unwrap_or_else(|error| panic!("{error}:\n{ours}\n---\n{other}"))
            .text;
        let [mut expected, mut found] = [versions[0].clone(), serde_yaml::from_str(&text).unwrap()];
        unite(&mut expected, &versions[1]);
        for data in [&mut expected, &mut found] {
            let itself = data.clone();
            unite(data, &itself);
        }
        assert_eq!(found, expected, "{ours}\n---\n{other}\n---\n{text}");
    }
}

#[test]
fn any_text_is_merged_or_refused() {
    let pieces = [
        "a:",
        "b: ",
        "é: ",
        "- ",
        "-",
        "\n",
        "\n",
        "\n  ",
        "\n- ",
        " ",
        "\t",
        "\r\n",
        "[",
        "]",
        "{",
        "}",
        ",",
        "&x ",
        "*x",
        "!t ",
        "!",
        " # c",
        "|",
        ">-",
        "'q'",
        "\"日\"",
        "~",
        "1",
        "? ",
        "---",
        "...",
        "%YAML 1.2\n",
        ":",
        "\u{feff}",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut texts: Vec<String> = Vec::new();
    while texts.len() < 6000 {
        let text: String =
            (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
        let parsed = std::panic::catch_unwind(|| Format::Yaml.parse("a", &text));
        if parsed.unwrap_or_else(|_| panic!("{text:?}")).is_ok_and(|data| !data.is_string()) {
            texts.push(text);
        }
    }
    for versions in texts.as_chunks::<3>().0 {
        let [last, current, new] = versions.each_ref().map(String::as_str);
        for versions in [[last, current, new], ["", current, new], [current, current, new]] {
            let merge = || merge_texts(Format::Yaml, "a", versions, Occasion::Override);
            if let Ok(merged) =
                std::panic::catch_unwind(merge).unwrap_or_else(|_| panic!("{versions:?}"))
            {
                assert!(Format::Yaml.parse("a", &merged.text).is_ok(), "{versions:?}");
            }
        }
    }
}
