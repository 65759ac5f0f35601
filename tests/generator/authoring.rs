//! `blueprint new`, `lint`, `test` and `schema`.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

#[test]
fn the_starter_passes_its_own_next_steps() {
    let sandbox = Sandbox::empty();
    let started = sandbox.ok("blueprint new team/owners --json").json();
    for step in started["nextSteps"].as_array().unwrap() {
        sandbox.ok(step.as_str().unwrap().strip_prefix("groundplan ").unwrap());
    }
    assert!(sandbox.has("demo-app/docs/platform.md"));
    sandbox.ok("-C team blueprint test").prints(&["1 passed"]);
    sandbox.refuses("blueprint new team/owners", &["not empty"]);
}

#[test]
fn lint_lists_every_problem_at_once() {
    let sandbox = Sandbox::new();
    let yaml = r#"requires: [other, dbb]
descripton: typo
variables:
  - { name: size, type: select, choices: [small, large], default: medium }
  - { name: idle, promt: Why }
files:
  - { from: files/a.txt, when: "size == 'huge' || flag" }
  - { from: "files/*.rs", when: "size ==" }
  - { from: "files/__size.shout__" }
"#;
    let template = "{% if false %}\n{{ sise | upper }} {{ project.nmae }} {{ size | nofilter }}\n{% include 'gone' %}{% endif %}\n{{ maybe | default('') }}{% raw %}{{ a | b }}{% endraw %}";
    sandbox.feature(
        "messy",
        yaml,
        &[("a.txt", template), ("stray.txt", ""), ("__size.shout__", "{% if %}")],
    );
    sandbox.feature("other", "requires: [messy]\nprovides: [db]", &[("b", "")]);
    let report = sandbox.run("blueprint lint bp --json").exits(1).json();
    let line = |problem: &serde_json::Value| {
        format!(
            "{}:{}: {}\n",
            problem["file"].as_str().unwrap(),
            problem["line"],
            problem["message"].as_str().unwrap()
        )
    };
    assert_snapshot!(report["problems"].as_array().unwrap().iter().map(line).collect::<String>(), @r"
    bp/messy/blueprint.yaml:3: no blueprint provides `dbb`
    bp/messy/blueprint.yaml:3: the requirements of `messy` form a cycle that leads back to it
    bp/messy/blueprint.yaml:4: unknown field `descripton`
    bp/messy/blueprint.yaml:6: the default will not do: `size` must be one of `small`, `large`, not `medium`
    bp/messy/blueprint.yaml:7: the variable `idle` is unused
    bp/messy/blueprint.yaml:7: unknown field `promt`
    bp/messy/blueprint.yaml:8: no rule takes `files/stray.txt`
    bp/messy/blueprint.yaml:9: `flag` is undefined
    bp/messy/blueprint.yaml:9: `size` has no choice `huge`
    bp/messy/blueprint.yaml:10: `files/*.rs` matches no file of `messy`
    bp/messy/blueprint.yaml:10: in the condition `size ==`: syntax error: unexpected end of input, expected expression
    bp/messy/blueprint.yaml:11: the path `files/__size.shout__` has the unknown filter `shout`
    bp/messy/files/__size.shout__:1: syntax error: unexpected end of block
    bp/messy/files/a.txt:2: `project.nmae` is undefined
    bp/messy/files/a.txt:2: `sise` is undefined
    bp/messy/files/a.txt:2: unknown filter `nofilter`
    bp/messy/files/a.txt:3: `gone` does not exist
    bp/other/blueprint.yaml:3: the requirements of `other` form a cycle that leads back to it
    ");
    sandbox
        .run("blueprint lint bp")
        .exits(1)
        .says(&["4 | descripton: typo", "did you mean `description`?"]);
}

#[test]
fn a_blueprint_that_does_not_parse_hides_no_other_problem() {
    let sandbox = Sandbox::new();
    sandbox.write("bp/broken/blueprint.yaml", "id: [\n");
    sandbox.feature("typo", "", &[("a", "{{ nope }}")]);
    sandbox
        .run("blueprint lint bp")
        .exits(1)
        .says(&["broken/blueprint.yaml", "`nope` is undefined"]);
}

fn tested() -> Sandbox {
    let sandbox = Sandbox::new();
    let yaml = "variables: [{ name: v, default: a }]
tests:
  - { name: one, base: plain, answers: { v: 1.10 }, check: \"grep -q '{{ v }}' out README.md\" }
";
    sandbox.feature("snap", yaml, &[("out", "first\n{{ v }}\n")]);
    sandbox
}

#[test]
fn a_snapshot_holds_what_the_blueprint_adds_and_a_change_shows_as_a_diff() {
    let sandbox = tested();
    sandbox.run("blueprint test bp").exits(1).prints(&["missing snap/one"]);
    sandbox.ok("blueprint test bp --update");
    assert_snapshot!(sandbox.read("bp/snapshots/snap/one.snap"), @r"
    groundplan files, format 1
    5xa========= out
    5xa|first
    5xa|1.10
    ");
    sandbox.ok("blueprint test --from bp");
    sandbox.edit("bp/snap/files/out", "first", "second");
    assert_snapshot!(sandbox.run("blueprint test bp"), @r"
    exit 1
    --- stdout
    differs snap/one
    --- a/out
    +++ b/out
    @@ -1,2 +1,2 @@
    -first
    +second
     1.10
    0 passed, 1 failed
    --- stderr
    note: `plain` has no tests
    note: if the change is meant, accept it with `--update`
    ");
}

#[test]
fn a_stale_snapshot_fails_until_it_is_removed() {
    let sandbox = tested();
    sandbox.ok("blueprint test bp --update");
    sandbox.edit("bp/snap/blueprint.yaml", "name: one", "name: two");
    sandbox.write("bp/snapshots/snap/theirs.snap", "another tool's");
    sandbox.run("blueprint test bp").exits(1).prints(&["stale", "one.snap"]);
    sandbox.ok("blueprint test bp --update");
    assert!(
        !sandbox.has("bp/snapshots/snap/one.snap") && sandbox.has("bp/snapshots/snap/theirs.snap")
    );
    Sandbox::new().refuses("blueprint test bp", &["nothing to test"]);
}

#[test]
fn a_check_command_runs_only_on_request() {
    let sandbox = tested();
    sandbox.ok("blueprint test bp --update --check");
    sandbox.edit("bp/snap/blueprint.yaml", "'{{ v }}'", "absent");
    sandbox.ok("blueprint test bp");
    sandbox.run("blueprint test bp --check").exits(1).says(&["grep -q absent", "failed"]);
}

#[test]
fn the_schema_describes_the_format() {
    let schema = Sandbox::empty().ok("blueprint schema").json();
    assert_eq!(schema["required"], serde_json::json!(["id", "kind"]));
    assert_eq!(schema["additionalProperties"], false);
    assert!(schema["$defs"]["FileRule"]["properties"]["onConflict"].is_object());
}

#[test]
fn an_overlay_in_the_original_field_set_applies_on_every_base() {
    let sandbox = Sandbox::empty();
    sandbox.write("log/blueprint.yaml", r#"id: request-log
kind: feature
name: Request log
description: >
  Keeps requests
  for a while.
tags: [log]
requires: []
conflicts: []
provides: [request-log]
supportsArchitectures: []
variables:
  - { name: keepDays, prompt: Days to keep, type: number, default: 7, required: true }
  - name: level
    prompt: Level
    type: select
    default: info
    choices: [{ value: info, label: Info }, { value: debug, label: Debug }]
files:
  - { from: files/.logrc, to: . }
  - { from: "files/src/__solutionName.snake__/**/*.py", to: ., when: "stack == 'python'" }
  - { from: files/pyproject.toml, to: ., onConflict: merge, when: "stack == 'python'" }
  - { from: files/.gitignore, to: ., onConflict: merge }
  - { from: "files/scripts/*.mjs", to: ., when: "stack == 'typescript' || stack == 'node'" }
  - { from: files/package.json, to: ., onConflict: merge-json, when: "stack == 'typescript' || stack == 'node'" }
postApply:
  - { run: 'npm pkg set "scripts.log:prune"="node prune.mjs"', when: "stack == 'node'", optional: true }
"#);
    let script = "console.log(`${a} ${b.map((c) => `${c}`)}`, { e: { f: 1 }});\n";
    sandbox.write("log/files/scripts/prune.mjs", script);
    sandbox.write("log/files/.logrc", "{{level}} {{keepDays}}");
    sandbox.write("log/files/.gitignore", "*.requests\n");
    sandbox.write("log/files/src/__solutionName.snake__/log/__init__.py", "");
    sandbox.write("log/files/pyproject.toml", "[project]\ndependencies = [\"structlog\"]\n");
    sandbox.write("log/files/package.json", r#"{"dependencies": {"pino": "^9"}}"#);
    for base in ["rust", "rust-axum", "python", "python-fastapi", "typescript", "node-hono"] {
        sandbox.ok(&format!("new on-{base} --no-git --base {base} --from log --with request-log"));
        assert_eq!(sandbox.read(&format!("on-{base}/.logrc")), "info 7");
        assert!(sandbox.read(&format!("on-{base}/.gitignore")).ends_with("\n*.requests\n"));
    }
    assert!(sandbox.has("on-python/src/on_python/log/__init__.py"));
    assert!(sandbox.read("on-python-fastapi/pyproject.toml").contains("\"structlog\""));
    assert!(sandbox.read("on-typescript/package.json").contains("\"pino\": \"^9\""));
    assert_eq!(sandbox.read("on-node-hono/scripts/prune.mjs"), script);
    sandbox.ok("blueprint lint log");
}

#[test]
fn the_starter_base_makes_a_project_that_runs() {
    let sandbox = Sandbox::empty();
    let started = sandbox.ok("blueprint new service --kind base --json").json();
    for step in started["nextSteps"].as_array().unwrap() {
        sandbox.ok(step.as_str().unwrap().strip_prefix("groundplan ").unwrap());
    }
    sandbox.ok("blueprint test service --check").says(&["Hello from demo-app"]);
    assert!(sandbox.read("demo-app/README.md").contains("Platform owns"));
    assert!(!sandbox.has("demo-app/Cargo.toml"));
}

#[test]
fn a_case_with_from_is_made_at_that_ref_and_updated() {
    let sandbox = Sandbox::new();
    let rules = "files: [{ from: files }, { from: files/log, once: true }]\n";
    let files = [("out", "{{ team }}\n"), ("log", "first\n"), ("dropped", "")];
    sandbox.feature("snap", &format!("{rules}variables: [{{ name: team }}]"), &files);
    sandbox.commit("");
    sandbox.git("", "tag v1");
    sandbox.delete("bp/snap/files/dropped");
    let newer = "variables: [{ name: owner, default: nobody, renamedFrom: [team] }, { name: tier }]
migrations: [{ id: mark, run: touch migrated }]
tests:
  - { name: old, base: plain, from: v1, answers: { team: pay, tier: gold }, check: rm migrated }";
    let files = [("out", "{{ owner }} {{ tier }}\n"), ("log", "second\n")];
    sandbox.feature("snap", &format!("{rules}{newer}"), &files);
    sandbox.ok("blueprint test bp --update");
    let lines = sandbox.read("bp/snapshots/snap/old.snap");
    let lines: Vec<&str> = lines.lines().skip(1).map(|line| &line[3..]).collect();
    assert_eq!(lines, ["========= log", "|first", "========= out", "|pay gold"]);
    sandbox.ok("blueprint test bp --check");

    sandbox.commit("");
    sandbox.edit("bp/snap/blueprint.yaml", "from: v1", "from: HEAD~1");
    sandbox.edit("bp/snap/blueprint.yaml", ", renamedFrom: [team]", "");
    sandbox.run("blueprint test bp").exits(1).prints(&["-pay gold\n+nobody gold"]);
    sandbox.edit("bp/snap/blueprint.yaml", "HEAD~1", "v0");
    sandbox.run("blueprint test bp").exits(1).says(&["no tag, branch or commit `v0`"]);
}

#[test]
fn an_upgrades_snapshot_holds_no_secret() {
    let sandbox = Sandbox::new();
    let yaml = "variables: [{ name: token, secret: true }]
tests: [{ name: old, base: plain, from: HEAD, answers: { token: xyzzy }, check: 'grep -q {{ token }} env' }]";
    sandbox.feature("snap", yaml, &[("env", "TOKEN={{ token }}\n")]);
    sandbox.commit("bp");
    sandbox.write("bp/snap/files/env", "TOKEN={{ token }}\nMORE=1\n");
    sandbox.ok("blueprint test bp --update --check");
    let snapshot = sandbox.read("bp/snapshots/snap/old.snap");
    assert!(snapshot.contains("MORE=1") && !snapshot.contains("xyzzy"), "{snapshot}");
}
