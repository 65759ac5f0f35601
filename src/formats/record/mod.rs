//! What a project remembers in `.groundplan/`: its inputs, and what they last rendered.

mod lists;
mod places;

use std::collections::BTreeSet;
use std::path::Path;

pub use lists::Branches;
pub use places::Places;
use serde::{Deserialize, Serialize};

use crate::formats::tree::TreePath;
use crate::formats::yaml::{self, Document};
use crate::steps::answers::Values;
use crate::support::error::{Error, Result};
use crate::support::layout::Layout;

/// Format 2 only adds fields, so format 1 is read as it is.
const FORMAT: u32 = 2;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PROJECT_FILE: &str = "project.yaml";
pub const RENDER_FILE: &str = "rendered.txt";

/// Two branches that each add something then merge with no conflict in the record.
pub const GIT_ATTRIBUTES: (&str, &str) =
    (".gitattributes", "* -text merge=union\nrendered.txt linguist-generated\n");
const HEADING: &str = "# Kept by groundplan. Commit this folder: updates start from it.\n";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The version of groundplan that last changed the project.
    pub generator: String,
    pub stack: String,
    pub blueprints: Vec<String>,
    /// The features that nobody asked for by name. They leave with the last one that needs them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub implied: Vec<String>,
    /// Earlier ones shadow later ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<RecordedSource>,
    /// Those that are done, each as `BLUEPRINT/ID`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub migrations: BTreeSet<String>,
    /// The layout that a project had when groundplan first came to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Layout>,
    #[serde(default, skip_serializing_if = "Places::is_empty")]
    pub moved: Places,
    #[serde(default, skip_serializing)]
    pub answers: Values,
    /// The lists that follow their defaults. They are written as comments.
    #[serde(skip)]
    pub default_lists: Values,
    /// If git has merged branches that changed the same list, what each of them had.
    #[serde(skip)]
    pub branches: Branches,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedSource {
    /// As `--from` would name it in the project's folder.
    pub from: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The blueprints that came from it.
    pub supplies: Vec<String>,
}

#[derive(Deserialize)]
struct FormatOnly {
    format: u32,
}

impl Record {
    pub fn new(stack: &str) -> Self {
        Self {
            format: FORMAT,
            generator: VERSION.into(),
            stack: stack.into(),
            blueprints: Vec::new(),
            implied: Vec::new(),
            sources: Vec::new(),
            migrations: BTreeSet::new(),
            project: None,
            moved: Places::default(),
            answers: Values::new(),
            default_lists: Values::new(),
            branches: Branches::new(),
        }
    }

    /// As this groundplan would write it.
    pub fn upgraded(self) -> Self {
        Self { format: FORMAT, generator: VERSION.into(), ..self }
    }

    /// A newer groundplan that changes nothing else leaves the record as it is.
    pub fn says_the_same_as(&self, old: &Self) -> bool {
        let Self { format, generator, default_lists, .. } = self.clone();
        *self == Self { format, generator, default_lists, ..old.clone() }
    }

    pub fn exists_in(root: &Path) -> bool {
        TreePath::in_record(PROJECT_FILE).below(root).is_file()
    }

    pub fn read(root: &Path) -> Result<Self> {
        Self::parse(&Document::read(&TreePath::in_record(PROJECT_FILE).below(root))?)
    }

    pub fn parse(document: &Document) -> Result<Self> {
        let mend = |error: Error| error.help("mend it, or restore it from version control");
        let (text, branches) = lists::without_doubles(document.text());
        let document = &Document::new(document.name(), &text);
        // A union merge of two changed answers leaves a key twice, which only the outline notices.
        document.outline().map_err(|mut error| {
            error.problems[0].help =
                Some("if a merge left two values here, keep the one you want".into());
            error
        })?;
        if document.parse::<FormatOnly>().map_err(mend)?.0.format > FORMAT {
            return Err(Error::new("a newer groundplan wrote this project's record")
                .at(document.place("format"))
                .help(format!("upgrade groundplan; this is {VERSION}")));
        }
        let (mut record, unknown) = document.parse::<Self>().map_err(mend)?;
        let united =
            branches.iter().map(|(name, versions)| (name.clone(), lists::united(versions)));
        record.answers.extend(united);
        record.default_lists = lists::defaults(document.text());
        record.branches = branches;
        let unknown_field =
            |path: &String| Error::new(format!("unknown field `{path}`")).at(document.place(path));
        Error::all(unknown.iter().map(unknown_field)).map_err(mend).map(|()| record)
    }

    pub fn text(&self) -> Result<String> {
        let answers = lists::write_answers(&self.answers, &self.default_lists)?;
        let text = format!("{HEADING}{}{answers}", yaml::to_string(self)?);
        if text.len() as u64 > crate::support::limits::YAML_BYTES {
            return Err(Error::new("the answers are over the limit of 1 MiB"));
        }
        Ok(text)
    }
}
