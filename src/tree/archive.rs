//! A tree as one sorted text file: the form of `.groundplan/rendered.txt` and of snapshots.
//!
//! Every line is a tag, a sign and text. The tag is a short hash of the file's path. It leaves two
//! files no line in common, so git cannot interleave them when two branches add similar files.

use std::collections::{BTreeMap, BTreeSet};

use super::{Content, File, Tree, TreePath};
use crate::error::{Error, Place, Result};
use crate::manifest::Format;

const HEADER: &str = "groundplan files, format ";
const FORMAT: u32 = 1;
const TAG_LENGTH: usize = 3;

/// What the user had before groundplan came to a path, which is never taken away.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claim {
    pub owner: Owner,
    /// How several authors' parts were put into the file, for when the rule that did it is gone.
    pub sharing: Option<Sharing>,
    /// Lines, or keys of a manifest.
    pub entries: BTreeSet<String>,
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

const SHARINGS: [(&str, Sharing); 3] = [
    ("lines", Sharing::Lines),
    ("json", Sharing::Keys(Format::Json)),
    ("toml", Sharing::Keys(Format::Toml)),
];

pub type Claims = BTreeMap<TreePath, Claim>;

pub fn write(tree: &Tree, claims: &Claims) -> String {
    let mut out = format!("{HEADER}{FORMAT}\n");
    let texts = tree.values().filter_map(File::text);
    let size: usize = texts.map(|text| text.len() + text.len() / 4 + 64).sum();
    out.reserve(size);
    for (path, file) in tree {
        let tag = tag(path);
        let mut line = |sign: char, text: &str| {
            out.push_str(&tag);
            out.push(sign);
            out.push_str(text);
            out.push('\n');
        };
        line('=', &format!("======== {path}"));
        if file.executable {
            line('+', "executable");
        }
        if let Some(claim) = claims.get(path) {
            match claim.owner {
                Owner::Groundplan => {}
                Owner::User => line('+', "yours"),
                Owner::Shared => line('+', "shared"),
            }
            if let Some((name, _)) = SHARINGS.iter().find(|(_, how)| Some(*how) == claim.sharing) {
                line('+', &format!("merges as {name}"));
            }
            claim.entries.iter().for_each(|entry| line('+', &format!("yours {entry}")));
        }
        match &file.content {
            Content::Link(target) => line('+', &format!("link {target}")),
            Content::Text(text) => {
                let mut start = 0;
                for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
                    match text[start..end].strip_suffix('\r') {
                        Some(before_return) => line('<', before_return),
                        None => line('|', &text[start..end]),
                    }
                    start = end + 1;
                }
                if start < text.len() {
                    line('\\', &text[start..]);
                }
            }
            binary => line('+', &format!("binary {:032x}", binary.hash())),
        }
    }
    out
}

pub fn read(name: &str, text: &str) -> Result<(Tree, Claims)> {
    let text = crate::text::without_bom(text);
    let fail = |number, message: &str| Error::new(message).at(Place::at(name, text, number, 1));
    // A checkout may have turned every line end into CRLF.
    let converted = text.split('\n').next().is_some_and(|first| first.ends_with('\r'));
    let mut lines = (1..).zip(
        text.split('\n').map(|line| line.strip_suffix('\r').filter(|_| converted).unwrap_or(line)),
    );
    match lines.next().and_then(|(_, first)| first.strip_prefix(HEADER)?.parse::<u32>().ok()) {
        Some(FORMAT) => {}
        Some(_) => return Err(fail(1, "a newer groundplan wrote this").help("upgrade groundplan")),
        None => return Err(fail(1, "this is not a list of groundplan files")),
    }
    let mut files: Vec<(TreePath, File, Claim)> = Vec::new();
    let mut in_merge_base = false;
    for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
        // Where git left conflict markers, both sides count, as in the union merge it is asked for.
        if let Some(marker @ ("<<<<<<<" | "|||||||" | "=======" | ">>>>>>>")) = line.get(..7) {
            in_merge_base = marker == "|||||||";
        } else if !in_merge_base && read_line(line, &mut files).is_none() {
            return Err(fail(number, "this line is damaged"));
        }
    }
    let (mut tree, mut claims) = (Tree::new(), Claims::new());
    for (path, file, claim) in files {
        if claim != Claim::default() {
            claims.insert(path.clone(), claim);
        }
        tree.insert(path, file);
    }
    Ok((tree, claims))
}

fn read_line(line: &str, files: &mut Vec<(TreePath, File, Claim)>) -> Option<()> {
    let (sign, text) = line.get(TAG_LENGTH..)?.split_at_checked(1)?;
    if sign == "=" {
        let path = TreePath::new(text.split_once(' ')?.1).ok().filter(|p| !p.is_in_record())?;
        files.push((path, File::plain(""), Claim::default()));
        return Some(());
    }
    let (_, file, claim) = files.last_mut()?;
    let end = match sign {
        "|" => "\n",
        "<" => "\r\n",
        "\\" => "",
        "+" => return read_attribute(text, file, claim),
        _ => return None,
    };
    let Content::Text(content) = &mut file.content else { return None };
    content.to_mut().extend([text, end]);
    Some(())
}

fn read_attribute(text: &str, file: &mut File, claim: &mut Claim) -> Option<()> {
    match text.split_once(' ') {
        None if text == "executable" => file.executable = true,
        None if text == "yours" => claim.owner = Owner::User,
        None if text == "shared" => claim.owner = Owner::Shared,
        Some(("yours", entry)) => _ = claim.entries.insert(entry.to_owned()),
        Some(("merges", how)) => {
            let known = SHARINGS.iter().find(|(name, _)| how.strip_prefix("as ") == Some(name));
            claim.sharing = Some(known?.1);
        }
        Some(("link", target)) => file.content = Content::Link(target.to_owned()),
        Some(("binary", hash)) => {
            file.content = Content::Hash(u128::from_str_radix(hash, 16).ok()?);
        }
        _ => return None,
    }
    Some(())
}

fn tag(path: &TreePath) -> String {
    let hash = xxhash_rust::xxh3::xxh3_64(path.as_str().as_bytes());
    let digit = |place: usize| char::from_digit((hash / 36u64.pow(place as u32) % 36) as u32, 36);
    (0..TAG_LENGTH).filter_map(digit).collect()
}
