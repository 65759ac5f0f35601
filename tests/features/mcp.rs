//! MCP tools, against the MCP project's own "everything" server from npm.

mod odd;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::PROJECT;
use crate::audit::{Run, assert_contains, assert_lacks, is_error};
use crate::scenario::{GOAL, Scenario, done, in_order, no_model};
use crate::support::model::{Latch, Protocol, Reply};
use crate::support::process::{DUMMY_KEY, Running, isolated, run, succeed, toolchain};
use crate::support::project::{lock, work_dir};
use crate::support::team::{brief, brief_with, briefs, report, team_of};

const PACKAGE: &str = "@modelcontextprotocol/server-everything";
const VERSION: &str = "2026.8.31";
const SLOW: &str = "demo__trigger-long-running-operation";

static ENTRY_POINT: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = work_dir().join(format!("mcp-server-{VERSION}"));
    fs::create_dir_all(&dir).unwrap();
    let _lock = lock(&dir.join("lock"));
    // npm writes the manifest last, so it marks a whole install.
    if !dir.join("package.json").exists() {
        let package = format!("{PACKAGE}@{VERSION}");
        succeed(
            toolchain("npm")
                .args(["install", "--no-audit", "--no-fund", &package, "--prefix"])
                .arg(&dir),
        );
    }
    dir.join("node_modules").join(PACKAGE).join("dist/index.js")
});

/// A stdio server that leaves its process id in a file when the project starts it.
struct StdioServer(TempDir);

impl StdioServer {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    fn pid_file(&self) -> PathBuf {
        self.0.path().join("pid")
    }

    fn entry(&self, read_only: Value) -> Value {
        let script = r#"echo $$ > "$0"; exec node "$1" stdio"#;
        json!({"command": "sh", "args": ["-c", script, self.pid_file(), *ENTRY_POINT], "readOnly": read_only})
    }

    #[track_caller]
    fn assert_gone(&self) {
        let pid = pid_in(&self.pid_file()).to_string();
        let state = run(toolchain("ps").args(["-o", "stat=", "-p", &pid])).stdout;
        assert!(state.trim().is_empty() || state.contains('Z'), "the server outlived the run");
    }
}

fn pid_in(file: &Path) -> Pid {
    Pid::from_raw(fs::read_to_string(file).unwrap().trim().parse().unwrap())
}

fn with_servers(scenario: Scenario, servers: Value) -> Scenario {
    let config = scenario.workspace().with_file_name("servers.json");
    fs::write(&config, json!({"mcpServers": servers}).to_string()).unwrap();
    scenario.set("AGENT_MCP_CONFIG", config.display())
}

fn agent_with(entry: Value) -> Scenario {
    with_servers(Scenario::agent(Protocol::Anthropic), json!({"demo": entry}))
}

fn echo(message: &str) -> Reply {
    Reply::call("demo__echo", json!({"message": message}))
}

fn slow(calls: usize, seconds: u64) -> Reply {
    (0..calls).fold(Reply::empty(), |reply, _| {
        reply.and_call(SLOW, json!({"duration": seconds, "steps": 1}))
    })
}

fn errors(run: &Run, index: usize) -> Vec<bool> {
    run.request(index).results().iter().map(is_error).collect()
}

#[test]
fn its_tools_come_under_the_rules_of_the_registry() {
    for protocol in Protocol::ALL {
        let server = StdioServer::new();
        let calls = echo("漢字 🦀")
            .and_call("demo__echo", json!({"message": 7}))
            .and_call("demo__echo", json!({"message": "long ".repeat(400)}))
            .and_call("demo__get-tiny-image", json!({}))
            .and_call("demo__get-sum", json!({"a": 1, "b": 2}));
        let run = with_servers(
            Scenario::agent(protocol),
            json!({"demo": server.entry(json!(["echo", "get-tiny-image"]))}),
        )
        .set("AGENT_TOOL_RESULT_CHAR_LIMIT", 500)
        .run(in_order([calls, done()]));

        // The server says that get-sum only reads, but the owner has not.
        assert_eq!(errors(&run, 1), [false, true, false, false, true]);
        assert_eq!(run.events("sandbox")[0]["tool"], "demo__get-sum");
        let results = run.request(1).results();
        assert_contains(&results[0].text, "Echo: 漢字 🦀");
        assert_lacks(&results[1].text, "-32602");
        assert!(results[2].text.chars().count() <= 500);
        assert_lacks(&results[3].text, "iVBORw0KGgo");
        assert_eq!(run.events("tool_call").len(), 5);
        assert!(run.request(0).tool_names().contains("read_file"));
        server.assert_gone();
    }
}

#[test]
fn a_server_gets_only_the_environment_named_for_it() {
    let mut entry = json!({"command": "node", "args": [*ENTRY_POINT, "stdio"], "readOnly": true});
    entry["env"] = json!({"PLAIN": "as typed", "EXPANDED": "before-${PASSED_ON}-after"});
    let run = agent_with(entry)
        .env("PASSED_ON", "value")
        .env("USER", "someone")
        .env("UNRELATED_SECRET", "dummy-secret")
        .run(in_order([Reply::call("demo__get-env", json!({})), done()]));

    let mut seen: Value = serde_json::from_str(&run.request(1).results()[0].text).unwrap();
    let seen = seen.as_object_mut().unwrap();
    assert!(seen.remove("PATH").is_some() && seen.remove("HOME").is_some());
    assert_eq!(json!(seen), json!({"PLAIN": "as typed", "EXPANDED": "before-value-after"}));
}

#[test]
fn a_model_key_or_an_unset_variable_is_not_passed_on() {
    let own_key = PROJECT.setting("AGENT_API_KEY_DEFAULT");
    for variable in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", &own_key, "NEVER_SET"] {
        let server = StdioServer::new();
        let mut entry = server.entry(json!(true));
        entry["env"] = json!({"TOKEN": format!("${{{variable}}}")});
        let (finished, _) =
            agent_with(entry).env(&own_key, DUMMY_KEY).output(&["run", GOAL], no_model);

        assert_eq!(finished.code, Some(2));
        assert_contains(&finished.stderr, variable);
        assert!(!server.pid_file().exists(), "the server was started");
    }
}

#[test]
fn streamable_http_works_and_carries_its_headers() {
    let preload = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/features/on_loopback.mjs");
    let mut server = Running::start(
        isolated("node").arg("--import").args([&preload, &ENTRY_POINT]).arg("streamableHttp"),
    );
    let url = format!("http://127.0.0.1:{}/mcp", server.announced("on port "));
    let entry = json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer ${DEMO_TOKEN}"}, "readOnly": true});
    let run = agent_with(entry)
        .env("DEMO_TOKEN", "dummy-mcp-token")
        .run(in_order([echo("over HTTP"), done()]));

    assert_contains(&run.request(1).results()[0].text, "Echo: over HTTP");
    assert_contains(&server.stderr(), "authorization: Bearer dummy-mcp-token");
    assert_lacks(&server.stderr(), "authorization: undefined");
    run.assert_never_shows("dummy-mcp-token");
}

#[test]
fn a_server_that_fails_to_start_stops_the_run_with_its_name() {
    let missing = json!({"command": "no-such-program-anywhere"});
    let quits = json!({"command": "sh", "args": ["-c", "exit 3"]});
    for (scenario, broken) in
        [(Scenario::agent(Protocol::OpenAi), missing), (Scenario::team(Protocol::OpenAi), quits)]
    {
        let sound = StdioServer::new();
        let run =
            with_servers(scenario, json!({"demo": sound.entry(json!(true)), "wreck": broken}))
                .run(no_model);

        assert_eq!(run.status(), "failed");
        assert_contains(run.error(), "wreck");
        if sound.pid_file().metadata().is_ok_and(|file| file.len() > 0) {
            sound.assert_gone();
        }
    }
}

#[test]
fn a_server_that_dies_later_is_a_tool_error() {
    let server = StdioServer::new();
    let pid_file = server.pid_file();
    let replies = [echo("alive"), echo("dead"), echo("still dead"), done()];
    let run = agent_with(server.entry(json!(true))).run(move |request| {
        if request.index == 1 {
            kill(pid_in(&pid_file), Signal::SIGKILL).unwrap();
        }
        replies[request.index].clone()
    });

    assert_eq!(run.status(), "ok");
    assert_eq!([1, 2, 3].map(|index| errors(&run, index)[0]), [false, true, true]);
    assert!(time_in_tools(&run, 2) < Duration::from_secs(25), "it waited for the time-out");
}

/// The time between the reply before request `index` and that request.
fn time_in_tools(run: &Run, index: usize) -> Duration {
    run.exchanges[index].arrived - run.exchanges[index - 1].answered.unwrap()
}

#[test]
fn reads_run_side_by_side_and_a_slow_one_times_out() {
    let server = StdioServer::new();
    let run = agent_with(server.entry(json!(true)))
        .set("AGENT_TOOL_TIMEOUT_SECONDS", 6)
        .run(in_order([slow(8, 1), slow(1, 150), echo("still there"), done()]));

    assert_eq!(errors(&run, 1), [false; 8]);
    assert!(time_in_tools(&run, 1) < Duration::from_secs(7));
    assert_eq!([errors(&run, 2), errors(&run, 3)], [[true], [false]]);
    assert!(run.finished.elapsed < Duration::from_secs(120));
    server.assert_gone();
}

#[test]
fn writes_run_one_at_a_time() {
    let server = StdioServer::new();
    let run = agent_with(server.entry(json!([])))
        .set("AGENT_SANDBOX_MODE", "allow")
        .run(in_order([slow(2, 1), done()]));

    assert_eq!(errors(&run, 1), [false; 2]);
    assert!(time_in_tools(&run, 1) >= Duration::from_millis(1990));
}

#[test]
fn no_server_outlives_a_cancelled_run() {
    let (server, asked) = (StdioServer::new(), Latch::default());
    let latch = asked.clone();
    let scenario = with_servers(
        Scenario::team(Protocol::Anthropic),
        json!({"demo": server.entry(json!(true))}),
    );
    let started = scenario.losing_attempts().start(team_of(briefs(1), move |_, request| {
        latch.arrive();
        if request.turn() == 0 { slow(1, 150) } else { done() }
    }));
    asked.wait_for(1);
    // Only decides whether the call is under way by then; the outcome must be the same.
    std::thread::sleep(Duration::from_millis(500));
    started.process.signal(Signal::SIGTERM);

    assert_eq!(started.finish().status(), "cancelled");
    server.assert_gone();
}

#[test]
fn workers_get_its_read_tools_as_their_briefs_allow() {
    let server = StdioServer::new();
    let tasks = vec![brief(1), brief_with(2, "tools", json!(["read_file"]))];
    let scenario = with_servers(
        Scenario::team(Protocol::OpenAi),
        json!({"demo": server.entry(json!(["echo"]))}),
    );
    let run = scenario.run(team_of(tasks, |part, request| match (part, request.turn()) {
        (_, 0) => echo("see ticket-4711 now"),
        (1, _) => Reply::report("Found it.", &["ticket-4711", "ticket-47", "ticket-9"]),
        _ => report(part),
    }));

    assert!(run.request(0).mentions("demo__echo"), "the planner is not told of the tool");
    let [open, narrow] = [1, 2].map(|part| run.part(part).remove(1).request);
    assert!(
        open.tool_names().contains("demo__echo") && !open.tool_names().contains("demo__get-sum")
    );
    assert_eq!([&open, &narrow].map(|request| is_error(&request.results()[0])), [false, true]);
    assert_eq!(run.workers()[0]["citations"], json!(["ticket-4711"]));
    server.assert_gone();
}

#[test]
fn a_list_in_the_current_folder_is_not_read() {
    let server = StdioServer::new();
    // Inside the project, where Node finds its loader, and git-ignored, where no linter looks.
    let ignored = PROJECT.dir.join(".data");
    fs::create_dir_all(&ignored).unwrap();
    let folder = tempfile::tempdir_in(ignored).unwrap();
    let list = json!({"mcpServers": {"demo": server.entry(json!(true))}});
    fs::write(folder.path().join("mcp.json"), list.to_string()).unwrap();
    let run =
        Scenario::agent(Protocol::Anthropic).current_dir(folder.path()).run(in_order([done()]));

    assert_eq!(run.status(), "ok");
    assert!(!server.pid_file().exists());
}
