//! What the loop itself costs: one agent, one quick tool, and a server with no delay.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::PROJECTS;
use crate::common::{medians, milliseconds, table};
use crate::measure::{GOAL, Sample, time_per_call};
use crate::support::model::{Protocol, Reply};
use crate::support::process::{isolated, succeed, toolchain};
use crate::support::project::{Project, work_dir};

const CALLS: usize = 30;
const LONG_RUN: usize = 300;
const ROUNDS: usize = 7;

enum Contender {
    Ours { project: &'static Project, on_disk: bool },
    Peer { name: &'static str, script: &'static str },
}

impl Contender {
    fn name(&self) -> String {
        match self {
            Self::Ours { project, on_disk: true } => format!("{:?}, on disk", project.stack),
            Self::Ours { project, .. } => format!("{:?}, in memory", project.stack),
            Self::Peer { name, .. } => (*name).to_owned(),
        }
    }

    fn sample(&self, protocol: Protocol, calls: usize) -> Sample {
        let folder = tempfile::tempdir_in(work_dir()).unwrap();
        let mut command = self.command(protocol, &folder.path().join("runs.sqlite3"));
        Sample::take(&mut command, (calls + 1, "Done."), move |request| {
            match request.index < calls {
                true => Reply::call("current_time", json!({})),
                false => Reply::text("Done."),
            }
        })
    }

    /// `store` is a file that does not exist yet.
    fn command(&self, protocol: Protocol, store: &Path) -> Command {
        match self {
            Self::Ours { project, on_disk } => {
                let store = if *on_disk { store } else { Path::new("memory") };
                let mut command = project.program("agent");
                command
                    .args(["run", GOAL])
                    .env(project.setting("AGENT_PROVIDER"), protocol.provider())
                    .env(project.setting("AGENT_STORE"), store)
                    .env(project.setting("AGENT_MAX_TOTAL_TOKENS"), "100000000")
                    .env(project.setting("AGENT_MAX_TURNS"), "1000");
                command
            }
            Self::Peer { script, .. } => {
                let mut command = isolated(peers_python());
                // Bytecode is cached as usual, but not in the checkout.
                command
                    .env("PYTHONPYCACHEPREFIX", work_dir().join("peers-bytecode"))
                    .env("STORE", store)
                    .env("LANGSMITH_TRACING", "false")
                    .arg(peers_dir().join(script))
                    .args([protocol.provider(), GOAL]);
                command
            }
        }
    }
}

fn peers_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/runtimes/peers")
}

fn peers_python() -> PathBuf {
    work_dir().join("peers/bin/python")
}

fn install_peers() {
    succeed(toolchain("uv").args(["venv", "--allow-existing"]).arg(work_dir().join("peers")));
    let mut install = toolchain("uv");
    install.args(["pip", "install", "--python"]).arg(peers_python());
    succeed(install.arg("-r").arg(peers_dir().join("requirements.txt")));
}

pub fn report() {
    install_peers();
    for protocol in [Protocol::Anthropic, Protocol::OpenAi] {
        let mut contenders =
            vec![Contender::Peer { name: "pydantic-ai", script: "with_pydantic_ai.py" }];
        if protocol == Protocol::OpenAi {
            contenders.push(Contender::Peer {
                name: "OpenAI Agents SDK",
                script: "with_openai_agents.py",
            });
            contenders
                .push(Contender::Peer { name: "LangGraph, on disk", script: "with_langgraph.py" });
        }
        for on_disk in [false, true] {
            contenders.extend(PROJECTS.iter().map(|project| Contender::Ours { project, on_disk }));
        }

        let rows = medians(&contenders, ROUNDS, |contender| {
            let sample = contender.sample(protocol, CALLS);
            let to_first_request = sample.exchanges[0].arrived - sample.started;
            [
                milliseconds(to_first_request),
                milliseconds(time_per_call(&sample.exchanges)),
                sample.megabytes,
            ]
        });

        table(
            &format!(
                "{CALLS} tool calls on the {} protocol, medians of {ROUNDS} runs:",
                protocol.provider()
            ),
            &[
                "runtime",
                "to first request",
                "of pydantic-ai",
                "per call",
                "of pydantic-ai",
                "peak memory",
            ],
        );
        let [base_start, base_call, _] = rows[0];
        for (contender, [start, call, megabytes]) in contenders.iter().zip(rows) {
            let (name, start_ratio, call_ratio) =
                (contender.name(), start / base_start, call / base_call);
            println!(
                "| {name} | {start:.0} ms | {start_ratio:.3} | {call:.2} ms | {call_ratio:.3} | {megabytes:.0} MB |"
            );
        }
    }
}

/// What a call costs early and late in one long run. Each request holds all that came before it.
pub fn report_growth() {
    let contenders =
        Vec::from_iter(PROJECTS.iter().map(|project| Contender::Ours { project, on_disk: true }));
    let rows = medians(&contenders, 3, |contender| {
        let exchanges = contender.sample(Protocol::OpenAi, LONG_RUN).exchanges;
        [&exchanges[..=CALLS], &exchanges[LONG_RUN - CALLS..]]
            .map(|part| milliseconds(time_per_call(part)))
    });
    table(
        &format!("Per call in a run of {LONG_RUN}, medians of 3 runs:"),
        &["runtime", "the first calls", "the last"],
    );
    for (contender, [early, late]) in contenders.iter().zip(rows) {
        println!("| {} | {early:.2} ms | {late:.2} ms |", contender.name());
    }
}
