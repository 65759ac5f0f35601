//! Errors as data. The binary draws them.

use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// One or more problems that stop a command before it has written anything.
#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input or the surroundings are wrong.
    Refused,
    /// An earlier command left the user something to do.
    Unfinished,
    /// The user left a prompt.
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub place: Option<Place>,
    pub help: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// Counted from 1, like the column.
    pub line: usize,
    pub column: usize,
    /// The text of that line.
    pub excerpt: String,
}

impl Place {
    pub fn at(file: impl Display, text: &str, line: usize, column: usize) -> Self {
        let excerpt = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().to_owned();
        Self { file: file.to_string(), line: line.max(1), column: column.max(1), excerpt }
    }

    pub fn at_byte(file: impl Display, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = before.matches('\n').count() + 1;
        Self::at(file, text, line, before[line_start..].chars().count() + 1)
    }
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let problem = Problem { message: message.into(), place: None, help: None };
        Self { kind: ErrorKind::Refused, problems: vec![problem] }
    }

    pub fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot {action} {}: {cause}", path.display()))
    }

    pub fn kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Places the problems that have no place yet.
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        let place = place.into();
        for problem in self.problems.iter_mut().filter(|problem| problem.place.is_none()) {
            problem.place.clone_from(&place);
        }
        self
    }

    /// Says what to do about the problems that do not say so yet.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        let help = help.into();
        for problem in &mut self.problems {
            problem.help.get_or_insert_with(|| help.clone());
        }
        self
    }

    pub fn context(mut self, context: impl Display) -> Self {
        for problem in &mut self.problems {
            problem.message = format!("{context}: {}", problem.message);
        }
        self
    }

    /// The problems and their help on one line.
    pub fn with_help(&self) -> String {
        let parts = self.problems.iter().flat_map(|p| [Some(&*p.message), p.help.as_deref()]);
        parts.flatten().collect::<Vec<_>>().join("; ")
    }

    /// Offers the known name nearest to `name`, or else all of them.
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 20;
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let name = name.to_lowercase();
        let likeness =
            |other: &&String| (strsim::jaro_winkler(&name, &other.to_lowercase()) * 100.0) as u32;
        match known.iter().max_by_key(likeness) {
            Some(nearest) if likeness(&nearest) >= 78 || known.len() > MOST_LISTED => {
                self.help(format!("did you mean `{nearest}`?"))
            }
            Some(_) => self.help(format!("the known ones are {}", listed(&known))),
            None => self,
        }
    }

    /// Fails with all of `errors` at once, if there are any.
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut problems: Vec<Problem> =
            errors.into_iter().flat_map(|error| error.problems).collect();
        problems.dedup();
        if problems.is_empty() { Ok(()) } else { Err(Self { kind: ErrorKind::Refused, problems }) }
    }

    /// Like collecting into a `Result`, but keeps every error.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut errors = Vec::new();
        let values = results
            .into_iter()
            .filter_map(|result| result.map_err(|error| errors.push(error)).ok())
            .collect();
        Self::all(errors).map(|()| values)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<&str> = self.problems.iter().map(|p| p.message.as_str()).collect();
        formatter.write_str(&messages.join("; "))
    }
}

impl std::error::Error for Error {}

/// Names the action and the path of a failed file operation.
pub trait IoContext<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> IoContext<T> for std::result::Result<T, E> {
    fn doing(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, cause))
    }
}

/// Names for a message: `` `a`, `b` ``.
pub fn listed<S: Display>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
