//! Durable runs, against Temporal's own development server.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::PROJECT;
use crate::audit::{assert_contains, assert_no_crash, list, number, text};
use crate::scenario::{GOAL, no_model, read};
use crate::support::model::{
    Exchange, Fault, Latch, Reply, Request, Role, Server, bill, peak_exposure,
};
use crate::support::process::{
    ClosedPort, Finished, RUN_DEADLINE, Running, eventually, isolated, run, use_model_server,
};
use crate::support::team::{SYNTHESIS, briefs, finding, part_of, report, team_of};

/// Each worker process has its own key, which tells the model server who is asking.
const KEYS: [&str; 2] = ["dummy-key-of-first-worker", "dummy-key-of-second-worker"];

struct Cluster {
    address: String,
    model: Server,
    settings: Vec<(&'static str, &'static str)>,
    _server: Running,
    data: TempDir,
}

impl Cluster {
    fn start(model: Server, settings: &[(&'static str, &'static str)]) -> Self {
        let data = tempdir().unwrap();
        fs::create_dir(data.path().join("workspace")).unwrap();
        fs::write(
            data.path().join("workspace/lamp.md"),
            "The lamp is cleaned every 11 days.\n".repeat(300),
        )
        .unwrap();
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut server = Running::start(
            isolated("temporal")
                .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1"])
                .args(["--port", &free.port().to_string(), "--db-filename"])
                .arg(data.path().join("history.db")),
        );
        let address = free.to_string();
        eventually("Temporal to start", || {
            assert!(!server.has_ended(), "Temporal stopped");
            let asked =
                run(isolated("temporal").args(["workflow", "count", "--address", &address]));
            (asked.code == Some(0)).then_some(())
        });
        Self { address, model, settings: settings.to_vec(), _server: server, data }
    }

    fn durable(&self, args: &[&str]) -> Command {
        let mut command = PROJECT.program("durable");
        use_model_server(&mut command, &self.model.url());
        command
            .args(args)
            .env("TEMPORAL_ADDRESS", &self.address)
            .env(PROJECT.setting("TEMPORAL_HEARTBEAT_SECONDS"), "5")
            .env(PROJECT.setting("AGENT_WORKSPACE"), self.data.path().join("workspace"))
            .envs(self.settings.iter().map(|(name, value)| (PROJECT.setting(name), value)));
        command
    }

    fn finish(&self, args: &[&str]) -> Finished {
        Running::start(&mut self.durable(args)).wait(RUN_DEADLINE)
    }

    /// Runs the goal on two worker processes, and kills the one whose request makes `stuck` arrive.
    fn run_and_kill_a_worker(&self, stuck: &Latch) -> (Value, Vec<Exchange>) {
        let workers = KEYS.map(|key| {
            Running::start(
                self.durable(&["worker"]).env(PROJECT.setting("AGENT_API_KEY_DEFAULT"), key),
            )
        });
        let mut client = Running::start(&mut self.durable(&["run", GOAL, "--json"]));
        stuck.wait_for(1);
        let exchanges = self.model.exchanges();
        let hung = exchanges.iter().find(|exchange| part_of(&exchange.request) == Some(2)).unwrap();
        let holder = KEYS.iter().position(|key| Some(*key) == hung.request.key()).unwrap();
        workers[holder].signal_group(Signal::SIGKILL);

        let finished = client.wait(RUN_DEADLINE);
        let outcome: Value =
            serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished}"));
        assert_eq!(finished.code, Some(i32::from(outcome["status"] != "ok")), "{finished}");
        assert_eq!(self.model.violations(), [""; 0]);
        let (exchanges, budget) = (self.model.exchanges(), number(&outcome["token_budget"]));
        assert!(peak_exposure(&exchanges) <= budget, "{outcome}");
        assert!(
            (bill(&exchanges)..=budget).contains(&number(&outcome["tokens_spent"])),
            "{outcome}"
        );
        (outcome, exchanges)
    }

    /// Whether the server has stored `text`. It keeps payloads as they came, unencoded.
    fn has_stored(&self, text: &str) -> bool {
        let files = fs::read_dir(self.data.path())
            .unwrap()
            .filter_map(|entry| fs::read(entry.ok()?.path()).ok());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

/// A model that never answers the first request of part 2 for which `hangs` holds.
fn hanging_once(
    briefs_planned: usize,
    hangs: fn(&Request) -> bool,
    worker: fn(usize, &Request) -> Reply,
) -> (Server, Latch) {
    let stuck = Latch::default();
    let latch = stuck.clone();
    let script = team_of(briefs(briefs_planned), move |part, request| {
        if part == 2 && hangs(request) && latch.arrive() == 0 {
            return Reply::fault(Fault::Silent);
        }
        worker(part, request)
    });
    (Server::start(1, script), stuck)
}

#[test]
fn a_run_survives_a_killed_worker_and_pays_for_no_finished_brief_again() {
    let (model, stuck) = hanging_once(
        4,
        |_| true,
        |part, request| match part {
            // Servers echo keys, and errors are stored in the history.
            4 => Reply::error(401, format!("Incorrect key: {}", request.key().unwrap())),
            _ => report(part),
        },
    );
    let settings = [("AGENTS_WORKER_CONCURRENCY", "1"), ("AGENTS_WORKER_TOKEN_BUDGET", "40000")];
    let cluster = Cluster::start(model, &settings);
    let (outcome, exchanges) = cluster.run_and_kill_a_worker(&stuck);

    assert_eq!(
        (text(&outcome["status"]), text(&outcome["answer"])),
        ("partial", SYNTHESIS),
        "{outcome}"
    );
    let summaries = list(&outcome["workers"])[..3].iter().map(|worker| text(&worker["summary"]));
    assert_eq!(Vec::from_iter(summaries), [1, 2, 3].map(finding));
    let requests_for =
        |part| exchanges.iter().filter(|e| part_of(&e.request) == Some(part)).count();
    assert_eq!([1, 2, 3, 4].map(requests_for), [1, 2, 1, 1]);
    assert_eq!(exchanges.iter().filter(|e| e.request.role() == Role::Planner).count(), 1);
    let known =
        exchanges.iter().filter(|exchange| exchange.cost_known).map(|exchange| exchange.billed);
    assert_eq!(
        outcome["tokens_spent"],
        known.sum::<u64>() + 40_000,
        "a lost attempt costs its share"
    );

    assert!(cluster.has_stored(GOAL) && !cluster.has_stored("dummy-key"));
    let replay = cluster.finish(&["replay", text(&outcome["run_id"])]);
    assert_eq!(replay.code, Some(0), "{replay}");
    assert_eq!(cluster.model.exchanges().len(), exchanges.len());
    let unknown = cluster.finish(&["replay", "no-such-run"]);
    assert_ne!(unknown.code, Some(0), "{unknown}");
    assert_no_crash(&unknown);
}

#[test]
fn the_ceiling_holds_when_a_worker_dies_with_its_share_nearly_spent() {
    let (model, stuck) = hanging_once(3, Request::is_last_turn, |part, request| {
        let reply = if request.is_last_turn() { report(part) } else { read("lamp.md") };
        reply.reasoning(u64::MAX)
    });
    let settings = [
        ("AGENT_PROVIDER", "openai"),
        ("AGENTS_WORKER_CONCURRENCY", "1"),
        ("AGENTS_RUN_TOKEN_BUDGET", "150000"),
        ("AGENTS_WORKER_TOKEN_BUDGET", "150000"),
    ];
    let (outcome, _) = Cluster::start(model, &settings).run_and_kill_a_worker(&stuck);

    assert_eq!(
        (&outcome["token_budget"], text(&outcome["answer"])),
        (&150_000.into(), SYNTHESIS),
        "{outcome}"
    );
    for sibling in [0, 2] {
        assert_eq!(outcome["workers"][sibling]["status"], "ok", "{outcome}");
    }
}

#[test]
fn an_offline_worker_answers_from_the_workspace_and_stops_on_sigterm() {
    let cluster = Cluster::start(Server::start(1, no_model), &[]);
    let mut worker = Running::start(&mut cluster.durable(&["worker", "--offline"]));

    let finished = cluster.finish(&["run", "When is the lamp cleaned?"]);
    assert_eq!(finished.code, Some(0), "{finished}");
    assert!(finished.stdout.starts_with("Offline run"), "{finished}");
    assert_contains(&finished.stdout, "lamp.md");
    assert!(cluster.model.exchanges().is_empty());

    worker.signal(Signal::SIGTERM);
    let stopped = worker.wait(RUN_DEADLINE);
    assert_eq!(stopped.code, Some(0), "{stopped}");
}

#[test]
fn without_a_server_the_error_names_its_address() {
    let closed = ClosedPort::reserve();
    let address = closed.address.to_string();
    let mut command = PROJECT.program("durable");
    let finished = Running::start(command.args(["run", GOAL]).env("TEMPORAL_ADDRESS", &address))
        .wait(RUN_DEADLINE);

    assert_ne!(finished.code, Some(0), "{finished}");
    assert_contains(&finished.stderr, &address);
    assert_no_crash(&finished);
}
