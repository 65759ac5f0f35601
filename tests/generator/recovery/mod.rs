//! All or nothing: through a fault at every write, `kill -9`, and commands side by side.
#![cfg(target_os = "linux")]

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use crate::sandbox::{CHECKOUT, Files, Run, Sandbox, new_app};

static FAULTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("libfaults.so");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(&library);
    Run::of(rustc.arg("tests/generator/recovery/faults.rs").current_dir(CHECKOUT)).exits(0);
    library
});

const UPDATE: &str = "-C app update --force";

/// A project in `old` whose update creates, replaces, merges, moves, deletes and backs up files.
fn out_of_date(bulk: usize) -> (Sandbox, Files, Files) {
    let sandbox = Sandbox::new();
    let write_bulk =
        |text| (0..bulk).for_each(|n| sandbox.write(&format!("bp/f/files/bulk/{n}"), text));
    sandbox.feature(
        "f",
        "",
        &[
            ("merged", "a\nb\nc\n"),
            ("replaced", "1"),
            ("gone/file", ""),
            ("turns", ""),
            ("from/moved", "p\nq\nr\n"),
        ],
    );
    write_bulk("old");
    sandbox.new_app("--with f");
    sandbox.write("app/merged", "mine\nb\nc\n");
    sandbox.write("app/from/moved", "p\nq\nr\nmine\n");
    sandbox.write("app/clash", "mine");
    sandbox.delete("bp/f/files");
    sandbox.feature(
        "f",
        "",
        &[
            ("merged", "a\nb\nC\n"),
            ("replaced", "2"),
            ("new/deep/file", "x"),
            ("clash", "ours"),
            ("to/moved", "p\nq\nr\n"),
            ("turns/folder", ""),
        ],
    );
    sandbox.link("bp/f/files/link", "merged");
    write_bulk("new");
    sandbox.copy(sandbox.path("app"), "old");
    sandbox.ok(UPDATE);
    let (old, new) = (sandbox.files("old"), sandbox.files("app"));
    (sandbox, old, new)
}

fn reset(sandbox: &Sandbox) {
    sandbox.delete("app");
    sandbox.copy(sandbox.path("old"), "app");
}

/// `None` once the command makes fewer writes than `at`.
fn with_fault(sandbox: &Sandbox, line: &str, fault: &str, at: usize) -> Option<Run> {
    let mut command = sandbox.command(line);
    command.env("LD_PRELOAD", &*FAULTS).env("FAULT", fault).env("FAULT_AT", at.to_string());
    Some(Run::of(&mut command)).filter(|run| run.stderr.contains("fault injected"))
}

#[test]
fn a_fault_at_any_write_leaves_the_old_project_or_the_new_one() {
    let (sandbox, old, new) = out_of_date(0);
    for fault in ["once", "from", "kill"] {
        let mut faults = 0;
        while let Some(run) = {
            reset(&sandbox);
            with_fault(&sandbox, UPDATE, fault, faults)
        } {
            if (fault, run.code) == ("once", Some(2)) {
                assert!(sandbox.files("app") == old, "write {faults}: {run}");
            }
            // The next command recovers, even if it is itself killed on its first try.
            with_fault(&sandbox, "-C app update --check", "kill", faults % 5);
            sandbox.run("-C app update --check");
            let now = sandbox.files("app");
            match run.code {
                Some(0) => assert!(now == new, "{fault} at write {faults}: {run}"),
                Some(2) => assert!(now == old, "{fault} at write {faults}: {run}"),
                None => assert!(now == old || now == new, "killed at write {faults}"),
                _ => panic!("{fault} at write {faults}: {run}"),
            }
            faults += 1;
        }
        assert!(faults > 40, "only {faults} writes were seen");
    }
}

#[test]
fn a_fault_in_new_leaves_the_whole_project_or_room_for_it() {
    let sandbox = Sandbox::new();
    sandbox.feature("f", "", &[("a/b", "1"), ("c", "2")]);
    let line = new_app("--with f");
    sandbox.ok(&line);
    let whole = sandbox.files("app");
    for fault in ["once", "kill"] {
        let mut faults = 0;
        while let Some(run) = {
            sandbox.delete("app");
            with_fault(&sandbox, &line, fault, faults)
        } {
            assert!(run.code != Some(2) || !sandbox.has("app"), "write {faults}: {run}");
            sandbox.run(&line);
            assert!(sandbox.files("app") == whole, "{fault} at write {faults}: {run}");
            faults += 1;
        }
        assert!(faults > 20, "only {faults} writes were seen");
    }
}

#[test]
fn two_hundred_kills_at_random_moments_each_leave_one_project_or_the_other() {
    let (sandbox, old, new) = out_of_date(30);
    reset(&sandbox);
    let start = Instant::now();
    sandbox.ok(UPDATE);
    let (duration, mut random, mut killed) = (start.elapsed(), fastrand::Rng::with_seed(9), 0);
    for attempt in 0..20_000 {
        reset(&sandbox);
        let mut child =
            sandbox.command(UPDATE).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration.mul_f64(random.f64()));
        child.kill().unwrap();
        killed += usize::from(child.wait().unwrap().code().is_none());
        sandbox.run("-C app update --check");
        let now = sandbox.files("app");
        assert!(now == old || now == new, "attempt {attempt}");
        if killed == 200 {
            return;
        }
    }
    panic!("only {killed} kills came in time");
}

#[test]
fn an_edit_made_after_a_crash_survives_the_recovery() {
    let (sandbox, ..) = out_of_date(0);
    let is_half_done = |at: &usize| {
        reset(&sandbox);
        with_fault(&sandbox, UPDATE, "kill", *at).expect("the merged file was never replaced");
        sandbox.read("app/merged").contains('C')
    };
    (0..1000).find(is_half_done).unwrap();
    sandbox.write("app/merged", "edited after the crash\n");
    sandbox.run("-C app update --dry-run --force").says(&["undone", "merged: left as it is"]);
    assert_eq!(sandbox.read("app/merged"), "edited after the crash\n");
}

#[test]
fn commands_side_by_side_take_turns() {
    let sandbox = Sandbox::new();
    sandbox.new_app("");
    let ids: Vec<String> = (0..8).map(|n| format!("f{n}")).collect();
    for id in &ids {
        sandbox.feature(id, "files: [{ from: files, onConflict: append }]", &[("README.md", id)]);
    }
    let start =
        |id| sandbox.command(&format!("-C app add {id}")).stdout(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = ids.iter().map(start).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(sandbox.read("app/README.md").lines().count(), 9);
    sandbox.ok("-C app update --check");
}
