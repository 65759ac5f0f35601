//! After git's merge and one `update`, the project is what doing both branches' work in turn gives.

use crate::sandbox::Sandbox;

/// Does each side's steps on a branch and merges them, and in `turn/app` does them one after another.
fn merges_like_in_turn(stack: &str, start: &str, sides: [&[&str]; 2]) {
    let sandbox = Sandbox::empty();
    let apply = |project: &str, step: &str| match step.split_once(" += ") {
        Some((file, line)) => {
            let path = format!("{project}/{file}");
            sandbox.write(&path, format!("{line}\n{}", sandbox.read(&path)));
        }
        None => _ = sandbox.ok(&format!("-C {project} {step}")),
    };
    for project in ["app", "turn/app"] {
        sandbox.ok(&format!("new {project} --no-git --arch multi-agent --stack {stack} {start}"));
    }
    sandbox.commit("app");
    for (branch, steps) in ["ours", "theirs"].into_iter().zip(sides) {
        sandbox.git("app", &format!("switch --create {branch} main"));
        for step in steps {
            apply("app", step);
            apply("turn/app", step);
        }
        sandbox.commit("app");
    }
    sandbox.git("app", "switch ours");
    sandbox.git("app", "merge theirs");
    sandbox.ok("-C app update");
    sandbox.ok("-C app update --check");
    let (merged, in_turn) = (sandbox.files("app"), sandbox.files("turn/app"));
    assert_eq!(merged.keys().collect::<Vec<_>>(), in_turn.keys().collect::<Vec<_>>());
    for (path, bytes) in &merged {
        let [merged, in_turn] = [bytes, &in_turn[path]].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(merged == in_turn, "{stack} {sides:?}: {path}\n{merged}\n--- in turn\n{in_turn}");
    }
}

const STACKS: [&str; 3] = ["rust", "python", "typescript"];

#[test]
fn each_added_worker_and_tool_is_there_once() {
    for stack in STACKS {
        merges_like_in_turn(stack, "", [&["add worker billing"], &["add worker audit"]]);
        merges_like_in_turn(
            stack,
            "",
            [&["add worker write", "add tool b"], &["add worker verify", "add tool a"]],
        );
    }
}

#[test]
fn a_removed_worker_stays_removed() {
    for stack in STACKS {
        let start = "--set workers=research,billing";
        merges_like_in_turn(stack, start, [&["remove worker billing"], &["add worker audit"]]);
        merges_like_in_turn(stack, start, [&["add worker coding"], &["remove worker billing"]]);
        merges_like_in_turn(
            stack,
            "",
            [&["add worker audit"], &["add worker zed", "remove worker research"]],
        );
    }
}

#[test]
fn the_owners_lines_in_the_registry_survive() {
    let edit = "src/agents/workers/mod.rs += //! Mine.";
    merges_like_in_turn("rust", "", [&["add worker billing", edit], &["add worker audit"]]);
}
