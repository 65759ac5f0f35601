//! What the loop itself costs: one agent, one quick tool, and a server with no delay.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::PROJECTS;
use crate::common::{medians, milliseconds, table};
use crate::measure::{GOAL, Sample};
use crate::support::model::{Protocol, Reply};
use crate::support::process::{isolated, succeed, toolchain};
use crate::support::project::{Project, work_dir};

const CALLS: usize = 30;
const ROUNDS: usize = 7;

enum Contender {
    Ours(&'static Project),
    Peer { name: &'static str, script: &'static str },
}

impl Contender {
    fn name(&self) -> String {
        match self {
            Self::Ours(project) => format!("{:?}", project.stack),
            Self::Peer { name, .. } => (*name).to_owned(),
        }
    }

    fn command(&self, protocol: Protocol) -> Command {
        match self {
            Self::Ours(project) => {
                let mut command = project.program("agent");
                command
                    .args(["run", GOAL])
                    .env(project.setting("AGENT_PROVIDER"), protocol.provider())
                    .env(project.setting("AGENT_MAX_TURNS"), "100");
                command
            }
            Self::Peer { script, .. } => {
                let mut command = isolated(peers_python());
                // Bytecode is cached as usual, but not in the checkout.
                command
                    .env("PYTHONPYCACHEPREFIX", work_dir().join("peers-bytecode"))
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
        }
        contenders.extend(PROJECTS.iter().map(Contender::Ours));

        let rows = medians(&contenders, ROUNDS, |contender| {
            let sample =
                Sample::take(&mut contender.command(protocol), (CALLS + 1, "Done."), |request| {
                    if request.index < CALLS {
                        Reply::call("current_time", json!({}))
                    } else {
                        Reply::text("Done.")
                    }
                });
            let to_first_request = sample.exchanges[0].arrived - sample.started;
            [milliseconds(to_first_request), milliseconds(sample.time_per_call()), sample.megabytes]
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
