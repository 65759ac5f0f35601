//! Headless Chromium, driven through ChromeDriver.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

use crate::support::process::{Running, eventually, isolated, succeed};

/// Keeps the browser from calling home.
const FLAGS: [&str; 8] = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];
pub const ARROW_RIGHT: &str = "\u{e014}";

pub struct Browser {
    session: String,
    agent: Agent,
    _driver: Running,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let mut driver = isolated("sh");
        let mut driver = Running::start(driver.args(["-c", "exec chromedriver --port=0 >&2"]));
        let port = driver.announced("started successfully on port ");
        let profile = tempfile::tempdir().unwrap();
        let mut flags = FLAGS.map(str::to_owned).to_vec();
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        // Chromium does not start as root with its sandbox on.
        if succeed(Command::new("id").arg("-u")).stdout.trim() == "0" {
            flags.push("--no-sandbox".to_owned());
        }
        let agent = Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let session = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let mut browser = Self { session, agent, _driver: driver, _profile: profile };
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.set_screen(1280, "light");
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn set_screen(&self, width: u64, scheme: &str) {
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// The value of a JavaScript expression in the page.
    pub fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The visible text of the first element that `selector` finds.
    pub fn text(&self, selector: &str) -> String {
        let found = format!("[document.querySelector({})]", json!(selector));
        let text = self.value(&format!("{found}.find((it) => it?.checkVisibility())?.innerText"));
        text.as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str, text: &str) {
        eventually(&format!("{text:?} in {selector}"), || {
            self.text(selector).contains(text).then_some(())
        });
    }

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    pub fn type_in(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({"text": text}));
    }

    /// What the page has logged as an error since the last call.
    pub fn errors(&self) -> Vec<String> {
        let entries = self.post("/se/log", json!({"type": "browser"}));
        let errors = entries.as_array().unwrap().iter().filter(|it| it["level"] == "SEVERE");
        errors.map(|it| it["message"].to_string()).collect()
    }

    /// Saves a picture for a person to look at, if `GROUNDPLAN_SCREENSHOTS` names a folder.
    pub fn photograph(&self, name: &str) {
        if let Some(folder) = env::var_os("GROUNDPLAN_SCREENSHOTS") {
            let picture =
                self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true}));
            let encoded = tempfile::NamedTempFile::new().unwrap();
            fs::write(&encoded, picture["data"].as_str().unwrap()).unwrap();
            let png = Command::new("base64").arg("--decode").arg(encoded.path()).output().unwrap();
            fs::write(Path::new(&folder).join(format!("{name}.png")), png.stdout).unwrap();
        }
    }

    /// Tries until the element is there, as the page may draw it anew at any time.
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(&format!("{action} on {selector}"), || {
            let found = self
                .try_post("/element", &json!({"using": "css selector", "value": selector}))
                .ok()?;
            let id = found.as_object()?.values().next()?.as_str()?;
            self.try_post(&format!("/element/{id}/{action}"), &body).ok()
        });
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, &body).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn try_post(&self, path: &str, body: &Value) -> Result<Value, Value> {
        let mut response =
            self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value =
            serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
        if response.status().is_success() { Ok(answer["value"].take()) } else { Err(answer) }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.agent.delete(&self.session).call();
    }
}
