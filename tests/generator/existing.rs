//! In a project that exists, the next steps work, or else the command says what to change.

use crate::sandbox::Sandbox;

const ADD: &str = "add multi-agent";
const CARGO: &str = "[package]\nname = \"app\"\nedition = \"2021\"\n";
const PYTHON: &str = "[project]\nname = \"app\"\ndependencies = []\n\n[build-system]\n";

fn with(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::empty();
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    sandbox
}

#[test]
fn the_next_steps_use_the_projects_own_tool() {
    with(&[("pyproject.toml", PYTHON), ("pdm.lock", "")])
        .ok(ADD)
        .prints(&["pdm install", "pdm run pytest"]);
}

#[test]
fn yarn_is_offered_no_major_that_its_node_cannot_run() {
    for (node, has_newest) in [(">=20", false), (">=22.12", true)] {
        let manifest = format!(r#"{{"engines": {{"node": "{node}"}}}}"#);
        let sandbox = with(&[("package.json", &manifest), ("yarn.lock", "")]);
        sandbox.ok(ADD).prints(&["yarn install"]);
        let manifest: serde_json::Value =
            serde_json::from_str(&sandbox.read("package.json")).unwrap();
        assert_eq!(
            manifest["devDependencies"]["vitest"].as_str().unwrap().contains("^5"),
            has_newest
        );
    }
}

#[test]
fn a_project_with_no_pyproject_is_told_how_to_get_one() {
    let sandbox = with(&[("requirements.txt", "flask\n")]);
    for line in [ADD, "add multi-agent --stack python"] {
        sandbox.refuses(line, &["uv init --bare && uv add -r requirements.txt"]);
    }
    with(&[("setup.py", "")]).refuses(ADD, &["[project] table"]);
}

#[test]
fn the_root_of_a_workspace_sends_code_to_a_member_in_one_error() {
    let roots: [&[(&str, &str)]; 3] = [
        &[("pyproject.toml", "[tool.uv.workspace]\nmembers = [\"libs/*\"]\n")],
        &[("package.json", "{}"), ("pnpm-workspace.yaml", "packages:\n  - libs/*\n")],
        &[("package.json", r#"{"workspaces": ["libs/*"]}"#)],
    ];
    for files in roots {
        let sandbox = with(files);
        let run = sandbox.refuses(ADD, &["libs/*", "-C"]);
        assert_eq!(run.stderr.matches("error").count(), 1, "{run}");
        sandbox.ok("add core");
    }
    with(&[("package.json", "{}"), ("pnpm-workspace.yaml", "allowBuilds: {}\n")]).ok(ADD);
}

#[test]
fn a_package_that_the_wheel_would_lack_is_refused() {
    let find = "packages.find = { where = [\".\"], include = [\"app*\"] }";
    for setting in ["packages = [\"app\"]", "packages.find.include = [\"app\"]"] {
        let manifest = format!("{PYTHON}\n[tool.setuptools]\n{setting}\n");
        let sandbox = with(&[("pyproject.toml", &manifest), ("app/__init__.py", "")]);
        sandbox.refuses(ADD, &["wheel", find]);
        sandbox.edit("pyproject.toml", setting, find);
        sandbox.ok(ADD);
    }
}

#[test]
fn a_folder_that_setuptools_would_stumble_over_is_refused() {
    let manifest = format!("{PYTHON}build-backend = \"setuptools.build_meta\"\n");
    let sandbox = with(&[("pyproject.toml", &manifest), ("app/__init__.py", "")]);
    sandbox.ok(ADD);
    sandbox.refuses("add core", &["`specs/", "packages.find.include"]);
}

#[test]
fn dependencies_that_the_next_steps_would_not_install_are_refused() {
    let bare = PYTHON.replace("dependencies = []\n", "");
    with(&[("pyproject.toml", &bare), ("requirements.txt", "flask")]).refuses(ADD, &["uv add -r"]);
    let groups = format!("{PYTHON}[tool.uv]\ndefault-groups = []\n");
    with(&[("pyproject.toml", &groups)]).refuses(ADD, &["default-groups"]);
}

#[test]
fn doing_what_a_refusal_says_works_in_a_project_that_has_a_record() {
    let sandbox = with(&[("Cargo.toml", &CARGO.replace("2021", "2018"))]);
    sandbox.ok("add core");
    sandbox.refuses(ADD, &["edition 2021"]);
    sandbox.write("Cargo.toml", CARGO);
    sandbox.ok(ADD);
    sandbox.ok("update --check");
}

#[test]
fn source_that_git_would_ignore_is_refused() {
    for is_repository in [true, false] {
        let sandbox = with(&[("Cargo.toml", CARGO), (".gitignore", "bin/\n.env*\n")]);
        if is_repository {
            sandbox.git(".", "init");
        }
        sandbox.refuses(ADD, &["src/bin/", "`bin/` at .gitignore:1", "`!/src/bin/`"]);
        sandbox.write(".gitignore", "bin/\n.env*\n!/src/bin/\n");
        sandbox.ok(ADD).says(&["git would ignore `.env.example`"]);
    }
    let sandbox = with(&[("scratch/Cargo.toml", CARGO), (".gitignore", "scratch/\n")]);
    sandbox.git(".", "init");
    sandbox.ok("-C scratch add multi-agent");
}

#[test]
fn a_script_that_the_next_steps_would_start_by_mistake_is_refused() {
    let sandbox = with(&[("package.json", r#"{"scripts": {"agents": "ls"}}"#)]);
    sandbox.refuses(ADD, &["`agents`", "rename"]);
    sandbox.ok("add agentic-tool-loop");
    sandbox.refuses(ADD, &["`agents`", "rename"]);
    sandbox.edit("package.json", r#""agents""#, r#""list""#);
    sandbox.ok(ADD);

    let manifest = format!("{PYTHON}\n[project.scripts]\nagent = \"app:main\"\n");
    with(&[("pyproject.toml", &manifest)]).refuses(ADD, &["`agent`", "rename"]);
}

#[test]
fn an_old_pin_of_an_indirect_dependency_is_refused() {
    let manifest = PYTHON.replace("[]", r#"["Typing_Extensions==4.8.0", "click>=7"]"#);
    let sandbox = with(&[("pyproject.toml", &manifest)]);
    sandbox.refuses(ADD, &["`Typing_Extensions` is at `==4.8.0`", ">=4.15"]);
    sandbox.edit("pyproject.toml", "4.8.0", "4.15.0");
    sandbox.ok(ADD);
    let merged = sandbox.read("pyproject.toml");
    assert!(
        merged.contains("Typing_Extensions==4.15.0") && merged.contains("click>=7"),
        "{merged}"
    );
    assert!(!merged.contains("typing-extensions") && !merged.contains("h11"), "{merged}");
}

#[test]
fn a_module_never_gets_a_namesake() {
    with(&[("Cargo.toml", CARGO), ("src/agents.rs", "")]).refuses(ADD, &["`src/agents.rs`"]);
    with(&[("pyproject.toml", PYTHON), ("app.py", "")])
        .refuses(ADD, &["`app.py`", "`app/__init__.py`"]);
}

#[test]
fn a_crate_that_could_not_build_the_code_is_refused() {
    for (more, word) in [
        ("autobins = false", "autobins"),
        ("[lib]\nproc-macro = true", "proc-macro"),
        ("[lib]\ncrate-type = [\"cdylib\"]", "rlib"),
        ("[lints.rust]\nmissing-docs = \"forbid\"", "missing_docs"),
    ] {
        with(&[("Cargo.toml", &format!("{CARGO}{more}"))]).refuses(ADD, &[word]);
    }
    with(&[("Cargo.toml", CARGO), ("src/lib.rs", "#![no_std]\n")]).refuses(ADD, &["no_std"]);
}

#[test]
fn a_crate_that_demands_docs_exempts_the_new_modules() {
    let library = "#![deny(\n    unsafe_code, // never\n    missing_docs,\n)]\n";
    let sandbox = with(&[("Cargo.toml", CARGO), ("src/lib.rs", library)]);
    sandbox.ok(ADD);
    let text = sandbox.read("src/lib.rs");
    assert_eq!(
        text.matches("#[allow(missing_docs)]\npub mod").count(),
        text.matches("pub mod").count()
    );
    sandbox.ok("remove multi-agent agentic-tool-loop");
    assert_eq!(sandbox.read("src/lib.rs"), library);
}

#[test]
fn a_new_package_in_a_cargo_workspace_must_be_a_member_or_excluded() {
    let sandbox =
        with(&[("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"apart\"]\n")]);
    sandbox.refuses("new tools/app --no-git", &["\"tools/app\"", "`members`"]);
    for line in ["new crates/app", "new apart/app", "new web --stack typescript"] {
        sandbox.ok(&format!("{line} --no-git"));
    }
}
