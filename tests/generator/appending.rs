//! `append` adds whole blocks, and `remove` takes them away again.

use crate::sandbox::Sandbox;

const ADD: &str = "-C app add b --from ../bp --stack plain";

fn block(name: &str) -> String {
    format!("if [ -f {name} ]; then\n  echo {name}\nfi\n")
}

fn appending(sandbox: &Sandbox, id: &str, path: &str, text: &str) {
    sandbox.feature(id, "files: [{ from: files, onConflict: append }]", &[(path, text)]);
}

/// The user's `run.sh`, after the block `b` was added to it.
fn project(theirs: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/run.sh", theirs);
    appending(&sandbox, "b", "run.sh", &block("b"));
    sandbox.ok(ADD);
    sandbox
}

#[test]
fn a_repeated_line_survives_and_leaves_with_its_block() {
    let sandbox = Sandbox::new();
    let [a, b, c, mine] = ["a", "b", "c", "mine"].map(block);
    sandbox.write("bp/plain/files/run.sh", format!("#!/bin/sh\n{a}"));
    appending(&sandbox, "b", "run.sh", &format!("#!/bin/sh\n{b}"));
    appending(&sandbox, "c", "run.sh", &c);
    sandbox.new_app("--with b");
    assert_eq!(sandbox.read("app/run.sh"), format!("#!/bin/sh\n{a}{b}"));
    sandbox.write("app/run.sh", sandbox.read("app/run.sh") + &mine);
    sandbox.ok("-C app add c");
    assert_eq!(sandbox.read("app/run.sh"), format!("#!/bin/sh\n{a}{b}{c}{mine}"));
    sandbox.ok("-C app remove b");
    assert_eq!(sandbox.read("app/run.sh"), format!("#!/bin/sh\n{a}{c}{mine}"));
}

#[test]
fn a_block_in_the_users_file_is_updated_and_removed_between_theirs() {
    let [a, b, z] = ["a", "b", "z"].map(block);
    let sandbox = project(&a);
    assert_eq!(sandbox.read("app/run.sh"), format!("{a}{b}"));
    sandbox.write("app/run.sh", format!("{a}{b}{z}"));
    let newer = b.replace("echo b", "echo new\n  if x; then\n    y\n  fi") + "echo after\n";
    appending(&sandbox, "b", "run.sh", &newer);
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/run.sh"), format!("{a}{newer}{z}"));
    sandbox.ok("-C app remove b");
    assert_eq!(sandbox.read("app/run.sh"), format!("{a}{z}"));
}

#[test]
fn a_block_that_the_user_had_or_has_deleted_costs_them_no_line() {
    let sandbox = project(&block("b"));
    sandbox.ok("-C app remove b");
    assert_eq!(sandbox.read("app/run.sh"), block("b"));

    let sandbox = project(&block("a"));
    sandbox.write("app/run.sh", block("a"));
    sandbox.ok("-C app remove b");
    assert_eq!(sandbox.read("app/run.sh"), block("a"));
}

#[test]
fn an_edited_block_is_never_taken_apart() {
    let sandbox = project("mine\n");
    sandbox.edit("app/run.sh", "echo b", "echo edited");
    sandbox.run("-C app remove b").exits(1);
    let edited = block("b").replace("echo b", "echo edited");
    assert_eq!(
        sandbox.read("app/run.sh"),
        format!("mine\n<<<<<<< yours\n{edited}=======\n>>>>>>> blueprint\n")
    );

    let sandbox = project("mine\n");
    sandbox.edit("app/run.sh", "echo b", "echo edited");
    appending(&sandbox, "b", "run.sh", &block("b").replace("echo b", "echo new"));
    sandbox.run("-C app update").exits(1);
    let marked = "<<<<<<< yours\n  echo edited\n=======\n  echo new\n>>>>>>> blueprint\n";
    assert!(sandbox.read("app/run.sh").contains(marked), "{}", sandbox.read("app/run.sh"));
}

#[test]
fn lines_that_a_formatter_sorted_in_among_the_users_still_leave() {
    let sandbox = Sandbox::new();
    sandbox.write("app/lib.rs", "pub mod m;\n");
    appending(&sandbox, "b", "lib.rs", "pub mod a;\npub mod z;\n");
    sandbox.ok(ADD);
    sandbox.write("app/lib.rs", "pub mod a;\npub mod m;\npub mod z;\n");
    sandbox.ok("-C app remove b");
    assert_eq!(sandbox.read("app/lib.rs"), "pub mod m;\n");
}

#[test]
fn only_sets_of_lines_gain_single_lines() {
    let sets =
        [".gitignore", "a/.dockerignore", ".gitattributes", ".env.example", "requirements-dev.txt"];
    let others = ["Makefile", "notes.txt"];
    let expected = sets
        .map(|path| (path, "a\nb\nc\n"))
        .into_iter()
        .chain(others.map(|path| (path, "a\nb\nb\nc\n")));
    for (path, expected) in expected {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("app/{path}"), "a\nb\n");
        appending(&sandbox, "b", path, "b\nc\n");
        sandbox.ok(ADD);
        assert_eq!(sandbox.read(&format!("app/{path}")), expected, "{path}");
    }
}

/// Blueprints come and go while the user writes blocks of the same shape between theirs.
#[test]
fn random_changes_leave_exactly_the_blocks_that_should_be_there() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..1000 {
        let gap = if random.bool() { "\n" } else { "" };
        let spelt =
            |names: &[String]| names.iter().map(|name| block(name) + gap).collect::<String>();
        let (mut mine, mut ours) = (vec!["mine".to_owned()], Vec::new());
        let (mut text, mut claimed) = (spelt(&mine), Default::default());
        for step in 0..8 {
            let (last, name) = (spelt(&ours), format!("name{step}"));
            match random.u8(..4) {
                0 if !ours.is_empty() => _ = ours.remove(random.usize(..ours.len())),
                1 => {
                    let ends = text.match_indices("\nfi\n").map(|(at, end)| at + end.len());
                    let at = random.choice(ends.collect::<Vec<_>>()).unwrap();
                    text.insert_str(at, &format!("{gap}{}", block(&name)));
                    mine.push(name);
                }
                _ => ours.insert(random.usize(..=ours.len()), name),
            }
            let texts = [&*last, &text, &spelt(&ours)];
            let (merged, has_markers) =
                groundplan::merge::lines::append("a.sh", texts, &mut claimed);
            let without = |text: String, name: &String| text.replacen(&block(name), "", 1);
            let is_complete = mine.iter().chain(&ours).all(|name| merged.contains(&block(name)));
            let rest = mine.iter().chain(&ours).fold(merged.clone(), without);
            assert!(!has_markers && is_complete && rest.trim().is_empty(), "{texts:#?}\n{merged}");
            text = merged;
        }
    }
}
