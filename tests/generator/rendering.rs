//! File rules, paths and templates.

use insta::assert_snapshot;

use crate::sandbox::{Sandbox, new_app};

#[test]
fn bytes_outside_tags_come_out_as_they_went_in() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\necho {{ solutionName }} ${#all[@]} {# kept #}{## gone ##}";
    let files =
        [("a.sh", script), ("b.bat", "\u{feff}echo {{ solutionName }}\r\n\r\n"), (".hidden", "")];
    sandbox.feature("bytes", "", &files);
    sandbox.set_mode("bp/bytes/files/a.sh", 0o755);
    sandbox.write("bp/bytes/files/logo.png", b"\x89\x50\x00\xff{{");
    sandbox.link("bp/bytes/files/docs/run", "../a.sh");
    sandbox.new_app("--with bytes");
    assert_eq!(sandbox.read("app/a.sh"), "#!/bin/sh\necho app ${#all[@]} {# kept #}");
    assert_eq!(sandbox.read("app/b.bat"), "\u{feff}echo app\r\n\r\n");
    assert_eq!(sandbox.files("app")["logo.png"], b"\x89\x50\x00\xff{{");
    assert_eq!(sandbox.path("app/docs/run").read_link().unwrap().to_str(), Some("../a.sh"));
    assert_eq!((sandbox.mode("app/a.sh") & 0o100, sandbox.mode("app/.hidden") & 0o100), (0o100, 0));
    sandbox.ok("-C app update --check");
}

#[test]
fn filters_give_each_case_and_safe_literals() {
    let sandbox = Sandbox::new();
    let filters = ["kebab", "snake", "upperSnake", "camel", "pascal", "title", "quote"];
    let template = filters.map(|filter| format!("{{{{ text | {filter} }}}}\n")).concat();
    let template =
        template + "{{ 1234567 | grouped }} {{ -123 | grouped }} {{ 1000 | grouped(',') }}\n";
    sandbox.feature("case", "variables: [{ name: text }]", &[("out", &template)]);
    sandbox.new_app(r#"--with case --set 'text=café "HTTP" {{ x }}'"#);
    assert_snapshot!(sandbox.read("app/out"), @r#"
    cafe-http-x
    cafe_http_x
    CAFE_HTTP_X
    cafeHttpX
    CafeHttpX
    Café Http X
    "café \"HTTP\" {{ x }}"
    1_234_567 -123 1,000
    "#);
}

#[test]
fn rules_choose_files_and_where_they_land() {
    let sandbox = Sandbox::new();
    let yaml = r#"variables: [{ name: pages, type: list, default: [One, Two] }, { name: init, default: x }]
files:
  - { from: "files/src/__solutionName.snake__/**/*.py", to: . }
  - { from: files/raw, render: false, to: "{{ solutionName }}-raw", root: files/raw }
  - { from: "files/*.md" }
  - { from: "files/__page.kebab__.md", forEach: pages, as: page, to: ./ }
  - { from: "files/[id].txt" }
  - { from: files/never.txt, when: "stack == 'rust' || !pages" }
"#;
    let files = [
        ("src/__solutionName.snake__/__init__.py.tmpl", ""),
        ("src/__solutionName.snake__/__tests__/.a.py", ""),
        ("src/__solutionName.snake__/no.txt", ""),
        ("raw/ci.yml", "${{ secrets.T }}"),
        ("__page.kebab__.md", "{{ page }}"),
        ("[id].txt", ""),
        ("never.txt", "{{ nope }}"),
    ];
    sandbox.feature("rules", yaml, &files);
    assert_snapshot!(sandbox.new_app("--with rules --dry-run").stdout, @r"
      create README.md
      create [id].txt
      create app-raw/ci.yml
      create one.md
      create src/app/__init__.py
      create src/app/__tests__/.a.py
      create two.md
    Would create app in app: 7 files
    Blueprints: plain, rules
    ");
}

#[test]
fn an_undefined_name_is_an_error_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.feature("typo", "", &[("a.txt", "fine\nname: {{ solutionNmae | kebab }}\n")]);
    assert_snapshot!(sandbox.refuses(&new_app("--with typo"), &[]).stderr, @r"
    error: `solutionNmae` is undefined
     --> bp/typo/files/a.txt:2:10
      |
    2 | name: {{ solutionNmae | kebab }}
      |          ^^^^^^^^^^^^
      |
      = help: did you mean `solutionName`?
    ");
    for tag in [
        "{% if nope %}{% endif %}",
        "{{ nope == 1 }}",
        "{{ project.nope }}",
        "{{ 'a' ~ nope }}",
        "{% for x in nope %}{% endfor %}",
        "{{ nope | upper }}",
        "{{ nope | tojson }}",
        "{{ [nope] | join }}",
    ] {
        sandbox.feature("typo", "", &[("a.txt", tag)]);
        sandbox.refuses(&new_app("--with typo"), &["a.txt:1", "undefined"]);
    }
    for when in ["nope", "nope == 'x'", "!nope", "stack == 'x' || nope"] {
        sandbox.feature(
            "typo",
            &format!("files: [{{ from: files, when: \"{when}\" }}]"),
            &[("a.txt", "")],
        );
        sandbox.refuses(&new_app("--with typo"), &["blueprint.yaml:3", "undefined"]);
    }
}

#[test]
fn a_workflow_expression_is_an_error_that_shows_the_escape() {
    let sandbox = Sandbox::new();
    for expression in ["secrets.T", "github.ref || 'main'", "hashFiles('a')"] {
        let workflow = format!("name: {{{{ solutionName }}}}\ntoken: ${{{{ {expression} }}}}\n");
        sandbox.feature("ci", "", &[("ci.yml", &workflow)]);
        sandbox.refuses(&new_app("--with ci"), &["ci.yml:2", "{% raw %}", "render: false"]);
    }
}

#[test]
fn pieces_are_shared_within_a_source() {
    let sandbox = Sandbox::new();
    sandbox.write("bp/partials/macros.jinja", "{% macro hi(x) %}hi {{ x }}{% endmacro %}");
    sandbox.write("bp/partials/common/LICENSE", "free");
    sandbox.write("bp/share/own.txt", "{{ stack }}");
    let page = r#"{% from "partials/macros.jinja" import hi %}{{ hi(solutionName) }} {% include "own.txt" %}"#;
    let yaml = "files: [{ from: files }, { from: partials/common, root: partials/common }]";
    sandbox.feature("share", yaml, &[("page", page)]);
    sandbox.new_app("--with share");
    assert_eq!([sandbox.read("app/page"), sandbox.read("app/LICENSE")], ["hi app plain", "free"]);
    sandbox.write("bp/share/own.txt", "\n{{ nope }}");
    sandbox.refuses("-C app update", &["share/own.txt:2"]);
    sandbox.delete("bp/share/own.txt");
    sandbox.refuses("-C app update", &["non-existing template 'own.txt'", "share/files/page:1"]);
}

#[test]
fn nothing_is_written_outside_the_project_or_into_git() {
    let sandbox = Sandbox::new();
    let outside = sandbox.path("outside").display().to_string();
    for rule in ["to: '{{ dir }}'", "to: __dir__", "to: __dir.lower__", "to: __dir.kebab__"] {
        let yaml = format!("variables: [{{ name: dir }}]\nfiles: [{{ from: files, {rule} }}]");
        sandbox.feature("path", &yaml, &[("a", "")]);
        for dir in ["../outside", "a/../../outside", &outside] {
            sandbox.refuses(&new_app(&format!("--with path --set dir={dir}")), &["project"]);
        }
    }
    for to in [".git/hooks", "sub/.GIT", ".git./x", "./c:", ".groundplan", "a\\..\\.."] {
        sandbox.feature("path", &format!("files: [{{ from: files, to: '{to}' }}]"), &[]);
        sandbox.refuses(&new_app("--with path"), &["blueprint.yaml:3"]);
    }
}

#[test]
fn a_blueprint_reads_nothing_outside_itself() {
    let refuses = |prepare: &dyn Fn(&Sandbox)| {
        let sandbox = Sandbox::new();
        sandbox.write("secret/key", "s3cret");
        sandbox.feature("spy", "", &[("a", "")]);
        prepare(&sandbox);
        let run = sandbox.refuses(&new_app("--with spy"), &["leads out"]);
        assert!(!run.stderr.contains("s3cret"));
    };
    refuses(&|s| s.link("bp/spy/files/key", "../../../secret/key"));
    refuses(&|s| s.link("bp/spy/files/key", s.path("secret/key")));
    refuses(&|s| s.feature("spy", "files: [{ from: ../../secret/key, root: . }]", &[]));
    refuses(&|s| s.feature("spy", "", &[("a", "{% include '../../secret/key' %}")]));
    refuses(&|s| {
        s.link("bp/spy/piece", "../../secret/key");
        s.feature("spy", "", &[("a", "{% include 'piece' %}")]);
    });
    refuses(&|s| {
        s.link("bp/partials", "../secret");
        s.feature("spy", "", &[("a", "{% include 'partials/key' %}")]);
    });
    refuses(&|s| {
        s.delete("bp/spy/files");
        s.link("bp/spy/files", "../../secret");
    });
}

#[test]
fn paths_that_are_one_file_elsewhere_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.feature("lower", "", &[("readme.md", "")]);
    sandbox.refuses(&new_app("--with lower"), &["README.md", "readme.md", "macOS and Windows"]);
    sandbox.feature("folder", "", &[("README.md/a", "")]);
    sandbox.refuses(&new_app("--with folder"), &["both a file and a folder"]);
}

#[test]
fn two_blueprints_share_a_path_only_by_the_later_ones_rule() {
    let results =
        [("skip", "# app\n"), ("overwrite", "more\n# app\n"), ("append", "# app\nmore\n# app\n")];
    for (rule, expected) in results {
        let sandbox = Sandbox::new();
        sandbox.feature("more", "", &[("README.md", "more\n# app\n")]);
        sandbox.refuses(&new_app("--with more"), &["`plain` and `more` both write `README.md`"]);
        sandbox.feature("more", &format!("files: [{{ from: files, onConflict: {rule} }}]"), &[]);
        sandbox.new_app("--with more");
        assert_eq!(sandbox.read("app/README.md"), expected);
    }
}

#[test]
fn a_rule_or_an_overlay_that_yields_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.feature("idle", "files:\n  - from: files/a\n  - from: files/*.rs", &[("a", "")]);
    sandbox.refuses(&new_app("--with idle"), &["matches no file", "blueprint.yaml:5"]);
    sandbox.feature("idle", "files: [{ from: files, when: stack == 'rust' }]", &[]);
    sandbox.refuses(&new_app("--with idle"), &["no files for the stack `plain`"]);
}

#[test]
fn a_blueprint_reads_the_same_however_it_was_saved() {
    let clean = "id: x\nkind: feature\ndescription: >\n  Folded\n  text\nrequires:\ntags: []\n";
    for saved in
        [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("---\n{clean}...\n")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("bp/x/blueprint.yaml", saved);
        assert_eq!(sandbox.ok("show x --from bp --json").json()["description"], "Folded text");
    }
}

#[test]
fn a_bad_blueprint_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    let bad: [(&str, &[&str]); 7] = [
        ("name: a\nname: b\n", &["duplicate key `name`", "blueprint.yaml:4"]),
        ("requries: []\n", &["unknown field `requries`", "did you mean `requires`?", "yaml:3"]),
        ("variables:\n  - nmae: a\n", &["did you mean `name`?", "yaml:4"]),
        ("variables:\n  - { name: a, type: text }\n", &["`text`", "`string`", "yaml:4"]),
        ("variables:\n  - { name: a, type: select }\n", &["no `choices`", "yaml:4"]),
        ("variables:\n  - name: a\n    default: {{ b }}\n", &["quotes", "yaml:5"]),
        ("variables:\n  - name: a\n    type: number\n    default: ten\n", &["a number", "yaml:6"]),
    ];
    for (yaml, words) in bad {
        sandbox.feature("bad", yaml, &[("a", "")]);
        sandbox.refuses(&new_app("--with bad"), words);
    }
}

#[test]
fn overlays_see_the_layout_that_the_base_really_has() {
    let sandbox = Sandbox::new();
    sandbox.write("bp/plain/blueprint.yaml", "id: plain\nkind: base\nstack: python\n");
    sandbox
        .write("bp/plain/files/pyproject.toml", "[project]\nname = \"{{ project.name }}-svc\"\n");
    sandbox.write("bp/plain/files/flat/__init__.py", "");
    let page =
        "{{ project.name }} {{ project.packageDir if project.module == 'flat' else refuse('no') }}";
    sandbox.feature("probe", "", &[("page", page)]);
    sandbox.new_app("--with probe");
    assert_eq!(sandbox.read("app/page"), "app-svc flat");
}

#[test]
fn title_splits_no_word_at_an_apostrophe() {
    let sandbox = Sandbox::new();
    let template = r#"{{ "Zoë's HTTP-API v2.0" | title }}|{{ "O'Brien DON’T 'go'" | title }}"#;
    sandbox.feature("case", "", &[("out", template)]);
    sandbox.new_app("--with case");
    assert_eq!(sandbox.read("app/out"), "Zoë's Http Api V2 0|O'Brien Don’t Go");
}

#[test]
fn a_rule_can_leave_files_out_rename_one_and_keep_a_suffix() {
    let sandbox = Sandbox::new();
    let rules = "files:
  - { from: files, exclude: ['**/*.bak', files/drafts, go] }
  - { from: files/go, render: false }
  - { from: files/etc/ignore, name: '.{{ solutionName }}ignore' }";
    let files = ["a.txt.tmpl", "etc/b.bak", "drafts/c", "go/alert.tmpl", "etc/ignore"];
    let litter = [".DS_Store", "etc/.a.txt.swp", "a.txt~", "__pycache__/a.pyc"];
    let files: Vec<_> = files.iter().chain(&litter).map(|path| (*path, "{{ 1 }}")).collect();
    sandbox.feature("rules", rules, &files);
    sandbox.new_app("--with rules");
    let mut made: Vec<String> = sandbox.files("app").into_keys().collect();
    made.retain(|path| !path.starts_with(".groundplan"));
    assert_eq!(made, ["README.md", "a.txt", "etc", "etc/.appignore", "go", "go/alert.tmpl"]);
    assert_eq!(sandbox.read("app/go/alert.tmpl"), "{{ 1 }}");
    sandbox.ok("blueprint lint bp");

    sandbox.delete("app");
    sandbox.feature("rules", "files: [{ from: files, name: one }]", &[]);
    sandbox.refuses(&new_app("--with rules"), &["`name` goes with a single file"]);
}

#[test]
fn templates_have_pythons_methods_and_a_date_that_stays() {
    let sandbox = Sandbox::new();
    let template = "{{ 'a b'.split()[1].upper() }} {{ 'v12' | regex_replace('(?<=v)1', '') }} \
        {{ {'on': [1]} | to_nice_yaml }}{{ '%s' | strftime }}";
    sandbox.feature("python", "", &[("out", template)]);
    sandbox.new_app("--with python");
    let out = sandbox.read("app/out");
    let (text, date) = out.rsplit_once('\n').unwrap();
    assert_eq!(text, "B v2 'on':\n- 1");
    sandbox.ok("-C app update --check");
    sandbox.edit("app/.groundplan/project.yaml", &format!("date: {date}"), "date: 86400");
    sandbox.ok("-C app update");
    assert!(sandbox.read("app/out").ends_with("\n86400"));
}

#[test]
fn empty_folders_are_kept_and_a_file_can_be_left_to_the_owner() {
    let sandbox = Sandbox::new();
    sandbox.feature(
        "own",
        "files: [{ from: files, once: true }]",
        &[("notes", "first"), ("logs/.DS_Store", "")],
    );
    sandbox.new_app("--with own");
    assert!(sandbox.path("app/logs").is_dir() && sandbox.files("app/logs").is_empty());
    sandbox.write("bp/own/files/notes", "second");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/notes"), "first");
}

#[test]
fn lint_reports_what_would_land_wrongly() {
    let cases = [
        ("a", "\n{{ stack.uper() }}", "unknown method `uper`"),
        ("a", "{{ stack is nothing }}", "unknown test `nothing`"),
        ("a", "{# note #}", "no comment here"),
        ("{{ stack }}.md", "", "is not rendered"),
        ("__solutionNmae__.md", "", "did you mean `__solutionName__`"),
    ];
    for (path, text, problem) in cases {
        let sandbox = Sandbox::new();
        sandbox.feature("odd", "", &[(path, text)]);
        sandbox.run("blueprint lint bp").exits(1).says(&[problem]).prints(&["1 problem"]);
    }
    let sandbox = Sandbox::new();
    let text = "${#all[@]} {#if a} {## note ##}{% raw %}{# kept #}{% endraw %}{{ stack.upper() }}";
    sandbox.feature("fine", "", &[("__about__.py", text)]);
    sandbox.ok("blueprint lint bp");
}
