//! The least of an MCP server over HTTP: two tools that both say their text back.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;
use serde_json::value::Value;

/// Serves on loopback until the tests end, and returns its URL.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().try_for_each(|it| respond(&it?)));
    url
}

fn respond(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        match line?.to_lowercase().split_once(' ') {
            Some(("content-length:", value)) => length = value.parse().unwrap(),
            Some(_) => {}
            None => break,
        }
    }
    let request: Value = serde_json::from_reader(reader.take(length)).unwrap_or_default();
    let (status, body) = match request.get("id") {
        Some(id) => {
            let response = json!({ "jsonrpc": "2.0", "id": id, "result": result(&request) });
            ("200 OK", response.to_string())
        }
        None => ("202 Accepted", String::new()),
    };
    let headers = "content-type: application/json\r\nconnection: close";
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")
}

fn result(request: &Value) -> Value {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    let tool = |name| json!({ "name": name, "inputSchema": schema });
    let params = &request["params"];
    match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "demo", "version": "1" },
        }),
        Some("tools/list") => json!({ "tools": [tool("echo"), tool("save.file")] }),
        _ => json!({ "content": [{ "type": "text", "text": params["arguments"]["text"] }] }),
    }
}
