//! `requires`, `conflicts`, `provides` and the choice of a base.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, new_app};

fn with_features(features: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    features
        .iter()
        .for_each(|(id, yaml)| sandbox.feature(id, yaml, &[(id, "{{ capabilities | join }}")]));
    sandbox
}

fn blueprints(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.ok(&format!("{line} --dry-run --json")).json()["blueprints"].clone()
}

#[test]
fn a_need_with_one_provider_pulls_it_in_first() {
    let sandbox = with_features(&[
        ("api", "requires: [db]"),
        ("pg", "provides: [db]\nrequires: [log]"),
        ("log", ""),
    ]);
    assert_eq!(blueprints(&sandbox, &new_app("--with api")), json!(["plain", "log", "pg", "api"]));
    sandbox.new_app("--with api");
    assert_eq!(sandbox.read("app/log"), "db");
}

#[test]
fn among_several_providers_the_user_chooses() {
    let sandbox = with_features(&[
        ("api", "requires: [db]"),
        ("pg", "provides: [db]"),
        ("lite", "provides: [db]"),
    ]);
    sandbox.refuses(&new_app("--with api"), &["several", "`lite`, `pg`"]);
    assert_eq!(blueprints(&sandbox, &new_app("--with api,pg")), json!(["plain", "pg", "api"]));
}

#[test]
fn what_cannot_fit_together_is_refused() {
    let sandbox = with_features(&[
        ("pg", "provides: [db]\nconflicts: [db]"),
        ("lite", "provides: [db]"),
        ("lost", "requires: [nothing]"),
        ("hen", "requires: [egg]"),
        ("egg", "requires: [hen]"),
        ("picky", "stacks: [go]"),
    ]);
    let refusals: [(&str, &[&str]); 7] = [
        ("--with pg,lite", &["`pg` conflicts with `lite`"]),
        ("--with lost", &["requires `nothing`", "blueprint.yaml:3"]),
        ("--with hen", &["hen -> egg -> hen"]),
        ("--with picky", &["does not serve the stack `plain`", "`go`"]),
        ("--with ltie", &["did you mean `lite`?"]),
        ("--arch pg", &["--with pg"]),
        ("--stack rust", &["does not serve the stack `rust`"]),
    ];
    for (arguments, words) in refusals {
        sandbox.refuses(&new_app(arguments), words);
    }
    sandbox.refuses("new app --stack pyhton", &["did you mean `python`?"]);
    sandbox.new_app("--with pg");
}

#[test]
fn a_base_may_limit_its_architectures() {
    let sandbox = Sandbox::new();
    for id in ["one", "two"] {
        sandbox
            .write(&format!("bp/{id}/blueprint.yaml"), format!("id: {id}\nkind: architecture\n"));
        sandbox.write(&format!("bp/{id}/files/{id}"), "");
    }
    sandbox.edit("bp/plain/blueprint.yaml", "kind", "supportsArchitectures: [one]\nkind");
    sandbox.refuses(&new_app("--arch two --no-kit"), &["does not support `two`", "`one`"]);
    sandbox.new_app("--arch one --no-kit");
}

#[test]
fn a_stack_takes_its_first_base_that_fits() {
    let sandbox = with_features(&[("route", "requires: [http-server]")]);
    for (stack, base) in [
        ("rust", "rust"),
        ("python", "python"),
        ("typescript", "typescript"),
        ("node", "node-hono"),
    ] {
        assert_eq!(blueprints(&sandbox, &format!("new app --stack {stack}")), json!([base]));
    }
    assert_eq!(
        blueprints(&sandbox, "new app --from bp --with route"),
        json!(["rust-axum", "route"])
    );
    sandbox.refuses(
        "new app --from bp --with route --base rust",
        &["only another base", "`rust-axum`"],
    );
}

#[test]
fn an_architecture_brings_the_kit_unless_told_not_to() {
    let sandbox = Sandbox::empty();
    let kit = json!("core");
    let has_kit = |line| blueprints(&sandbox, line).as_array().unwrap().contains(&kit);
    assert!(has_kit("new app --arch multi-agent"));
    assert!(!has_kit("new app --arch multi-agent --no-kit"));
}

#[test]
fn a_base_builds_on_a_base() {
    let sandbox = Sandbox::new();
    let yaml = "kind: base\nrequires: [python]\nfiles: [{ from: files, onConflict: override }]";
    let manifest = "[project]\nname = \"house-{{ project.name }}\"\nrequires-python = \">=3.13\"\n";
    sandbox.write("bp/house/blueprint.yaml", format!("id: house\n{yaml}"));
    sandbox.write("bp/house/files/pyproject.toml", manifest);
    sandbox.feature("named", "", &[("name", "{{ project.name }} on {{ stack }}")]);
    let new = "new app --from bp --base house --no-git --with named";
    assert_eq!(blueprints(&sandbox, new), json!(["python", "house", "named"]));
    sandbox.refuses(&format!("{new},python-fastapi"), &["both bases"]);
    assert_eq!(sandbox.ok("show house --from bp --json").json()["stacks"], json!(["python"]));
    sandbox.ok(new);
    assert_eq!(sandbox.read("app/name"), "house-app on python");
    assert!(sandbox.read("app/pyproject.toml").contains("requires-python = \">=3.13\""));
    sandbox.ok("-C app add agentic-tool-loop");
    sandbox.ok("-C app update --check");
}

#[test]
fn what_is_recommended_comes_along_but_may_be_removed() {
    let sandbox = with_features(&[
        ("api", "recommends: [lint, picky]"),
        ("team", "requires: [api]\nrecommends: [lint]"),
        ("lint", ""),
        ("picky", "stacks: [go]"),
    ]);
    assert_eq!(blueprints(&sandbox, &new_app("--with api")), json!(["plain", "lint", "api"]));
    sandbox.ok("show api --from bp").prints(&["recommends  lint, picky"]);
    sandbox.new_app("--with api");
    sandbox.ok("-C app update --check");
    assert_eq!(blueprints(&sandbox, "-C app remove api"), json!(["plain"]));
    sandbox.ok("-C app remove lint");
    sandbox.ok("-C app update --check");
    assert_eq!(blueprints(&sandbox, "-C app add team"), json!(["plain", "api", "team"]));
}

#[test]
fn a_recommended_feature_may_require_what_recommends_it() {
    let sandbox = with_features(&[("api", "recommends: [lint]"), ("lint", "requires: [api]")]);
    assert_eq!(blueprints(&sandbox, &new_app("--with api")), json!(["plain", "api", "lint"]));
}

#[test]
fn the_tool_loop_meets_the_needs_of_overlays_for_opengroundplan_core() {
    let needs =
        "tool-registry, loop-budget-caps, agent-tracing, sandbox-seam, boundary-enforcement";
    let sandbox = with_features(&[("more", &format!("requires: [{needs}]"))]);
    let found = blueprints(&sandbox, "new app --from bp --with more");
    assert_eq!(found, json!(["rust", "boundaries", "agentic-tool-loop", "more"]));
}
