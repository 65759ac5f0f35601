//! A scripted model server on loopback. It speaks Anthropic Messages and Chat Completions, answers
//! 400 where the providers do, and keeps the true bill whatever it tells the client.

mod anthropic;
mod http;
mod latch;
mod openai;
mod reply;
mod request;

use std::io::BufReader;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{fmt, thread};

use serde_json::{Value, json};

pub use latch::Latch;
pub use reply::{Fault, Reply, Usage};
pub use request::{Call, Message, Protocol, Request, Role, ToolResult};

use reply::Completion;

/// One request and what it really cost.
#[derive(Clone)]
pub struct Exchange {
    pub request: Arc<Request>,
    pub arrived: Instant,
    pub answered: Option<Instant>,
    /// What the provider counts as this request's input, billed or not.
    pub input: u64,
    pub billed: u64,
    /// Whether the client was given the means to know `billed`.
    pub cost_known: bool,
    issued: Option<Completion>,
}

impl Exchange {
    pub fn worst_case(&self) -> u64 {
        self.input + self.request.allowance
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = &self.request;
        write!(
            f,
            "{:?} {:?} turn {}: input {}, allowance {}, billed {}{}",
            request.role(),
            request.opening().chars().take(40).collect::<String>(),
            request.turn(),
            self.input,
            request.allowance,
            self.billed,
            if self.cost_known { "" } else { " (untold)" },
        )
    }
}

pub fn bill(exchanges: &[Exchange]) -> u64 {
    exchanges.iter().map(|exchange| exchange.billed).sum()
}

/// The most that the bill could have become at the arrival of any request: what had been billed,
/// plus the worst case of everything in flight.
pub fn peak_exposure(exchanges: &[Exchange]) -> u64 {
    let exposure_at = |now: Instant| {
        let sent = exchanges.iter().filter(|other| other.arrived <= now);
        sent.map(|other| match other.answered {
            Some(answered) if answered < now => other.billed,
            _ => other.worst_case(),
        })
        .sum()
    };
    let arrivals = exchanges.iter().map(|exchange| exchange.arrived);
    arrivals.map(exposure_at).max().unwrap_or(0)
}

type Script = dyn Fn(&Request) -> Reply + Send + Sync;

struct Shared {
    bytes_per_token: u64,
    script: Box<Script>,
    exchanges: Mutex<Vec<Exchange>>,
    violations: Mutex<Vec<String>>,
    closed: AtomicBool,
}

pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Server {
    /// `script` runs on each connection's own thread, so it may block to hold a request in flight.
    pub fn start(
        bytes_per_token: u64,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            shared: Arc::new(Shared {
                bytes_per_token,
                script: Box::new(script),
                exchanges: Mutex::default(),
                violations: Mutex::default(),
                closed: AtomicBool::new(false),
            }),
        };
        let shared = Arc::clone(&server.shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.closed.load(Ordering::SeqCst) {
                    break;
                }
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.serve(&stream));
            }
        });
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.shared.exchanges.lock().unwrap().clone()
    }

    /// Every breach of a protocol's rules, and every request that the script did not expect.
    pub fn violations(&self) -> Vec<String> {
        self.shared.violations.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // Wakes the accepting thread, so that it sees the flag.
        drop(TcpStream::connect(self.address));
    }
}

impl Shared {
    fn serve(&self, stream: &TcpStream) -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while let Some(incoming) = http::read(&mut reader)? {
            let response = self.answer(&incoming).unwrap_or_else(|violation| {
                let response = error_response(400, &violation);
                self.violations.lock().unwrap().push(violation);
                response
            });
            if !http::write(stream, &response)? {
                break;
            }
        }
        Ok(())
    }

    fn answer(&self, incoming: &http::Incoming) -> Result<http::Response, String> {
        let arrived = Instant::now();
        let (request, input) = self.admit(Request::parse(incoming)?, arrived);
        let reply = panic::catch_unwind(AssertUnwindSafe(|| (self.script)(&request)))
            .map_err(|_| format!("the script did not expect request {}", request.index))?;
        thread::sleep(reply.delay);

        let worst_case = input + request.allowance;
        let (mut response, billed, cost_known, issued) = match &reply.error {
            Some((status, message)) => {
                let free = *status < 500 || [503, 529].contains(status);
                let billed = if free { 0 } else { worst_case };
                (error_response(*status, message), billed, free, None)
            }
            None => {
                let completion = reply.complete(&request, input, self.bytes_per_token);
                let response = http::Response::json(200, &completion.body);
                let (billed, told) = match reply.fault {
                    Some(_) => (worst_case, false),
                    None => (input + completion.output, reply.usage == Usage::True),
                };
                (response, billed, told, Some(completion))
            }
        };
        response.headers = reply.headers;
        response.fault = reply.fault;

        let exchange = &mut self.exchanges.lock().unwrap()[request.index];
        (exchange.billed, exchange.cost_known, exchange.issued) = (billed, cost_known, issued);
        exchange.answered = Some(Instant::now());
        Ok(response)
    }

    /// Books a request at its worst case, which stands if it is never answered.
    fn admit(&self, mut request: Request, arrived: Instant) -> (Arc<Request>, u64) {
        let mut exchanges = self.exchanges.lock().unwrap();
        let issued = |seal: usize| exchanges.get(seal)?.issued.as_ref();
        let breaches =
            request.breaches(|seal| Some((&*exchanges.get(seal)?.request, issued(seal)?)));
        self.violations.lock().unwrap().extend(breaches);

        let input = request.input_tokens(self.bytes_per_token, |seal| Some(issued(seal)?.output));
        request.index = exchanges.len();
        let request = Arc::new(request);
        exchanges.push(Exchange {
            request: Arc::clone(&request),
            arrived,
            answered: None,
            input,
            billed: input + request.allowance,
            cost_known: false,
            issued: None,
        });
        (request, input)
    }
}

/// Both protocols put their message at `error.message`.
fn error_response(status: u16, message: &str) -> http::Response {
    let kind = if status < 500 { "invalid_request_error" } else { "api_error" };
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    http::Response::json(status, &body)
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn string_at(value: &Value, field: &str) -> Result<String, String> {
    let text = value[field].as_str().map(str::to_owned);
    text.ok_or_else(|| format!("`{field}` must be a string in {:.200}", value.to_string()))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content is a string or a list of text blocks, in both protocols.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        blocks => items(blocks).iter().filter_map(|block| block["text"].as_str()).collect(),
    }
}
