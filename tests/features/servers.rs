//! Real Temporal and PostgreSQL servers, each on a loopback port of its own.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::support::process::{RUN_DEADLINE, Running, eventually, isolated, run, succeed};

pub const PASSWORD: &str = "pass-word-9c41";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Below the ports that the system hands out, so that it stays free while its server is down.
fn free_port() -> u16 {
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).find(is_free).unwrap()
}

pub struct Temporal {
    pub address: String,
    port: u16,
    process: Option<Running>,
    data: TempDir,
}

impl Temporal {
    pub fn stopped() -> Self {
        let port = free_port();
        Self { address: format!("127.0.0.1:{port}"), port, process: None, data: tempdir().unwrap() }
    }

    pub fn started() -> Self {
        let mut temporal = Self::stopped();
        temporal.start();
        temporal
    }

    pub fn start(&mut self) {
        let mut process = Running::start(
            isolated("temporal")
                .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1"])
                .args(["--port", &self.port.to_string(), "--db-filename"])
                .arg(self.data.path().join("history.db")),
        );
        eventually("Temporal to start", || {
            assert!(!process.has_ended(), "Temporal stopped");
            (run(&mut self.workflow(&["count"])).code == Some(0)).then_some(())
        });
        self.process = Some(process);
    }

    /// `temporal workflow ARGS`.
    pub fn workflow(&self, args: &[&str]) -> Command {
        let mut command = isolated("temporal");
        command.arg("workflow").args(args).args(["--address", &self.address]);
        command
    }

    /// Waits for the run's workflow to end, and gives its result.
    pub fn result(&self, id: &str) -> Value {
        let mut command = self.workflow(&["result", "--workflow-id", id, "--output", "json"]);
        let finished = Running::start(&mut command).wait(RUN_DEADLINE);
        let ending: Value =
            serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished}"));
        ending["result"].clone()
    }

    /// Whether the server has stored `text`. It keeps payloads as they came, unencoded.
    pub fn has_stored(&self, text: &str) -> bool {
        let files = fs::read_dir(self.data.path()).unwrap();
        let mut contents = files.filter_map(|entry| fs::read(entry.ok()?.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

/// Its certificate is for `localhost`, and `ca.pem` has signed it.
pub struct Postgres {
    pub port: u16,
    process: Option<Running>,
    folder: TempDir,
    is_root: bool,
}

impl Postgres {
    pub fn started() -> Self {
        let folder = tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut server = Self { port: free_port(), process: None, folder, is_root };
        fs::write(server.file("password"), PASSWORD).unwrap();
        fs::set_permissions(server.file("password"), Permissions::from_mode(0o644)).unwrap();
        let init = "initdb -D data -U app --pwfile password -A scram-sha-256 --no-sync";
        let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let for_localhost = "-subj /CN=localhost -addext subjectAltName=DNS:localhost \
            -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
        for line in [
            init.to_owned(),
            format!("{certify} -subj /CN=issuer -keyout ca.key -out ca.pem"),
            format!("{certify} -subj /CN=stranger -keyout stranger.key -out stranger.pem"),
            format!("{certify} {for_localhost} -keyout data/server.key -out data/server.crt"),
        ] {
            succeed(&mut server.as_its_user(&line));
        }
        server.start("on");
        server
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self) -> String {
        format!("postgres://app:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    /// `ssl` is `on` or `off`.
    pub fn start(&mut self, ssl: &str) {
        let line = format!(
            "postgres -D data -h 127.0.0.1 -p {} -c unix_socket_directories= -c ssl={ssl} \
             -c log_connections=on",
            self.port
        );
        let mut process = Running::start(&mut self.as_its_user(&line));
        process.announced("ready to accept connections");
        self.process = Some(process);
    }

    /// As in a crash: no transaction gets to end.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal(Signal::SIGQUIT);
            process.wait(RUN_DEADLINE);
        }
    }

    pub fn log(&self) -> String {
        self.process.as_ref().unwrap().stderr()
    }

    pub fn psql(&self, sql: &str) -> Command {
        let mut command = isolated("psql");
        command.args([&self.url(), "--no-psqlrc", "--no-align", "--tuples-only", "-c", sql]);
        command
    }

    /// One line for each row.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        succeed(&mut self.psql(sql)).stdout.lines().map(str::to_owned).collect()
    }

    fn as_its_user(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = isolated(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    /// Its children are in groups of their own, so it has to end them itself.
    fn drop(&mut self) {
        self.stop();
    }
}
