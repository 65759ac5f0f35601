//! Step 2: from the blueprints that were asked for to all that are needed, in order.

mod bases;
mod choose;

pub use bases::stacks_of;
pub use choose::{Request, accept_cautions, ask_stack, for_new_project};

use crate::formats::blueprint::{Kind, Variable};
use crate::steps::catalogue::foreign::Reader;
use crate::steps::catalogue::{Catalogue, Entry};
use crate::support::error::{Error, Result, listed};
use crate::support::prompter::Prompter;

/// The blueprints of a project, each after those it requires.
pub struct Selection<'a> {
    pub stack: String,
    pub entries: Vec<&'a Entry>,
    /// The features that are here only because another blueprint requires or recommends them, by id.
    pub implied: Vec<String>,
}

impl<'a> Selection<'a> {
    pub fn ids(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.id.clone()).collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = &'a Variable> + Clone {
        self.entries.iter().flat_map(|entry| &entry.blueprint.variables)
    }

    /// The Copier or cookiecutter template among them, with its tool's rules.
    pub fn template(&self) -> Option<(&'a Entry, &'a dyn Reader)> {
        self.entries.iter().find_map(|&entry| Some((entry, entry.reader.as_deref()?)))
    }

    pub fn has(&self, id: &str) -> bool {
        self.entries.iter().any(|entry| entry.id == id)
    }

    /// Counts `implied` as implied too, and drops those of them that nothing wants any more.
    pub fn let_go_unneeded<'i>(&mut self, implied: impl Iterator<Item = &'i String>) {
        self.implied.extend(implied.cloned());
        // Backwards, since a requirement stands before what requires it.
        for index in (0..self.entries.len()).rev() {
            let entry = self.entries.remove(index);
            let is_wanted = first_unmet(&self.entries).is_some()
                || self.entries.iter().any(|other| other.recommends.contains(&entry.id));
            if !self.implied.contains(&entry.id) || is_wanted {
                self.entries.insert(index, entry);
            }
        }
        self.implied = self.ids().into_iter().filter(|id| self.implied.contains(id)).collect();
        self.implied.sort();
    }

    /// The base that was chosen. Any others are those that it builds on.
    pub fn base(&self) -> Option<&'a Entry> {
        self.bases().pop()
    }

    pub fn bases(&self) -> Vec<&'a Entry> {
        self.entries.iter().copied().filter(|entry| entry.kind == Kind::Base).collect()
    }

    pub fn capabilities(&self) -> Vec<&'a str> {
        let provided = self.entries.iter().flat_map(|entry| &entry.blueprint.provides);
        let mut capabilities: Vec<&str> = provided.map(String::as_str).collect();
        capabilities.sort_unstable();
        capabilities.dedup();
        capabilities
    }
}

/// What happens when several blueprints could meet a need.
#[derive(Clone, Copy)]
pub enum Tie<'p> {
    Refuse,
    Ask(&'p dyn Prompter),
    /// For finding out whether a choice could work at all.
    First,
}

impl<'p> From<Option<&'p dyn Prompter>> for Tie<'p> {
    fn from(prompter: Option<&'p dyn Prompter>) -> Self {
        prompter.map_or(Self::Refuse, Self::Ask)
    }
}

/// The blueprints of a project that has `ids` already.
pub fn resolve<'a>(
    catalogue: &'a Catalogue,
    stack: &str,
    ids: &[String],
    tie: Tie,
) -> Result<Selection<'a>> {
    resolve_change(catalogue, stack, ids, ids, tie)
}

/// The blueprints of a project that had `before` and is to have `ids`. Those that are new to it
/// bring what they recommend.
pub fn resolve_change<'a>(
    catalogue: &'a Catalogue,
    stack: &str,
    before: &[String],
    ids: &[String],
    tie: Tie,
) -> Result<Selection<'a>> {
    catalogue.preload(ids);
    let mut entries: Vec<&Entry> = Vec::new();
    for entry in Error::gather(ids.iter().map(|id| catalogue.get(id)))? {
        if !entries.iter().any(|known| known.id == entry.id) {
            entries.push(entry);
        }
    }
    Error::all(entries.iter().filter_map(|entry| unserved(catalogue, entry, stack)))?;
    let asked_for = entries.len();
    loop {
        let next = match first_unmet(&entries) {
            Some((needy, need)) => Some(provider(catalogue, stack, needy, need, tie)?),
            None => first_recommended(catalogue, stack, before, &entries)?,
        };
        let Some(next) = next else { break };
        entries.push(next);
    }
    let features = entries[asked_for..].iter().filter(|entry| entry.kind == Kind::Feature);
    let mut implied: Vec<String> = features.map(|entry| entry.id.clone()).collect();
    implied.sort();
    let selection = Selection { stack: stack.to_owned(), entries: in_order(entries)?, implied };
    check_fit(&selection)?;
    Ok(selection)
}

/// The first requirement that none of `entries` meets, with the blueprint that has it.
pub fn first_unmet<'a>(entries: &[&'a Entry]) -> Option<(&'a Entry, &'a str)> {
    let needs = entries
        .iter()
        .flat_map(|&entry| entry.blueprint.requires.iter().map(move |need| (entry, need.as_str())));
    needs.into_iter().find(|(_, need)| !entries.iter().any(|entry| entry.offers(need)))
}

/// The first recommended blueprint that is missing, fits, and was not removed by the user.
fn first_recommended<'a>(
    catalogue: &'a Catalogue,
    stack: &str,
    before: &[String],
    entries: &[&'a Entry],
) -> Result<Option<&'a Entry>> {
    let (old, new): (Vec<&Entry>, Vec<&Entry>) =
        entries.iter().partition(|entry| before.contains(&entry.id));
    for (entry, id) in
        new.iter().flat_map(|entry| entry.recommends.iter().map(move |id| (entry, id)))
    {
        let was_removed = old.iter().any(|other| other.recommends.contains(id));
        if was_removed || entries.iter().any(|other| other.id == *id) {
            continue;
        }
        let candidate =
            catalogue.get(id).map_err(|error| error.at(entry.document.place("recommends")))?;
        let shuns =
            |one: &Entry, other: &Entry| one.conflicts.iter().any(|name| other.offers(name));
        let has_rival =
            entries.iter().any(|other| shuns(other, candidate) || shuns(candidate, other));
        if candidate.serves(stack) && !has_rival {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

fn unserved(catalogue: &Catalogue, entry: &Entry, stack: &str) -> Option<Error> {
    let served = stacks_of(catalogue, entry);
    (!served.is_empty() && !served.contains(&stack)).then(|| {
        Error::new(format!("`{}` does not serve the stack `{stack}`", entry.id))
            .help(format!("it serves {}", listed(served)))
    })
}

fn provider<'a>(
    catalogue: &'a Catalogue,
    stack: &str,
    needy: &Entry,
    need: &str,
    tie: Tie,
) -> Result<&'a Entry> {
    let offering = match catalogue.find(need)? {
        Some(entry) => vec![entry],
        None => catalogue.usable().filter(|entry| entry.offers(need)).collect(),
    };
    // Only a base brings another base along.
    let (bases, providers): (Vec<&Entry>, Vec<&Entry>) = offering
        .into_iter()
        .filter(|entry| unserved(catalogue, entry, stack).is_none())
        .partition(|entry| entry.kind == Kind::Base && needy.kind != Kind::Base);
    let ids = |entries: &[&Entry]| listed(entries.iter().map(|entry| &entry.id));
    let unmet = |why: String| {
        needy.fault("requires", format!("`{}` requires `{need}`, which {why}", needy.id))
    };
    match (providers.as_slice(), tie) {
        ([only], _) | ([only, ..], Tie::First) => Ok(only),
        ([], _) if bases.is_empty() => {
            catalogue.all()?;
            Err(unmet(format!("no blueprint provides on the stack `{stack}`")))
        }
        ([], _) => Err(unmet("only another base provides".into())
            .help(format!("start a project with `--base` and one of {}", ids(&bases)))),
        (several, Tie::Refuse) => Err(unmet("several blueprints provide".into())
            .help(format!("name one of {} as well", ids(several)))),
        (several, Tie::Ask(prompter)) => {
            let question = format!("{} needs {need}. Which provides it?", needy.id);
            Ok(several[prompter.choose(&question, &choose::offers(several))?])
        }
    }
}

/// By kind, then as asked, with requirements first. Adding later thus gives the same order.
fn in_order(mut entries: Vec<&Entry>) -> Result<Vec<&Entry>> {
    entries.sort_by_key(|entry| entry.kind);
    let mut ordered = Vec::with_capacity(entries.len());
    for entry in &entries {
        place(entry, &entries, &mut Vec::new(), &mut ordered)?;
    }
    Ok(ordered)
}

fn place<'a>(
    entry: &'a Entry,
    all: &[&'a Entry],
    path: &mut Vec<&'a str>,
    ordered: &mut Vec<&'a Entry>,
) -> Result<()> {
    if ordered.iter().any(|placed| placed.id == entry.id) {
        return Ok(());
    }
    let is_cycle = path.contains(&entry.id.as_str());
    path.push(&entry.blueprint.id);
    if is_cycle {
        let message = format!("the requirements form a cycle: {}", path.join(" -> "));
        return Err(entry.fault("requires", message));
    }
    for need in entry.requires.iter().filter(|need| **need == entry.id || !entry.offers(need)) {
        if let Some(provider) = all.iter().find(|other| other.offers(need)) {
            place(provider, all, path, ordered)?;
        }
    }
    for recommended in all.iter().filter(|other| entry.recommends.contains(&other.id)) {
        // One that in turn requires this blueprint cannot go first, and finds its place later.
        let _ = place(recommended, all, &mut path.clone(), ordered);
    }
    path.pop();
    ordered.push(entry);
    Ok(())
}

fn check_fit(selection: &Selection) -> Result<()> {
    let mut errors = bases::faults(selection);
    for entry in &selection.entries {
        for name in &entry.conflicts {
            let rivals = selection.entries.iter().filter(|o| o.id != entry.id && o.offers(name));
            errors.extend(rivals.map(|rival| {
                let message = format!("`{}` conflicts with `{}`", entry.id, rival.id);
                entry.fault("conflicts", message).help("leave out or remove one of the two")
            }));
        }
    }
    Error::all(errors)
}
