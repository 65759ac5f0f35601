//! Child processes with an environment that cannot reach a hosted model, and a deadline.

use std::ffi::OsStr;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{env, fmt, fs, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

pub const DUMMY_KEY: &str = "dummy-key-for-tests-7f3a91";

/// Long enough for a busy machine: only a hang should reach it.
pub const RUN_DEADLINE: Duration = Duration::from_secs(180);
const BUILD_DEADLINE: Duration = Duration::from_secs(3600);

const TELEMETRY_OFF: [(&str, &str); 3] = [
    ("DO_NOT_TRACK", "1"),
    ("TEMPORAL_VERSION_CHECK_DISABLED", "1"),
    ("npm_config_update_notifier", "false"),
];

/// A loopback server that hangs up on everyone: the model of commands that should need none.
static NO_MODEL: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    url
});

/// A loopback port that refuses connections, and that nothing else can take meanwhile.
pub struct ClosedPort {
    pub address: SocketAddr,
    /// The port is the client's end of this connection.
    _held: (TcpListener, TcpStream),
}

impl ClosedPort {
    pub fn reserve() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self { address: client.local_addr().unwrap(), _held: (listener, client) }
    }
}

/// A generated program. It inherits only what is needed to find its interpreter.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    inheriting(program, |name| ["PATH", "HOME", "TMPDIR"].contains(&name))
}

/// A compiler or package manager. It keeps the user's registry, proxy and certificate settings.
pub fn toolchain(program: impl AsRef<OsStr>) -> Command {
    const DROPPED: [&str; 5] =
        ["ANTHROPIC_", "OPENAI_", "TEMPORAL_", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE"];
    inheriting(program, |name| !DROPPED.iter().any(|prefix| name.starts_with(prefix)))
}

fn inheriting(program: impl AsRef<OsStr>, keep: impl Fn(&str) -> bool) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&keep)))
        .envs(TELEMETRY_OFF)
        .env("LANG", "C.UTF-8")
        .env("ANTHROPIC_API_KEY", DUMMY_KEY)
        .env("OPENAI_API_KEY", DUMMY_KEY);
    use_model_server(&mut command, &NO_MODEL);
    command
}

/// Points every protocol at the server at `url`.
pub fn use_model_server(command: &mut Command, url: &str) {
    command.env("ANTHROPIC_BASE_URL", url).env("OPENAI_BASE_URL", format!("{url}/v1"));
}

/// Runs a command to its end, whatever its exit status.
pub fn run(command: &mut Command) -> Finished {
    Running::start(command).wait(BUILD_DEADLINE)
}

/// Runs a command that must exit 0.
#[track_caller]
pub fn succeed(command: &mut Command) -> Finished {
    let finished = run(command);
    assert_eq!(finished.code, Some(0), "{finished}");
    finished
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(started.elapsed() < RUN_DEADLINE, "never happened: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A child in a process group of its own, which is killed if the test ends first.
pub struct Running {
    pub pid: Pid,
    pub started: Instant,
    name: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    exit: Mutex<mpsc::Receiver<(ExitStatus, Instant)>>,
    ended: Option<(ExitStatus, Instant)>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, [None, None, None])
    }

    /// Like `start`, but stdin, stdout and stderr may be others, such as a terminal.
    pub fn start_with(command: &mut Command, [input, output, errors]: [Option<Stdio>; 3]) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = words.map(|word| format!("{:.80}", word.to_string_lossy()));
        let name = words.collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let started = Instant::now();
        let mut child = command
            .stdin(input.unwrap_or_else(Stdio::null))
            .stdout(output.unwrap_or_else(|| stdout.reopen().unwrap().into()))
            .stderr(errors.unwrap_or_else(|| stderr.reopen().unwrap().into()))
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start `{name}`; is it installed? {error}"));
        let pid = Pid::from_raw(child.id().try_into().unwrap());
        let (sender, exit) = mpsc::channel();
        thread::spawn(move || sender.send((child.wait().unwrap(), Instant::now())));
        Self { pid, started, name, stdout, stderr, exit: Mutex::new(exit), ended: None }
    }

    /// Signals the process alone, as a supervisor does.
    pub fn signal(&self, signal: Signal) {
        kill(self.pid, signal).unwrap();
    }

    /// Signals the process and its children, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        killpg(self.pid, signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.end_within(Duration::ZERO).is_some()
    }

    fn end_within(&mut self, time: Duration) -> Option<(ExitStatus, Instant)> {
        let exit = self.exit.get_mut().unwrap();
        self.ended = self.ended.or_else(|| exit.recv_timeout(time).ok());
        self.ended
    }

    pub fn stderr(&self) -> String {
        text_of(&self.stderr)
    }

    /// Waits for a line of stderr that holds `marker`, and returns the rest of that line.
    #[track_caller]
    pub fn announced(&mut self, marker: &str) -> String {
        eventually(marker, || {
            assert!(!self.has_ended(), "it ended without saying `{marker}`");
            let stderr = self.stderr();
            let (rest, _) = stderr.split_once(marker)?.1.split_once('\n')?;
            Some(rest.trim().to_owned())
        })
    }

    #[track_caller]
    pub fn wait(&mut self, deadline: Duration) -> Finished {
        let Some((status, at)) = self.end_within(deadline) else {
            panic!("`{}` still runs after {deadline:?}", self.name);
        };
        Finished {
            name: self.name.clone(),
            code: status.code(),
            stdout: text_of(&self.stdout),
            stderr: self.stderr(),
            elapsed: at - self.started,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- stderr of `{}`\n{:.4000}", self.name, self.stderr());
        }
        if !self.has_ended() && killpg(self.pid, Signal::SIGKILL).is_ok() {
            self.end_within(RUN_DEADLINE);
        }
    }
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

pub struct Finished {
    name: String,
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "`{}` exited with {:?}", self.name, self.code)?;
        writeln!(f, "--- stdout\n{:.12000}", self.stdout)?;
        write!(f, "--- stderr\n{:.12000}", self.stderr)
    }
}
