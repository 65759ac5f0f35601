//! Just enough HTTP/1.1 to answer well, and to fail in ways that a server library would prevent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::Fault;

pub struct Incoming {
    pub method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Response {
    status: u16,
    body: String,
    pub headers: Vec<(&'static str, String)>,
    pub fault: Option<Fault>,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, body: body.to_string(), headers: Vec::new(), fault: None }
    }
}

/// The next request, or `None` once the client has hung up.
pub fn read(reader: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<String, String> = (parsed.headers.iter())
        .map(|header| {
            let value = String::from_utf8_lossy(header.value).into_owned();
            (header.name.to_lowercase(), value)
        })
        .collect();
    let length = headers.get("content-length").and_then(|n| n.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Some(Incoming {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: parsed.path.unwrap_or_default().to_owned(),
        headers,
        body,
    }))
}

/// Sends a response, or as much as its fault allows. Returns whether the connection lives on.
pub fn write(mut stream: &TcpStream, response: &Response) -> io::Result<bool> {
    let body = match response.fault {
        Some(Fault::Garbled) => "<html>Please sign in to this network</html>",
        _ => &response.body,
    };
    let mut message = format!("HTTP/1.1 {} Scripted\r\n", response.status);
    for (name, value) in &response.headers {
        message += &format!("{name}: {value}\r\n");
    }
    let length = body.len();
    let endless = response.fault == Some(Fault::Dripping);
    let declared = if endless { length + 100_000 } else { length };
    message +=
        &format!("content-type: application/json\r\ncontent-length: {declared}\r\n\r\n{body}");

    let sent = match response.fault {
        None | Some(Fault::Garbled | Fault::Dripping) => message.len(),
        Some(Fault::CutShort) => message.len() - length / 2,
        Some(Fault::HungUp | Fault::Silent) => 0,
    };
    stream.write_all(&message.as_bytes()[..sent])?;
    if response.fault == Some(Fault::Silent) {
        io::copy(&mut stream, &mut io::sink())?;
    }
    while endless && stream.write_all(b" ").is_ok() {
        thread::sleep(Duration::from_millis(100));
    }
    Ok(sent == message.len())
}
