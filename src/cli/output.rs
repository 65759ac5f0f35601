//! Results go to standard output; notes and errors to standard error.

use std::fmt::Write as _;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use groundplan::support::error::{Error, ErrorKind, Problem, Result};

pub const STRONG: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const NOTE: Style = AnsiColor::Yellow.on_default().bold();
const WIDTH: usize = 80;

/// Text with styles, which are dropped where there is no terminal or `NO_COLOR` is set.
pub fn styled(text: &str) -> Result<()> {
    written(anstream::stdout().write_all(text.as_bytes()))
}

/// Text that must arrive byte for byte.
pub fn result(text: &str) -> Result<()> {
    written(io::stdout().write_all(text.as_bytes()))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let text =
        serde_json::to_string_pretty(value).map_err(|cause| Error::new(cause.to_string()))?;
    result(&(text + "\n"))
}

/// A reader that has gone, as with `| head -1`, has had what it wanted.
fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print the result: {cause}")).kind(ErrorKind::Unfinished))
        }
        _ => Ok(()),
    }
}

pub fn note(text: &str) {
    labelled("note", text);
}

pub fn labelled(label: &str, text: &str) {
    aside(&format!("{NOTE}{label}{NOTE:#}: {}\n", wrapped(text, label.len() + 2)));
}

pub fn aside(text: &str) {
    let _hidden = super::status::hide();
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Prose for a terminal, starting at column `indent`. Logs keep whole lines to search.
///
/// It may come from a stranger's blueprint, so it gets no control over the screen.
pub fn wrapped(text: &str, indent: usize) -> String {
    if !io::IsTerminal::is_terminal(&io::stderr()) {
        return text.to_owned();
    }
    let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
    let options = textwrap::Options::new(WIDTH.saturating_sub(indent).max(20))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&text, options).replace('\n', &format!("\n{:indent$}", ""))
}

pub fn error(error: &Error) {
    if error.kind == ErrorKind::Cancelled {
        return aside(&format!("Cancelled: {error}.\n"));
    }
    let mut text = String::new();
    for (index, problem) in error.problems.iter().enumerate() {
        // Advice that several problems share is given once, after the last of them.
        let repeated = error.problems.get(index + 1).is_some_and(|next| next.help == problem.help);
        let _ = writeln!(text, "{}", draw(problem, problem.help.as_deref().filter(|_| !repeated)));
    }
    aside(&text);
}

fn draw(problem: &Problem, help: Option<&str>) -> String {
    let Some(place) = &problem.place else {
        let help = help.map(|help| format!("\n {STRONG}help{STRONG:#}: {}", wrapped(help, 7)));
        let message = wrapped(&problem.message, 7);
        return format!("{BAD}error{BAD:#}: {message}{}", help.unwrap_or_default());
    };
    let line = if place.excerpt.is_empty() { " " } else { &place.excerpt };
    let start = line.char_indices().nth(place.column - 1).map_or(0, |(start, _)| start);
    let word = line[start..].find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let end = line.ceil_char_boundary(start + word.unwrap_or(line.len() - start).max(1));
    let snippet = Snippet::source(line).path(&place.file).line_start(place.line);
    let report = Level::ERROR
        .primary_title(&problem.message)
        .element(snippet.annotation(AnnotationKind::Primary.span(start..end)))
        .elements(help.map(|help| Level::HELP.message(wrapped(help, 12))));
    Renderer::styled().render(&[report])
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
