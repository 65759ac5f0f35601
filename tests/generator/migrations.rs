//! `migrations`: commands that run once, by the update that first meets them.

use crate::sandbox::Sandbox;

const LOGS: &str = "  - { id: ID, run: \"sh -c 'echo ID >> log'\" }\n";

fn logging(ids: &[&str]) -> String {
    ids.iter().map(|id| LOGS.replace("ID", id)).collect()
}

fn release(sandbox: &Sandbox, migrations: &str) {
    sandbox.feature("text", &format!("migrations:\n{migrations}"), &[("text", migrations)]);
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    release(&sandbox, &logging(&["old"]));
    sandbox.new_app("--with text");
    sandbox
}

#[test]
fn each_runs_once_in_order_and_only_under_trust() {
    let sandbox = project();
    sandbox.ok("-C app update").prints(&["Up to date"]);
    let elsewhere = "  - { id: no, run: 'false', when: \"stack == 'other'\" }\n";
    release(&sandbox, &(logging(&["old", "b", "a"]) + elsewhere));
    sandbox.refuses("-C app update --yes", &["echo b", "--trust"]);
    sandbox.ok("-C app update --dry-run").prints(&["run sh -c 'echo b >> log'"]);
    sandbox.ok("-C app update --skip-hooks --dry-run").says(&["echo b", "stays due"]);
    sandbox.ok("-C app update --trust").prints(&["ran 2 migrations"]);
    sandbox.ok("-C app update --check");
    release(&sandbox, &logging(&["old"]));
    sandbox.ok("-C app update");
    release(&sandbox, &logging(&["old", "b", "a"]));
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/log"), "b\na\n");
}

#[test]
fn one_that_fails_is_tried_again_and_those_before_it_are_not() {
    let sandbox = project();
    let needs_file = "  - { id: picky, run: test -e ready }\n";
    release(&sandbox, &(logging(&["old", "a"]) + needs_file + &logging(&["b"])));
    let run = sandbox.run("-C app update --trust --json").exits(1).says(&["`text/picky`"]);
    assert!(run.json()["error"].as_str().unwrap().contains("test -e ready"));
    assert_eq!(sandbox.read("app/log"), "a\n");
    sandbox.run("-C app update --check").exits(1).prints(&["run 2 migrations"]);
    sandbox.run("-C app update --trust").exits(1).prints(&["Not finished."]);
    sandbox.write("app/ready", "");
    sandbox.ok("-C app update --trust").prints(&["Ran 2 migrations."]);
    assert_eq!(sandbox.read("app/log"), "a\nb\n");
}

#[test]
fn one_that_is_skipped_stays_due() {
    let sandbox = project();
    release(&sandbox, &logging(&["old", "a"]));
    sandbox.run("-C app update --skip-hooks").says(&["echo a", "stays due"]);
    assert!(sandbox.read("app/text").contains("echo a") && !sandbox.has("app/log"));
    sandbox.run("-C app update --check").exits(1).prints(&["run 1 migration"]);
    sandbox.ok("-C app update --trust");
    assert_eq!(sandbox.read("app/log"), "a\n");
}

#[test]
fn add_runs_none_and_leaves_those_of_other_blueprints_due() {
    let sandbox = project();
    sandbox.edit(
        "bp/text/blueprint.yaml",
        "migrations:\n",
        &format!("migrations:\n{}", logging(&["a"])),
    );
    sandbox.feature("more", &format!("migrations:\n{}", logging(&["more"])), &[("more", "")]);
    sandbox.ok("-C app add more");
    assert!(!sandbox.has("app/log"));
    sandbox.ok("-C app update --trust");
    assert_eq!(sandbox.read("app/log"), "a\n");
    sandbox.ok("-C app remove more");
    assert!(!sandbox.read("app/.groundplan/project.yaml").contains("more"));
}

#[test]
fn a_script_can_stand_in_the_blueprint_and_lint_reads_the_entries() {
    let sandbox = project();
    let yaml = "variables: [{ name: word, default: 'a b' }]
migrations: [{ id: 2, run: 'sh {{ blueprintDir }}/steps/two.sh {{ word }}' }]";
    sandbox.feature("text", yaml, &[]);
    sandbox.write("bp/text/steps/two.sh", "echo \"$1\" > log");
    sandbox.ok("blueprint lint bp");
    sandbox.ok("show text --from bp").prints(&["two.sh"]);
    sandbox.ok("-C app update --trust");
    assert_eq!(sandbox.read("app/log"), "a b\n");
    sandbox.edit(
        "bp/text/blueprint.yaml",
        "}]\nmigrations: [",
        "}]\nmigrations: [{ id: 2, run: '{{ nope }}' }, ",
    );
    sandbox.run("blueprint lint bp").exits(1).says(&["an id of its own", "`nope` is undefined"]);
}
