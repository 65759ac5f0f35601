//! A tree as one sorted text file: the form of `.groundplan/rendered.txt` and of snapshots.
//!
//! Every line is a tag, a sign and text. The tag is a short hash of the file's path. It leaves two
//! files no line in common, so git cannot interleave them when two branches add similar files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::{Content, File, Tree, TreePath};
use crate::merge::manifest::Format;
use crate::support::error::{Error, Place, Result};
use crate::support::secret::{self, Spans};
use crate::support::text::Style;

const HEADER: &str = "groundplan files, format ";
const SNAPSHOT_FORMAT: u32 = 1;
/// Adds origins, unapplied changes and kept files.
const RECORD_FORMAT: u32 = 2;
const KEPT: &str = "kept";
const TAG_LENGTH: usize = 3;

/// What the user had before groundplan came to a path, which is never taken away.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claim {
    pub owner: Owner,
    /// How several authors' parts were put into the file, for when the rule that did it is gone.
    pub sharing: Option<Sharing>,
    /// Lines, or keys of a manifest.
    pub entries: BTreeSet<String>,
    pub unapplied: Option<Unapplied>,
    pub spans: Spans,
}

/// Why the file on disk has not had the last render.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unapplied {
    /// It was gone. This is the render that it last had.
    Behind(Content),
    /// The owner has a file with this hash there, or a folder.
    InTheWay(u128),
}

/// What a file was rendered from. It stays the same when an answer changes the file's path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    pub blueprint: String,
    pub template: String,
    /// Its item of a `forEach`.
    pub item: Option<String>,
}

/// All that an archive has on one path.
pub struct Stored {
    pub file: File,
    pub claim: Claim,
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Groundplan,
    User,
    /// The user's file, with lines or keys of ours in it.
    Shared,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Lines,
    Keys(Format),
}

impl Claim {
    /// YAML that went into the user's file as text has claims on lines, so it cannot turn to keys.
    pub fn sharing_under(&self, rule: Option<Sharing>) -> Option<Sharing> {
        match (self.owner, self.sharing, rule) {
            (Owner::Shared, Some(Sharing::Lines), Some(Sharing::Keys(Format::Yaml))) => {
                self.sharing
            }
            _ => rule.or(self.sharing),
        }
    }
}

const SHARINGS: [(&str, Sharing); 4] = [
    ("lines", Sharing::Lines),
    ("json", Sharing::Keys(Format::Json)),
    ("toml", Sharing::Keys(Format::Toml)),
    ("yaml", Sharing::Keys(Format::Yaml)),
];

pub type Claims = BTreeMap<TreePath, Claim>;

pub fn write_snapshot(tree: &Tree) -> String {
    let mut out = start(SNAPSHOT_FORMAT, tree);
    tree.iter().for_each(|(path, file)| write_file(&mut out, path, file, Vec::new()));
    out
}

/// `kept` has the last render of edited files that are no longer generated.
pub fn write_record(
    tree: &Tree,
    claims: &Claims,
    origins: &HashMap<TreePath, Origin>,
    kept: &Tree,
) -> String {
    let mut out = start(RECORD_FORMAT, tree);
    for (path, file) in tree {
        let mut attributes = claims.get(path).map(claim_attributes).unwrap_or_default();
        if let Some(Origin { blueprint, template, item }) = origins.get(path) {
            attributes.push(format!("from {blueprint} {template}"));
            attributes.extend(item.as_deref().map(|item| format!("for {}", quoted(item))));
        }
        write_file(&mut out, path, file, attributes);
    }
    for (path, file) in kept.iter().filter(|(path, _)| !tree.contains_key(*path)) {
        write_file(&mut out, path, file, vec![KEPT.into()]);
    }
    out
}

fn start(format: u32, tree: &Tree) -> String {
    let sizes = tree.iter().map(|(path, file)| {
        let text = file.text().unwrap_or_default();
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        text.len() + lines * (TAG_LENGTH + 1) + path.as_str().len() * 2 + 128
    });
    let mut out = String::with_capacity(sizes.sum());
    out.push_str(&format!("{HEADER}{format}\n"));
    out
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn claim_attributes(claim: &Claim) -> Vec<String> {
    let Claim { owner, sharing, entries, unapplied, spans } = claim;
    let mut attributes: Vec<String> = match owner {
        Owner::Groundplan => Vec::new(),
        Owner::User => vec!["yours".into()],
        Owner::Shared => vec!["shared".into()],
    };
    let sharing = SHARINGS.iter().find(|(_, how)| Some(*how) == *sharing);
    attributes.extend(sharing.map(|(name, _)| format!("merges as {name}")));
    attributes.extend(entries.iter().map(|entry| format!("yours {entry}")));
    attributes.extend(spans.iter().map(|(place, lines)| format!("spans {lines} {place}")));
    attributes.extend(unapplied.as_ref().map(|unapplied| match unapplied {
        Unapplied::Behind(Content::Text(text)) => format!("behind {}", quoted(text)),
        Unapplied::Behind(other) => format!("behind {:032x}", other.hash()),
        Unapplied::InTheWay(hash) => format!("blocked {hash:032x}"),
    }));
    attributes
}

fn write_file(out: &mut String, path: &TreePath, file: &File, mut attributes: Vec<String>) {
    let tag = tag(path);
    attributes.extend(file.executable.then(|| "executable".into()));
    match &file.content {
        Content::Text(_) => {}
        Content::Link(target) => attributes.push(format!("link {target}")),
        binary => attributes.push(format!("binary {:032x}", binary.hash())),
    }
    out.extend([&tag, "========= ", path.as_str(), "\n"]);
    attributes.iter().for_each(|attribute| out.extend([&tag, "+", attribute, "\n"]));

    let (text, plain, mut start) = (file.text().unwrap_or_default(), format!("{tag}|"), 0);
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        if let Some(before_return) = text[start..end].strip_suffix('\r') {
            out.extend([&tag, "<", before_return, "\n"]);
        } else {
            out.push_str(&plain);
            out.push_str(&text[start..=end]);
        }
        start = end + 1;
    }
    if start < text.len() {
        out.extend([&tag, "\\", &text[start..], "\n"]);
    }
}

/// A written tree. Its files are read one at a time, since an update needs only those that changed.
#[derive(Default)]
pub struct Archive {
    name: String,
    text: String,
    /// Where the lines after each file's first stand.
    sections: BTreeMap<TreePath, Range<usize>>,
    kept: BTreeMap<TreePath, Range<usize>>,
}

impl Archive {
    pub fn open(name: &str, text: String) -> Result<Self> {
        let mut archive = Self { name: name.into(), text: as_written(text), ..Self::default() };
        let text = &archive.text;
        let first = text.lines().next().unwrap_or_default();
        match first.strip_prefix(HEADER).and_then(|format| format.parse::<u32>().ok()) {
            Some(SNAPSHOT_FORMAT | RECORD_FORMAT) => {}
            Some(_) => {
                return Err(archive
                    .fail(0, "a newer groundplan wrote this")
                    .help("upgrade groundplan"));
            }
            None => return Err(archive.fail(0, "this is not a list of groundplan files")),
        }
        let is_heading = |start: &usize| text.as_bytes().get(start + TAG_LENGTH) == Some(&b'=');
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let starts =
            line_starts.filter(|start| !text[*start..].starts_with('\n')).filter(is_heading);
        let starts: Vec<usize> = starts.chain([text.len()]).collect();
        if !text[first.len()..starts[0]].trim().is_empty() {
            return Err(archive.damaged(first.len() + 1));
        }
        let section = |bounds: &[usize]| {
            let heading = text[bounds[0]..bounds[1]].split('\n').next()?;
            let path = TreePath::new(heading.split_once("= ")?.1).ok()?;
            (!path.is_in_record()).then_some((path, bounds[0] + heading.len()..bounds[1]))
        };
        let sections = starts
            .windows(2)
            .map(|bounds| section(bounds).ok_or_else(|| archive.damaged(bounds[0])));
        let is_kept = |(_, range): &(TreePath, Range<usize>)| {
            let first =
                text[range.clone()].split('\n').nth(1).and_then(|line| line.get(TAG_LENGTH..));
            first.and_then(|line| line.strip_prefix('+')) == Some(KEPT)
        };
        (archive.kept, archive.sections) =
            sections.collect::<Result<Vec<_>>>()?.into_iter().partition(is_kept);
        Ok(archive)
    }

    pub fn paths(&self) -> impl ExactSizeIterator<Item = &TreePath> {
        self.sections.keys()
    }

    pub fn has_secrets(&self) -> bool {
        secret::is_in(&self.text)
    }

    pub fn get(&self, path: &TreePath) -> Result<Option<(File, Claim)>> {
        Ok(self.stored(path)?.map(|stored| (stored.file, stored.claim)))
    }

    pub fn stored(&self, path: &TreePath) -> Result<Option<Stored>> {
        self.sections.get(path).map(|range| self.read(path, range)).transpose()
    }

    /// The last render of edited files that are no longer generated.
    pub fn kept(&self) -> Result<Tree> {
        self.kept
            .iter()
            .map(|(path, range)| Ok((path.clone(), self.read(path, range)?.file)))
            .collect()
    }

    fn read(&self, path: &TreePath, range: &Range<usize>) -> Result<Stored> {
        let empty = |size| Stored {
            file: File::plain(String::with_capacity(size)),
            claim: Claim::default(),
            origin: None,
        };
        let (mut stored, tag) = (empty(range.len()), tag(path));
        let ends = memchr::memchr_iter(b'\n', self.text[range.clone()].as_bytes());
        let mut start = range.start;
        for end in ends.map(|end| range.start + end).chain([range.end]) {
            let line = &self.text[start..end];
            // Git's merge of two branches can leave lines of another file here.
            let read = match line.starts_with(&tag) {
                true => read_line(line, &mut stored),
                false => read_line(line, &mut empty(0)),
            };
            if !line.is_empty() && read.is_none() {
                return Err(self.damaged(start));
            }
            start = end + 1;
        }
        Ok(stored)
    }

    pub fn to_tree(&self) -> Result<Tree> {
        let file = |path: &TreePath| Ok(self.get(path)?.map(|(file, _)| (path.clone(), file)));
        self.paths().map(file).filter_map(Result::transpose).collect()
    }

    fn damaged(&self, offset: usize) -> Error {
        self.fail(offset, "this line is damaged").help("restore the file from version control")
    }

    fn fail(&self, offset: usize, message: &str) -> Error {
        Error::new(message).at(Place::at_byte(&self.name, &self.text, offset))
    }
}

/// Undoes what git may have done: line ends turned into CRLF, and conflict markers.
///
/// Both sides of a conflict count, as in the union merge that git is asked for.
fn as_written(mut text: String) -> String {
    if text
        .split_inclusive('\n')
        .next()
        .is_some_and(|first| first.ends_with("\r\n") || first.starts_with('\u{feff}'))
    {
        text = Style::strip(&text).into_owned();
    }
    if memchr::memmem::find(text.as_bytes(), b"\n<<<<<<<").is_none() {
        return text;
    }
    let mut in_merge_base = false;
    let is_content = |line: &&str| match line.get(..7) {
        Some(marker @ ("<<<<<<<" | "|||||||" | "=======" | ">>>>>>>")) => {
            in_merge_base = marker == "|||||||";
            false
        }
        _ => !in_merge_base,
    };
    text.split_inclusive('\n').filter(is_content).collect()
}

fn read_line(line: &str, stored: &mut Stored) -> Option<()> {
    let (sign, text) = line.get(TAG_LENGTH..)?.split_at_checked(1)?;
    let end = match sign {
        "|" => "\n",
        "<" => "\r\n",
        "\\" => "",
        "+" => return read_attribute(text, stored),
        _ => return None,
    };
    let Content::Text(content) = &mut stored.file.content else { return None };
    content.to_mut().extend([text, end]);
    Some(())
}

fn read_attribute(text: &str, Stored { file, claim, origin }: &mut Stored) -> Option<()> {
    let hash = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let unquoted = |text: &str| serde_json::from_str::<String>(text).ok();
    match text.split_once(' ') {
        None if text == KEPT => {}
        Some(("from", from)) => {
            let (blueprint, template) = from.split_once(' ')?;
            *origin =
                Some(Origin { blueprint: blueprint.into(), template: template.into(), item: None });
        }
        Some(("for", item)) => {
            let item = unquoted(item)?;
            origin.iter_mut().for_each(|origin| origin.item = Some(item.clone()));
        }
        Some(("behind", last)) => {
            let text = unquoted(last).map(|text| Content::Text(text.into()));
            claim.unapplied =
                Some(Unapplied::Behind(text.or_else(|| hash(last).map(Content::Hash))?));
        }
        Some(("spans", span)) => {
            let (lines, place) = span.split_once(' ')?;
            claim.spans.insert(place.to_owned(), lines.parse().ok()?);
        }
        Some(("blocked", by)) => claim.unapplied = Some(Unapplied::InTheWay(hash(by)?)),
        None if text == "executable" => file.executable = true,
        None if text == "yours" => claim.owner = Owner::User,
        None if text == "shared" => claim.owner = Owner::Shared,
        Some(("yours", entry)) => _ = claim.entries.insert(entry.to_owned()),
        Some(("merges", how)) => {
            let known = SHARINGS.iter().find(|(name, _)| how.strip_prefix("as ") == Some(name));
            claim.sharing = Some(known?.1);
        }
        Some(("link", target)) => file.content = Content::Link(target.to_owned()),
        Some(("binary", digits)) => file.content = Content::Hash(hash(digits)?),
        _ => return None,
    }
    Some(())
}

fn tag(path: &TreePath) -> String {
    let hash = xxhash_rust::xxh3::xxh3_64(path.as_str().as_bytes());
    let digit = |place: usize| char::from_digit((hash / 36u64.pow(place as u32) % 36) as u32, 36);
    (0..TAG_LENGTH).filter_map(digit).collect()
}
