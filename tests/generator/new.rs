//! `new`: its folder, its name, its output and its record.

use std::process::Stdio;

use insta::assert_snapshot;

use crate::sandbox::{Run, Sandbox, new_app};

#[test]
fn ends_with_what_was_made_and_what_to_run() {
    let sandbox = Sandbox::new();
    let yaml = "caution: Mind the cost.\nnextSteps: ['make {{ solutionName | kebab }}', '']\n";
    sandbox.feature("build", yaml, &[("Makefile", "all:\n")]);
    assert_snapshot!(sandbox.run("new 'My App' --from bp --base plain --with build"), @r"
    exit 0
    --- stdout
    Created my-app in My App: 2 files
    Blueprints: plain, build

    Next:
      cd 'My App'
      make my-app
    --- stderr
    caution: Mind the cost.
    ");
    assert!(sandbox.has("My App/.git"));
}

#[test]
fn a_dry_run_shows_the_plan_and_writes_nothing() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.new_app("--dry-run --diff"), @r"
    exit 0
    --- stdout
    --- /dev/null
    +++ b/README.md
    @@ -0,0 +1 @@
    +# app
      create README.md
    Would create app in app: 1 file
    Blueprints: plain
    --- stderr
    ");
    let plan = sandbox.new_app("--dry-run --json").json();
    assert_eq!(plan["changes"], serde_json::json!([{ "path": "README.md", "action": "create" }]));
    assert!(!sandbox.has("app"));
}

#[test]
fn a_package_name_is_derived_and_shown() {
    let names = [("hello/", "hello"), ("'My App'", "my-app"), ("café", "cafe"), ("日本", "ri-ben")];
    for (folder, package) in names {
        let sandbox = Sandbox::empty();
        sandbox.ok(&format!("new {folder} --no-git")).prints(&[&format!("Created {package} ")]);
        let manifest = sandbox.read(&format!("{}/Cargo.toml", folder.trim_matches('\'')));
        assert!(manifest.contains(&format!("name = \"{package}\"")), "{manifest}");
    }
}

#[test]
fn the_folder_may_be_the_current_one_hold_a_lone_git_or_go_unnamed() {
    let sandbox = Sandbox::empty();
    sandbox.git(".", "init here");
    sandbox.ok("-C here new .").prints(&["Created here in here"]);
    sandbox.ok("new --no-git");
    sandbox.ok("new --no-git --set 'solutionName=Other App'");
    sandbox.ok("new deep/er/app --no-git");
    for project in ["here", "my-app", "other-app", "deep/er/app"] {
        assert!(sandbox.has(&format!("{project}/Cargo.toml")), "{project}");
    }
    assert!(!sandbox.has("my-app/.git"));
}

#[test]
fn no_repository_is_made_inside_another() {
    let sandbox = Sandbox::empty();
    sandbox.git(".", "init");
    sandbox.ok("new app");
    assert!(!sandbox.has("app/.git"));
}

#[test]
fn a_name_that_would_not_build_is_refused_with_one_that_would() {
    let refused = [
        ("test", "rust"),
        ("class", "python"),
        ("json", "python"),
        ("3d", "typescript"),
        ("anyio", "python"),
        ("agents", "rust"),
        ("tokio", "rust"),
        ("zod", "node"),
        ("fn", "rust"),
    ];
    for (name, stack) in refused {
        let sandbox = Sandbox::empty();
        let line = format!("new {name} --no-git --arch multi-agent --stack {stack}");
        let help = sandbox.refuses(&line, &[name, "would do"]).stderr;
        let flag = help.split('`').find(|part| part.starts_with("--set")).unwrap();
        sandbox.ok(&format!("{line} {flag}"));
    }
    Sandbox::empty().refuses("new '!!!'", &["no letter or digit"]);
}

#[test]
fn a_folder_with_anything_in_it_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("app/keep.txt", "mine");
    sandbox.refuses(&new_app("--force"), &["not empty", "keep.txt", "groundplan add"]);
    sandbox.feature("typo", "", &[("a.txt", "fine\n{{ nope }}\n")]);
    sandbox.refuses(&new_app("--with typo"), &["a.txt:2:4", "`nope`", "not empty"]);
    sandbox.refuses("new app/keep.txt", &["keep.txt"]);
    sandbox.refuses("new app/keep.txt/below", &["keep.txt"]);
}

#[test]
fn equal_input_gives_equal_bytes_and_the_record_names_no_place() {
    let [one, other] = [Sandbox::new(), Sandbox::new()];
    one.new_app("");
    other.ok(&format!("new app --base plain --no-git --from {}", other.path("bp").display()));
    assert_eq!(one.files("app"), other.files("app"));
    assert_snapshot!(one.read("app/.groundplan/project.yaml").replace(env!("CARGO_PKG_VERSION"), "VERSION"), @r"
    # Kept by groundplan. Commit this folder: updates start from it.
    format: 2
    generator: VERSION
    stack: plain
    blueprints:
    - plain
    sources:
    - from: ../bp
      supplies:
      - plain
    answers:
      solutionName: app
    ");
}

#[test]
fn a_closed_standard_output_is_no_panic() {
    let sandbox = Sandbox::empty();
    for line in
        ["list", "list --json", "show multi-agent", "completions bash", "new app --no-git --diff"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(sandbox.command(line).stdout(Stdio::from(writer))).exits(0);
        assert_eq!(run.stderr, "");
    }
}
