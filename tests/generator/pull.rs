//! `blueprint pull` and `diff`: the owner's edits, carried back or shown.

use insta::assert_snapshot;

use crate::sandbox::{CHECKOUT, Sandbox};

const PAGE: &str = "one\ntwo\nname: {{ solutionName }}\nthree\nfour\n{% for n in [1, 2] -%}\nagain\n{% endfor -%}\nfive\nsix\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feature("text", "", &[("docs/page.tmpl", PAGE), ("docs/plain", "a\r\nb\r\n")]);
    sandbox.new_app("--with text");
    sandbox
}

#[test]
fn edits_of_plain_lines_reach_the_template_again_and_again() {
    let sandbox = project();
    sandbox.edit("app/docs/page", "one\n", "");
    sandbox.edit("app/docs/page", "three", "use {{ braces }}\nthree");
    sandbox.edit("app/docs/page", "six", "6");
    sandbox.write("app/docs/plain", "a\nB\n");
    sandbox.set_mode("app/docs/plain", 0o755);
    let before = sandbox.files("");
    sandbox.ok("blueprint pull app --dry-run --diff").prints(&["+++ b/text/files/docs/page.tmpl"]);
    assert!(sandbox.files("") == before);

    sandbox.ok("blueprint pull app").prints(&["pulled docs/page"]);
    sandbox.edit("app/docs/page", "6", "VI");
    sandbox.ok("blueprint pull app");
    let expected = PAGE.replace("one\n", "").replace("six", "VI");
    let expected = expected.replace("three", "use {{ \"{{\" }} braces }}\nthree");
    assert_eq!(sandbox.read("bp/text/files/docs/page.tmpl"), expected);
    assert_eq!(sandbox.read("bp/text/files/docs/plain"), "a\r\nB\r\n");
    assert_eq!(sandbox.mode("bp/text/files/docs/plain"), 0o755);
    assert!(!sandbox.has("bp/.groundplan"));
    sandbox.ok("-C app update --check");
    assert_eq!(sandbox.ok("-C app diff").stdout, "");
}

#[test]
fn what_would_be_a_guess_is_listed_and_the_rest_is_pulled() {
    let sandbox = project();
    sandbox.write("app/docs/page", "1\ntwo\ntitle: app\nthree\nfour\nagain\nonce\nfive\nrun app\n");
    sandbox.write("app/docs/plain", "A\r\nb\r\n");
    sandbox.edit("bp/text/files/docs/plain", "a", "changed");
    sandbox.delete("app/README.md");
    let run = sandbox.run("blueprint pull app").exits(1);
    assert_snapshot!(run.stdout.replace(sandbox.path("").to_str().unwrap(), ""), @r"
    pulled docs/page -> bp/text/files/docs/page.tmpl
      left README.md: it is gone; if that is meant, delete bp/plain/files/README.md
      left docs/page:3: it meets a tag in bp/text/files/docs/page.tmpl
      left docs/page:7: it meets a tag in bp/text/files/docs/page.tmpl
      left docs/page:9: it says `app`, which needs a tag in bp/text/files/docs/page.tmpl
      left docs/plain:1: bp/text/files/docs/plain has changed here too
    Changed 1 template, and left 5 edits for you.
    ");
    assert_eq!(sandbox.read("bp/text/files/docs/page.tmpl"), PAGE.replace("one", "1"));

    sandbox.edit("bp/text/files/docs/page.tmpl", "name:", "title:");
    let left = sandbox.run("blueprint pull app --json").exits(1).json()["left"].clone();
    assert_eq!(left.as_array().unwrap().len(), 4, "{left}");
}

#[test]
fn a_file_that_two_blueprints_write_is_pulled_into_each() {
    let sandbox = Sandbox::new();
    sandbox.write("bp/plain/files/.gitignore", "a\nb\n");
    let rule = "files: [{ from: files, onConflict: append }]";
    sandbox.feature("text", rule, &[(".gitignore", "c\nd\n")]);
    sandbox.new_app("--with text");
    sandbox.write("app/.gitignore", "A\nb\nc\nmore\nd\n");
    sandbox.ok("blueprint pull app");
    assert_eq!(sandbox.read("bp/plain/files/.gitignore"), "A\nb\n");
    assert_eq!(sandbox.read("bp/text/files/.gitignore"), "c\nmore\nd\n");
}

#[test]
fn built_in_blueprints_are_pulled_into_a_checkout_with_imports_as_written() {
    let sandbox = Sandbox::empty();
    sandbox.copy(format!("{CHECKOUT}/templates"), "templates");
    sandbox.write("shop/package.json", r#"{"name": "my-shop"}"#);
    sandbox.ok("-C shop add agentic-tool-loop --stack typescript");
    let (import, page) = ("import \"./extra/more\";\n", "shop/src/agent/index.ts");
    sandbox.write(page, import.to_owned() + &sandbox.read(page));
    sandbox.write("shop/src/agent/extra/more.ts", "import \"../index\";\nconst a = '{{';\n");
    sandbox.write("shop/src/agent/scratch.ts", "");
    sandbox.run("blueprint pull shop").exits(1).prints(&["name a checkout of it with `--from`"]);

    let run = sandbox.ok("blueprint pull shop --from templates --new src/agent/extra");
    run.says(&["no template makes `src/agent/scratch.ts`"]);
    let home = "templates/architectures/agentic-tool-loop/typescript/src/agent";
    assert!(sandbox.read(&format!("{home}/index.ts")).starts_with("import \"./extra/more.js\";\n"));
    assert!(sandbox.read(&format!("{home}/extra/more.ts")).starts_with("import \"../index.js\""));
    sandbox.ok("-C shop update").prints(&["Up to date"]);
    let update = sandbox.ok("-C shop update --from ../templates --json").json();
    assert_eq!(update["changes"], serde_json::json!([]));
}

#[test]
fn diff_shows_the_owners_edits_and_not_the_blueprints() {
    let sandbox = project();
    sandbox.edit("bp/text/files/docs/page.tmpl", "one", "newer");
    sandbox.edit("app/docs/page", "six", "6");
    sandbox.write("app/docs/plain", "a\nb\n");
    sandbox.write("app/mine", "");
    sandbox.delete("app/README.md");
    let run = sandbox.ok("-C app/docs diff").prints(&["-six\n+6\n", "+++ /dev/null"]);
    assert!(!run.stdout.contains("newer"));
    assert_eq!(sandbox.ok("-C app diff --name-only").stdout, "README.md\ndocs/page\n");
    assert_eq!(sandbox.ok("-C app diff --json").json()["files"][0]["status"], "deleted");
    sandbox.refuses("diff", &["not in a project"]);
}
