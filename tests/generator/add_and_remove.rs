//! `add` and `remove`, in our projects and in others'.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

const PACKAGE: &str = "[package]\nname = \"Theirs\"\nedition = \"2021\"\n";

fn foreign() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/Cargo.toml", PACKAGE);
    sandbox
}

#[test]
fn the_layout_comes_from_the_projects_own_files() {
    let uv = "[project]\nname = \"My.Tool\"\n";
    let built =
        "[project]\nname = \"dist-name\"\n[build-system]\nbuild-backend = \"poetry.core\"\n";
    let module = r#"{"name": "@acme/web", "type": "module"}"#;
    let vite = r#"{"references": [{"path": "./app.json"}]}"#;
    let bundler = r#"{"compilerOptions": {/* vite */ "moduleResolution": "Bundler",}}"#;
    let projects: [(&[(&str, &str)], &str); 7] = [
        (
            &[("Cargo.toml", PACKAGE), ("src/main.rs", "")],
            "rust Theirs Theirs src cargo main=Theirs suffix=",
        ),
        (
            &[("Cargo.toml", PACKAGE), ("src/lib.rs", "")],
            "rust Theirs Theirs src cargo main= suffix=",
        ),
        (&[("pyproject.toml", uv)], "python My.Tool my_tool my_tool uv main= suffix="),
        (
            &[("pyproject.toml", built), ("pkg/__init__.py", ""), ("tests/__init__.py", "")],
            "python dist-name pkg pkg poetry main= suffix=",
        ),
        (&[("package.json", module), ("yarn.lock", "")], "node web web src yarn main= suffix=.js"),
        (
            &[("package.json", module), ("tsconfig.json", vite), ("app.json", bundler)],
            "typescript web web src npm main= suffix=",
        ),
        (
            &[("package.json", "{}"), ("tsconfig.json", "{}")],
            "typescript app app src npm main= suffix=",
        ),
    ];
    for (files, expected) in projects {
        let sandbox = Sandbox::new();
        let fields = "{{ stack }} {{ solutionName }} {{ project.module }} {{ project.packageDir }} \
            {{ project.packageManager }} main={{ project.mainBinary }} suffix={{ project.importSuffix }}";
        sandbox.feature("probe", "", &[("layout", fields)]);
        files.iter().for_each(|(path, text)| sandbox.write(&format!("app/{path}"), text));
        sandbox.write("app/deep/down/file", "");
        sandbox.ok("-C app/deep/down add probe --from ../../../bp");
        assert_eq!(sandbox.read("app/layout"), expected);
        sandbox.ok("-C app update --check");
    }
}

#[test]
fn where_it_cannot_work_the_message_says_what_to_do() {
    let sandbox = foreign();
    sandbox.refuses("add multi-agent", &["not in a project", "groundplan new"]);
    sandbox.refuses("-C app add worker review", &["groundplan add multi-agent"]);
    sandbox.refuses("-C app add python", &["is a base"]);
    sandbox.write("app/package.json", "{}");
    sandbox.refuses("-C app add multi-agent", &["several stacks", "--stack"]);
    sandbox.ok("-C app add multi-agent --stack rust --dry-run");
    sandbox.write("space/Cargo.toml", "[workspace]\nmembers = [\"core\"]\n");
    sandbox.refuses("-C space add multi-agent", &["virtual workspace", "`core`", "-C MEMBER"]);
    sandbox.write("broken/package.json", "{\n  \"name\": }");
    sandbox.refuses("-C broken add multi-agent", &["package.json:2"]);
    sandbox.write("linked/Cargo.toml", PACKAGE);
    sandbox.link("linked/src", "../space");
    sandbox.refuses("-C linked add multi-agent", &["`src` is a link that leads out"]);
}

#[test]
fn every_clash_is_listed_and_force_saves_what_it_replaces() {
    let sandbox = foreign();
    let yaml = "files: [{ from: files }, { from: files/b, onConflict: overwrite }]";
    sandbox.feature("two", yaml, &[("a", "new"), ("b", "new")]);
    sandbox.write("app/a", "mine a");
    sandbox.write("app/b", "mine b");
    sandbox.refuses(
        "-C app add two --from ../bp",
        &["`a` already exists", "`b` already exists", "--force"],
    );
    sandbox.git("app", "init");
    sandbox.ok("-C app add two --from ../bp --force").says(&[".groundplan/backup/1/files/a"]);
    assert_eq!(
        [sandbox.read("app/a"), sandbox.read("app/.groundplan/backup/1/files/b")],
        ["new", "mine b"]
    );
    assert!(!sandbox.git("app", "status --short --untracked-files=all").contains("backup"));
}

#[test]
fn remove_takes_back_only_what_add_brought() {
    let sandbox = foreign();
    let yaml = "files:
  - { from: files }
  - { from: files/skipped, onConflict: skip }
  - { from: files/.gitignore, onConflict: append }
  - { from: files/Cargo.toml, onConflict: merge }
";
    let fragment = "[package]\nedition = \"2021\"\ndefault-run = \"a\"\n\n[[bin]]\nname = \"a\"\n";
    let files = [
        ("equal", "same"),
        ("skipped", "ours"),
        ("src/new", ""),
        (".gitignore", ".env\n\nlogs\n"),
        ("Cargo.toml", fragment),
    ];
    sandbox.feature("all", yaml, &files);
    for (path, text) in [("equal", "same"), ("skipped", "mine"), (".gitignore", ".env\ntarget\n")] {
        sandbox.write(&format!("app/{path}"), text);
    }
    let before = sandbox.files("app");
    assert_snapshot!(sandbox.run("-C app add all --from ../bp"), @r"
    exit 0
    --- stdout
       merge .gitignore
       merge Cargo.toml
      create src/new
    Changed 3 files.
    --- stderr
    ");
    assert_eq!(sandbox.read("app/.gitignore"), ".env\ntarget\n\nlogs\n");
    sandbox.write("bp/all/files/skipped", "ours, changed");
    sandbox.ok("-C app update");
    sandbox.ok("-C app remove all");
    sandbox.delete("app/.groundplan");
    assert_eq!(sandbox.files("app"), before);
}

#[test]
fn appended_lines_and_the_users_own_do_not_overlap() {
    let sandbox = Sandbox::new();
    sandbox.feature(
        "more",
        "files: [{ from: files, onConflict: append }]",
        &[("README.md", "ours\n")],
    );
    sandbox.new_app("");
    sandbox.write("app/README.md", "# app\nmine\n");
    sandbox.ok("-C app add more");
    assert_eq!(sandbox.read("app/README.md"), "# app\nours\nmine\n");
    sandbox.ok("-C app remove more");
    assert_eq!(sandbox.read("app/README.md"), "# app\nmine\n");
}

#[test]
fn an_opening_blank_line_is_kept_only_after_other_text() {
    for (theirs, expected) in [(None, "ours\n"), (Some("mine"), "mine\n\nours\n")] {
        let sandbox = foreign();
        sandbox.feature(
            "more",
            "files: [{ from: files, onConflict: append }]",
            &[("list", "\nours\n")],
        );
        theirs.iter().for_each(|text| sandbox.write("app/list", text));
        sandbox.ok("-C app add more --from ../bp");
        assert_eq!(sandbox.read("app/list"), expected);
    }
}

#[test]
fn lines_are_not_appended_through_a_link() {
    let sandbox = foreign();
    sandbox.write("app/AGENTS.md", "mine\n");
    sandbox.link("app/CLAUDE.md", "AGENTS.md");
    sandbox.ok("-C app add core").says(&["CLAUDE.md: it is a link"]);
    sandbox.ok("-C app remove core");
    assert!(sandbox.path("app/CLAUDE.md").is_symlink());
    assert_eq!(sandbox.read("app/AGENTS.md"), "mine\n");
}

#[test]
fn add_and_remove_never_upgrade_on_the_side() {
    let sandbox = Sandbox::new();
    sandbox.feature("one", "", &[("one", "")]);
    sandbox.feature("two", "", &[("two", "")]);
    sandbox.new_app("--with one");
    sandbox.write("bp/plain/files/README.md", "moved");
    sandbox.refuses("-C app add two", &["groundplan update"]);
    sandbox.refuses("-C app remove one", &["groundplan update"]);
    sandbox.ok("-C app update");
    sandbox.ok("-C app add two");
    sandbox.ok("-C app add two").says(&["already in the project"]).prints(&["Up to date."]);
}

#[test]
fn workers_and_tools_come_and_go() {
    let sandbox = Sandbox::empty();
    sandbox.ok("new app --arch multi-agent --no-git");
    let fresh = sandbox.files("app");
    let refusals: [(&str, &[&str]); 10] = [
        ("add worker type", &["keyword", "`type-worker` would do"]),
        ("add tool registry", &["`registry-tool` would do"]),
        ("add tool ../x", &["would do"]),
        ("add worker Research", &["already a worker"]),
        ("add worker", &["which worker?"]),
        ("remove worker research", &["last worker"]),
        ("remove worker reserch", &["did you mean `research`?"]),
        ("remove agentic-tool-loop", &["`multi-agent` requires `agentic-tool-loop`"]),
        ("remove rust", &["base"]),
        ("remove mcp", &["not in the project"]),
    ];
    for (line, words) in refusals {
        sandbox.refuses(&format!("-C app {line}"), words);
    }
    sandbox
        .ok("-C app/src add worker 'code review'")
        .prints(&["create src/agents/workers/code_review/worker.rs"]);
    sandbox.ok("-C app add tool wordCount").prints(&["create src/agent/tools/word_count.rs"]);
    sandbox.write("app/src/agent/tools/word_count.rs", "// mine\n");
    sandbox.refuses("-C app remove tool word-count", &["word_count.rs", "edited", "--force"]);
    sandbox.ok("-C app remove tool word-count --force");
    assert_eq!(
        sandbox.read("app/.groundplan/backup/1/files/src/agent/tools/word_count.rs"),
        "// mine\n"
    );
    sandbox.ok("-C app remove worker code-review");
    sandbox.delete("app/.groundplan/backup");
    assert!(sandbox.files("app") == fresh);
}

#[test]
fn a_feature_that_was_pulled_in_leaves_with_the_last_that_needs_it() {
    let sandbox = Sandbox::empty();
    sandbox.ok("new app --no-git");
    let fresh = sandbox.files("app");
    sandbox.ok("-C app add multi-agent");
    sandbox.ok("-C app remove multi-agent");
    assert!(sandbox.has("app/tests/agent_loop.rs"));
    sandbox.ok("-C app remove agentic-tool-loop").says(&["no blueprint needs", "`tokio`"]);
    assert!(sandbox.files("app").keys().eq(fresh.keys()));
}

#[test]
fn remove_tells_its_own_lines_from_the_users_copies_of_them() {
    let sandbox = foreign();
    let ours = "\n## Ours\n\n```sh\nours\n```\n";
    sandbox.feature("more", "files: [{ from: files, onConflict: append }]", &[("page", ours)]);
    sandbox.write("app/page", "Title\n");
    sandbox.ok("-C app add more --from ../bp");
    let mine = "\n```sh\nmine\n```\n";
    sandbox.write("app/page", sandbox.read("app/page") + mine);
    sandbox.ok("-C app remove more");
    assert_eq!(sandbox.read("app/page"), format!("Title\n{mine}"));
}

#[test]
fn what_could_not_be_added_is_said() {
    let sandbox = Sandbox::empty();
    sandbox.ok("new app --no-git");
    sandbox.delete("app/.gitignore");
    sandbox
        .run("-C app add multi-agent --set workers=a,b")
        .exits(1)
        .says(&[".gitignore: it is gone"]);
    sandbox.delete("app/src/agents/workers/b");
    sandbox.ok("-C app update").says(&["groundplan remove worker b"]);
    sandbox.ok("-C app remove worker b");
}

#[test]
fn a_python_package_is_never_shadowed_by_a_second_one() {
    let sandbox = Sandbox::empty();
    sandbox.write("app/pyproject.toml", "[project]\nname = \"app\"\n");
    sandbox.write("app/src/app/__init__.py", "");
    sandbox.refuses("-C app add agentic-tool-loop", &["src/app", "[build-system]"]);
    let hatch = "[build-system]\n[tool.hatch.build.targets.wheel]\npackages = [\"lib/own\"]\n";
    sandbox.write("app/pyproject.toml", sandbox.read("app/pyproject.toml") + hatch);
    sandbox.write("app/lib/own/__init__.py", "");
    sandbox.ok("-C app add agentic-tool-loop").prints(&["create lib/own/agent/loop.py"]);
}

#[test]
fn a_workspace_member_uses_the_workspaces_package_manager() {
    let sandbox = Sandbox::empty();
    sandbox.write("pnpm-lock.yaml", "");
    sandbox.write("packages/app/package.json", "{}");
    sandbox.ok("-C packages/app add agentic-tool-loop").prints(&["pnpm install"]);
}
