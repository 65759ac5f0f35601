//! Runs on Temporal's own development server.

mod fleet;

use std::io::Read;
use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::PROJECT;
use crate::audit::{assert_contains, assert_no_crash, list, number, reservation_of, text};
use crate::postgres::json_of;
use crate::scenario::{GOAL, no_model};
use crate::servers::Temporal;
use crate::service::{assert_answered, decide, goal, model, note, writes_a_note};
use crate::service_client::{Service, Settings, store_in};
use crate::support::model::{Fault, Latch, Reply, Role, Server};
use crate::support::process::{ClosedPort, Finished, RUN_DEADLINE, Running, eventually, succeed};
use crate::support::store::Store;
use crate::support::team::{SYNTHESIS, briefs, part_of, report, team_of};

/// A lost worker is noticed soon.
const IMPATIENT: Settings = &[("TEMPORAL_HEARTBEAT_SECONDS", "4"), ("AGENT_LEASE_SECONDS", "4")];

struct Cluster {
    temporal: Temporal,
    model: Server,
    /// The workers' workspace, which holds the store too.
    data: TempDir,
    settings: Vec<(String, String)>,
}

impl Cluster {
    fn on(temporal: Temporal, model: Server, settings: Settings) -> Self {
        let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Self { temporal, model, data: tempdir().unwrap(), settings: settings.collect() }
    }

    fn start(model: Server, settings: Settings) -> Self {
        Self::on(Temporal::started(), model, settings)
    }

    fn join(&self, program: Command) -> Command {
        let mut command = Service::beside(program, &self.model, self.data.path(), &[]);
        command
            .env("TEMPORAL_ADDRESS", &self.temporal.address)
            .env_remove(PROJECT.setting("SERVICE_CARRIER"))
            .envs(self.settings.iter().map(|(name, value)| (PROJECT.setting(name), value)));
        command
    }

    fn in_workspace(&self, program: Command) -> Command {
        let mut command = self.join(program);
        command.env(PROJECT.setting("AGENT_WORKSPACE"), self.data.path());
        command
    }

    /// It is not told the workspace, which is the workers' affair.
    fn client(&self, args: &[&str]) -> Running {
        let mut command = self.join(PROJECT.program("durable"));
        Running::start(command.args(args))
    }

    fn finish(&self, args: &[&str]) -> Finished {
        self.client(args).wait(RUN_DEADLINE)
    }

    fn worker_as(&self, edit: impl FnOnce(&mut Command) -> &mut Command) -> Running {
        let mut command = self.in_workspace(PROJECT.program("durable"));
        let mut worker = Running::start(edit(command.arg("worker")));
        worker.announced("taking runs from");
        worker
    }

    fn worker(&self) -> Running {
        self.worker_as(|command| command)
    }

    fn service(&self) -> Service {
        Service::start_as(&mut self.in_workspace(PROJECT.service()))
    }

    fn store(&self) -> Store {
        Store::open(&store_in(self.data.path()))
    }
}

/// Three briefs. The first request of the second gets `reply`, once the latch has counted two.
fn model_that_waits_in_brief_2(reply: Reply) -> (Server, Latch) {
    let latch = Latch::default();
    let gate = latch.clone();
    let script = team_of(briefs(3), move |part, _| {
        if part == 2 && gate.arrive() == 0 {
            gate.wait_for(2);
            return reply.clone();
        }
        report(part)
    });
    (Server::start(1, script), latch)
}

fn requests_for_each_brief(model: &Server) -> [usize; 3] {
    assert_eq!(model.violations(), [""; 0]);
    let exchanges = model.exchanges();
    [1, 2, 3].map(|part| exchanges.iter().filter(|it| part_of(&it.request) == Some(part)).count())
}

#[track_caller]
fn outcome_of(client: &mut Running, status: &str) -> Value {
    let finished = client.wait(RUN_DEADLINE);
    let outcome = json_of(&finished);
    assert_eq!(outcome["status"], status, "{finished}");
    assert_eq!(finished.code, Some(i32::from(status != "ok")), "{finished}");
    outcome
}

#[test]
fn a_killed_worker_costs_one_reservation_and_the_history_holds_no_content() {
    let (model, latch) = model_that_waits_in_brief_2(Reply::fault(Fault::Silent));
    let settings = [IMPATIENT, &[("AGENTS_WORKER_CONCURRENCY", "1")]].concat();
    let cluster = Cluster::start(model, &settings);
    let (first, mut client) = (cluster.worker(), cluster.client(&["run", GOAL, "--json"]));
    latch.wait_for(1);
    first.signal_group(Signal::SIGKILL);
    latch.arrive();
    let _second = cluster.worker();

    let outcome = outcome_of(&mut client, "ok");
    let (id, exchanges) = (text(&outcome["run_id"]), cluster.model.exchanges());
    assert_eq!(outcome["answer"], SYNTHESIS);
    assert_eq!(requests_for_each_brief(&cluster.model), [1, 2, 1]);
    assert_eq!(exchanges.iter().filter(|it| it.request.role() == Role::Planner).count(), 1);
    let journal = cluster.store().journal(id);
    let lost = journal.iter().find(|it| it["event"] == "turn" && it["output_tokens"].is_null());
    let known: u64 = exchanges.iter().filter(|it| it.cost_known).map(|it| it.billed).sum();
    assert_eq!(number(&outcome["tokens_spent"]), known + reservation_of(lost.unwrap()));

    assert_eq!(cluster.temporal.result(id), "ok");
    let has_stored = |text| cluster.temporal.has_stored(text);
    assert_eq!([id, GOAL, SYNTHESIS, "dummy-key"].map(has_stored), [true, false, false, false]);
    let replay = cluster.finish(&["replay", id]);
    assert_eq!(replay.code, Some(0), "{replay}");
    let unknown = cluster.finish(&["replay", "no-such-run"]);
    assert_eq!(unknown.code, Some(1), "{unknown}");
    assert_no_crash(&unknown);
}

#[test]
fn a_worker_that_is_frozen_for_4_s_or_is_stopped_loses_nothing() {
    let (model, latch) = model_that_waits_in_brief_2(report(2));
    let settings = [("AGENTS_WORKER_CONCURRENCY", "1"), ("TEMPORAL_STOP_GRACE_SECONDS", "100")];
    let cluster = Cluster::start(model, &settings);
    let (mut first, mut client) = (cluster.worker(), cluster.client(&["run", GOAL, "--json"]));
    latch.wait_for(1);
    // By now, heartbeats that the SDK held back would be overdue at the end of the pause.
    thread::sleep(Duration::from_secs(7));
    first.signal_group(Signal::SIGSTOP);
    thread::sleep(Duration::from_secs(4));
    first.signal_group(Signal::SIGCONT);
    first.signal(Signal::SIGTERM);
    thread::sleep(Duration::from_secs(2));
    latch.arrive();
    let stopped = first.wait(RUN_DEADLINE);
    assert_eq!(stopped.code, Some(0), "{stopped}");
    assert_eq!(cluster.store().texts("SELECT status FROM runs"), ["queued"]);

    let _second = cluster.worker();
    let outcome = outcome_of(&mut client, "ok");
    assert_eq!(requests_for_each_brief(&cluster.model), [1, 1, 1]);
    let id = text(&outcome["run_id"]);
    let show = ["show", "--workflow-id", id, "--output", "json"];
    let history: Value = json_of(&succeed(&mut cluster.temporal.workflow(&show)));
    let started = list(&history["events"]).iter();
    let attempts =
        started.filter_map(|it| it["activityTaskStartedEventAttributes"]["attempt"].as_u64());
    assert_eq!(attempts.max(), Some(1), "no attempt timed out");
}

#[test]
fn a_run_is_cancelled_by_ctrl_c_or_through_temporal_in_the_middle_of_a_request() {
    let asked = Latch::default();
    let counter = asked.clone();
    let model = Server::start(1, move |_| {
        counter.arrive();
        Reply::fault(Fault::Silent)
    });
    // The lease is renewed too seldom to bring the news.
    let cluster = Cluster::start(model, &[("AGENT_LEASE_SECONDS", "900")]);
    let start = || {
        let mut client = cluster.client(&["run", GOAL, "--json"]);
        (client.announced("started run "), client)
    };

    let (_, mut with_no_worker) = start();
    with_no_worker.signal(Signal::SIGINT);
    assert_eq!(outcome_of(&mut with_no_worker, "cancelled")["tokens_spent"], 0);

    let _worker = cluster.worker();
    let (id, mut client) = start();
    asked.wait_for(1);
    let interrupted = Instant::now();
    client.signal(Signal::SIGINT);
    assert!(number(&outcome_of(&mut client, "cancelled")["tokens_spent"]) > 0);
    println!("Ctrl-C took {:.1?}", interrupted.elapsed());
    assert_eq!(cluster.temporal.result(&id), "cancelled");

    let (id, mut client) = start();
    asked.wait_for(2);
    succeed(&mut cluster.temporal.workflow(&["cancel", "--workflow-id", &id]));
    outcome_of(&mut client, "cancelled");
    assert_eq!(cluster.model.exchanges().len(), 2);
}

#[test]
fn a_paused_run_goes_on_after_a_signal_or_a_decision_that_reached_only_the_store() {
    let cluster = Cluster::start(model(writes_a_note), &[("AGENT_SANDBOX_MODE", "ask")]);
    let _worker = cluster.worker();
    let clients = [1, 2, 3, 4].map(|run| cluster.client(&["run", &goal(run), "--json"]));
    let paused = clients.map(|mut client| outcome_of(&mut client, "paused"));
    let [approved, denied, unheard, cancelled] =
        paused.each_ref().map(|it| (text(&it["run_id"]), text(&it["pending"][0]["id"])));

    let approve = ["approve", approved.0, approved.1, "--json"];
    assert_answered(&outcome_of(&mut cluster.client(&approve), "ok"), 1);
    assert_eq!(cluster.finish(&approve).code, Some(2));
    let deny = ["deny", denied.0, denied.1, "--reason", "Not today.", "--json"];
    assert_eq!(outcome_of(&mut cluster.client(&deny), "ok")["denied"][0]["reason"], "Not today.");
    cluster.store().execute(&format!(
        r#"UPDATE approvals SET verdict = '{{"approve":true,"reason":null}}' WHERE run_id = '{0}';
           UPDATE runs SET status = 'queued', outcome = NULL WHERE id = '{0}'"#,
        unheard.0
    ));
    assert_eq!(cluster.temporal.result(unheard.0), "ok");
    succeed(&mut cluster.temporal.workflow(&["cancel", "--workflow-id", cancelled.0]));
    assert_eq!(cluster.temporal.result(cancelled.0), "cancelled");

    let is_written = |run| cluster.data.path().join("notes").join(note(run)).exists();
    assert_eq!([1, 2, 3, 4].map(is_written), [true, false, true, false]);
    for (id, _) in [approved, cancelled] {
        let replay = cluster.finish(&["replay", id]);
        assert_eq!(replay.code, Some(0), "{replay}");
    }
}

#[test]
fn an_offline_worker_takes_only_offline_runs_and_one_with_another_store_says_so() {
    let cluster = Cluster::start(Server::start(1, no_model), &[]);
    fs::write(cluster.data.path().join("lamp.md"), "The lamp is cleaned every 11 days.").unwrap();
    let _offline = cluster.worker_as(|command| command.arg("--offline"));
    let mut real = cluster.client(&["run", GOAL]);

    let finished = cluster.finish(&["run", "When is the lamp cleaned?", "--offline"]);
    assert_eq!(finished.code, Some(0), "{finished}");
    assert!(finished.stdout.starts_with("Offline run"), "{finished}");
    assert_contains(&finished.stdout, "lamp.md");
    assert_contains(&real.announced("waiting for a worker"), "run --offline");

    let elsewhere = cluster.data.path().join("elsewhere.sqlite3");
    let _astray = cluster.worker_as(|it| it.env(PROJECT.setting("SERVICE_DATABASE"), elsewhere));
    let finished = real.wait(RUN_DEADLINE);
    assert_eq!(finished.code, Some(1), "{finished}");
    assert_contains(&finished.stderr, "use the `postgres` feature");
    let statuses = cluster.store().texts("SELECT status FROM runs ORDER BY status");
    assert_eq!(statuses, ["cancelled", "ok"]);
    assert!(cluster.model.exchanges().is_empty());
}

#[test]
fn a_run_reaches_temporal_though_that_was_down_and_the_service_was_killed() {
    let script = |run, request: &_| match run {
        3 => Reply::fault(Fault::Silent),
        _ => writes_a_note(run, request),
    };
    let settings = [("AGENT_SANDBOX_MODE", "ask")];
    let mut cluster = Cluster::on(Temporal::stopped(), model(script), &settings);
    let service = cluster.service();
    let [id, unwanted] = [1, 2].map(|run| service.submit(&goal(run)));
    assert_eq!(service.cancel(&unwanted), 202);
    assert_eq!(service.outcome(&unwanted)["status"], "cancelled");
    drop(service);

    let mut service = cluster.service();
    assert_contains(&service.process.announced("wait in the store"), &cluster.temporal.address);
    cluster.temporal.start();
    let _worker = cluster.worker();
    assert_eq!(decide(&service, &service.outcome(&id), json!({"approve": true})), 202);
    assert_answered(&service.events(&id).last().unwrap().data, 1);
    assert_eq!(cluster.temporal.result(&id), "ok");
    service.process.signal(Signal::SIGTERM);
    assert_eq!(service.process.wait(RUN_DEADLINE).code, Some(0));

    cluster.settings.push(("SERVICE_RUN_TIMEOUT_SECONDS".into(), "1".into()));
    let service = cluster.service();
    let late = service.outcome(&service.submit(&goal(3)));
    assert_eq!(late["status"], "failed");
    assert_contains(text(&late["error"]), &PROJECT.setting("SERVICE_RUN_TIMEOUT_SECONDS"));
}

#[test]
fn without_a_server_the_error_names_its_address() {
    let closed = ClosedPort::reserve();
    let mut cluster = Cluster::on(Temporal::stopped(), Server::start(1, no_model), &[]);
    cluster.temporal.address = closed.address.to_string();
    let finished = cluster.finish(&["run", GOAL]);

    assert_eq!(finished.code, Some(2), "{finished}");
    assert_contains(&finished.stderr, &cluster.temporal.address);
    assert_no_crash(&finished);
    assert_eq!(cluster.store().texts("SELECT id FROM runs"), [""; 0]);
}

#[test]
fn an_api_key_in_an_env_file_turns_tls_on() {
    const TLS_HANDSHAKE: u8 = 0x16;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut cluster = Cluster::on(Temporal::stopped(), Server::start(1, no_model), &[]);
    cluster.temporal.address = format!("localhost:{}", listener.local_addr().unwrap().port());
    let file = cluster.data.path().join("prod.env");
    fs::write(&file, "TEMPORAL_API_KEY=dummy-temporal-key\n").unwrap();
    let _client = cluster.client(&["run", GOAL, "--env-file", file.to_str().unwrap()]);

    let (mut stream, _) = eventually("a connection", || listener.accept().ok());
    let mut first = [0];
    stream.set_nonblocking(false).and_then(|()| stream.read_exact(&mut first)).unwrap();
    assert_eq!(first, [TLS_HANDSHAKE]);
}
