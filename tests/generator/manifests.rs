//! Manifests merge key by key, keep the user's text and understand dependencies.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

const ADD: &str = "-C app add deps --from ../bp";

fn project(name: &str, theirs: &str, fragment: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("app/{name}"), theirs);
    sandbox.feature("deps", "files: [{ from: files, onConflict: merge }]", &[(name, fragment)]);
    sandbox
}

fn merged(name: &str, theirs: &str, fragment: &str) -> String {
    let sandbox = project(name, theirs, fragment);
    sandbox.ok(ADD);
    sandbox.ok("-C app update --check");
    sandbox.read(&format!("app/{name}"))
}

#[test]
fn package_json_gains_only_the_added_lines() {
    let theirs = "{\n\t\"name\": \"a\",\n\t\"scripts\": {\n\t\t\"test\": \"jest\"\n\t},\n\t\"devDependencies\": {\n\t\t\"b\": \"workspace:*\",\n\t\t\"zod\": \"~4.2\"\n\t}\n}";
    let fragment = r#"{"scripts": {"test": "vitest", "go": "tsx"}, "dependencies": {"zod": "^4"}, "devDependencies": {"b": "^2", "tsx": "^4"}}"#;
    let expected = theirs
        .replace("\"jest\"", "\"jest\",\n\t\t\"go\": \"tsx\"")
        .replace("\t\t\"zod", "\t\t\"tsx\": \"^4\",\n\t\t\"zod");
    assert_eq!(merged("package.json", theirs, fragment), expected);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(merged("package.json", &windows(theirs), fragment), windows(&expected));
    project("package.json", theirs, fragment).ok(ADD).says(&["`scripts.test` stays \"jest\""]);
}

#[test]
fn a_comment_sign_inside_a_string_is_no_comment() {
    let json = merged("package.json", r#"{"homepage": "https://example.com"}"#, r#"{"a": 1}"#);
    assert!(json.contains(r#""a": 1"#), "{json}");
    let toml = merged(
        "pyproject.toml",
        "[project]\nkeywords = [\"c#\"]\n",
        "[project]\nkeywords = [\"ai\"]",
    );
    assert_eq!(toml, "[project]\nkeywords = [\"c#\", \"ai\"]\n");
}

#[test]
fn tsconfig_keeps_its_comments() {
    let sandbox = project(
        "tsconfig.json",
        "{\n  // mine\n  \"include\": [\"src\"], /* too */\n}\n",
        r#"{"include": ["src", "more"], "x": true}"#,
    );
    sandbox.write("app/package.json", "{}");
    sandbox.ok(ADD);
    assert_snapshot!(sandbox.read("app/tsconfig.json"), @r#"
    {
      // mine
      "include": ["src", "more"], /* too */
      "x": true,
    }
    "#);
}

#[test]
fn a_range_that_cannot_meet_the_need_is_refused_with_both() {
    let cargo = "[package]\nname = \"a\"\n[dependencies]\n";
    let cases = [
        (
            "package.json",
            r#"{"devDependencies": {"zod": "^3"}}"#.to_owned(),
            r#"{"dependencies": {"zod": "^4"}}"#,
            ["^3", "^4"],
        ),
        (
            "Cargo.toml",
            format!("{cargo}reqwest = \"0.12\""),
            "[dependencies]\nreqwest = \"0.13\"",
            ["0.12", "0.13"],
        ),
        (
            "Cargo.toml",
            format!("{cargo}x = {{ version = \">=1, <1.5\" }}"),
            "[dependencies]\nx = \"1.5\"",
            [">=1, <1.5", "`1.5`"],
        ),
        (
            "Cargo.toml",
            format!("{cargo}x = {{ version = \"1\", optional = true }}"),
            "[dependencies]\nx = \"1\"",
            ["`x`", "optional"],
        ),
        (
            "Cargo.toml",
            format!("{cargo}y = {{ version = \"1\", package = \"x\" }}"),
            "[dependencies]\nx = \"1\"",
            ["`y`", "rename"],
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = [\"Pydantic (<2)\"]".to_owned(),
            "[project]\ndependencies = [\"pydantic>=2.5\"]",
            ["<2", ">=2.5"],
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npydantic = \"^1.10\"".to_owned(),
            "[project]\ndependencies = [\"pydantic>=2\"]",
            ["^1.10", ">=2"],
        ),
    ];
    for (name, theirs, fragment, words) in cases {
        project(name, &theirs, fragment).refuses(ADD, &words);
    }
}

#[test]
fn a_cargo_dependency_is_one_entry_with_the_features_of_both() {
    let theirs = r#"[package]
name = "a" # mine

[dependencies]
serde.workspace = true
tokio = "1.40" # pinned
clap = { version = "4", default-features = false, features = ["std"] }
rand = { workspace = true }

[dev-dependencies]
anyhow = "1"

[workspace.dependencies]
serde = { version = "1", features = ["derive"] }
rand = "0.9"
"#;
    let fragment = r#"[dependencies]
serde = { version = "1", features = ["derive", "rc"] }
tokio = { version = "1", features = ["rt"] }
clap = { version = "4", features = ["derive"] }
rand = { version = "0.9", features = ["log"] }
anyhow = "1"

[dev-dependencies]
tokio = "1"

# Why this is here.
[profile.release]
lto = true
"#;
    assert_snapshot!(merged("Cargo.toml", theirs, fragment), @r#"
    [package]
    name = "a" # mine

    [dependencies]
    serde.workspace = true
    serde.features = ["rc"]
    tokio = { version = "1.40", features = ["rt"] } # pinned
    clap = { version = "4", default-features = true, features = ["std", "derive"] }
    rand = { workspace = true, features = ["log"] }
    anyhow = "1"

    [dev-dependencies]
    anyhow = "1"

    [workspace.dependencies]
    serde = { version = "1", features = ["derive"] }
    rand = "0.9"

    # Why this is here.
    [profile.release]
    lto = true
    "#);
}

#[test]
fn a_workspace_member_inherits_its_ranges() {
    let member = "[package]\nname = \"a\"\n\n[dependencies]\nserde.workspace = true\n";
    let sandbox = project("Cargo.toml", member, "[dependencies]\nserde = \"1\"\n");
    sandbox.write("Cargo.toml", "[workspace.dependencies]\nserde = \"0.9\"\n");
    sandbox.refuses(ADD, &["`0.9`", "`1`"]);
    sandbox.edit("Cargo.toml", "0.9", "1.0.200");
    sandbox.ok(ADD);
    assert_eq!(sandbox.read("app/Cargo.toml"), member);
}

const PYTHON_FRAGMENT: &str = r#"[project]
dependencies = [
    "pydantic-settings>=2.10",
    "httpx[http2]>=0.27",
    "openai>=3",
]

[project.scripts]
agent = "a:main"

[dependency-groups]
dev = ["pytest>=8"]
"#;

#[test]
fn a_python_dependency_is_one_entry_however_it_is_spelt() {
    let theirs = r#"# mine
[project]
name = "a"
dependencies = [
  "Pydantic_Settings>=2.15", # settings
  "httpx[socks] >=0.28" # last
]

[dependency-groups]
test = ["pytest>=9"]
dev = [{ include-group = "test" }]
"#;
    assert_snapshot!(merged("pyproject.toml", theirs, PYTHON_FRAGMENT), @r#"
    # mine
    [project]
    name = "a"
    dependencies = [
      "Pydantic_Settings>=2.15", # settings
      "httpx[socks,http2] >=0.28", # last
      "openai>=3"
    ]

    [project.scripts]
    agent = "a:main"

    [dependency-groups]
    test = ["pytest>=9"]
    dev = [{ include-group = "test" }]
    "#);
}

#[test]
fn poetrys_own_tables_are_used_where_there_is_no_project_table() {
    let theirs = "[tool.poetry]\nname = \"a\"\n\n[tool.poetry.dependencies]\npython = \"^3.11\"\nhttpx = \"~0.28\"\n";
    assert_snapshot!(merged("pyproject.toml", theirs, PYTHON_FRAGMENT), @r#"
    [tool.poetry]
    name = "a"

    [tool.poetry.dependencies]
    python = "^3.11"
    httpx = { version = "~0.28", extras = ["http2"] }
    pydantic-settings = ">=2.10"
    openai = ">=3"

    [tool.poetry.scripts]
    agent = "a:main"

    [tool.poetry.group.dev.dependencies]
    pytest = ">=8"
    "#);
}

#[test]
fn an_update_moves_what_is_ours_and_keeps_what_is_the_users() {
    let sandbox = Sandbox::new();
    let render = |text: &str| sandbox.feature("deps", "", &[("Cargo.toml", text)]);
    render(
        "[a]\nours = 1\nedited = 1\ndropped = 1\nnoted = 1\n\n[dependencies]\nx = \"1\"\nold = \"1\"\n",
    );
    sandbox.new_app("--with deps");
    sandbox.edit("app/Cargo.toml", "edited = 1", "edited = 7\nmine = 1");
    sandbox.edit("app/Cargo.toml", "noted = 1", "# my reason\nnoted = 1");
    render("[a]\nours = 2\nedited = 2\n\n[dependencies]\nx = \"2\"\n");
    assert_snapshot!(sandbox.ok("-C app update").stderr, @r"
    note: Cargo.toml: `a.edited` stays 7, where a blueprint has 2
    note: Cargo.toml: `a.noted` stays as it is, since it has your comment
    note: Cargo.toml: no blueprint needs `old` any more; remove what you do not use
    ");
    assert_snapshot!(sandbox.read("app/Cargo.toml"), @r#"
    [a]
    ours = 2
    edited = 7
    mine = 1
    # my reason
    noted = 1

    [dependencies]
    x = "2"
    old = "1"
    "#);
    sandbox.ok("-C app update --check");
}

#[test]
fn poetrys_list_is_never_hidden_by_a_new_one() {
    let theirs = "[project]\nname = \"a\"\n\n[tool.poetry.dependencies]\nrequests = \"^2\"\n";
    let result = merged("pyproject.toml", theirs, "[project]\ndependencies = [\"x>=1\"]");
    assert_eq!(result, format!("{theirs}x = \">=1\"\n"));
}

#[test]
fn dependencies_that_are_kept_elsewhere_are_refused() {
    for theirs in ["[project]\nname = \"a\"\ndynamic = [\"dependencies\"]\n", "[tool.black]\n"] {
        project("pyproject.toml", theirs, PYTHON_FRAGMENT).refuses(ADD, &["[project] table"]);
    }
}

#[test]
fn other_versions_that_can_stand_beside_the_needed_one_are_left_alone() {
    let theirs = "[package]\nname = \"a\"\n\n[build-dependencies]\nb = \"0.5\"\n\n[dependencies]\na02 = { package = \"z\", version = \"0.2\" }\n";
    let result = merged("Cargo.toml", theirs, "[dependencies]\nb = \"1\"\nz = \"1\"\n");
    assert_eq!(result, format!("{theirs}b = \"1\"\nz = \"1\"\n"));
    let theirs =
        "[project]\ndependencies = [\"n<2; os_name == 'nt'\", \"n>=2; os_name != 'nt'\"]\n";
    let fragment = "[project]\ndependencies = ['n>=2; os_name!=\"nt\"']";
    assert_eq!(merged("pyproject.toml", theirs, fragment), theirs);
}

#[test]
fn a_group_that_is_not_installed_with_the_needed_one_does_not_count() {
    let theirs = "[project]\ndependencies = []\n\n[dependency-groups]\ndocs = [\"a\", \"b\"]\n";
    let fragment = "[project]\ndependencies = [\"a\"]\n[dependency-groups]\ndev = [\"b\"]\n";
    let expected = theirs.replace("[]", "[\"a\"]") + "dev = [\"b\"]\n";
    assert_eq!(merged("pyproject.toml", theirs, fragment), expected);
}

#[test]
fn scattered_dotted_keys_keep_their_order() {
    let theirs = "[project]\nname = \"a\"\n\n[tool.ruff]\nlint.a = 1\nb = 2\nlint.c = 3";
    let result = merged("pyproject.toml", theirs, "[project]\nx = 1\n");
    assert_eq!(result, theirs.replace("\"a\"\n", "\"a\"\nx = 1\n"));
}

/// Renders `first`, makes the user's edit, updates to `second` and returns the file and the notes.
fn updated(name: &str, [first, second]: [&str; 2], (from, to): (&str, &str)) -> (String, String) {
    let sandbox = Sandbox::new();
    sandbox.feature("deps", "", &[(name, first)]);
    sandbox.new_app("--with deps");
    sandbox.edit(&format!("app/{name}"), from, to);
    sandbox.feature("deps", "", &[(name, second)]);
    let notes = sandbox.ok("-C app update").stderr;
    (sandbox.read(&format!("app/{name}")), notes)
}

#[test]
fn a_dependency_that_is_still_ours_follows_the_blueprint_in_everything() {
    let first = "[dependencies]\na = { git = \"g\", tag = \"1\" }\nb = { version = \"1\", optional = true }\n\n[dev-dependencies]\nc = \"1\"\nd = \"1\"\n";
    let second =
        "[dependencies]\na = \"2\"\nb = \"1\"\nc = \"2\"\n\n[dev-dependencies]\nd = \"1\"\n";
    let (result, _) = updated("Cargo.toml", [first, second], ("[dep", "# mine\n[dep"));
    assert_eq!(result, format!("# mine\n{second}"));
    let (_, notes) = updated("Cargo.toml", [first, second], ("tag = \"1\"", "tag = \"mine\""));
    assert!(notes.contains("`a` stays as you have it"), "{notes}");
}

#[test]
fn a_changed_item_keeps_its_place_in_an_array() {
    for (name, key) in [("a.json", "{\"a\": LIST}"), ("a.toml", "a = LIST\n")] {
        let text = |list: &str| key.replace("LIST", list);
        let versions = [&*text(r#"["-p", "3"]"#), &text(r#"["-p", "4"]"#)];
        assert_eq!(updated(name, versions, ("]", r#", "-h"]"#)).0, text(r#"["-p", "4", "-h"]"#));
        let (result, notes) = updated(name, versions, ("3", "9"));
        assert!(
            result == text(r#"["-p", "9"]"#) && notes.contains("lacks \"4\""),
            "{result}{notes}"
        );
    }
    let steps = ["[[step]]\nrun = 1\n", "[[step]]\nrun = 2\n"];
    let (result, _) = updated("a.toml", steps, ("1\n", "1\n\n[[step]]\nrun = 7\n"));
    assert_eq!(result.trim_start(), "[[step]]\nrun = 2\n\n[[step]]\nrun = 7\n");
}

#[test]
fn an_edited_entry_that_is_no_longer_generated_is_named() {
    let versions = ["x = 1\n\n[[bin]]\nname = \"a\"\n", "x = 1\n"];
    let (result, notes) = updated("Cargo.toml", versions, ("\"a\"", "\"a\"\ntest = false"));
    assert!(result.contains("test = false") && notes.contains("`bin.\"a\"`"), "{result}{notes}");
}
