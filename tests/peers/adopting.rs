//! Projects that the real tools made and their owners edited, adopted and updated across two tags.

use crate::sandbox::{Run, Sandbox};
use crate::tools;

const PAGE: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n";

fn tool(sandbox: &Sandbox, folder: &str, line: &str) {
    let words = shlex::split(line).unwrap();
    let mut command = sandbox.program(&tools::program(&words[0]));
    Run::of(command.args(&words[1..]).current_dir(sandbox.path(folder))).exits(0);
}

fn release(sandbox: &Sandbox, tag: &str) {
    sandbox.commit("template");
    sandbox.git("template", &format!("tag {tag}"));
}

/// Adopts `app`, and takes it through two releases that each change a line of `page`.
fn adopt_and_update_twice(sandbox: &Sandbox, page: &str, new_file: &str) {
    sandbox.edit("app/page.md", "five", "the owner's five");
    sandbox.write("app/own.txt", "the owner's\n");
    sandbox.commit("app");
    sandbox.edit(page, "one", "ONE");
    release(sandbox, "v1.1.0");

    sandbox.ok("-C app adopt").says(&["edited here: 1; missing here: 0"]);
    assert_eq!(sandbox.git("app", "status --porcelain"), "?? .groundplan/\n");
    sandbox.ok("-C app diff").prints(&["+the owner's five"]);
    sandbox.ok("-C app update");
    sandbox.edit(page, "nine", "NINE");
    sandbox.write(new_file, "new\n");
    release(sandbox, "v2.0.0");
    sandbox.ok("-C app update");

    let expected =
        PAGE.replace("one", "ONE").replace("five", "the owner's five").replace("nine", "NINE");
    assert_eq!(sandbox.read("app/page.md"), format!("{expected}Ada\n"));
    assert!(sandbox.has("app/new.txt") && sandbox.has("app/own.txt"));
    sandbox.ok("-C app update --check");
}

#[test]
fn a_project_of_copiers_can_go_back_to_it() {
    let sandbox = Sandbox::empty();
    sandbox.write("template/copier.yml", "owner: nobody\nports: [80]\n");
    sandbox.write(
        "template/{{ _copier_conf.answers_file }}.jinja",
        "{{ _copier_answers | to_nice_yaml }}",
    );
    sandbox.write("template/page.md.jinja", format!("{PAGE}{{{{ owner }}}}\n"));
    release(&sandbox, "v1.0.0");
    let template = sandbox.path("template");
    tool(
        &sandbox,
        "",
        &format!("copier copy --defaults --data owner=Ada {} app", template.display()),
    );
    adopt_and_update_twice(&sandbox, "template/page.md.jinja", "template/new.txt");
    assert!(sandbox.read("app/.copier-answers.yml").starts_with("_commit: v2.0.0\n"));

    sandbox.commit("app");
    sandbox.edit("template/page.md.jinja", "two", "TWO");
    release(&sandbox, "v3.0.0");
    tool(&sandbox, "app", "copier update --defaults");
    let page = sandbox.read("app/page.md");
    assert!(page.starts_with("ONE\nTWO\n") && page.contains("the owner's five"), "{page}");
    sandbox.ok("-C app adopt --force");
    sandbox.ok("-C app update --check");
}

#[test]
fn a_project_of_crufts() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "template/cookiecutter.json",
        r#"{"name": "app", "owner": "nobody", "__slug": "{{ cookiecutter.name }}"}"#,
    );
    let page = "template/{{cookiecutter.name}}/page.md";
    sandbox.write(page, format!("{PAGE}{{{{ cookiecutter.owner }}}}\n"));
    release(&sandbox, "v1.0.0");
    let template = sandbox.path("template");
    tool(
        &sandbox,
        "",
        &format!(
            r#"cruft create --no-input --extra-context '{{"owner": "Ada"}}' {}"#,
            template.display()
        ),
    );
    adopt_and_update_twice(&sandbox, page, "template/{{cookiecutter.name}}/new.txt");
}
