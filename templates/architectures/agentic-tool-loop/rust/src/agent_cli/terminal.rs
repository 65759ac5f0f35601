//! What a command does while a run is under way: progress, the trace, live text and questions.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::arguments::RunOptions;
use super::output::{harmless, note, visible_json};
use super::show;
use crate::agent::events::{Event, Record};
use crate::agent::outcome::Pending;
use crate::agent::{Parts, Verdict, trace};

pub fn plug_in(parts: &mut Parts, options: &RunOptions, streams: bool) -> Result<Arc<LiveText>> {
    let file = options.trace.as_ref().map(|path| {
        let file = File::options().create(true).append(true).open(path);
        file.with_context(|| format!("cannot open the trace file {}", path.display()))
    });
    let file = file.transpose()?;
    let shows_progress = options.verbose || io::stderr().is_terminal();
    let shows_text = streams && io::stdout().is_terminal();
    let live_text = Arc::new(LiveText::default());
    let live = live_text.clone();
    parts.sinks.push(Arc::new(move |record| {
        match &record.event {
            Event::Text { text } if shows_text => live.show(text),
            Event::Reserved(_) => live.begin(),
            Event::Turn(_) => live.end_line(),
            Event::Warning { text } => note(&format!("warning: {text}")),
            _ => {}
        }
        let Some(line) = trace::line_of(record) else {
            return;
        };
        if let Some(Err(error)) = file.as_ref().map(|file| append(file, &line)) {
            note(&format!("cannot write the trace: {error}"));
        }
        if shows_progress {
            note(&show::progress(&line));
        }
    }));
    if io::stdin().is_terminal() && io::stderr().is_terminal() && parts.approver.is_none() {
        parts.approver = Some(Arc::new(|call| {
            Box::pin(async { tokio::task::spawn_blocking(move || ask(&call)).await.ok()? })
        }));
    }
    Ok(live_text)
}

/// One write a line, so that processes can share the file.
fn append(mut file: &File, line: &Record) -> io::Result<()> {
    file.write_all(format!("{}\n", serde_json::json!(line)).as_bytes())
}

/// `None` at the end of the input, which leaves the call pending.
fn ask(call: &Pending) -> Option<Verdict> {
    let asker = call.task_id.as_deref().unwrap_or("The agent");
    note(&format!(
        "{asker} wants to call {} with {}",
        call.tool,
        visible_json(&call.arguments)
    ));
    let _ = write!(io::stderr(), "Allow it? [y/N, or type a reason to deny] ");
    let mut line = String::new();
    io::stdin()
        .read_line(&mut line)
        .ok()
        .filter(|size| *size > 0)?;
    Some(match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Verdict::approve(),
        "" | "n" | "no" => Verdict::deny(None),
        _ => Verdict::deny(Some(line.trim().to_owned())),
    })
}

/// The text of the latest reply, as far as the terminal has shown it.
#[derive(Default)]
pub struct LiveText(Mutex<String>);

impl LiveText {
    /// Whether `answer` is what has just been shown.
    pub fn has_shown(&self, answer: &str) -> bool {
        self.with(|shown| shown == answer)
    }

    fn begin(&self) {
        self.with(String::clear);
    }

    fn show(&self, piece: &str) {
        self.with(|shown| shown.push_str(piece));
        let mut stdout = io::stdout();
        let _ = write!(stdout, "{}", harmless(piece)).and_then(|()| stdout.flush());
    }

    fn end_line(&self) {
        if self.with(|shown| !shown.is_empty() && !shown.ends_with('\n')) {
            let _ = writeln!(io::stdout());
        }
    }

    fn with<T>(&self, change: impl FnOnce(&mut String) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
