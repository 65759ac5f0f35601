//! An OTLP receiver on loopback. It reads protobuf by the field numbers of `trace.proto`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Debug)]
pub struct Span {
    pub trace: Vec<u8>,
    pub id: Vec<u8>,
    pub parent: Vec<u8>,
    pub name: String,
    pub start: u64,
    pub end: u64,
    pub has_failed: bool,
    /// With those of its resource.
    pub attributes: Value,
}

/// The head of a request, in lower case, and its body.
type Export = (String, Vec<u8>);

pub struct Collector {
    pub url: String,
    exports: Arc<Mutex<Vec<Export>>>,
}

impl Collector {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let exports = Arc::new(Mutex::new(Vec::new()));
        let kept = exports.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(export) = read_export(&stream) else { continue };
                kept.lock().unwrap().push(export);
                let answer = "HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
                stream.write_all(answer.as_bytes()).ok();
            }
        });
        Self { url, exports }
    }

    /// All that it was sent, as text.
    pub fn received(&self) -> String {
        let exports = self.exports.lock().unwrap();
        let texts = exports.iter().map(|(head, body)| head.clone() + &text(body));
        texts.collect()
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for (_, body) in self.exports.lock().unwrap().iter() {
            for of_resource in fields(body, 1) {
                let resource = fields(field(of_resource, 1), 1);
                for span in fields(of_resource, 2).into_iter().flat_map(|it| fields(it, 2)) {
                    let time = |number| u64::from_le_bytes(field(span, number).try_into().unwrap());
                    let pairs = resource.iter().copied().chain(fields(span, 9));
                    let pairs = pairs.map(|pair| (text(field(pair, 1)), value(field(pair, 2))));
                    spans.push(Span {
                        trace: field(span, 1).to_vec(),
                        id: field(span, 2).to_vec(),
                        parent: field(span, 4).to_vec(),
                        name: text(field(span, 5)),
                        start: time(7),
                        end: time(8),
                        has_failed: field(field(span, 15), 3) == [2],
                        attributes: json!(pairs.collect::<BTreeMap<_, _>>()),
                    });
                }
            }
        }
        spans
    }
}

fn read_export(stream: &TcpStream) -> io::Result<Export> {
    let mut reader = BufReader::new(stream);
    let (mut head, mut body) = (String::new(), Vec::new());
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    if let Some(length) = head.lines().find_map(|it| it.strip_prefix("content-length: ")) {
        reader.take(length.parse().unwrap()).read_to_end(&mut body)?;
        return Ok((head, body));
    }
    loop {
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        reader.by_ref().take(size).read_to_end(&mut body)?;
        reader.read_line(&mut line)?;
        if size == 0 {
            return Ok((head, body));
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// An `AnyValue`.
fn value(any: &[u8]) -> Value {
    let number = any[0] >> 3;
    let mut bytes = field(any, number.into());
    match number {
        1 => json!(text(bytes)),
        2 => json!(bytes == [1]),
        3 => json!(varint(&mut bytes)),
        4 => json!(f64::from_le_bytes(bytes.try_into().unwrap())),
        _ => fields(bytes, 1).into_iter().map(value).collect(),
    }
}

fn field(message: &[u8], number: u64) -> &[u8] {
    fields(message, number).pop().unwrap_or_default()
}

fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let size = match tag & 7 {
            0 => varint_size(message),
            1 => 8,
            2 => varint(&mut message) as usize,
            _ => 4,
        };
        let bytes = message.split_off(..size).unwrap();
        found.extend((tag >> 3 == number).then_some(bytes));
    }
    found
}

fn varint_size(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let own = bytes.split_off(..varint_size(bytes)).unwrap();
    own.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f))
}
