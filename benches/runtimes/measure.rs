//! One timed run as the model server sees it.

use std::fs;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::support::model::{Exchange, Reply, Request, Server};
use crate::support::process::{RUN_DEADLINE, Running, use_model_server};

pub const GOAL: &str = "Do the work.";

pub struct Sample {
    pub started: Instant,
    pub ended: Instant,
    pub exchanges: Vec<Exchange>,
    /// The peak of the process and its children, as it stood at the last request.
    pub megabytes: f64,
}

impl Sample {
    /// Runs `command`, which must make `requests` requests and print `answer`.
    pub fn take(
        command: &mut Command,
        (requests, answer): (usize, &str),
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let (pid, peak) = (Arc::new(OnceLock::<String>::new()), Arc::new(OnceLock::new()));
        let (its_pid, its_peak) = (Arc::clone(&pid), Arc::clone(&peak));
        let server = Server::start(4, move |request| {
            if request.index + 1 == requests {
                its_peak.get_or_init(|| peak_kilobytes(its_pid.wait()));
            }
            script(request)
        });
        use_model_server(command, &server.url());
        let mut process = Running::start(command);
        pid.get_or_init(|| process.pid.to_string());
        let finished = process.wait(RUN_DEADLINE);

        let exchanges = server.exchanges();
        let did = (finished.code, exchanges.len(), finished.stdout.trim());
        assert_eq!(did, (Some(0), requests, answer), "{finished}");
        Self {
            started: process.started,
            ended: process.started + finished.elapsed,
            exchanges,
            megabytes: peak.wait() / 1024.0,
        }
    }
}

/// The mean time from a reply to the next request, which leaves out the server's own work.
pub fn time_per_call(exchanges: &[Exchange]) -> Duration {
    let pairs = exchanges.windows(2);
    let count = pairs.len() as u32;
    pairs.map(|pair| pair[1].arrived - pair[0].answered.unwrap()).sum::<Duration>() / count
}

fn peak_kilobytes(pid: &str) -> f64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = read("status");
    let own = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    let children = read(&format!("task/{pid}/children"));
    let children = children.split_whitespace().map(peak_kilobytes);
    own.unwrap_or(f64::NAN) + children.sum::<f64>()
}
