//! The console in a real browser, against the real service.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::PROJECT;
use crate::audit::{assert_contains, assert_lacks, text};
use crate::browser::{ARROW_RIGHT, Browser};
use crate::service_client::Service;
use crate::support::model::{Latch, Reply, Request, Role, Server};
use crate::support::process::succeed;

const TOKEN: &str = "a-token-for-the-console";
const HOSTILE: &str = "</script><img src=x onerror=window.ran=1><script>window.ran=1</script>$&";
const ANSWER: &str = "Anything that arrives broken is refunded within 30 days [refunds.md]. \
    Shipping is refunded too [shipping.md]. A note for the support team has been saved.";

/// A team that reads two pages, and has its scribe write a note. Every text ends in `extra`.
fn help_desk(extra: &'static str) -> impl Fn(&Request) -> Reply + Send + Sync {
    let said = move |text: &str| format!("{text}{extra}");
    move |request| {
        let brief = |worker: &str, objective: &str, needs: &[usize]| json!({"worker": worker, "objective": said(objective), "output_format": "Text.", "needs": needs});
        let page =
            if request.opening().contains("shipping") { "shipping.md" } else { "refunds.md" };
        let is_scribe = request.tool_names().contains("write_note");
        let reply = match (request.role(), request.turn()) {
            (Role::Planner, _) if request.mentions("Thanks") => Reply::plan([]),
            (Role::Planner, _) => Reply::plan([
                brief("research", "Find the rule on refunds.", &[]),
                brief("research", "Find the rule on shipping.", &[]),
                brief("research", "Find the rule on refunds.", &[]),
                brief("scribe", "Save a note for the support team.", &[1, 2]),
            ]),
            (Role::Worker, 0) if is_scribe => Reply::call(
                "write_note",
                json!({"name": "refunds.md", "text": said("Refund within 30 days.")}),
            ),
            (Role::Worker, _) if is_scribe => Reply::report(&said("Saved."), &[]),
            (Role::Worker, 0) => Reply::call("search_files", json!({"query": "refund"}))
                .and_call("read_file", json!({"path": said("faq.md")})),
            (Role::Worker, 1) => Reply::call("read_file", json!({"path": page})),
            (Role::Worker, _) if page == "refunds.md" => {
                Reply::report(&said("30 days."), &[page, &said("faq.md")])
            }
            (Role::Worker, _) => Reply::report(&said("It is refunded too."), &[page]),
            _ if request.mentions("Thanks") => Reply::text(said("You are welcome.")),
            _ => Reply::text(said(ANSWER)),
        };
        reply.after(Duration::from_millis(100 + 70 * (request.index as u64 % 3)))
    }
}

fn serve(model: &Server, data: &Path, extra: &str, more: &[(&str, &str)]) -> Service {
    for page in ["refunds.md", "shipping.md"] {
        fs::write(data.join(page), format!("We refund it within 30 days.{extra}")).unwrap();
    }
    let settings = [
        ("AGENT_SANDBOX_MODE", "ask"),
        ("AGENT_DAY_LIMIT_USD", "2"),
        ("AGENT_WORKSPACE", data.to_str().unwrap()),
    ];
    Service::start(model, data, &[&settings, more].concat())
}

fn start_run(browser: &Browser, goal: &str, account: &str) {
    browser.type_in("#goal", goal);
    browser.type_in("#account", account);
    browser.click("#start button");
}

/// Has `show --html` write the run, and gives the file's URL.
fn saved_page(model: &Server, data: &Path, run_id: &str) -> String {
    let file = data.join("run.html");
    let mut show = Service::beside(PROJECT.program("agents"), model, data, &[]);
    succeed(show.args(["show", run_id, "--html"]).arg(&file));
    format!("file://{}", file.display())
}

#[test]
fn a_run_is_started_approved_watched_across_a_cut_and_followed_up() {
    let (rest_may_come, script) = (Arc::new(Latch::default()), help_desk(""));
    let latch = rest_may_come.clone();
    let model = Server::start(4, move |request| {
        let (reply, latch) = (script(request), latch.clone());
        if request.role() == Role::Synthesizer {
            reply.midway(move || latch.wait_for(1))
        } else {
            reply
        }
    });
    let data = tempdir().unwrap();
    let service = serve(&model, data.path(), "", &[("SERVICE_TOKEN", TOKEN)]);
    let (relay, browser) = (Relay::to(&service.url), Browser::start());

    browser.open(&format!("{}/console", relay.url));
    browser.type_in("#token", "wrong\n");
    browser.wait_for("#notice", "refused that token");
    browser.photograph("token");
    browser.type_in("#token", &format!("{TOKEN}\n"));
    browser.wait_for("#runs", "No runs yet.");
    browser.photograph("empty");

    start_run(&browser, "What is our refund policy? Save a note for the support team.", "acme");
    browser.wait_for(".approval", "Refund within 30 days.");
    assert!(!data.path().join("notes").exists());
    browser.photograph("paused");
    browser.click(".approve");
    browser.wait_for("#answer", "Anything that arrives");
    assert_eq!(browser.text("#run-status"), "running");
    assert_lacks(&browser.text("#meter"), " 0 reserved");
    assert!(data.path().join("notes/refunds.md").exists());
    browser.photograph("streaming");

    relay.cut();
    browser.wait_for("#notice", "cannot be reached");
    browser.photograph("cut");
    rest_may_come.arrive();
    relay.mend();
    browser.wait_for("#run-status", "partial");
    assert_eq!((browser.text("#answer"), browser.text("#notice")), (ANSWER.into(), String::new()));
    assert_eq!(
        browser.value("document.querySelectorAll('.bar.turn').length"),
        model.exchanges().len()
    );
    for trouble in ["a repeat of an earlier brief", "cited faq.md"] {
        assert_contains(&browser.text("#troubles"), trouble);
    }
    assert_contains(&browser.text("#citations"), "shipping.md");
    browser.wait_for("#spend", "left of $2.0000");

    browser.click(".bar.failed");
    browser.wait_for("#detail", "faq.md is missing");
    browser.photograph("done");
    browser.type_in("[data-key=plan]", ARROW_RIGHT);
    browser.wait_for("#detail", "Calls submit_plan");
    browser.set_screen(375, "dark");
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.photograph("phone");

    browser.type_in("#question", "Thanks!\n");
    browser.wait_for("#answer", "You are welcome.");
    assert!(model.exchanges().last().unwrap().request.mentions("Shipping is refunded too"));
    let urls = browser.value("[location.href, ...performance.getEntries().map((it) => it.name)]");
    assert_lacks(&urls.to_string(), TOKEN);
}

#[test]
fn hostile_text_stays_text_on_the_service_and_in_a_saved_page() {
    let (model, data) = (Server::start(4, help_desk(HOSTILE)), tempdir().unwrap());
    let (service, browser) = (serve(&model, data.path(), HOSTILE, &[]), Browser::start());
    let is_inert = || {
        for job in ["plan", "task-1", "task-3", "synthesis-1"] {
            browser.click(&format!("[data-key={job}]"));
            assert_contains(&browser.text("#detail"), HOSTILE);
        }
        for place in ["#run-goal", "#run-facts", "#answer", "#troubles"] {
            assert_contains(&browser.text(place), HOSTILE);
        }
        let traces =
            browser.value("[window.ran ?? 0, document.images.length, document.scripts.length]");
        assert_eq!((traces, browser.errors()), (json!([0, 0, 2]), Vec::new()));
    };

    browser.open(&format!("{}/console", service.url));
    start_run(&browser, &format!("{HOSTILE} \u{202e}"), HOSTILE);
    browser.wait_for(".approval", HOSTILE);
    assert_contains(&browser.text("#run-goal"), "\\u202e");
    browser.type_in(".approval input", HOSTILE);
    browser.click(".deny");
    browser.wait_for("#run-status", "partial");
    assert!(!data.path().join("notes").exists());
    browser.wait_for("#spend", HOSTILE);
    is_inert();

    let run_id = service.view("/runs")["runs"][0]["run_id"].clone();
    let saved = saved_page(&model, data.path(), text(&run_id));
    browser.open(&saved);
    is_inert();
    browser.photograph("saved");

    let framing = data.path().join("framing.html");
    fs::write(&framing, format!("<iframe src='{}/console'></iframe>", service.url)).unwrap();
    browser.open(&format!("file://{}", framing.display()));
    assert_contains(&browser.errors().concat(), "frame-ancestors");
}

#[test]
fn a_paused_run_is_cancelled_and_an_unknown_one_is_an_error() {
    let (model, data) = (Server::start(4, help_desk("")), tempdir().unwrap());
    let (service, browser) = (serve(&model, data.path(), "", &[]), Browser::start());
    browser.open(&format!("{}/console#no-such-run", service.url));
    browser.wait_for("#notice", "no run");
    start_run(&browser, "Refunds?", "");
    browser.wait_for("#run-status", "paused");
    browser.click("#cancel");
    browser.wait_for("#run-status", "cancelled");
    assert_eq!(browser.text("#pending"), "");
}

#[test]
fn a_run_of_two_thousand_events_is_drawn_whole() {
    const TURNS: usize = 50;
    const CALLS: usize = 38;
    let model = Server::start(4, |request| match request.index {
        TURNS => Reply::text("Done."),
        _ => (1..CALLS).fold(Reply::call("current_time", json!({})), |it, _| {
            it.and_call("current_time", json!({}))
        }),
    });
    let data = tempdir().unwrap();
    let limits = [("AGENT_MAX_TURNS", "100"), ("AGENT_MAX_TOTAL_TOKENS", "100000000")];
    let mut agent = Service::beside(PROJECT.program("agent"), &model, data.path(), &limits);
    let outcome: Value =
        serde_json::from_str(&succeed(agent.args(["run", "Time?", "--json"])).stdout).unwrap();

    let browser = Browser::start();
    browser.open(&saved_page(&model, data.path(), text(&outcome["run_id"])));
    assert_eq!(browser.value("document.querySelectorAll('.bar').length"), TURNS * (CALLS + 1) + 1);
    let painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))";
    println!("It was on the screen after {} ms.", browser.value(painted));
}

/// Stands between the browser and the service, so that a test can cut the line.
struct Relay {
    url: String,
    /// `None` while the line is cut.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    fn to(service: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let address = service.trim_start_matches("http://").to_owned();
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let kept = connections.clone();
        thread::spawn(move || {
            for browser in listener.incoming().flatten() {
                let mut kept = kept.lock().unwrap();
                let Some((kept, service)) = kept.as_mut().zip(TcpStream::connect(&address).ok())
                else {
                    continue;
                };
                for (from, to) in [(&browser, &service), (&service, &browser)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || {
                        _ = io::copy(&mut from, &mut to);
                        _ = to.shutdown(Shutdown::Both);
                    });
                }
                kept.push(browser);
            }
        });
        Self { url, connections }
    }

    fn cut(&self) {
        for connection in self.connections.lock().unwrap().take().unwrap() {
            _ = connection.shutdown(Shutdown::Both);
        }
    }

    fn mend(&self) {
        *self.connections.lock().unwrap() = Some(Vec::new());
    }
}
