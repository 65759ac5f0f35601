//! The store on a real PostgreSQL server.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, assert_no_crash, list, text};
use crate::scenario::{no_model, write};
use crate::servers::{PASSWORD, Postgres};
use crate::support::model::{Latch, Reply, Server, money};
use crate::support::process::{
    Finished, RUN_DEADLINE, Running, eventually, run, succeed, use_model_server,
};

struct Site {
    database: Postgres,
    model: Server,
    workspace: TempDir,
}

impl Site {
    fn with(model: Server) -> Self {
        Self { database: Postgres::started(), model, workspace: tempdir().unwrap() }
    }

    fn agent_at(&self, url: &str, args: &[&str]) -> Command {
        let mut command = PROJECT.program("agent");
        use_model_server(&mut command, &self.model.url());
        command
            .args(args)
            .arg("--json")
            .env(PROJECT.setting("AGENT_STORE"), url)
            .env(PROJECT.setting("AGENT_DAY_LIMIT_USD"), "100")
            .env(PROJECT.setting("AGENT_SANDBOX_MODE"), "ask")
            .env(PROJECT.setting("AGENT_WORKSPACE"), self.workspace.path());
        command
    }

    fn agent(&self, args: &[&str]) -> Command {
        self.agent_at(&self.database.url(), args)
    }

    fn printed(&self, args: &[&str]) -> Value {
        json_of(&run(&mut self.agent(args)))
    }
}

#[track_caller]
pub fn json_of(finished: &Finished) -> Value {
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished}"))
}

/// It holds its first answer back until the latch has counted two.
fn model_that_waits() -> (Server, Latch) {
    let latch = Latch::default();
    let gate = latch.clone();
    let model = Server::start(1, move |_| {
        if gate.arrive() == 0 {
            gate.wait_for(2);
        }
        Reply::text("Done.")
    });
    (model, latch)
}

#[test]
fn every_command_works_from_an_empty_database_that_three_open_at_once() {
    const ANSWER: &str = "It's 100% done? $1 \0 \\ 雪";
    let site = Site::with(Server::start(1, |request| match request.turn() {
        0 => write("note.md"),
        _ => Reply::text(ANSWER),
    }));
    let started = ["a", "b", "雪's ?"]
        .map(|account| Running::start(&mut site.agent(&["run", "Write.", "--account", account])));
    let paused = started.map(|mut process| json_of(&process.wait(RUN_DEADLINE)));
    assert!(paused.iter().all(|it| it["status"] == "paused"), "{paused:?}");

    let (id, call) = (text(&paused[0]["run_id"]), text(&paused[0]["pending"][0]["id"]));
    let outcome = site.printed(&["approve", id, call]);
    assert_eq!((text(&outcome["status"]), text(&outcome["answer"])), ("ok", ANSWER));
    assert!(site.workspace.path().join("notes/note.md").exists());
    assert_eq!(site.printed(&["show", id])["outcome"], outcome);
    assert_eq!(list(&site.printed(&["runs"])["runs"]).len(), 3);
    assert_eq!(site.printed(&["prune", "--older-than", "0"]), json!({"pruned": 1}));

    let limits = &site.printed(&["spend"])["limits"];
    assert_eq!(list(limits).len(), 5, "the day, the month and three accounts: {limits}");
    let costs = [&outcome, &paused[1], &paused[2]].map(|it| money(&it["cost_usd"]));
    assert!(
        costs[0] > 0 && money(&limits[0]["spent_usd"]) == costs.iter().sum::<u64>(),
        "{limits}"
    );
    assert_eq!(site.database.rows("SELECT COUNT(*) FROM runs"), ["2"]);
}

#[test]
fn a_run_keeps_its_answer_through_a_crash_of_the_database() {
    let (model, latch) = model_that_waits();
    let mut site = Site::with(model);
    let mut agent = Running::start(&mut site.agent(&["run", "Answer."]));
    latch.wait_for(1);
    site.database.stop();
    latch.arrive();
    agent.announced("waiting for the store");
    site.database.start("on");

    let finished = agent.wait(RUN_DEADLINE);
    assert_eq!(json_of(&finished)["answer"], "Done.", "{finished}");
    assert_lacks(&finished.stderr, PASSWORD);
    assert_eq!(site.database.rows("SELECT status FROM runs"), ["ok"]);
    assert_eq!(site.model.exchanges().len(), 1);
}

#[test]
fn a_process_that_is_frozen_in_a_transaction_blocks_the_others_only_for_a_while() {
    let (model, latch) = model_that_waits();
    let site = Site::with(model);
    let wait_for_lock = |which: &str| {
        let sql =
            format!("SELECT pid FROM pg_locks WHERE relation = 'journal'::regclass AND {which}");
        eventually(which, || site.database.rows(&sql).pop())
    };
    let mut frozen = Running::start(&mut site.agent(&["run", "Answer."]));
    latch.wait_for(1);
    // Catches it in the middle of an append, when it holds the writers' lock.
    let _blocker =
        Running::start(&mut site.database.psql("LOCK TABLE journal; SELECT pg_sleep(170)"));
    let blocker = wait_for_lock("mode = 'AccessExclusiveLock' AND granted");
    latch.arrive();
    wait_for_lock("NOT granted");
    frozen.signal(Signal::SIGSTOP);
    site.database.rows(&format!("SELECT pg_terminate_backend({blocker})"));

    let other = Running::start(&mut site.agent(&["run", "Answer too."])).wait(RUN_DEADLINE);
    assert_eq!(other.code, Some(0), "{other}");
    assert_contains(&site.database.log(), "idle-in-transaction timeout");
    frozen.signal(Signal::SIGCONT);
    let thawed = frozen.wait(RUN_DEADLINE);
    assert_eq!(thawed.code, Some(0), "{thawed}");
    assert_eq!(site.model.exchanges().len(), 2);
}

#[test]
fn tls_is_as_the_url_asks_and_no_error_shows_the_password() {
    let mut site = Site::with(Server::start(1, no_model));
    let port = site.database.port;
    let [ca, stranger] = ["ca.pem", "stranger.pem"]
        .map(|name| format!("sslrootcert={}", site.database.file(name).display()));
    let url = |host: &str, query: &str| {
        format!("postgresql://app:{PASSWORD}@{host}:{port}/postgres?{query}")
    };
    let assert_opens = |site: &Site, url: &str, with_tls: bool| {
        succeed(&mut site.agent_at(url, &["runs"]));
        let log = site.database.log();
        let latest = log.lines().rfind(|line| line.contains("connection authorized")).unwrap();
        assert_eq!(latest.contains("SSL enabled"), with_tls, "{url}: {latest}");
    };
    let assert_refused = |site: &Site, url: &str, why: &str| {
        let finished = run(&mut site.agent_at(url, &["runs"]));
        assert_eq!(finished.code, Some(2), "{url}: {finished}");
        assert_contains(&finished.stderr, &PROJECT.setting("AGENT_STORE"));
        assert_contains(&finished.stderr, why);
        assert_lacks(&finished.stderr, "word-9c41");
        assert_no_crash(&finished);
    };

    assert_opens(&site, &url("127.0.0.1", "sslmode=disable"), false);
    assert_opens(&site, &site.database.url().replace("pass-", "pass%2D"), true);
    assert_opens(&site, &url("127.0.0.1", "sslmode=require"), true);
    assert_opens(&site, &url("127.0.0.1", &format!("sslmode=verify-ca&{ca}")), true);
    assert_opens(&site, &url("localhost", &format!("sslmode=verify-full&{ca}")), true);
    for (url, why) in [
        (url("127.0.0.1", &format!("sslmode=verify-full&{ca}")), "certificate"),
        (url("localhost", &format!("sslmode=require&{stranger}")), "certificate"),
        (url("localhost", "sslmode=verify-full"), "certificate"),
        (url("localhost", "sslmode=requir"), "sslmode"),
        (site.database.url().replace("pass-", "wrong-"), "password authentication failed"),
        (site.database.url().replace("pass-", "pass?"), "percent-encode"),
        (site.database.url().replace("pass-", "pass%"), "password"),
    ] {
        assert_refused(&site, &url, why);
    }

    site.database.stop();
    assert_refused(&site, &site.database.url(), &format!("127.0.0.1:{port}"));
    site.database.start("off");
    assert_opens(&site, &site.database.url(), false);
    assert_refused(&site, &url("127.0.0.1", "sslmode=require"), "cannot connect");
}
