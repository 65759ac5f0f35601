//! The questions, through a real pseudo-terminal.

use std::time::Duration;

use expectrl::process::unix::WaitStatus;
use expectrl::session::OsSession;
use expectrl::{Eof, Expect, Session};

use crate::sandbox::{BINARY, Sandbox, new_app};

const DOWN: &str = "\x1b[B";

struct Terminal(OsSession);

impl Terminal {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        let mut command = std::process::Command::new(BINARY);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(sandbox.path(""))
            .env("TERM", "xterm");
        let mut session = Session::spawn(command).unwrap();
        session.set_expect_timeout(Some(Duration::from_secs(60)));
        Self(session)
    }

    #[track_caller]
    fn answer(&mut self, question: &str, keys: &str) -> &mut Self {
        self.0.expect(question).unwrap_or_else(|cause| panic!("no {question:?}: {cause}"));
        self.0.send(keys).unwrap();
        self
    }

    /// The exit status, and the last of the screen.
    fn end(&mut self) -> (i32, String) {
        let rest = self.0.expect(Eof).unwrap();
        let WaitStatus::Exited(_, code) = self.0.get_process().wait().unwrap() else {
            panic!("killed")
        };
        (code, String::from_utf8_lossy(rest.as_bytes()).into_owned())
    }
}

#[test]
fn the_main_job_is_asked_step_by_step() {
    let sandbox = Sandbox::empty();
    let (code, screen) = Terminal::start(&sandbox, "new --no-git")
        .answer("Project name [my-app]", "Night Shift\r")
        .answer("typescript", "\r")
        .answer("none", &format!("{DOWN}\r"))
        .answer("several times the tokens", "")
        .answer("Go on with multi-agent?", "y\r")
        .answer("temporal", "\r")
        .answer("Show the advanced questions?", "y\r")
        .answer("(description)", "\r")
        .answer("Chat Completions", "\r")
        .answer("(model)", "claude-opus-5-6\r")
        .answer("(agentRole) [agent]", "\r")
        .answer("(maxTurns) [12]", "\r")
        .answer("(maxTotalTokens)", "\r")
        .answer("(maxOutputTokens)", "\r")
        .answer("(toolTimeoutSeconds)", "\r")
        .answer("Run the call", "\r")
        .answer("Briefs past this number", "")
        .answer("(fanOutCap) [5]", "0\r")
        .answer("from 1 to 100", "7\r")
        .answer("(runTokenBudget) [375000]", "420_000\r")
        .answer("(workerName) [research]", "type\r")
        .answer("`type-worker` would do", "")
        .answer("(workers)", "scout\r")
        .end();
    assert_eq!(code, 0, "{screen}");
    assert!(screen.contains("cd night-shift") && screen.contains("--offline"), "{screen}");
    let config = sandbox.read("night-shift/src/agents/config.rs");
    assert!(config.contains("420_000") && config.contains('7'), "{config}");
    assert!(sandbox.has("night-shift/src/agents/workers/scout"));
    assert!(sandbox.read("night-shift/src/agent/config.rs").contains("claude-opus-5-6"));
    assert!(!sandbox.has("night-shift/src/agent/console"));
}

#[test]
fn a_service_is_offered_the_console_and_needs_no_advanced_answer() {
    let sandbox = Sandbox::empty();
    let (code, screen) = Terminal::start(&sandbox, "new app --base rust-axum --arch multi-agent")
        .answer("Go on with multi-agent?", "y\r")
        .answer("temporal", "\r")
        .answer("Show the advanced questions?", "\r")
        .answer("Chat Completions", "\r")
        .answer("(model)", "\r")
        .answer("(fanOutCap)", "\r")
        .answer("(runTokenBudget)", "\r")
        .end();
    assert_eq!(code, 0, "{screen}");
    assert!(sandbox.has("app/src/agent/console/page.html") && !sandbox.has("app/mcp.json"));
}

#[test]
fn declining_a_caution_goes_back() {
    let sandbox = Sandbox::empty();
    let (code, _) =
        Terminal::start(&sandbox, "new app --stack rust --arch multi-agent --set description=")
            .answer("Go on with multi-agent?", "n\r")
            .answer("none", &format!("{DOWN}{DOWN}\r"))
            .end();
    assert_eq!(code, 0);
    assert!(sandbox.has("app/Cargo.toml") && !sandbox.has("app/src/agents"));
}

#[test]
fn ctrl_c_leaves_nothing_and_shows_the_cursor_again() {
    for (line, question) in [("new app", "typescript"), ("new", "Project name")] {
        let sandbox = Sandbox::empty();
        let mut terminal = Terminal::start(&sandbox, line);
        let (code, screen) = terminal.answer(question, "\x03").end();
        assert_eq!(code, 130);
        assert!(screen.contains("\x1b[?25h"), "{screen:?}");
        assert!(sandbox.files("").is_empty());
    }
}

#[test]
fn yes_asks_nothing() {
    let sandbox = Sandbox::empty();
    assert_eq!(Terminal::start(&sandbox, "new --yes --arch multi-agent --no-git").end().0, 0);
    assert!(sandbox.has("my-app/src/agents"));
}

#[test]
fn a_hook_needs_a_yes_of_its_own() {
    for (keys, runs) in [("y\r", true), ("\r", false)] {
        let sandbox = Sandbox::new();
        sandbox.feature("hook", "postApply: [{ run: touch ran, optional: true }]", &[("a", "")]);
        let mut terminal = Terminal::start(&sandbox, &new_app("--with hook"));
        assert_eq!(terminal.answer("hook runs: touch ran", "").answer("Trust", keys).end().0, 0);
        assert_eq!(sandbox.has("app/ran"), runs);
    }
}

#[test]
fn a_file_saved_during_a_prompt_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.new_app("");
    let yaml = "files: [{ from: files, onConflict: append }]\npostApply: [{ run: 'true' }]";
    sandbox.feature("hook", yaml, &[("README.md", "more\n")]);
    let mut terminal = Terminal::start(&sandbox, "-C app add hook");
    terminal.answer("Trust", "");
    sandbox.write("app/README.md", "saved just now\n");
    let (code, screen) = terminal.answer("[y/N]", "y\r").end();
    assert_eq!(code, 2, "{screen}");
    assert_eq!(sandbox.read("app/README.md"), "saved just now\n");
}

#[test]
fn a_bad_name_is_asked_again_as_soon_as_the_stack_is_known() {
    let sandbox = Sandbox::empty();
    let (code, screen) = Terminal::start(&sandbox, "new --no-git --set description=")
        .answer("Project name", "match\r")
        .answer("typescript", "\r")
        .answer("is a keyword in Rust", "")
        .answer("Project name", "matcher\r")
        .answer("none", &format!("{DOWN}{DOWN}\r"))
        .answer("Created", "")
        .end();
    assert_eq!(code, 0, "{screen}");
    assert!(sandbox.has("matcher/Cargo.toml"));
}

#[test]
fn advanced_questions_are_asked_only_on_request_and_a_secret_is_not_shown() {
    let variables = "variables:
  - { name: port, default: '80', advanced: true, prompt: 'Port of {{ solutionName }}' }
  - { name: token, secret: true }";
    for (wanted, port) in [(false, "80"), (true, "81")] {
        let sandbox = Sandbox::new();
        sandbox.feature("ask", variables, &[("out", "{{ port }} {{ token }}")]);
        let mut terminal = Terminal::start(&sandbox, &new_app("--with ask"));
        terminal.answer("advanced questions", if wanted { "y\r" } else { "\r" });
        if wanted {
            terminal.answer("Port of app", "81\r");
        }
        terminal.answer("token: ", "");
        // What is typed before the echo is off gets thrown away.
        std::thread::sleep(Duration::from_millis(500));
        terminal.0.send("hunter2\r").unwrap();
        let (code, screen) = terminal.end();
        assert!(code == 0 && !screen.contains("hunter2"), "{screen}");
        assert_eq!(sandbox.read("app/out"), format!("{port} hunter2"));
    }
}

#[test]
fn a_slow_fleet_shows_its_progress_and_wipes_it() {
    let sandbox = Sandbox::new();
    sandbox.new_app("");
    let waits =
        "migrations: [{ id: slow, run: \"sh -c 'until test -e ../go; do sleep 0.05; done'\" }]";
    sandbox.edit("bp/plain/blueprint.yaml", "base\n", &format!("base\n{waits}"));
    let mut terminal = Terminal::start(&sandbox, "update --recursive --trust");
    terminal.answer("s] 0 of 1 projects done", "");
    sandbox.write("go", "");
    let (code, screen) = terminal.end();
    let after_wipe = screen.rsplit("\x1b[2K").next().unwrap();
    assert!(code == 0 && after_wipe.contains("1 updated"), "{screen:?}");
    assert!(after_wipe != screen && !after_wipe.contains("projects done"), "{screen:?}");
}

#[test]
fn a_copier_template_asks_its_own_questions() {
    let sandbox = Sandbox::empty();
    let settings = "_message_before_copy: Welcome
name: {help: What is it called?, type: str, validator: '{% if name != name.lower() %}lower case only{% endif %}'}
size: {type: int, choices: {Small: 1, Large: 2}, default: 2}
docs: {type: bool, default: true}
theme: {default: dark, when: '{{ docs }}'}
extras: {type: str, multiselect: true, choices: [a, b], default: [b]}";
    sandbox.write("template/copier.yml", settings);
    sandbox.write("template/out.jinja", "{{ [name, size, docs, theme, extras] }}");
    let (code, screen) = Terminal::start(&sandbox, "new app --from template --no-git")
        .answer("Welcome", "")
        .answer("What is it called? (name)", "Shop\r")
        .answer("lower case only", "shop\r")
        .answer("Large", "\r")
        .answer("docs", "n\r")
        .answer("space ticks", " \r")
        .end();
    assert_eq!(code, 0, "{screen}");
    assert_eq!(sandbox.read("app/out"), "['shop', 2, False, 'dark', ['a', 'b']]");
}

#[test]
fn a_cookiecutter_template_asks_its_own_questions_and_names_its_folder() {
    let sandbox = Sandbox::empty();
    let settings = r#"{"name": "app", "slug": "{{ cookiecutter.name | lower }}", "kind": ["cli", "api"],
        "__prompts__": {"name": "[bold]Its name[/]", "kind": {"__prompt__": "Which?", "api": "A service"}}}"#;
    sandbox.write("template/cookiecutter.json", settings);
    sandbox.write("template/{{cookiecutter.slug}}/out", "{{ cookiecutter.kind }}");
    let (code, screen) = Terminal::start(&sandbox, "new --from template --no-git")
        .answer("Its name (name) [app]", "Shop\r")
        .answer("slug [shop]", "\r")
        .answer("A service", &format!("{DOWN}\r"))
        .end();
    assert_eq!(code, 0, "{screen}");
    assert_eq!(sandbox.read("shop/out"), "api");
}
