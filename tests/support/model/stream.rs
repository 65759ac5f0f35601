//! Server-sent events, cut into uneven pieces as a network would cut them.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Protocol, Request};

/// The events of one reply. How they are cut depends only on the request's index.
pub struct Stream {
    events: Vec<String>,
    /// How many events it takes to give the first piece of text.
    first_text: Option<usize>,
    protocol: Protocol,
    line_end: &'static str,
    rng: Rng,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        Self {
            events: Vec::new(),
            first_text: None,
            protocol: request.protocol,
            line_end: if request.index % 3 == 2 { "\r\n" } else { "\n" },
            rng: Rng::with_seed(request.index as u64),
        }
    }

    /// Adds an event, under the name of its `type` where the protocol names them.
    pub fn send(&mut self, data: Value) {
        let name = data["type"].as_str().filter(|_| self.protocol != Protocol::OpenAi);
        let name = name.map_or(String::new(), |name| format!("event: {name}{}", self.line_end));
        self.send_line(&format!("{name}data: {data}"));
    }

    pub fn send_line(&mut self, line: &str) {
        self.events.push(format!("{line}{0}{0}", self.line_end));
    }

    /// Sends `text` in pieces, each in the event that `event` makes of it.
    pub fn send_pieces(&mut self, text: &str, event: impl Fn(&str) -> Value) {
        for piece in self.pieces(text) {
            self.send(event(piece));
        }
    }

    /// The same for text that the user is to read.
    pub fn send_text(&mut self, text: &str, event: impl Fn(&str) -> Value) {
        self.first_text.get_or_insert(self.events.len() + 1);
        self.send_pieces(text, event);
    }

    /// The first piece is the first half, so that a test knows what has been sent by `midpoint`.
    fn pieces<'a>(&mut self, text: &'a str) -> Vec<&'a str> {
        let half = text.len() / 2;
        let cuts = [0, half, self.rng.usize(half..=text.len()), text.len()];
        let cuts = cuts.map(|cut| text.floor_char_boundary(cut));
        let pieces = cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]);
        pieces.filter(|piece| !piece.is_empty()).collect()
    }

    /// All up to the first piece of text or to the middle, and the rest.
    pub fn halves(&self) -> [String; 2] {
        let (head, tail) = self.events.split_at(self.first_text.unwrap_or(self.events.len() / 2));
        [head.concat(), tail.concat()]
    }

    /// The protocol's event for an error that comes after the status.
    pub fn error(request: &Request, kind: &str, message: &str) -> String {
        let mut stream = Self::new(request);
        stream.send(match request.protocol {
            Protocol::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            Protocol::OpenAi => json!({"error": {"type": kind, "message": message}}),
            Protocol::Responses if request.index.is_multiple_of(2) => {
                json!({"type": "error", "code": kind, "message": message})
            }
            Protocol::Responses => {
                let error = json!({"code": kind, "message": message});
                let response = json!({"status": "failed", "error": error, "output": []});
                json!({"type": "response.failed", "response": response})
            }
        });
        stream.events.concat()
    }
}

/// Cuts anywhere: inside a line, and always inside the first character of several bytes.
pub fn packets(bytes: &[u8]) -> Vec<&[u8]> {
    let mut rng = Rng::with_seed(bytes.len() as u64);
    let mut cuts = vec![0, bytes.len()];
    cuts.extend((0..3).map(|_| rng.usize(..=bytes.len())));
    cuts.extend(bytes.iter().position(|byte| !byte.is_ascii()).map(|start| start + 1));
    cuts.extend(bytes.iter().position(|byte| *byte == b'\r').map(|start| start + 1));
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| &bytes[pair[0]..pair[1]]).collect()
}
