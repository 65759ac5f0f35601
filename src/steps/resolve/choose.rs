//! The blueprints of a new project, from its flags and, at a terminal, from questions.

use super::{Selection, Tie, resolve_change, stacks_of};
use crate::formats::blueprint::{Blueprint, Kind};
use crate::steps::catalogue::{Catalogue, Entry};
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::prompter::{Offer, Prompter};

const DEFAULT_STACK: &str = "rust";
const DEFAULT_KIT: &str = "core";

/// What the user asked for by name.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub stack: Option<String>,
    pub base: Option<String>,
    pub architecture: Option<String>,
    pub with: Vec<String>,
    pub no_kit: bool,
}

pub fn for_new_project<'a>(
    catalogue: &'a Catalogue,
    request: &Request,
    prompter: Option<&dyn Prompter>,
) -> Result<Selection<'a>> {
    let mut request = request.clone();
    let base = request.base.as_deref().or(request.stack.as_deref()).unwrap_or(DEFAULT_STACK);
    let architecture = request.architecture.iter().flat_map(|id| [id, DEFAULT_KIT]);
    catalogue.preload(&architecture.chain([base]).collect::<Vec<_>>());
    let named = [(&request.base, Kind::Base), (&request.architecture, Kind::Architecture)];
    for (id, kind) in named.iter().filter_map(|(id, kind)| Some((id.as_ref()?, *kind))) {
        let found = catalogue.get(id)?.kind;
        if found != kind {
            let flag = ["--base", "--arch"].get(found as usize).unwrap_or(&"--with");
            return Err(Error::new(format!("`{id}` is of the kind {found}, not {kind}"))
                .help(format!("choose it with `{flag} {id}`")));
        }
    }
    if let Some(prompter) = prompter {
        Error::gather(request.with.iter().map(|id| catalogue.get(id)))?;
        ask(catalogue, &mut request, prompter)?;
    }
    select(catalogue, &request, prompter.into())
}

/// Shows each caution and asks whether to go on.
pub fn accept_cautions<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    prompter: &dyn Prompter,
) -> Result<()> {
    for entry in entries {
        if !accepts(entry, prompter)? {
            return Err(Error::new("nothing was written").kind(ErrorKind::Cancelled));
        }
    }
    Ok(())
}

pub(super) fn offers<'a>(entries: &[&'a Entry]) -> Vec<Offer<'a>> {
    let offer = |&entry: &&'a Entry| {
        let Blueprint { id, name, .. } = &entry.blueprint;
        Offer { name: id, title: name.as_deref(), is_default: id == DEFAULT_STACK }
    };
    entries.iter().map(offer).collect()
}

/// Uses the stack's first base, or else the first other one on which the overlays fit.
fn select<'a>(catalogue: &'a Catalogue, request: &Request, tie: Tie) -> Result<Selection<'a>> {
    if let Some(base) = &request.base {
        return on_base(catalogue, catalogue.get(base)?, request, tie);
    }
    let stack = request.stack.as_deref().unwrap_or(DEFAULT_STACK);
    let of_stack = |entry: &&Entry| entry.own_stack() == Some(stack);
    let namesake = catalogue.find(stack)?.filter(of_stack);
    let Some(first) = namesake.or_else(|| catalogue.usable().find(of_stack)) else {
        let mut stacks: Vec<_> = catalogue.all()?.iter().filter_map(|e| e.own_stack()).collect();
        stacks.dedup();
        return Err(Error::new(format!("no base has the stack `{stack}`")).suggest(stack, stacks));
    };
    on_base(catalogue, first, request, tie).or_else(|error| {
        let mut others = catalogue.usable().filter(of_stack);
        let fitting = others.find_map(|base| on_base(catalogue, base, request, Tie::Refuse).ok());
        fitting.filter(|_| error.kind == ErrorKind::Refused).ok_or(error)
    })
}

fn on_base<'a>(
    catalogue: &'a Catalogue,
    base: &Entry,
    request: &Request,
    tie: Tie,
) -> Result<Selection<'a>> {
    let own_stack = stacks_of(catalogue, base).pop().or(base.own_stack());
    let stack = request.stack.as_deref().or(own_stack).unwrap_or(DEFAULT_STACK);
    let mut ids = vec![base.id.clone()];
    ids.extend(request.architecture.clone());
    if request.architecture.is_some()
        && !request.no_kit
        && catalogue.get(DEFAULT_KIT)?.serves(stack)
    {
        let with = Error::gather(request.with.iter().map(|id| catalogue.get(id)))?;
        let rival = |entry: &&Entry| entry.conflicts.iter().any(|name| name == DEFAULT_KIT);
        if !with.iter().any(rival) {
            ids.push(DEFAULT_KIT.to_owned());
        }
    }
    ids.extend_from_slice(&request.with);
    resolve_change(catalogue, stack, &[], &ids, tie)
}

/// Asks for the base, unless the request has a base or a stack. Returns the stack.
pub fn ask_stack(
    catalogue: &Catalogue,
    request: &mut Request,
    prompter: &dyn Prompter,
) -> Result<String> {
    if request.base.is_none() && request.stack.is_none() {
        let bases =
            offered(catalogue, Kind::Base, |id| Request { base: Some(id), ..request.clone() });
        if !bases.is_empty() {
            request.base = Some(bases[prompter.choose("Stack", &offers(&bases))?].id.clone());
        }
    }
    let base = request.base.as_ref().map(|id| catalogue.get(id)).transpose()?;
    let stack = request.stack.as_deref().or(base.and_then(|base| base.own_stack()));
    Ok(stack.unwrap_or(DEFAULT_STACK).to_owned())
}

fn ask(catalogue: &Catalogue, request: &mut Request, prompter: &dyn Prompter) -> Result<()> {
    ask_stack(catalogue, request, prompter)?;
    ask_architecture(catalogue, request, prompter)?;
    if !request.with.is_empty() {
        let named = Error::gather(request.with.iter().map(|id| catalogue.get(id)))?;
        return accept_cautions(named, prompter);
    }
    let features = further_features(catalogue, request);
    if !features.is_empty() {
        let so_far =
            select(catalogue, request, Tie::First).map(|all| all.entries).unwrap_or_default();
        let is_there = |need: &String| so_far.iter().any(|entry| entry.offers(need));
        let mut offers = offers(&features);
        for (offer, feature) in offers.iter_mut().zip(&features) {
            offer.is_default = feature.suggested_with.iter().any(is_there);
        }
        for index in prompter.choose_many("Features", &offers)? {
            if accepts(features[index], prompter)? {
                request.with.push(features[index].id.clone());
            }
        }
    }
    Ok(())
}

/// Leaves out what is there already, and what needs or serves an architecture that is not.
fn further_features<'a>(catalogue: &'a Catalogue, request: &Request) -> Vec<&'a Entry> {
    let so_far = select(catalogue, request, Tie::First).map(|all| all.ids()).unwrap_or_default();
    let passed_over =
        |entry: &&Entry| entry.kind == Kind::Architecture && !so_far.contains(&entry.id);
    let with = |id| Request { with: vec![id], ..request.clone() };
    let mut features = offered(catalogue, Kind::Feature, with);
    features.retain(|feature| {
        let with_it = select(catalogue, &with(feature.id.clone()), Tie::First);
        !so_far.contains(&feature.id)
            && with_it.is_ok_and(|all| !all.entries.iter().any(passed_over))
            && !catalogue.usable().filter(passed_over).any(|other| {
                other.requires.iter().chain(&other.recommends).any(|id| *id == feature.id)
            })
    });
    features
}

fn ask_architecture(
    catalogue: &Catalogue,
    request: &mut Request,
    prompter: &dyn Prompter,
) -> Result<()> {
    loop {
        match &request.architecture {
            Some(id) if accepts(catalogue.get(id)?, prompter)? => return Ok(()),
            _ => request.architecture = None,
        }
        let with = |id| Request { architecture: Some(id), ..request.clone() };
        let architectures = offered(catalogue, Kind::Architecture, with);
        if architectures.is_empty() {
            return Ok(());
        }
        let mut offers = offers(&architectures);
        offers.push(Offer { name: "none", title: Some("The base alone"), is_default: false });
        match architectures.get(prompter.choose("Architecture", &offers)?) {
            Some(chosen) => request.architecture = Some(chosen.id.clone()),
            None => return Ok(()),
        }
    }
}

/// The blueprints of a kind with which the project would resolve.
fn offered(catalogue: &Catalogue, kind: Kind, with: impl Fn(String) -> Request) -> Vec<&Entry> {
    let fits = |entry: &&Entry| select(catalogue, &with(entry.id.clone()), Tie::First).is_ok();
    catalogue.usable().filter(|entry| entry.kind == kind).filter(fits).collect()
}

fn accepts(entry: &Entry, prompter: &dyn Prompter) -> Result<bool> {
    let Some(caution) = &entry.caution else { return Ok(true) };
    prompter.explain(caution.trim());
    prompter.confirm(&format!("Go on with {}?", entry.id), true)
}
