//! Starts the generated service and talks to it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::PROJECT;
use crate::audit::text;
use crate::support::model::Server;
use crate::support::process::{RUN_DEADLINE, Running, eventually, use_model_server};

pub const JSON: (&str, &str) = ("content-type", "application/json");

/// Names without the project's prefix, and their values.
pub type Settings<'a> = &'a [(&'a str, &'a str)];

/// The store of a service that was given the folder `data`.
pub fn store_in(data: &Path) -> PathBuf {
    data.join("new-folder/runs.sqlite3")
}

/// One server-sent event. Its name may be empty. A keep-alive has no data.
#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub name: String,
    pub id: Option<u64>,
    pub data: Value,
}

pub struct Service {
    pub process: Running,
    pub url: String,
    agent: Agent,
}

impl Service {
    /// The command for a service on a free port, with its database in `data`. It works on its runs
    /// itself, unless `settings` name another carrier.
    pub fn command(model: &Server, data: &Path, settings: Settings) -> Command {
        Self::beside(PROJECT.service(), model, data, settings)
    }

    /// Gives another of the project's programs the same settings.
    pub fn beside(
        mut command: Command,
        model: &Server,
        data: &Path,
        settings: Settings,
    ) -> Command {
        use_model_server(&mut command, &model.url());
        command
            .env(PROJECT.setting("PORT"), "0")
            .env(PROJECT.setting("SERVICE_DATABASE"), store_in(data))
            .env(PROJECT.setting("SERVICE_CARRIER"), "service")
            .envs(settings.iter().map(|(name, value)| (PROJECT.setting(name), value)));
        command
    }

    pub fn start(model: &Server, data: &Path, settings: Settings) -> Self {
        Self::start_as(&mut Self::command(model, data, settings))
    }

    pub fn start_as(command: &mut Command) -> Self {
        let mut process = Running::start(command);
        let url = process.announced("listening on ");
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections(0)
            .timeout_global(Some(RUN_DEADLINE));
        Self { process, url, agent: config.build().into() }
    }

    pub fn open(&self, route: &str, headers: &[(&str, &str)], body: &str) -> Response<Body> {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = match method {
            "POST" => self.agent.run(request.body(body).unwrap()),
            _ => self.agent.run(request.body(()).unwrap()),
        };
        response.unwrap_or_else(|error| panic!("{route}: {error}"))
    }

    /// Sends `route`, such as `GET /health`. Every answer is JSON, and every error says why.
    pub fn send(&self, route: &str, headers: &[(&str, &str)], body: &str) -> (u16, Value) {
        let mut response = self.open(route, headers, body);
        let (status, body) =
            (response.status().as_u16(), response.body_mut().read_to_string().unwrap());
        let body: Value =
            serde_json::from_str(&body).unwrap_or_else(|_| panic!("{route}: {status} {body}"));
        assert!(status < 400 || body["error"].is_string(), "{route}: {status} {body}");
        (status, body)
    }

    /// The id of the new run, or `None` if the queue is full.
    pub fn try_submit(&self, goal: &str) -> Option<String> {
        match self.send("POST /runs", &[JSON], &json!({"goal": goal}).to_string()) {
            (202, body) => Some(text(&body["run_id"]).to_owned()),
            (429, _) => None,
            other => panic!("POST /runs: {other:?}"),
        }
    }

    pub fn submit(&self, goal: &str) -> String {
        self.try_submit(goal).expect("room in the queue")
    }

    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.send(&format!("POST {path}"), &[JSON], &body.to_string())
    }

    /// The answer to a GET that must succeed.
    #[track_caller]
    pub fn view(&self, path: &str) -> Value {
        let (status, answer) = self.send(&format!("GET {path}"), &[], "");
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    pub fn get(&self, id: &str) -> Value {
        let (status, run) = self.send(&format!("GET /runs/{id}"), &[], "");
        assert_eq!((status, &run["run_id"]), (200, &json!(id)), "{run}");
        run
    }

    pub fn cancel(&self, id: &str) -> u16 {
        self.send(&format!("DELETE /runs/{id}"), &[], "").0
    }

    /// Waits until the run ends or pauses.
    pub fn outcome(&self, id: &str) -> Value {
        let has_ended = |run: &Value| !["queued", "running"].contains(&text(&run["status"]));
        eventually("the end of a run", || Some(self.get(id)).filter(has_ended))
    }

    /// The run's stored events and its outcome, as they come.
    pub fn events(&self, id: &str) -> impl Iterator<Item = Event> + use<> {
        let events = self.stream(&format!("/runs/{id}/events"), &[]);
        events.filter(|event| event.id.is_some())
    }

    /// All that a stream sends, live text and keep-alives too.
    pub fn stream(
        &self,
        path: &str,
        headers: &[(&str, &str)],
    ) -> impl Iterator<Item = Event> + use<> {
        let response = self.open(&format!("GET {path}"), headers, "");
        assert_eq!(response.body().mime_type(), Some("text/event-stream"));
        let mut lines = BufReader::new(response.into_body().into_reader()).lines();
        std::iter::from_fn(move || {
            let mut event = Event::default();
            loop {
                match lines.next()?.unwrap().split_once(':') {
                    Some(("event", value)) => event.name = value.trim().to_owned(),
                    Some(("id", value)) => event.id = Some(value.trim().parse().unwrap()),
                    Some(("data", value)) => event.data = serde_json::from_str(value).unwrap(),
                    Some(_) => {}
                    None => return Some(event),
                }
            }
        })
    }
}
