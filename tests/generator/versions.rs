//! The versions of dependencies only rise, and that of the language is never changed unasked.

use crate::sandbox::{Run, Sandbox};

const ADD: &str = "-C app add deps --from ../bp";
const MERGE: &str = "files: [{ from: files, onConflict: merge }]";

/// A manifest's name, and its text with one dependency at `RANGE`.
type Shape = (&'static str, &'static str);
const PYTHON: Shape = ("pyproject.toml", "[project]\nname = \"a\"\ndependencies = [\"xRANGE\"]\n");
const POETRY: Shape = ("pyproject.toml", "[tool.poetry.dependencies]\nx = \"RANGE\"\n");
const NPM: Shape = ("package.json", "{\"dependencies\": {\"x\": \"RANGE\"}}\n");
const CARGO: Shape = ("Cargo.toml", "[package]\nname = \"a\"\n\n[dependencies]\nx = \"RANGE\"\n");

fn project((name, shape): Shape, has: &str, needs: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("app/{name}"), shape.replace("RANGE", has));
    let fragment = if name == PYTHON.0 { PYTHON.1 } else { shape };
    sandbox.feature("deps", MERGE, &[(name, &fragment.replace("RANGE", needs))]);
    sandbox
}

/// The blueprint goes from `was` to `needs` and changes its README, while the project has `has`.
fn update((name, shape): Shape, [was, needs]: [&str; 2], has: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    let render = |range| sandbox.feature("deps", "", &[(name, &shape.replace("RANGE", range))]);
    render(was);
    sandbox.new_app("--with deps");
    sandbox.edit(&format!("app/{name}"), was, has);
    render(needs);
    sandbox.write("bp/plain/files/README.md", "newer");
    let run = sandbox.run("-C app update --json");
    assert_eq!(sandbox.read("app/README.md"), "newer", "{run}");
    (sandbox, run)
}

#[test]
fn a_project_that_is_ahead_stays() {
    for (shape, versions, has) in [
        (PYTHON, ["==0.110.0", "==0.115.0"], "==0.116.1"),
        (PYTHON, [">=1", ">=2"], ">=3"),
        (NPM, ["^1.0.0", "^2.0.0"], "^3.1.0"),
        (CARGO, ["0.11", "0.12"], "0.13"),
    ] {
        let (sandbox, run) = update(shape, versions, has);
        run.exits(0).prints(&[&format!("stays at `{has}`, which is ahead")]);
        assert_eq!(sandbox.read(&format!("app/{}", shape.0)), shape.1.replace("RANGE", has));
    }
    project(PYTHON, "==0.116.1", "==0.115.0").ok(ADD).says(&["ahead"]);
    project(NPM, "^5", "^4").refuses(ADD, &["`^5`", "`^4`"]);
}

#[test]
fn a_minimum_rises_and_the_rest_of_the_range_stays() {
    let (sandbox, run) = update(PYTHON, [">=0.25", ">=0.27"], ">=0.25.2");
    run.exits(0);
    assert_eq!(sandbox.read("app/pyproject.toml"), PYTHON.1.replace("RANGE", ">=0.27"));
    for (shape, has, needs, raised) in [
        (PYTHON, "", ">=8", ">=8"),
        (PYTHON, " (>=2.0,<3.0)", ">=2.12", " (>=2.12,<3.0)"),
        (PYTHON, "<3,>=2,!=2.13.1", ">=2.12", "<3,>=2.12,!=2.13.1"),
        (PYTHON, "~=2.5", ">=2.12", "~=2.12"),
        (PYTHON, "==2.*", ">=2.12", "==2.*,>=2.12"),
        (PYTHON, "<3", ">=2.12", "<3,>=2.12"),
        (POETRY, "^2.5", ">=2.12", "^2.12"),
        (POETRY, "*", ">=2.12", ">=2.12"),
        (NPM, "^20", ">=20.11.0", "^20.11.0"),
        (NPM, "^3 || ^4 || ^5", ">=4.2.0", "^4.2.0 || ^5"),
        (NPM, "~4.2.1", "^4.2.5", "~4.2.5"),
        (NPM, "latest", "^4.2.0", "latest"),
        (CARGO, "1.0", "1.0.129", "1.0.129"),
        (CARGO, ">=1, <1.9", "1.5", ">=1.5.0, <1.9"),
    ] {
        let sandbox = project(shape, has, needs);
        sandbox.ok(ADD);
        assert_eq!(sandbox.read(&format!("app/{}", shape.0)), shape.1.replace("RANGE", raised));
    }
}

#[test]
fn a_clash_on_update_is_one_conflict_and_the_rest_applies() {
    let (sandbox, run) = update(PYTHON, [">=1", ">=2"], ">=1,<2");
    let run = run.exits(1).prints(&["`>=1,<2`", "`>=2` is needed"]);
    assert_eq!(run.json()["conflicts"], serde_json::json!(["pyproject.toml"]));
    assert_eq!(sandbox.read("app/pyproject.toml"), PYTHON.1.replace("RANGE", ">=1,<2"));
}

#[test]
fn of_two_blueprints_the_higher_minimum_counts_unless_one_overrides() {
    for (rule, later, expected) in
        [("merge", ">=3", ">=3"), ("merge", ">=1", ">=2"), ("override", "==1", "==1")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("bp/plain/files/pyproject.toml", PYTHON.1.replace("RANGE", ">=2"));
        let fragment = PYTHON.1.replace("RANGE", later);
        sandbox.feature("deps", &MERGE.replace("merge", rule), &[(PYTHON.0, &fragment)]);
        sandbox.new_app("--with deps");
        assert_eq!(sandbox.read("app/pyproject.toml"), PYTHON.1.replace("RANGE", expected));
    }
}

#[test]
fn a_range_that_the_workspace_sets_is_weighed_too() {
    let sandbox = project(NPM, "catalog:", "^4.2.0");
    sandbox.write("pnpm-workspace.yaml", "packages: [app]\ncatalog:\n  x: ^3\n");
    sandbox.refuses(ADD, &["`^3` in the workspace's catalog", "`^4.2.0`"]);
    sandbox.edit("pnpm-workspace.yaml", "^3", "^4");
    sandbox.write(
        "pnpm-lock.yaml",
        "catalogs:\n  default:\n    x:\n      version: 4.1.0\n\nimporters: {}\n",
    );
    sandbox.refuses(ADD, &["`^4` in the workspace's catalog"]);
    sandbox.edit("pnpm-lock.yaml", "4.1.0", "4.3.0");
    sandbox.write("package.json", r#"{"resolutions": {"x": "3.25.0"}}"#);
    sandbox.refuses(ADD, &["overridden to `3.25.0`"]);
    sandbox.delete("package.json");
    sandbox.ok(ADD);
    assert_eq!(sandbox.read("app/package.json"), NPM.1.replace("RANGE", "catalog:"));
}

#[test]
fn a_package_that_is_only_sometimes_installed_gets_a_second_entry() {
    let sandbox = project(PYTHON, "; os_name == 'nt'", ">=2");
    sandbox.ok(ADD);
    assert_eq!(
        sandbox.read("app/pyproject.toml"),
        PYTHON.1.replace("RANGE", "; os_name == 'nt'\", \"x>=2")
    );
    project(PYTHON, "<2; os_name == 'nt'", ">=2").refuses(ADD, &["`<2`", "`>=2`"]);
    let sandbox = project(POETRY, "^2", ">=2");
    sandbox.edit("app/pyproject.toml", "\"^2\"", "{ version = \"^2\", platform = \"win32\" }");
    sandbox.refuses(ADD, &["only sometimes", "`platform`"]);
}

#[test]
fn a_language_version_that_is_too_low_is_refused_and_never_raised() {
    let python = ("pyproject.toml", "[project]\nname = \"a\"\nrequires-python = \"RANGE\"\n");
    let poetry = (
        "pyproject.toml",
        "[tool.poetry]\nname = \"a\"\n[tool.poetry.dependencies]\npython = \"RANGE\"\n",
    );
    let rust =
        ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\nrust-version = \"RANGE\"\n");
    let node = ("package.json", r#"{"engines": {"node": "RANGE"}}"#);
    for ((name, shape), low, named, high) in [
        (python, ">=3.9", "Python 3.11", ">=3.12"),
        (poetry, "^3.9", "`^3.11`", "^3.11"),
        (rust, "1.73", "Rust 1.", "1.95"),
        (node, ">=18", "Node 20.19", ">=20"),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.write(name, shape.replace("RANGE", low));
        sandbox.ok("add core");
        sandbox.refuses("add multi-agent", &[low, named]);
        sandbox.edit(name, low, high);
        sandbox.ok("add multi-agent");
        sandbox.ok("remove multi-agent agentic-tool-loop");
        assert!(sandbox.read(name).contains(&format!("\"{high}\"")));
    }
}
