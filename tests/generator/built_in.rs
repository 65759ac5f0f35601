//! The built-in blueprints go through the same commands as anyone's.

use std::collections::BTreeSet;

use crate::sandbox::{CHECKOUT, Run, Sandbox};

const BASES: [&str; 6] =
    ["rust", "rust-axum", "python", "python-fastapi", "typescript", "node-hono"];

fn in_checkout(line: &str) -> Run {
    Run::of(Sandbox::empty().command(line).current_dir(CHECKOUT))
}

#[test]
fn they_pass_lint() {
    in_checkout("blueprint lint").exits(0);
}

#[test]
fn they_match_their_snapshots() {
    assert_eq!(in_checkout("blueprint test").exits(0).stderr, "");
}

#[test]
fn snapshots_cover_every_stack_that_a_blueprint_serves() {
    let catalogue = groundplan::steps::catalogue::Catalogue::open(&[]).unwrap();
    let all = catalogue.all().unwrap();
    let stacks: BTreeSet<&str> = all.iter().filter_map(|entry| entry.own_stack()).collect();
    for entry in all.iter().filter(|entry| entry.own_stack().is_none()) {
        let bases = entry.tests.iter().filter_map(|case| case.base.as_deref());
        let of_bases = bases.filter_map(|base| catalogue.get(base).unwrap().own_stack());
        let covered = of_bases.chain(entry.tests.iter().filter_map(|case| case.stack.as_deref()));
        let served = stacks.iter().copied().filter(|stack| entry.serves(stack));
        assert_eq!(covered.collect::<BTreeSet<_>>(), served.collect(), "{}", entry.id);
    }
}

#[test]
fn the_embedded_ones_are_the_folder_and_raise_no_note() {
    for base in BASES {
        let sandbox = Sandbox::empty();
        let line = format!("--base {base} --arch multi-agent --with mcp,temporal --no-git --json");
        let embedded = sandbox.ok(&format!("new one/app {line}")).json();
        assert_eq!(embedded["notices"], serde_json::json!([]));
        sandbox.ok(&format!("new other/app {line} --from {CHECKOUT}"));
        let render = |folder| sandbox.read(&format!("{folder}/app/.groundplan/rendered.txt"));
        assert!(render("one") == render("other"), "{base}");
    }
}

#[test]
fn the_teams_limits_reach_its_config_and_its_docs() {
    for (stack, config) in [
        ("rust", "src/agents/config.rs"),
        ("python", "src/app/agents/config.py"),
        ("node", "src/agents/config.ts"),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.ok(&format!("new app --arch multi-agent --stack {stack} --set fanOutCap=73 --set runTokenBudget=654321"));
        for path in [config, "docs/architecture/multi-agent.md", ".env.example"] {
            let text = sandbox.read(&format!("app/{path}")).replace(['_', ','], "");
            assert!(text.contains("73") && text.contains("654321"), "{stack}: {path}");
        }
    }
}

#[test]
fn free_text_arrives_in_every_manifest_as_typed() {
    let text = r#"say "hi" \ {{ x }} $(id)"#;
    for base in BASES {
        let sandbox = Sandbox::empty();
        sandbox.ok(&format!("new app --base {base} --arch multi-agent --set 'description={text}' --set 'solutionName={text}'"));
        let name = ["Cargo.toml", "pyproject.toml", "package.json"]
            .into_iter()
            .find(|name| sandbox.has(&format!("app/{name}")))
            .unwrap();
        let format = groundplan::merge::manifest::Format::of(name).unwrap();
        let manifest = format.parse(name, &sandbox.read(&format!("app/{name}"))).unwrap();
        let package = manifest.get("package").or(manifest.get("project")).unwrap_or(&manifest);
        assert_eq!([&package["name"], &package["description"]], ["say-hi-x-id", text]);
        assert!(sandbox.read("app/README.md").contains(text));
        sandbox.ok("-C app update --check");
    }
}

#[test]
fn adding_later_gives_the_same_project_as_choosing_at_once() {
    for base in BASES {
        let sandbox = Sandbox::empty();
        sandbox.ok(&format!("new later/app --no-git --base {base} --arch agentic-tool-loop"));
        for step in ["multi-agent", "mcp", "worker review", "tool count", "temporal"] {
            sandbox.ok(&format!("-C later/app add {step}"));
        }
        let all = "--arch multi-agent --with mcp,temporal --set workers=research,review --set tools=count";
        sandbox.ok(&format!("new once/app --no-git --base {base} {all}"));
        assert!(sandbox.files("later") == sandbox.files("once"), "{base}");
    }
}

#[test]
fn list_and_show_describe_them() {
    let sandbox = Sandbox::empty();
    sandbox.ok("list").prints(&BASES).prints(&["multi-agent", "core", "temporal"]);
    sandbox.ok("show multi-agent").prints(&[
        "several times the tokens",
        "fanOutCap (number",
        "requires",
        "lead.rs",
    ]);
    sandbox.refuses("show multiagent", &["did you mean `multi-agent`?"]);
}
