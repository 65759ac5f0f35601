//! `update`: each row of the table of last render, new render and disk.

use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::Sandbox;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\n";
const TEMPLATE: &str = "bp/text/files/poem.txt";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feature("text", "", &[("poem.txt", POEM), ("dir/other.txt", "other\n")]);
    sandbox.new_app("--with text");
    sandbox
}

#[test]
fn check_tells_of_drift_and_update_mends_it() {
    let sandbox = project();
    sandbox.ok("-C app update --check").prints(&["Up to date."]);
    sandbox.edit(TEMPLATE, "five", "5");
    let before = sandbox.files("app");
    assert_snapshot!(sandbox.run("-C app/dir update --check --diff"), @r"
    exit 1
    --- stdout
    --- a/poem.txt
    +++ b/poem.txt
    @@ -2,4 +2,4 @@
     two
     three
     four
    -five
    +5
     replace poem.txt
    Out of date: `groundplan update` would change 1 file.
    --- stderr
    ");
    assert_eq!(sandbox.files("app"), before);
    sandbox.ok("-C app/dir update");
    assert_eq!(sandbox.read("app/poem.txt"), POEM.replace("five", "5"));
    sandbox.ok("-C app update --check");
}

#[test]
fn an_edit_survives_with_its_permissions_even_where_git_ignores_the_file() {
    let sandbox = project();
    sandbox.write("app/.gitignore", "poem.txt\n");
    sandbox.commit("app");
    sandbox.edit("app/poem.txt", "one", "mine");
    sandbox.set_mode("app/poem.txt", 0o600);
    sandbox.write("app/dirty.txt", "");
    sandbox.edit(TEMPLATE, "five", "5");
    sandbox.ok("-C app update").prints(&["merge poem.txt"]);
    assert_eq!(sandbox.read("app/poem.txt"), "mine\ntwo\nthree\nfour\n5\n");
    assert_eq!(sandbox.mode("app/poem.txt"), 0o600);
}

#[test]
fn an_overlap_gets_markers_and_holds_up_every_command() {
    let sandbox = project();
    sandbox.edit("app/poem.txt", "three", "mine");
    sandbox.edit(TEMPLATE, "three", "theirs");
    sandbox.run("-C app update").exits(1).says(&["poem.txt"]);
    let markers = "<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> blueprint\n";
    assert_eq!(sandbox.read("app/poem.txt"), POEM.replace("three\n", markers));
    for line in ["update", "update --check", "update --force", "add mcp", "remove text"] {
        sandbox.run(&format!("-C app {line}")).exits(1).says(&["poem.txt:3"]);
    }
    let object = sandbox.run("-C app update --check --json").exits(1).json();
    assert_eq!((&object["conflicts"], &object["package"]), (&json!(["poem.txt"]), &json!("app")));
    sandbox.edit("app/poem.txt", markers, "both\n");
    sandbox.ok("-C app update --check");
}

#[test]
fn a_deleted_file_stays_deleted() {
    let sandbox = project();
    sandbox.delete("app/poem.txt");
    sandbox.edit(TEMPLATE, "five", "5");
    sandbox.ok("-C app update");
    sandbox.ok("-C app update --check");
    assert!(!sandbox.has("app/poem.txt"));
}

#[test]
fn a_dropped_file_goes_only_if_untouched() {
    let sandbox = project();
    sandbox.edit("app/poem.txt", "one", "mine");
    sandbox.delete("bp/text/files");
    sandbox.write("bp/text/files/new.txt", "");
    sandbox.run("-C app update").exits(1).says(&["poem.txt", "kept"]);
    sandbox.ok("-C app update --check");
    assert!(sandbox.has("app/poem.txt") && sandbox.has("app/new.txt") && !sandbox.has("app/dir"));
}

#[test]
fn a_new_file_that_clashes_is_one_conflict_until_it_is_settled() {
    for way_out in ["edit", "move away", "force"] {
        let sandbox = project();
        sandbox.write("app/notes", "mine\n");
        sandbox.write("bp/text/files/notes", "theirs\n");
        sandbox.edit(TEMPLATE, "five", "5");
        for _ in 0..2 {
            let object = sandbox.run("-C app update --json").exits(1).json();
            assert_eq!(object["conflicts"], json!(["notes"]));
        }
        assert!(
            sandbox.read("app/poem.txt").contains('5') && !sandbox.has("app/.groundplan/backup/2")
        );
        assert_eq!(sandbox.read("app/notes"), "mine\n");
        assert_eq!(sandbox.read("app/.groundplan/backup/1/files/notes"), "theirs\n");
        match way_out {
            "edit" => sandbox.write("app/notes", "theirs\nmine\n"),
            "move away" => sandbox.delete("app/notes"),
            _ => _ = sandbox.ok("-C app update --force"),
        }
        sandbox.ok("-C app update");
        sandbox.ok("-C app update --check");
        assert!(sandbox.read("app/notes").starts_with("theirs\n"), "{way_out}");
    }
}

#[test]
fn a_file_may_become_a_folder_and_a_folder_a_file() {
    let sandbox = project();
    sandbox.delete("bp/text/files");
    sandbox.feature("text", "", &[("poem.txt/inside", "a"), ("dir", "b")]);
    sandbox.write("app/dir/mine", "");
    sandbox.run("-C app update").exits(1).says(&["dir: a folder or a file is in the way"]);
    sandbox.delete("app/dir");
    sandbox.ok("-C app update");
    assert_eq!([sandbox.read("app/poem.txt/inside"), sandbox.read("app/dir")], ["a", "b"]);
}

#[test]
fn a_checkout_with_crlf_counts_as_untouched_and_keeps_its_line_ends() {
    let sandbox = project();
    for (path, bytes) in sandbox.files("app").into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
        sandbox
            .write(&format!("app/{path}"), String::from_utf8(bytes).unwrap().replace('\n', "\r\n"));
    }
    sandbox.ok("-C app update --check");
    sandbox.edit(TEMPLATE, "five", "5");
    sandbox.delete("bp/text/files/dir");
    sandbox.ok("-C app update");
    assert!(!sandbox.has("app/dir"));
    sandbox.edit("app/poem.txt", "one", "\u{feff}mine");
    sandbox.edit(TEMPLATE, "four", "4");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/poem.txt"), "\u{feff}mine\r\ntwo\r\nthree\r\n4\r\n5\r\n");
}

#[test]
fn an_edited_binary_file_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.feature("art", "", &[("logo", "\0one")]);
    sandbox.new_app("--with art");
    sandbox.write("bp/art/files/logo", "\0two");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/logo"), "\0two");
    sandbox.write("app/logo", "\0mine");
    sandbox.write("bp/art/files/logo", "\0three");
    sandbox.run("-C app update").exits(1).says(&[".groundplan/backup/1/files/logo"]);
    assert_eq!(sandbox.read("app/logo"), "\0mine");
    assert_eq!(sandbox.read("app/.groundplan/backup/1/files/logo"), "\0three");
}

#[test]
fn only_the_recorded_files_are_read() {
    let sandbox = project();
    // Opening a named pipe would hang, and a walk that follows the loop would fail.
    sandbox.link("app/node_modules/loop", ".");
    assert!(sandbox.program("mkfifo").arg("app/node_modules/pipe").status().unwrap().success());
    sandbox.edit(TEMPLATE, "five", "5");
    sandbox.ok("-C app update").prints(&["Changed 1 file."]);
}

#[test]
fn a_link_out_of_the_project_is_never_written_through() {
    let sandbox = project();
    sandbox.delete("app/dir");
    sandbox.write("outside/other.txt", "other\n");
    sandbox.link("app/dir", "../outside");
    sandbox.write("bp/text/files/dir/other.txt", "changed\n");
    sandbox.refuses("-C app update --force", &["`dir` is a link that leads out"]);

    sandbox.delete("app/dir");
    sandbox.link("app/dir/other.txt", "../../outside/other.txt");
    sandbox.run("-C app update").exits(1);
    assert_eq!(sandbox.read("outside/other.txt"), "other\n");
}

#[test]
fn a_recorded_answer_outlives_its_default_until_it_is_set_or_invalid() {
    let sandbox = Sandbox::new();
    let yaml = |default, max| {
        format!("variables: [{{ name: n, type: number, default: {default}, max: {max} }}]")
    };
    sandbox.feature("n", &yaml(5, 9), &[("n", "{{ n }}")]);
    sandbox.new_app("--with n");
    sandbox.feature("n", &yaml(1, 9), &[]);
    sandbox.ok("-C app update --check");
    sandbox.feature("n", &yaml(1, 3), &[]);
    sandbox.refuses("-C app update", &["--set n=VALUE"]);
    sandbox.ok("-C app update --set n=2");
    assert_eq!(sandbox.read("app/n"), "2");
}

#[test]
fn a_newer_or_damaged_record_is_refused() {
    let damage = [
        ("project.yaml", "format: 2", "format: 3\nfuture: 1", "upgrade groundplan"),
        ("project.yaml", "stack:", "stack: a\nstack:", "duplicate key"),
        ("rendered.txt", "format 2", "format 3", "upgrade groundplan"),
        ("rendered.txt", "|two", "?", "rendered.txt:"),
        ("rendered.txt", " poem.txt", " ../bp/plain/blueprint.yaml", "damaged"),
    ];
    for (file, from, to, word) in damage {
        let sandbox = project();
        sandbox.edit(&format!("app/.groundplan/{file}"), from, to);
        sandbox.refuses("-C app update", &[word]);
    }
    Sandbox::new().refuses("update", &["not in a project"]);
}

#[test]
fn a_newer_groundplan_with_nothing_to_change_reports_no_drift() {
    let sandbox = project();
    sandbox.edit("app/.groundplan/project.yaml", env!("CARGO_PKG_VERSION"), "0.0.1");
    sandbox.ok("-C app update --check");
}

#[test]
fn a_renamed_variable_keeps_its_answer_and_a_dropped_answer_is_named() {
    for (field, expected) in [(", renamedFrom: team", "payments"), ("", "nobody")] {
        let sandbox = Sandbox::new();
        sandbox.feature("f", "variables: [{ name: team }]", &[("owner", "{{ team }}")]);
        sandbox.new_app("--with f --set team=payments");
        let yaml = format!("variables: [{{ name: owner, default: nobody{field} }}]");
        sandbox.feature("f", &yaml, &[("owner", "{{ owner }}")]);
        let run = sandbox.ok("-C app update");
        assert_eq!(sandbox.read("app/owner"), expected);
        assert_eq!(
            run.stderr.contains("`team` any more; your answer was \"payments\""),
            field.is_empty()
        );
        sandbox.ok("-C app update --check");
    }
}

#[test]
fn a_file_made_once_is_the_owners_but_moves_with_its_folder() {
    let sandbox = Sandbox::new();
    let yaml = "variables: [{ name: x, default: a }]\nfiles: [{ from: files, once: true }]";
    sandbox.feature("f", yaml, &[("__x__/own", "{{ x }}"), ("gone", "{{ x }}")]);
    std::fs::create_dir(sandbox.path("bp/f/files/empty")).unwrap();
    sandbox.new_app("--with f");
    sandbox.delete("app/gone");
    sandbox.delete("app/empty");
    sandbox.ok("-C app update --check");
    sandbox.ok("-C app update --set x=b").says(&["b/own: it is yours"]);
    sandbox.ok("-C app remove f");
    assert_eq!(sandbox.read("app/b/own"), "a");
    assert!(!sandbox.has("app/a") && !sandbox.has("app/gone"));
}
