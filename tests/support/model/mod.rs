//! A scripted model server on loopback. It speaks Anthropic Messages, Chat Completions and
//! Responses, answers 400 where the providers do, and keeps the true bill whatever it tells the
//! client.

mod anthropic;
mod cache;
mod exchange;
mod http;
mod latch;
mod openai;
mod prices;
mod provider;
mod reply;
mod request;
mod responses;
mod stream;

use std::io::BufReader;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;

pub use exchange::{Exchange, bill, cost, peak_cost, peak_exposure};
pub use latch::Latch;
pub use prices::{Prices, Tokens, dollars, money};
pub use provider::{Profile, Provider};
pub use reply::{Fault, Reply, Usage};
pub use request::{Call, Message, Protocol, Request, Role, ToolResult};

use cache::Cache;

/// The visible part of each reply's reasoning, which is no part of its answer.
pub const THOUGHT: &str = "Weighing it up.";

type Script = dyn Fn(&Request) -> Reply + Send + Sync;

struct Shared {
    provider: Provider,
    script: Box<Script>,
    cache: Mutex<Cache>,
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
        Self::start_as(Provider { bytes_per_token, ..Provider::default() }, script)
    }

    pub fn start_as(
        provider: Provider,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            shared: Arc::new(Shared {
                provider,
                script: Box::new(script),
                cache: Mutex::default(),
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
                let response = http::Response::json(400, &reply::error_body(400, &violation));
                self.violations.lock().unwrap().push(violation);
                response
            });
            let lives_on = http::write(stream, &response)?;
            if response.fault == Some(Fault::Flood) {
                self.violations.lock().unwrap().push("the client read the whole flood".to_owned());
            }
            if !lives_on {
                break;
            }
        }
        Ok(())
    }

    fn answer(&self, incoming: &http::Incoming) -> Result<http::Response, String> {
        let (provider, arrived) = (&self.provider, Instant::now());
        let (request, sizes) = self.admit(Request::parse(incoming, provider.profile)?, arrived);
        let input = sizes[sizes.len() - 1];
        let scripted = || {
            let reply = panic::catch_unwind(AssertUnwindSafe(|| (self.script)(&request)));
            let reply = reply.map(|reply| provider.profile.deliver(reply));
            reply.map_err(|_| format!("the script did not expect request {}", request.index))
        };
        let reply = provider.refusal(&request, input).map_or_else(scripted, Ok)?;
        thread::sleep(reply.delay);

        let (response, issued) = match &reply.error {
            Some((status, body)) => (http::Response::json(*status, body), None),
            None => {
                let input = self.cache.lock().unwrap().split(&request, &sizes);
                let (completion, response) = reply.complete(&request, input, provider);
                (response, Some(completion))
            }
        };

        let exchange = &mut self.exchanges.lock().unwrap()[request.index];
        let tokens = issued.as_ref().map(|completion| completion.tokens);
        exchange.tokens = tokens.filter(|_| reply.arrives_whole());
        let settled = if reply.is_free() { Some(Tokens::default()) } else { exchange.tokens };
        if let Some(tokens) = settled {
            exchange.billed = tokens.total();
            exchange.cost = provider.prices(request.model()).map(|prices| prices.cost(tokens));
            exchange.cost_known = reply.is_free() || reply.usage == Usage::True;
        }
        (exchange.issued, exchange.answered) = (issued, Some(Instant::now()));
        let Reply { headers, fault, midway, .. } = reply;
        Ok(http::Response { headers, fault, midway, ..response })
    }

    /// Books a request at its worst case, which stands unless it is answered whole or refused.
    fn admit(&self, mut request: Request, arrived: Instant) -> (Arc<Request>, Vec<u64>) {
        let mut exchanges = self.exchanges.lock().unwrap();
        let issued = |seal: usize| exchanges.get(seal)?.issued.as_ref();
        let asked = |seal: usize| Some((&*exchanges.get(seal)?.request, issued(seal)?));
        let breaches = request.breaches(asked, self.provider.takes_bare_replies);
        self.violations.lock().unwrap().extend(breaches);

        let output_of = |seal| Some(issued(seal)?.tokens.output);
        let sizes = request.input_sizes(self.provider.bytes_per_token, output_of);
        let input = sizes[sizes.len() - 1];
        let prices = self.provider.prices(request.model());
        let worst_cost = prices.map(|prices| prices.worst_case(input, request.allowance));
        request.index = exchanges.len();
        let request = Arc::new(request);
        exchanges.push(Exchange {
            request: Arc::clone(&request),
            arrived,
            answered: None,
            input,
            fixed_input: sizes[0],
            billed: input + request.allowance,
            tokens: None,
            cost: worst_cost,
            worst_cost,
            cost_known: false,
            issued: None,
        });
        (request, sizes)
    }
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

/// Content is a string or a list of text blocks, in every protocol.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        blocks => items(blocks).iter().filter_map(|block| block["text"].as_str()).collect(),
    }
}
