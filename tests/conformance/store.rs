//! Where the runs are kept, who can read them, and what happens when they cannot be written.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks};
use crate::resume::{assert_errand_done, errand, writer};
use crate::scenario::{GOAL, Scenario, done, in_order, no_model, read};
use crate::support::model::{Latch, Protocol, Reply};
use crate::support::process::{DUMMY_KEY, Running, succeed, toolchain};
use crate::support::project::lock;
use crate::support::store::Store;
use crate::tools::{calling, errors, search, texts};

fn agent() -> Scenario {
    Scenario::agent(Protocol::Anthropic)
}

#[test]
fn the_store_is_for_its_user_alone_and_holds_no_key() {
    let scenario = agent().file("leak.md", DUMMY_KEY);
    let folder = scenario.workspace().with_file_name("new folder");
    let scenario = scenario.set("AGENT_STORE", folder.join("runs.db").display());
    let echo = Reply::error(401, format!("Incorrect API key provided: {DUMMY_KEY}"));
    let replies = in_order([read("leak.md"), echo]);
    let files = move || fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files_meanwhile = files.clone();
    let run = scenario.run(move |request| {
        // The write-ahead log is only there while the run goes on.
        for file in files_meanwhile().filter(|file| !file.ends_with(".gitignore")) {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
        }
        replies(request)
    });

    assert_eq!(run.status(), "failed");
    let stored = Vec::from_iter(files().flat_map(|file| fs::read(file).unwrap()));
    let stored = String::from_utf8_lossy(&stored);
    assert_contains(&stored, "Incorrect API key provided");
    assert_lacks(&stored, DUMMY_KEY);
}

#[test]
fn by_default_it_lies_beside_the_manifest_and_is_ignored_by_git() {
    let _lock = lock(&PROJECT.dir.with_file_name("default-store.lock"));
    fs::remove_dir_all(PROJECT.dir.join(".data")).ok();
    // Inside the project, because Node finds its loader from the current folder.
    let folder = tempfile::Builder::new().prefix("elsewhere").tempdir_in(&PROJECT.dir).unwrap();
    let run = agent().unset("AGENT_STORE").current_dir(folder.path()).run(in_order([done()]));

    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    assert_eq!(Store::open(&PROJECT.dir.join(".data/runs.sqlite3")).latest_run(), run.id());
    let git = |args: &[&str]| {
        let mut git = toolchain("git");
        git.env("GIT_DIR", folder.path()).env("GIT_WORK_TREE", &PROJECT.dir);
        succeed(git.args(args).current_dir(&PROJECT.dir));
    };
    git(&["init", "-q"]);
    git(&["check-ignore", ".data/runs.sqlite3"]);
}

#[test]
fn the_file_tools_do_not_see_a_store_in_the_workspace() {
    let scenario = agent().file("a.md", GOAL);
    let store = scenario.workspace().join("runs.db");
    let files = ["runs.db", "runs.db-wal", "runs.db-shm"].map(crate::tools::read);
    let calls = [("list_files", json!({})), search(GOAL)].into_iter().chain(files);
    let run = calling(scenario.set("AGENT_STORE", store.display()), calls);

    assert_eq!(errors(&run), [false, false, true, true, true]);
    assert_lacks(&texts(&run)[..2].concat(), "runs.db");
}

#[test]
fn a_store_in_memory_leaves_no_file_and_takes_no_limit_across_runs() {
    let mut stage = agent().set("AGENT_STORE", "memory").stage(in_order([done()]));
    assert_eq!(stage.run(GOAL, &[]).status(), "ok");
    assert!(!PROJECT.dir.join("memory").exists());

    stage.set("AGENT_DAY_LIMIT_USD", 5);
    assert_contains(&stage.refused(&["run", GOAL]), &PROJECT.setting("AGENT_STORE"));
}

#[test]
fn a_store_that_cannot_be_used_lets_no_request_out_and_is_left_as_it_was() {
    let thesis = "Not a database, but somebody's only copy of a thesis. ".repeat(40);
    let stage = agent().file("../runs.sqlite3", &thesis).stage(no_model);
    assert_contains(&stage.refused(&["run", GOAL]), "runs.sqlite3");
    assert_eq!(fs::read_to_string(stage.scenario.store()).unwrap(), thesis);

    let stage = agent().stage(no_model);
    Store::create(&stage.scenario.store()).execute("UPDATE meta SET version = 99");
    assert_contains(&stage.refused(&["run", GOAL]), "newer");
}

#[test]
fn while_the_store_is_locked_nothing_leaves_and_nothing_is_lost() {
    let latch = Latch::default();
    let held = latch.clone();
    let mut stage = writer(Protocol::Anthropic).stage(move |request| {
        if request.turn() == 1 {
            held.arrive();
            held.wait_for(2);
        }
        errand(request)
    });
    let mut process = stage.begin(GOAL, &[]);
    latch.wait_for(1);
    let store = stage.store();
    store.execute("BEGIN IMMEDIATE");
    latch.arrive();
    // Longer than one transaction waits for another.
    thread::sleep(Duration::from_secs(7));
    assert_eq!(stage.view(&["runs"])["runs"][0]["status"], "running");
    assert!(stage.server.exchanges().len() == 2 && !stage.workspace().join("notes").exists());
    store.execute("COMMIT");

    assert_errand_done(&stage.finish(&mut process), 3);
}

#[test]
fn programs_that_start_at_once_share_a_new_store() {
    let stage = agent().stage(|_| done());
    let processes = [(); 4].map(|()| Running::start(&mut stage.command(&["run", GOAL])));

    for mut process in processes {
        let (finished, _) = stage.output(&mut process);
        assert_eq!(finished.code, Some(0), "{finished}");
    }
    assert_eq!(stage.store().texts("SELECT id FROM runs").len(), 4);
}
