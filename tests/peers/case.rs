//! The small templates in `cases/`.
//!
//! `=== TITLE` starts a template and `--- PATH` one of its files. A path may be followed by
//! `executable`, `crlf`, `escaped` or `link TARGET`, and ends in `/` for an empty folder.
//! `@answers` holds answers as JSON, `@tags` makes a repository with a commit for each tag, and
//! `@refused` says that both tools must fail.

use crate::sandbox::Sandbox;

pub struct Case {
    pub title: String,
    pub answers: String,
    pub is_refused: bool,
    /// Each heading with its text.
    files: Vec<(String, String)>,
}

impl Case {
    pub fn all_in(text: &str) -> Vec<Self> {
        let case = |text: &str| {
            let mut sections = text.trim_end().split("\n--- ").map(|section| {
                let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
                (
                    heading.to_owned(),
                    if body.is_empty() { String::new() } else { format!("{body}\n") },
                )
            });
            Self::new(&sections.next().unwrap().0, sections.collect())
        };
        format!("\n{text}").split("\n=== ").skip(1).map(case).collect()
    }

    pub fn new(title: &str, files: Vec<(String, String)>) -> Self {
        let section = |name: &str| files.iter().find(|(heading, _)| heading == name);
        let answers = section("@answers").map_or("{}".into(), |(_, text)| text.clone());
        Self { title: title.into(), answers, is_refused: section("@refused").is_some(), files }
    }

    /// Writes the template to `template/`, and its answers to `answers.json`.
    pub fn write(&self, sandbox: &Sandbox) {
        sandbox.write("answers.json", &self.answers);
        for (heading, text) in self.files.iter().filter(|(heading, _)| !heading.starts_with('@')) {
            let heading = format!("template/{heading}");
            match (heading.split_once(" link "), heading.rsplit_once(' ')) {
                (Some((path, target)), _) => sandbox.link(path, target),
                (_, Some((path, "crlf"))) => sandbox.write(path, text.replace('\n', "\r\n")),
                (_, Some((path, "escaped"))) => {
                    let text = text.trim_end().replace(r"\r", "\r").replace(r"\n", "\n");
                    sandbox.write(path, text.replace(r"\u{feff}", "\u{feff}"));
                }
                (_, Some((path, "executable"))) => {
                    sandbox.write(path, text);
                    sandbox.set_mode(path, 0o755);
                }
                _ if heading.ends_with('/') => {
                    std::fs::create_dir_all(sandbox.path(&heading)).unwrap()
                }
                _ => sandbox.write(&heading, text),
            }
        }
        let tags = self.files.iter().filter_map(|(heading, _)| heading.strip_prefix("@tags "));
        for tag in tags.flat_map(str::split_whitespace) {
            sandbox.write("template/tag", tag);
            sandbox.commit("template");
            sandbox.git("template", &format!("tag {tag}"));
        }
    }
}
