//! Edits follow their files, whoever moves them.

use serde_json::json;

use crate::sandbox::Sandbox;

fn text(topic: &str, lines: usize) -> String {
    (1..=lines).map(|number| format!("{topic} setting number {number}\n")).collect()
}

/// A project whose `old.cfg` has an edit in its second line.
fn project(yaml: &str, others: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feature("f", yaml, &[&[("old.cfg", &*text("a", 10))], others].concat());
    sandbox.new_app("--with f");
    sandbox.edit("app/old.cfg", "number 2", "MINE");
    sandbox
}

fn replace_old(sandbox: &Sandbox, yaml: &str, files: &[(&str, &str)]) {
    sandbox.delete("bp/f/files/old.cfg");
    sandbox.feature("f", yaml, files);
}

#[track_caller]
fn conflicts(sandbox: &Sandbox, line: &str) -> serde_json::Value {
    sandbox.run(&format!("-C app {line} --json")).exits(1).json()["conflicts"].take()
}

/// What the release before origins were recorded would have stored.
fn forget_origins(sandbox: &Sandbox) {
    let path = "app/.groundplan/rendered.txt";
    let is_origin = |line: &&str| line[3..].starts_with("+from ") || line[3..].starts_with("+for ");
    let text = sandbox.read(path).replacen("format 2", "format 1", 1);
    sandbox.write(
        path,
        text.split_inclusive('\n').filter(|line| !is_origin(line)).collect::<String>(),
    );
    sandbox.edit("app/.groundplan/project.yaml", "format: 2", "format: 1");
}

#[test]
fn renaming_the_project_takes_the_edits_along() {
    for is_old_record in [false, true] {
        let sandbox = Sandbox::empty();
        let new = "--stack python --arch multi-agent --no-git";
        sandbox.ok(&format!("new app {new} --set solutionName=alpha"));
        sandbox.ok(&format!("new fresh {new} --set solutionName=beta"));
        for (path, bytes) in
            sandbox.files("app/src/alpha").into_iter().filter(|(path, _)| path.ends_with(".py"))
        {
            let lines = String::from_utf8(bytes).unwrap();
            if !lines.lines().take(2).any(|line| line.to_lowercase().contains("alpha")) {
                for file in [format!("app/src/alpha/{path}"), format!("fresh/src/beta/{path}")] {
                    sandbox.write(&file, format!("# Mine: {path}\n{}", sandbox.read(&file)));
                }
            }
        }
        sandbox.write("app/src/alpha/__pycache__/cached.pyc", "");
        if is_old_record {
            forget_origins(&sandbox);
            sandbox.ok("-C app update --check");
        }
        sandbox
            .ok("-C app update --set solutionName=beta")
            .prints(&["move src/alpha/__init__.py -> src/beta/__init__.py"])
            .says(&["`ALPHA_` to `BETA_`", "`.env`"]);
        sandbox.delete("app/src/alpha/__pycache__");
        std::fs::remove_dir(sandbox.path("app/src/alpha")).unwrap();
        assert!(sandbox.files("app") == sandbox.files("fresh"));
    }
}

#[test]
fn a_renamed_file_is_found_by_likeness_and_merged() {
    let sandbox = project("", &[]);
    sandbox.set_mode("app/old.cfg", 0o600);
    let changed = text("a", 10).replace("number 9", "THEIRS");
    replace_old(&sandbox, "", &[("conf/new.cfg", &changed), ("other.cfg", &text("b", 10))]);
    let object = sandbox.ok("-C app update --json --diff").json();
    assert_eq!(
        object["changes"][0],
        json!({ "path": "conf/new.cfg", "action": "move", "from": "old.cfg" })
    );
    assert!(object["diff"].as_str().unwrap().starts_with("--- a/old.cfg\n+++ b/conf/new.cfg\n"));
    assert_eq!(sandbox.read("app/conf/new.cfg"), changed.replace("number 2", "MINE"));
    assert!(!sandbox.has("app/old.cfg") && sandbox.mode("app/conf/new.cfg") == 0o600);
}

#[test]
fn a_tie_is_a_conflict_that_the_blueprint_or_the_owner_settles() {
    let moved = "moved: [{ from: old.cfg, to: two.cfg }]";
    for settled in ["at once", "by the blueprint", "by the owner"] {
        let sandbox = project("", &[]);
        let yaml = if settled == "at once" { moved } else { "" };
        replace_old(&sandbox, yaml, &[("one.cfg", &text("a", 10)), ("two.cfg", &text("a", 10))]);
        if settled != "at once" {
            sandbox.run("-C app update").exits(1).says(&["old.cfg", "`one.cfg`, `two.cfg`"]);
            sandbox.ok("-C app update --check");
        }
        match settled {
            "by the owner" => _ = sandbox.ok("-C app move old.cfg two.cfg"),
            _ => sandbox.feature("f", moved, &[]),
        }
        sandbox.ok("-C app update");
        sandbox.ok("-C app update --check");
        assert_eq!(
            sandbox.read("app/two.cfg"),
            text("a", 10).replace("number 2", "MINE"),
            "{settled}"
        );
        assert!(!sandbox.has("app/old.cfg") && !sandbox.read("app/one.cfg").contains("MINE"));
    }
}

#[test]
fn an_edited_file_that_was_split_up_is_a_conflict() {
    let whole = text("a", 10);
    for lines in [3, 5, 7] {
        let sandbox = project("", &[]);
        let (head, tail) = whole.split_at(text("a", lines).len());
        replace_old(&sandbox, "", &[("head.cfg", head), ("tail.cfg", tail)]);
        sandbox.run("-C app update").exits(1).says(&["old.cfg", "`head.cfg`", "`tail.cfg`"]);
        assert!(sandbox.read("app/old.cfg").contains("MINE"));
        assert_eq!([sandbox.read("app/head.cfg"), sandbox.read("app/tail.cfg")], [head, tail]);
    }
}

#[test]
fn declared_moves_take_folders_tokens_conditions_and_chains() {
    let sandbox = project("", &[("app/x", "x\n")]);
    sandbox.write("app/app/x", "x\n\nmine\n");
    let yaml = "moved:
  - { from: old.cfg, to: wrong.cfg, when: \"stack == 'rust'\" }
  - { from: old.cfg, to: between.cfg }
  - { from: between.cfg, to: '{{ solutionName }}.cfg' }
  - { from: __solutionName.snake__, to: lib }
";
    sandbox.delete("bp/f/files/app");
    let (rewritten, same) = (text("a", 3) + &text("z", 20), text("a", 10));
    replace_old(
        &sandbox,
        yaml,
        &[("app.cfg", &rewritten), ("wrong.cfg", &same), ("lib/x", "x\n"), ("y/x", "x\n")],
    );
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/app.cfg"), rewritten.replacen("number 2", "MINE", 1));
    assert_eq!(sandbox.read("app/lib/x"), "x\n\nmine\n");
    sandbox.ok("-C app update --check");
}

#[test]
fn files_that_only_look_alike_do_not_trade_edits() {
    let yaml = "variables:
  - { name: db, default: a }
  - { name: parts, type: list, default: [one], addAs: part }
files:
  - { from: files/old.cfg, when: db == 'a' }
  - { from: files/b.cfg, when: db == 'b' }
  - { from: files/__item__.txt, forEach: parts }
";
    for is_old_record in [false, true] {
        let sandbox = project(yaml, &[("b.cfg", &text("a", 10)), ("__item__.txt", &text("p", 5))]);
        sandbox.edit("app/one.txt", "number 2", "MINE");
        if is_old_record {
            forget_origins(&sandbox);
        }
        assert_eq!(
            conflicts(&sandbox, "update --set db=b --set parts=two"),
            json!(["old.cfg", "one.txt"])
        );
        assert_eq!(
            [sandbox.read("app/b.cfg"), sandbox.read("app/two.txt")],
            [text("a", 10), text("p", 5)]
        );
        sandbox.ok("-C app update --set db=a");
        assert!(sandbox.read("app/old.cfg").contains("MINE"));
    }
}

#[test]
fn swapped_answers_swap_the_files() {
    let yaml = "variables: [{ name: x, default: a }, { name: y, default: b }]";
    let sandbox = project(yaml, &[("__x__", "of x\n"), ("__y__", "of y\n")]);
    sandbox.write("app/a", "of x, mine\n");
    sandbox.ok("-C app update --set x=b --set y=a");
    assert_eq!([sandbox.read("app/a"), sandbox.read("app/b")], ["of y\n", "of x, mine\n"]);
}

#[test]
fn the_owners_files_are_neither_overwritten_nor_left_behind_in_silence() {
    let sandbox = project(
        "variables: [{ name: x, default: a }]",
        &[("__x__/one", "1\n"), ("__x__/two", "2\n")],
    );
    sandbox.write("app/a/deep/own", "own");
    sandbox.write("app/a/two", "2, mine\n");
    sandbox.write("app/b/two", "in the way\n");
    assert_eq!(conflicts(&sandbox, "update --set x=b"), json!(["a/deep/own", "a/two", "b/two"]));
    let files =
        ["a/deep/own", "a/two", "b/one", "b/two"].map(|path| sandbox.read(&format!("app/{path}")));
    assert_eq!(files, ["own", "2, mine\n", "1\n", "in the way\n"]);
}

#[test]
fn a_change_to_a_file_that_was_moved_by_hand_arrives_with_move() {
    let sandbox = Sandbox::empty();
    sandbox.ok("new app --arch multi-agent --no-git --set tools=first");
    for (command, sign) in
        [("update --set runTokenBudget=50000", "50_000"), ("add tool xylo", "xylo")]
    {
        let planned = sandbox.ok(&format!("-C app {command} --dry-run --json")).json();
        let is_source = |change: &&serde_json::Value| {
            change["action"] == "replace" && change["path"].as_str().unwrap().starts_with("src/")
        };
        let changed = planned["changes"].as_array().unwrap().iter().find(is_source).unwrap();
        let path = changed["path"].as_str().unwrap();
        sandbox.write(
            &format!("app/{sign}.rs"),
            format!("// Mine.\n{}", sandbox.read(&format!("app/{path}"))),
        );
        sandbox.delete(&format!("app/{path}"));
        sandbox
            .run(&format!("-C app {command}"))
            .exits(1)
            .says(&[&format!("groundplan move {path}")]);
        sandbox.ok("-C app update");
        sandbox.ok(&format!("-C app move {path} {sign}.rs"));
        let moved = sandbox.read(&format!("app/{sign}.rs"));
        assert!(moved.starts_with("// Mine.") && moved.contains(sign), "{moved}");
        sandbox.ok("-C app update --check");
    }
}

#[test]
fn a_newer_blueprints_change_to_a_gone_file_is_a_note_and_waits_for_it() {
    let sandbox = project("variables: [{ name: n, default: a }]", &[("n", "{{ n }}")]);
    let mine = sandbox.read("app/old.cfg");
    sandbox.delete("app/old.cfg");
    sandbox.edit("bp/f/files/old.cfg", "number 9", "THEIRS");
    sandbox.ok("-C app update --set n=b").says(&["old.cfg: it stays deleted"]);
    sandbox.ok("-C app update --check");
    sandbox.write("app/old.cfg", &mine);
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/old.cfg"), mine.replace("number 9", "THEIRS"));
}

#[test]
fn the_owners_moves_outlast_the_blueprints() {
    let files = [("__x__/one", "one\n"), ("__x__/two", "two\n"), ("__x__/sub/three", "three\n")];
    let sandbox = project("variables: [{ name: x, default: a }]", &files);
    sandbox.write("app/a/sub/own", "own");
    sandbox.ok("-C app/a move one uno").prints(&["move a/one -> a/uno"]);
    sandbox.ok("-C app move a/sub lib");
    sandbox.ok("-C app move old.cfg lib");
    sandbox.ok("-C app move lib pkg");
    sandbox.write("bp/f/files/__x__/sub/four", "four\n");
    replace_old(&sandbox, "variables: [{ name: x, default: a }]", &[("new.cfg", &text("a", 11))]);
    sandbox.ok("-C app update --set x=b");
    sandbox.ok("-C app update --check");
    sandbox.ok("-C app diff --name-only").prints(&["pkg/old.cfg"]);
    let files = sandbox
        .files("app")
        .into_iter()
        .filter(|(path, bytes)| !bytes.is_empty() && !path.starts_with('.'));
    let expected =
        ["README.md", "b/two", "b/uno", "pkg/four", "pkg/old.cfg", "pkg/own", "pkg/three"];
    assert_eq!(files.map(|(path, _)| path).collect::<Vec<_>>(), expected);
    assert_eq!(sandbox.read("app/pkg/old.cfg"), text("a", 11).replace("number 2", "MINE"));
}

#[test]
fn move_refuses_what_would_lose_or_escape() {
    let sandbox = project("", &[("dir/a", "a")]);
    sandbox.write("app/own", "own");
    sandbox.link("app/out", "../bp");
    let refusals = [
        ("old.cfg own", "`own` is taken"),
        ("old.cfg README.md", "would both be at"),
        ("old.cgf x", "did you mean `old.cfg`"),
        ("old.cfg ../x", "not inside the project"),
        ("old.cfg out/x", "not inside the project"),
        ("old.cfg .git/x", "inside `.git`"),
        ("old.cfg .groundplan/x", "record"),
        ("dir dir/in", "into itself"),
    ];
    for (paths, word) in refusals {
        sandbox.refuses(&format!("-C app move {paths}"), &[word]);
    }
    sandbox.delete("app/old.cfg");
    sandbox.refuses("-C app move old.cfg nowhere", &["is gone"]);
}

#[test]
fn an_edited_file_may_move_into_a_folder_of_its_own_name_and_back() {
    let sandbox = project("", &[]);
    for (old, new) in [("old.cfg", "old.cfg/inside"), ("old.cfg", "OLD.cfg")] {
        sandbox.delete(&format!("bp/f/files/{old}"));
        sandbox.feature("f", "", &[(new, &text("a", 10))]);
        sandbox.ok("-C app update");
        assert!(sandbox.read(&format!("app/{new}")).contains("MINE"));
    }
}

#[test]
fn a_moved_folder_that_joins_another_does_not_take_that_one_along() {
    let sandbox = project("", &[("lone/a", &text("b", 10)), ("many/b", "one\n")]);
    sandbox.ok("-C app move lone mine");
    sandbox.delete("bp/f/files/lone");
    sandbox.write("bp/f/files/many/a", text("b", 10));
    sandbox.ok("-C app update").prints(&["mine/a -> many/a"]);
    sandbox.write("bp/f/files/many/b", "two\n");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/many/b"), "two\n");
}

#[test]
fn a_moved_folder_keeps_its_place_while_it_is_empty() {
    let sandbox = project("", &[("lone/a", "one\n")]);
    sandbox.ok("-C app move lone mine");
    sandbox.delete("bp/f/files/lone");
    sandbox.ok("-C app update");
    sandbox.write("bp/f/files/lone/b", "two\n");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/mine/b"), "two\n");
}

#[test]
fn a_file_that_the_owner_put_in_a_folder_stays_there_when_the_folder_moves() {
    let sandbox = project("", &[("lib/a", &text("b", 10))]);
    sandbox.ok("-C app move old.cfg lib/mine.cfg");
    sandbox.delete("bp/f/files/lib");
    sandbox.write("bp/f/files/src/a", text("b", 10));
    sandbox.ok("-C app update").prints(&["lib/a -> src/a"]);
    sandbox.edit("bp/f/files/old.cfg", "number 9", "THEIRS");
    sandbox.ok("-C app update");
    let merged = sandbox.read("app/lib/mine.cfg");
    assert!(merged.contains("MINE") && merged.contains("THEIRS"), "{merged}");
}
