//! The patterns by which templates pick files: Python's `fnmatch`, and those of `.gitignore`.

use regex_lite::{Regex, escape};

use crate::support::error::{Error, Result};

/// The last pattern that matches a path says whether it is picked.
#[derive(Default)]
pub struct Patterns(Vec<(Regex, bool)>);

impl Patterns {
    /// `*` also matches `/`.
    pub fn fnmatch<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<Self> {
        let one =
            |pattern| Ok((compiled(&format!("^{}$", glob(pattern, ".", false)), pattern)?, true));
        patterns.map(one).collect::<Result<_>>().map(Self)
    }

    /// As the pathspec library reads them: `build/` picks what is in that folder, but not the folder.
    pub fn gitignore<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Self> {
        let lines = lines.map(|line| if line.ends_with("\\ ") { line } else { line.trim_end() });
        let one = |line: &str| {
            let pattern = line.strip_prefix('!');
            Ok((compiled(&gitignore(pattern.unwrap_or(line)), line)?, pattern.is_none()))
        };
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(one)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn picks(&self, path: &str) -> bool {
        self.0
            .iter()
            .rev()
            .find(|(pattern, _)| pattern.is_match(path))
            .is_some_and(|(_, picks)| *picks)
    }

    /// Whether it picks whatever may be below a folder.
    pub fn picks_all_below(&self, folder: &str) -> bool {
        let has_exceptions = self.0.iter().any(|(_, picks)| !picks);
        !has_exceptions
            && ["\0", "\0/\0\0\0"].iter().all(|below| self.picks(&format!("{folder}/{below}")))
    }
}

fn compiled(regex: &str, pattern: &str) -> Result<Regex> {
    Regex::new(&format!("(?s){regex}"))
        .map_err(|_| Error::new(format!("`{pattern}` is not a valid pattern")))
}

fn gitignore(pattern: &str) -> String {
    let mut parts: Vec<&str> = pattern.split('/').collect();
    match parts[..] {
        ["", _, ..] => _ = parts.remove(0),
        [_] | [_, ""] => parts.insert(0, "**"),
        _ => {}
    }
    parts.last_mut().filter(|last| last.is_empty()).into_iter().for_each(|last| *last = "**");
    parts.dedup_by(|one, other| *one == "**" && *other == "**");
    if parts == ["**"] {
        return if pattern.ends_with('/') && pattern != "/" { "/" } else { "." }.into();
    }
    let mut regex = String::from("^");
    for (index, part) in parts.iter().enumerate() {
        let is_last = index + 1 == parts.len();
        regex += &match (*part, is_last) {
            ("**", true) => String::new(),
            ("**", false) => "(?:.+/)?".into(),
            ("*", true) => "[^/]+$".into(),
            (_, true) => glob(part, "[^/]", true) + "(?:/|$)",
            (_, false) => glob(part, "[^/]", true) + "/",
        };
    }
    regex
}

/// `any` is what `?` matches.
fn glob(mut rest: &str, any: &str, has_escapes: bool) -> String {
    let mut regex = String::new();
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, rest.chars().next()) {
            ('*', _) => regex.extend([any, "*"]),
            ('?', _) => regex.push_str(any),
            ('\\', Some(next)) if has_escapes => {
                regex.push_str(&escape(&next.to_string()));
                rest = &rest[next.len_utf8()..];
            }
            ('[', next) => {
                let is_negated = next == Some('!') || (has_escapes && next == Some('^'));
                let inside = &rest[usize::from(is_negated)..];
                // A `]` that comes first is a member, and a `[` that is never closed is itself.
                let Some((end, _)) = inside.char_indices().skip(1).find(|(_, c)| *c == ']') else {
                    regex.push_str(r"\[");
                    continue;
                };
                let members = escape(&inside[..end]).replace(r"\-", "-");
                regex.extend(["[", if is_negated { "^" } else { "" }, &members, "]"]);
                rest = &inside[end + 1..];
            }
            _ => regex.push_str(&escape(&c.to_string())),
        }
    }
    regex
}
