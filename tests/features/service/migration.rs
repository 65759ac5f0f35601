//! Databases of version 1.
//!
//! The service of release 0.1.0 made each `.sqlite3` fixture, and was killed with one run under way
//! and one queued. The `.jsonl` beside it has what that service answered after a restart.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{assert_answered, goal, model, printed};
use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, list, number, text};
use crate::service_client::{Service, store_in};
use crate::support::model::{Reply, Server, bill};
use crate::support::process::succeed;
use crate::support::project::Stack;
use crate::support::store::Store;
use crate::support::team::{briefs, report, team_of};

/// Copies this stack's database to `file`, and gives the goal, outcome and trace of each run.
fn old_database(file: &Path) -> Vec<Value> {
    let language = match PROJECT.stack {
        Stack::Node => Stack::TypeScript.base(),
        stack => stack.base(),
    };
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/features/fixtures/service-1");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::copy(fixtures.join(format!("{language}.sqlite3")), file).unwrap();
    let answers = fs::read_to_string(fixtures.join(format!("{language}.jsonl"))).unwrap();
    answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `new` may have more fields than `old`, at any depth.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, old)| assert_keeps(&new[name], old))
        }
        Value::Array(items) => {
            assert_eq!(list(new).len(), items.len(), "{new}");
            list(new).iter().zip(items).for_each(|(new, old)| assert_keeps(new, old));
        }
        _ => assert_eq!(new, old),
    }
}

#[test]
fn with_no_setting_the_service_opens_its_old_file_and_answers_as_before() {
    let (model, folder) = (model(|run, _| report(run)), tempdir().unwrap());
    // The TypeScript loader is found from the current folder.
    let folder = tempfile::tempdir_in(PROJECT.dir.join("node_modules")).unwrap_or(folder);
    let runs = old_database(&folder.path().join(".data/runs.sqlite3"));
    let mut command = Service::command(&model, folder.path(), &[]);
    command.env_remove(PROJECT.setting("SERVICE_DATABASE")).current_dir(folder.path());
    let service = Service::start_as(&mut command);

    let listed = service.view("/runs");
    assert_eq!(list(&listed["runs"]).len(), runs.len());
    for (old, listed) in runs.iter().zip(list(&listed["runs"]).iter().rev()) {
        let id = text(&old["outcome"]["run_id"]);
        assert_eq!((text(&listed["run_id"]), &listed["goal"]), (id, &old["goal"]));
        assert_eq!(listed["tokens_spent"], old["outcome"]["tokens_spent"]);
        assert_eq!(text(&listed["created_at"])[..13], text(&runs[0]["trace"][0]["ts"])[..13]);
        assert_keeps(&service.get(id), &old["outcome"]);
        let events = Value::from_iter(service.events(id).map(|event| event.data));
        assert_keeps(&events, &[list(&old["trace"]), &[old["outcome"].clone()]].concat().into());
    }
    assert!(model.exchanges().is_empty());

    let follow_up = json!({"goal": goal(1), "after": runs[0]["outcome"]["run_id"]});
    assert_answered(&service.outcome(text(&service.post("/runs", follow_up).1["run_id"])), 1);
    assert_contains(model.exchanges()[0].request.opening(), "every 11 days");
}

#[test]
fn a_command_migrates_it_too_and_can_show_resume_and_prune_its_runs() {
    let model = Server::start(1, team_of(briefs(1), |_, _| Reply::report("Found.", &[])));
    let data = tempdir().unwrap();
    let runs = old_database(&store_in(data.path()));
    let command = |args: &[&str]| printed(&model, data.path(), args);
    // The fixtures' workers could not write, so their traces have no such line.
    let id = &runs[5]["outcome"]["run_id"];
    let denial = json!({
        "ts": runs[0]["trace"][0]["ts"], "run_id": id, "role": "research-worker",
        "task_id": "task-1", "event": "sandbox", "tool": "write_note", "decision": "deny",
    });
    let add_denial = format!("INSERT INTO events VALUES (NULL, '{}', '{denial}')", text(id));
    Store::open(&store_in(data.path())).execute(&add_denial);

    for old in [&runs[0], &runs[5]] {
        let mut show = Service::beside(PROJECT.program("agents"), &model, data.path(), &[]);
        let shown = succeed(show.args(["show", text(&old["outcome"]["run_id"])])).stdout;
        assert_contains(&shown, "read_file");
        ["undefined", "NaN", "None"].iter().for_each(|hole| assert_lacks(&shown, hole));
    }
    let ended = &runs[0]["outcome"];
    assert_keeps(&command(&["resume", text(&ended["run_id"])]), ended);

    assert_keeps(
        &command(&["show", text(&runs[1]["outcome"]["run_id"])])["outcome"],
        &runs[1]["outcome"],
    );
    let crashed = &runs[5]["outcome"];
    let resumed = command(&["resume", text(&crashed["run_id"])]);
    assert_eq!(resumed["cost_usd"], Value::Null);
    assert_eq!(
        resumed["tokens_spent"],
        number(&crashed["tokens_spent"]) + bill(&model.exchanges())
    );

    // The fixtures' dates may lie ahead of this machine's.
    Store::open(&store_in(data.path())).set_clock("2100-01-01");
    assert_eq!(command(&["prune", "--older-than", "1"])["pruned"], runs.len());
}
