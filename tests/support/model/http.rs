//! Just enough HTTP/1.1 to answer well, and to fail in ways that a server library would prevent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::Fault;
use super::reply::Hook;
use super::stream::packets;

const FLOOD_MEGABYTES: usize = 400;

pub struct Incoming {
    pub method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub is_stream: bool,
    /// The body. Faults and `midway` come between the two.
    pub halves: [String; 2],
    pub headers: Vec<(&'static str, String)>,
    pub fault: Option<Fault>,
    pub midway: Option<Hook>,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        let mut head = body.to_string();
        let tail = head.split_off(head.floor_char_boundary(head.len() / 2));
        Self { status, halves: [head, tail], ..Self::default() }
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
    let page = ["<html>Please sign in to this network</html>".to_owned(), String::new()];
    let ([head, tail], content_type) = match response.fault {
        Some(Fault::HungUp) => return Ok(false),
        Some(Fault::Silent) => return io::copy(&mut stream, &mut io::sink()).map(|_| false),
        Some(Fault::Garbled) => (&page, "application/json"),
        _ if response.is_stream => (&response.halves, "text/event-stream; charset=utf-8"),
        _ => (&response.halves, "application/json"),
    };
    let mut opening = format!("HTTP/1.1 {} Scripted\r\n", response.status);
    for (name, value) in &response.headers {
        opening += &format!("{name}: {value}\r\n");
    }
    opening += &format!("content-type: {content_type}\r\ntransfer-encoding: chunked\r\n\r\n");
    stream.write_all(opening.as_bytes())?;
    write_chunks(stream, head)?;
    if let Some(midway) = &response.midway {
        midway();
    }
    match response.fault {
        Some(Fault::CutShort) => return Ok(false),
        Some(Fault::EndsEarly) => {}
        Some(Fault::Dripping) => loop {
            write_chunks(stream, if response.is_stream { ": busy\n\n" } else { " " })?;
            thread::sleep(Duration::from_millis(100));
        },
        Some(Fault::Flood) => {
            let megabyte = "x".repeat(1 << 20);
            let chunk = format!("{:x}\r\n{megabyte}\r\n", megabyte.len());
            (0..FLOOD_MEGABYTES).try_for_each(|_| stream.write_all(chunk.as_bytes()))?;
        }
        _ => write_chunks(stream, tail)?,
    }
    stream.write_all(b"0\r\n\r\n")?;
    Ok(true)
}

fn write_chunks(mut stream: &TcpStream, text: &str) -> io::Result<()> {
    packets(text.as_bytes()).into_iter().try_for_each(|packet| {
        let size = format!("{:x}\r\n", packet.len());
        stream.write_all(&[size.as_bytes(), packet, b"\r\n"].concat())
    })
}
