//! A secret reaches the project's files, and nothing else.

use crate::sandbox::{Run, Sandbox, new_app};

const YAML: &str = "variables:
  - { name: dbPassword, secret: true }
  - { name: host, default: one }
";
const ENV: &str = "HOST={{ host }}\n\nPASSWORD={{ dbPassword }}\n\n\
    URL=pg://me:{{ dbPassword | upper }}@{{ host }}/db\n";
const JSON: &str = "{\n  \"host\": \"{{ host }}\",\n  \"password\": {{ dbPassword | quote }}\n}\n";
const TEMPLATE: &str = "bp/db/files/.env";
/// Every secret in these tests has this in it, in some case.
const TELLTALE: &str = "xyzzy";

fn blueprint(yaml: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feature("db", &format!("{YAML}{yaml}"), &[(".env", ENV), ("db.json", JSON)]);
    sandbox
}

fn project() -> Sandbox {
    let sandbox = blueprint("");
    quietly(&sandbox, &new_app("--with db --set 'dbPassword=xyzzy\"1' --diff --json")).exits(0);
    sandbox
}

#[track_caller]
fn quietly(sandbox: &Sandbox, line: &str) -> Run {
    is_quiet(sandbox, sandbox.run(line))
}

/// Checks that neither the output nor the committed record has the secret.
#[track_caller]
fn is_quiet(sandbox: &Sandbox, run: Run) -> Run {
    let record = ["project.yaml", "rendered.txt"].map(|name| format!("app/.groundplan/{name}"));
    let texts = record.iter().filter(|path| sandbox.has(path)).map(|path| sandbox.read(path));
    for text in texts.chain([run.to_string()]) {
        assert!(!text.to_lowercase().contains(TELLTALE), "{text}");
    }
    run
}

#[test]
fn an_update_keeps_each_place_without_the_secret() {
    let sandbox = project();
    assert!(sandbox.read("app/db.json").contains(r#""password": "xyzzy\"1""#));
    quietly(&sandbox, "-C app update --check").exits(0);
    assert_eq!(quietly(&sandbox, "-C app diff").stdout, "");
    sandbox.edit("app/.env", "PASSWORD=xyzzy\"1", "PASSWORD=xyzzy-by-hand");
    sandbox.edit(
        "app/.env",
        "HOST=one\n",
        "HOST=one\n\n# PASSWORD=xyzzy0\nCOPY=xyzzy-by-hand\nMINE=1\n",
    );
    quietly(&sandbox, "-C app diff").prints(&["+MINE=1", "+COPY=<secret>"]);
    sandbox.edit(TEMPLATE, "URL=", "DATABASE_URL=");
    quietly(&sandbox, "-C app update --diff --json").exits(0);
    sandbox.edit("app/.env", "\n# PASSWORD=xyzzy0\nCOPY=xyzzy-by-hand\nMINE=1\n", "");
    quietly(&sandbox, "-C app update --set host=two --diff").exits(0).prints(&["+HOST=two"]);
    let expected = "HOST=two\n\nPASSWORD=xyzzy-by-hand\n\nDATABASE_URL=pg://me:XYZZY\"1@two/db\n";
    assert_eq!(sandbox.read("app/.env"), expected);
    quietly(&sandbox, "-C app remove db --diff").exits(0);
    assert!(!sandbox.has("app/.env") && !sandbox.has("app/db.json"));
}

#[test]
fn supplying_it_again_rewrites_every_place() {
    let sandbox = project();
    sandbox
        .write("app/.env", format!("# Mine\n{}", sandbox.read("app/.env")).replace('\n', "\r\n"));
    let with_variable = |value: &str, line: &str| {
        is_quiet(
            &sandbox,
            Run::of(sandbox.command(line).env("GROUNDPLAN_SECRET_DB_PASSWORD", value)),
        )
    };
    with_variable("", "-C app update --check").exits(0);
    with_variable("xyzzy2", "-C app update --diff").exits(0).prints(&["Changed 2 files"]);
    with_variable("xyzzy2", "-C app update --check").exits(0);
    let expected = "# Mine\nHOST=one\n\nPASSWORD=xyzzy2\n\nURL=pg://me:XYZZY2@one/db\n";
    assert_eq!(sandbox.read("app/.env"), expected.replace('\n', "\r\n"));

    sandbox.delete("app/db.json");
    with_variable("xyzzy2", "-C app update").exits(0);
    quietly(&sandbox, "-C app update --set dbPassword=xyzzy2")
        .exits(1)
        .says(&["db.json: it is gone"]);
    quietly(&sandbox, "-C app update --set dbPassword=xyzzy2 --force --diff").exits(0);
    assert!(sandbox.read("app/db.json").contains("xyzzy2"));
}

#[test]
fn a_list_grows_without_the_secret_and_its_checks() {
    let sandbox = blueprint("  - { name: parts, type: list, addAs: part }");
    sandbox.edit("bp/db/blueprint.yaml", "secret: true", "secret: true, pattern: '[a-z]+'");
    sandbox.write(TEMPLATE, format!("{ENV}{{{{ parts }}}}"));
    sandbox.new_app("--with db --set dbPassword=xyzzy");
    quietly(&sandbox, "-C app add part one --diff").exits(0).prints(&["replace .env"]);
}

#[test]
fn only_a_new_place_needs_it() {
    let sandbox = project();
    sandbox.delete(TEMPLATE);
    sandbox.write("bp/db/files/conf/.env", ENV);
    quietly(&sandbox, "-C app update --diff").exits(0);
    assert!(sandbox.read("app/conf/.env").contains("PASSWORD=xyzzy\"1\n"));
    sandbox.write("bp/db/files/conf/.env", format!("{ENV}AGAIN={{{{ dbPassword }}}}\n"));
    sandbox
        .refuses("-C app update", &["a new place in `conf/.env`", "GROUNDPLAN_SECRET_DB_PASSWORD"]);
    sandbox.write("answers.yaml", "dbPassword: xyzzy3\n");
    quietly(&sandbox, "-C app update --answers ../answers.yaml --diff").exits(0);
    assert_eq!(sandbox.read("app/conf/.env").matches("=xyzzy3\n").count(), 2);
}

#[test]
fn a_line_that_the_owner_rewrote_is_never_shown_or_guessed_at() {
    let sandbox = project();
    sandbox.edit("app/.env", "pg://me:", "postgres://you:");
    sandbox.edit(TEMPLATE, "\n\nURL", "\n# A comment\n\nURL");
    quietly(&sandbox, "-C app diff").prints(&["may hold a secret"]);
    quietly(&sandbox, "-C app update --diff").exits(0);
    quietly(&sandbox, "-C app update --set dbPassword=xyzzy2 --diff").exits(1).says(&["yourself"]);
    assert!(
        sandbox
            .read("app/.env")
            .contains("PASSWORD=xyzzy2\n# A comment\n\nURL=postgres://you:XYZZY\"1@")
    );
}

#[test]
fn several_secrets_share_lines_and_one_may_have_many() {
    let sandbox = Sandbox::new();
    let yaml = "variables: [{ name: a, secret: true }, { name: b, secret: true }, { name: key, secret: true }]";
    let text = "{{ a }}:{{ b }}\n{{ (a ~ b) | reverse }}\n-\nKEY={{ key }}\n";
    sandbox.feature("f", yaml, &[("file", text)]);
    sandbox.write("answers.yaml", "{ a: 'xyzzy:1', b: xyzzy2, key: \"xyzzy\\nxyzzy\\nend\" }");
    quietly(&sandbox, &new_app("--with f --answers answers.yaml --diff")).exits(0);
    let start = "xyzzy:1:xyzzy2\n2yzzyx1:yzzyx\n-\n";
    assert_eq!(sandbox.read("app/file"), format!("{start}KEY=xyzzy\nxyzzy\nend\n"));
    assert!(!sandbox.read("app/.groundplan/rendered.txt").contains("yzzyx"));
    sandbox.write("app/file", sandbox.read("app/file") + "mine\n");
    quietly(&sandbox, "-C app update --set key=xyzzy --diff").exits(0);
    assert_eq!(sandbox.read("app/file"), format!("{start}KEY=xyzzy\nmine\n"));
}

#[test]
fn an_answer_that_becomes_secret_leaves_the_record() {
    let sandbox = blueprint("");
    sandbox.edit("bp/db/blueprint.yaml", "secret: true", "required: true");
    sandbox.run("blueprint lint bp").exits(1).says(&["`dbPassword` looks like a secret"]);
    sandbox.new_app("--with db --set dbPassword=xyzzy");
    let before = sandbox.read("app/.env");
    sandbox.edit("bp/db/blueprint.yaml", "required: true", "secret: false");
    sandbox.ok("blueprint lint bp");
    sandbox.edit("bp/db/blueprint.yaml", "secret: false", "secret: true");
    quietly(&sandbox, "-C app update --set host=two --diff").exits(0);
    assert_eq!(sandbox.read("app/.env"), before.replace("one", "two"));
}

#[test]
fn a_command_gets_it_and_does_not_show_it() {
    let yaml = "postApply: [{ run: \"sh -c 'echo $0 > got' {{ dbPassword | upper }}\" }]
nextSteps: ['log in with {{ dbPassword }}']
tests: [{ name: t, base: plain, answers: { dbPassword: xyzzy } }]";
    let sandbox = blueprint(yaml);
    let line = new_app("--with db --set dbPassword=xyzzy");
    quietly(&sandbox, &line).exits(2);
    quietly(&sandbox, &format!("{line} --dry-run")).prints(&["<SECRET>"]);
    quietly(&sandbox, &format!("{line} --trust --json")).exits(0);
    assert_eq!(sandbox.read("app/got"), "XYZZY\n");
    quietly(&sandbox, "blueprint test bp --update").exits(0);
    assert!(!sandbox.read("bp/snapshots/db/t.snap").to_lowercase().contains(TELLTALE));
}

#[test]
fn it_decides_no_path_condition_or_other_answer() {
    let misuses = [
        ("", "__dbPassword__", "", "decides the path"),
        ("", "a", "{% if dbPassword %}on{% endif %} and more", "as in a condition"),
        ("", "a", "{% if dbPassword %}\nAUTH=on\n{% endif %}", "as in a condition"),
        ("", "a", "{% if dbPassword == 'xyzzy' %}x{% endif %}", "as in a condition"),
        ("", "a", "{{ refuse(dbPassword) if 'y' in dbPassword }}", "cannot be rendered"),
        ("files: [{ from: files, when: dbPassword != '' }]", "a", "", "a condition reads"),
        ("  - { name: url, default: 'x{{ dbPassword }}' }", "a", "", "show or record"),
    ];
    for (yaml, path, text, word) in misuses {
        let sandbox = blueprint(yaml);
        sandbox.write(&format!("bp/db/files/{path}"), text);
        is_quiet(&sandbox, sandbox.refuses(&new_app("--with db --set dbPassword=xyzzy"), &[word]));
    }
    let sandbox = blueprint("");
    for answers in ["{ dbPassword: xyzzy, host: [a] }", "dbPasword: xyzzy", "dbPassword: xyzzy: 1"]
    {
        sandbox.write("answers.yaml", answers);
        is_quiet(&sandbox, sandbox.refuses(&new_app("--with db --answers answers.yaml"), &[]));
    }
}
