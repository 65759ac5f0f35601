//! Copier and cookiecutter templates: what groundplan adds to them, and what it refuses.
//!
//! That their files equal the real tools' is the job of `tests/peers`.

use crate::sandbox::Sandbox;

const NEW: &str = "new app --from template --no-git";
const ANSWERS_FILE: (&str, &str) =
    ("{{ _copier_conf.answers_file }}.jinja", "{{ _copier_answers | to_nice_yaml }}");

fn copier(settings: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("template/copier.yml", settings);
    files.iter().for_each(|(path, text)| sandbox.write(&format!("template/{path}"), text));
    sandbox
}

/// `more` is further fields of `cookiecutter.json`, each after a comma.
fn cookiecutter(more: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("template/cookiecutter.json", format!(r#"{{"name": "app"{more}}}"#));
    for (path, text) in files {
        sandbox.write(&format!("template/{{{{cookiecutter.name}}}}/{path}"), text);
    }
    sandbox
}

fn release(sandbox: &Sandbox, tag: &str) {
    sandbox.commit("template");
    sandbox.git("template", &format!("tag {tag}"));
}

#[test]
fn what_is_not_supported_is_refused_with_its_file_line_and_name() {
    let features = [
        ("{{ 'a' | expanduser }}", "expanduser"),
        ("{{ 'a'.encode() }}", "encode"),
        ("{% trans %}a{% endtrans %}", "the tag `trans`"),
        ("{{ [1] | select }}", "printing a generator"),
        ("{{ range(3) }}", "printing a range"),
        ("{{ namespace(a=1) }}", "printing a namespace"),
        ("{{ [1] | map('int') == [1] }}", "comparing a generator"),
        ("{{ not ([] != [1] | select and 1) }}", "comparing a generator"),
        ("{% for i in [1] %}{% block b %}{% endblock %}{% endfor %}", "`scoped`"),
        ("{{ _copier_conf.settings }}", "_copier_conf.settings"),
        ("{{ all.append(1) }}", "changing an answer"),
        ("{{ 'a' | regex_search('(?>a)') }}", "`(?>`"),
    ];
    for (template, feature) in features {
        let text = format!("{{#- a\ncomment -#}}\n\n{{% if true -%}}\n{template}{{% endif %}}");
        copier("all: []", &[("a", ""), ("out.jinja", &text)])
            .refuses(NEW, &["out.jinja:5", feature]);
    }
    let settings = [
        ("a: 1\n_jinja_extensions: [jinja2.ext.do, own.Slug]", "copier.yml:2", "`own.Slug`"),
        ("_envops: {line_statement_prefix: '%'}", "copier.yml:1", "line_statement_prefix"),
        ("_min_copier_version: '10.0'", "copier.yml:1", "needs Copier 10.0"),
        ("a:\n  type: str\n  default: '{{ 1 | own }}'", "copier.yml:3", "own"),
    ];
    for (settings, place, feature) in settings {
        copier(settings, &[("a", "")]).refuses(NEW, &[place, feature]);
    }
    cookiecutter(",\n\"_extensions\": [\"local_extensions.Own\"]", &[("a", "")])
        .refuses(NEW, &["cookiecutter.json:2", "`local_extensions.Own`"]);
    cookiecutter("", &[("a", "\n{{ cookiecutter.nmae }}")])
        .refuses(NEW, &["a:2", "did you mean `name`"]);
}

#[test]
fn a_width_that_would_fill_the_memory_is_refused() {
    for template in ["{{ '%  2000000000000s' % 1 }}", "{{ '{:}<2000000000000}'.format(1) }}"] {
        copier("", &[("out.jinja", template)]).refuses(NEW, &["out.jinja:1", "limit"]);
    }
}

#[test]
fn nothing_outside_the_source_is_read_and_nothing_outside_the_project_written() {
    let cases = [
        ("", ("a.jinja", "{% include '../private' %}"), "private"),
        ("", ("a.jinja", "{% include '.git/config' %}"), "leads out"),
        ("_subdirectory: ..", ("a", ""), "leads out"),
        ("!include ../private", ("a", ""), "inside the template"),
        (
            "_external_data: {own: ../private}",
            ("a.jinja", "{{ _external_data.own }}"),
            "outside the project",
        ),
        ("name: ../escaped", ("{{ name }}", ""), "`..`"),
        ("name: /escaped", ("{{ name }}", ""), "absolute"),
        ("name: .git/config\n_exclude: []", ("{{ name }}", ""), "`.git`"),
    ];
    for (settings, file, why) in cases {
        let sandbox = copier(settings, &[file]);
        sandbox.write("private", "a: 1");
        sandbox.git("template", "init");
        sandbox.refuses(NEW, &[why]);
    }
    for (sandbox, link) in [
        (copier("", &[]), "template/link"),
        (copier("_preserve_symlinks: true", &[]), "template/link"),
        (cookiecutter("", &[]), "template/{{cookiecutter.name}}/link"),
    ] {
        sandbox.write("private", "");
        sandbox.link(link, sandbox.path("private"));
        sandbox.refuses(NEW, &["link", "out of"]);
    }
    cookiecutter("", &[("a", "")]).refuses("new --from template --set name=../up", &["`..`"]);
}

#[test]
fn answers_go_by_the_templates_own_names() {
    let settings = "project_name: a\nuse_ci: true\nextras: {type: str, multiselect: true, choices: [x, y], default: []}\nport: {default: 1, type: yaml}";
    let sandbox = copier(settings, &[("out.jinja", "{{ [project_name, use_ci, extras, port] }}")]);
    sandbox.refuses(&format!("{NEW} --set project_nmae=b"), &["did you mean `project_name`"]);
    sandbox.write("old.yml", "# Changes here will be overwritten by Copier\n_commit: v1\n_src_path: gh:a/b\nuse_ci: no\nport: null\ngone: 1\n");
    sandbox
        .ok(&format!("{NEW} --answers old.yml --set project_name=class --set extras=y,x"))
        .says(&["no use for the answer `gone`"]);
    assert_eq!(sandbox.read("app/out"), "['class', False, ['x', 'y'], None]");
    sandbox.ok("-C app update --check");
    sandbox.ok("-C app update --set use_ci=yes");
    assert!(sandbox.read("app/out").contains("True"));

    cookiecutter(r#", "licence": ["MIT"]"#, &[("a", "")])
        .refuses(&format!("{NEW} --set licence=mit"), &["one of `MIT`"]);
}

#[test]
fn hooks_need_trust_and_can_be_skipped() {
    let with_tasks = copier("_tasks: [touch ran]", &[("a", "")]);
    let with_hooks = cookiecutter("", &[("a", "")]);
    let with_first_hook = cookiecutter("", &[("a", "")]);
    with_hooks.write("template/hooks/post_gen_project.sh", "#!/bin/sh\ntouch ran");
    with_first_hook.write(
        "template/hooks/pre_prompt.sh",
        format!("#!/bin/sh\ntouch {}", with_first_hook.path("ran").display()),
    );
    for (sandbox, shown, trace) in [
        (with_tasks, "touch ran", "app/ran"),
        (with_hooks, "post_gen_project.sh", "app/ran"),
        (with_first_hook, "pre_prompt.sh", "ran"),
    ] {
        sandbox.refuses(&format!("{NEW} --yes"), &[shown, "--trust", "--skip-hooks"]);
        sandbox.ok(&format!("{NEW} --trust --dry-run"));
        sandbox.ok(&format!("{NEW} --trust --skip-hooks")).says(&["skipped", shown]);
        assert!(sandbox.has("app/a") && !sandbox.has(trace));
        sandbox.delete("app");
        sandbox.ok(&format!("{NEW} --trust"));
        assert!(sandbox.has(trace));
    }
}

#[test]
fn a_failing_hook_never_deletes_a_folder_that_was_there() {
    let sandbox = cookiecutter("", &[("a", "")]);
    sandbox.write("template/hooks/pre_gen_project.sh", "#!/bin/sh\ntouch litter; exit 1");
    sandbox.refuses(&format!("{NEW} --trust"), &["pre_gen_project.sh` failed"]);
    sandbox.write("app/.git/HEAD", "");
    sandbox.run(&format!("{NEW} --trust")).exits(2);
    assert!(sandbox.has("app/.git/HEAD") && !sandbox.has("app/a"));

    let sandbox = copier("_tasks: ['false']", &[("a", "")]);
    sandbox.run(&format!("{NEW} --trust")).exits(1).says(&["the files are in place"]);
    assert!(sandbox.has("app/a"));
}

#[test]
fn an_update_that_hooks_would_have_a_say_in_is_a_conflict_once() {
    let sandbox = copier("docs: false\n_tasks: [rm gone]", &[("gone", "1"), ("kept", "1")]);
    sandbox.ok(&format!("{NEW} --trust"));
    sandbox.write("template/kept", "2");
    sandbox.write("template/gone", "2");
    sandbox.ok("-C app update");
    assert!(sandbox.read("app/kept") == "2" && !sandbox.has("app/gone"));

    let conflicts_once = |arguments: &str, why: &str| {
        sandbox
            .run(&format!("-C app update {arguments}"))
            .exits(1)
            .says(&[why, "do not run again"]);
        sandbox.ok("-C app update --check");
    };
    conflicts_once("--set docs=true", "the answer to `docs`");
    sandbox.write("template/fresh", "");
    conflicts_once("", "fresh");
    sandbox.edit("template/copier.yml", "rm gone", "rm kept");
    conflicts_once("", "the hooks themselves");
    assert!(sandbox.has("app/kept"));
}

#[test]
fn migrations_run_once_when_an_update_passes_their_version() {
    let sandbox = copier(
        "old_name: a\n_migrations: [{version: v1.0, command: touch never}]",
        &[ANSWERS_FILE],
    );
    release(&sandbox, "v1.0");
    sandbox.ok(&format!("{NEW} --set old_name=mine"));
    let settings = r#"name: b
_migrations:
  - {version: v1.0, command: touch never}
  - {version: v3.0, command: touch never}
  - version: v1.5
    when: "{{ _stage == 'before' }}"
    command: "test ! -e new && sed s/old_name/name/ .copier-answers.yml > a && mv a .copier-answers.yml"
  - {version: v2.0, command: 'test -e new && echo $VERSION_FROM $VERSION_CURRENT $VERSION_PEP440_TO >> log'}
  - echo always >> log
_tasks: [{command: echo task >> log, when: "{{ _copier_operation == 'update' }}"}]"#;
    sandbox.write("template/copier.yml", settings);
    sandbox.write("template/new", "");
    release(&sandbox, "v2.0");
    sandbox.refuses("-C app update", &["--trust"]);
    sandbox.run("-C app update --trust").exits(1).says(&["the hooks themselves"]);
    assert_eq!(sandbox.read("app/log"), "task\nv1.0 v2.0 2.0\nalways\n");
    assert!(
        sandbox.read("app/.copier-answers.yml").ends_with("\nname: mine\n")
            && !sandbox.has("app/never")
    );
    sandbox.ok("-C app update --check");

    sandbox.write("template/new", "more");
    release(&sandbox, "v2.1");
    sandbox.ok("-C app update --skip-hooks").says(&["echo always", "stays due"]);
    sandbox.ok("-C app update --trust");
    assert!(sandbox.read("app/log").ends_with("always\ntask\nalways\n"));
}

#[test]
fn secrets_and_random_values_stay_out_of_the_record_and_survive_updates() {
    let random = cookiecutter(
        r#", "__key": "{{ uuid4() }}""#,
        &[("out", "{{ random_ascii_string(20) }}\n{{ cookiecutter.__key }}\n\nfirst\n")],
    );
    random.ok(NEW);
    random.ok("new other --from template --no-git");
    let made = random.read("app/out");
    for line in made.lines().take(2) {
        assert!(
            !random.read("other/out").contains(line)
                && !format!(
                    "{:?}",
                    random.read("app/.groundplan/rendered.txt")
                        + &random.read("app/.groundplan/project.yaml")
                )
                .contains(line)
        );
    }
    random.edit("template/{{cookiecutter.name}}/out", "first", "second");
    random.ok("-C app update");
    assert_eq!(random.read("app/out"), made.replace("first", "second"));

    let settings = "token: {secret: true, default: ''}\nurl: {default: 'db://{{ token }}', when: false}\n_tasks: ['echo {{ url }} > ran']";
    let secret = copier(settings, &[ANSWERS_FILE, ("out.jinja", "{{ url }}\n")]);
    let run = secret.ok(&format!("{NEW} --trust --json --set token=hunter2"));
    assert!(!run.to_string().contains("hunter2"), "{run}");
    let has_it =
        |(_, bytes): &(String, Vec<u8>)| String::from_utf8_lossy(bytes).contains("hunter2");
    assert_eq!(
        Vec::from_iter(secret.files("app").into_iter().filter(has_it).map(|(path, _)| path)),
        ["out", "ran"]
    );
    secret.ok("-C app update --check");
}

#[test]
fn skip_if_exists_leaves_a_file_to_the_owner() {
    let sandbox = copier("_skip_if_exists: ['*.local']", &[("a.local", "1"), ("b", "1")]);
    sandbox.ok(NEW);
    ["a.local", "b"].iter().for_each(|path| sandbox.write(&format!("template/{path}"), "2"));
    sandbox.ok("-C app update");
    assert_eq!([sandbox.read("app/a.local"), sandbox.read("app/b")], ["1", "2"]);
}

#[test]
fn our_overlays_go_on_a_templates_project() {
    let manifest = "[project]\nname = \"{{ name }}\"\nversion = \"0.1.0\"\nrequires-python = \">=3.12\"\n\n[build-system]\nrequires = [\"hatchling\"]\nbuild-backend = \"hatchling.build\"\n";
    let files = [
        ("pyproject.toml.jinja", manifest),
        ("src/{{ name }}/__init__.py", ""),
        ("README.md", "# Mine\n"),
        (".gitignore", "dist\n"),
        ("AGENTS.md", "Mine\n"),
    ];
    let sandbox = copier("name: shop", &files);
    sandbox.ok(NEW);
    sandbox.ok("-C app add multi-agent");
    assert!(
        sandbox.has("app/src/shop/agent") && sandbox.read("app/README.md").starts_with("# Mine\n")
    );
    sandbox.edit("template/pyproject.toml.jinja", "0.1.0", "0.2.0");
    sandbox.ok("-C app update");
    let manifest = sandbox.read("app/pyproject.toml");
    assert!(manifest.contains("0.2.0") && manifest.contains("dependencies"), "{manifest}");
}

#[test]
fn a_source_may_hold_several_templates() {
    let sandbox = Sandbox::empty();
    for kind in ["api", "cli"] {
        sandbox.write(&format!("template/kinds/{kind}/cookiecutter.json"), r#"{"name": "app"}"#);
        sandbox.write(&format!("template/kinds/{kind}/{{{{cookiecutter.name}}}}/kind"), kind);
    }
    sandbox.refuses(NEW, &["`kinds-api`, `kinds-cli`", "--base"]);
    sandbox.ok(&format!("{NEW} --base kinds-cli"));
    assert_eq!(sandbox.read("app/kind"), "cli");
    sandbox.ok("-C app update --check");
}

#[test]
fn any_project_is_adopted_from_its_source_and_answers() {
    let sandbox = cookiecutter("", &[("page", "{{ cookiecutter.name }}\n\n\none\n")]);
    sandbox.write("app/other", "");
    sandbox.refuses("-C app adopt", &[".copier-answers.yml", "--from"]);
    sandbox.refuses("-C app adopt --from ../template", &["none of the files"]);
    sandbox.write("app/page", "mine\n\n\none\n");
    let before = sandbox.files("app");
    sandbox.ok("-C app adopt --from ../template --set name=mine").says(&["edited here: 0"]);
    assert!(
        sandbox
            .files("app")
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".groundplan"))
            .eq(before)
    );
    sandbox.refuses("-C app adopt --from ../template", &["already keeps"]);
    sandbox.edit("template/{{cookiecutter.name}}/page", "one", "two");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/page"), "mine\n\n\ntwo\n");
}

#[test]
fn authors_get_lint_and_snapshots() {
    let page = "{{ name }} {{ '%Y' | strftime }} {{ _folder_name }} {{ 99999999 | ans_random }}\n";
    let sandbox = copier("_subdirectory: files\nname: a", &[("files/page.jinja", page)]);
    sandbox.write(
        "template/.groundplan/tests.yaml",
        "tests: [{ name: named, answers: { name: shop } }]",
    );
    sandbox.ok("blueprint lint template");
    sandbox.run("blueprint test template").exits(1);
    sandbox.ok("blueprint test template --update");
    assert!(
        sandbox.read("template/.groundplan/snapshots/named.snap").contains("shop 2000 demo-app")
    );
    sandbox.ok("-C template blueprint test");
    sandbox.edit(
        "template/files/page.jinja",
        "{{ name }}",
        "{{ name }}!{% if false %}{{ nmae | own }}{% endif %}",
    );
    sandbox.run("blueprint test template").exits(1).prints(&["+shop!"]);
    sandbox.run("blueprint lint template").exits(1).says(&[
        "`nmae` is undefined",
        "unknown filter `own`",
        "page.jinja:1",
    ]);

    let sandbox =
        cookiecutter("", &[("a", "{{ cookiecutter.name.lower() }}{{ cookiecutter.get('x') }}")]);
    sandbox.ok("blueprint lint template");
    sandbox.ok("blueprint test template --update");
    sandbox.write("template/hooks/post_gen_project.py", "{{ cookiecutter.nope }}");
    sandbox.run("blueprint lint template").exits(1).says(&["`cookiecutter.nope` is undefined"]);
}
