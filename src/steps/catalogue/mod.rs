//! Step 1: the blueprints to choose from. Built-in ones are parsed only when they are asked for.

pub mod foreign;
mod git;
mod source;
mod store;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foreign::{Destination, Provenance, Reader};
pub use git::url::without_secret;
use rayon::prelude::*;
pub use source::{Location, Source, folder_at};
pub use store::{Folder, SNAPSHOTS, Store};

use crate::formats::blueprint::Blueprint;
use crate::support::error::{Error, Result};
use crate::template::Engine;

/// A blueprint with its files.
pub struct Entry {
    pub blueprint: Blueprint,
    pub folder: Folder,
    /// Its place among the catalogue's sources. A built-in one has none.
    pub source: Option<usize>,
    /// Of a Copier or cookiecutter template, its tool's rules.
    pub reader: Option<Box<dyn Reader>>,
}

impl Entry {
    pub fn engine(&self) -> Engine<'_> {
        self.folder.engine()
    }
}

impl Deref for Entry {
    type Target = Blueprint;

    fn deref(&self) -> &Blueprint {
        &self.blueprint
    }
}

struct Slot {
    folder: Folder,
    source: Option<usize>,
    entry: OnceLock<Result<Entry>>,
}

impl Slot {
    fn entry(&self) -> Result<&Entry> {
        let load = || {
            let blueprint = Blueprint::load(self.folder.document()?)?;
            Ok(Entry { blueprint, folder: self.folder.clone(), source: self.source, reader: None })
        };
        self.entry.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// A broken blueprint keeps its id, so that it fails the commands that use it and no others.
    fn id(&self) -> Result<String> {
        self.entry().map(|entry| entry.id.clone()).or_else(|error| {
            let document = self.folder.document().map_err(|_| error.clone())?;
            match document.outline().ok().and_then(|root| root.get("id")).map(|id| &id.shape) {
                Some(crate::formats::yaml::Shape::Scalar(id)) => Ok(id.clone()),
                _ => Err(error),
            }
        })
    }
}

pub struct Catalogue {
    slots: BTreeMap<String, Slot>,
    pub sources: Vec<Source>,
    /// The ids of the Copier and cookiecutter templates in the sources, the default first.
    pub templates: Vec<String>,
    pub has_default_template: bool,
    destination: Arc<OnceLock<Destination>>,
}

impl Catalogue {
    /// The built-in blueprints, shadowed by each of the sources in turn.
    pub fn open(sources: &[String]) -> Result<Self> {
        let built_in = Store::BuiltIn.blueprints()?.into_iter().map(|folder| {
            (folder.name().to_owned(), Slot { folder, source: None, entry: OnceLock::new() })
        });
        let (sources_so_far, templates, destination) = Default::default();
        let mut catalogue = Self {
            slots: built_in.collect(),
            sources: sources_so_far,
            templates,
            has_default_template: false,
            destination,
        };
        catalogue.add_named_sources(sources).map(|()| catalogue)
    }

    pub fn add_named_sources(&mut self, sources: &[String]) -> Result<()> {
        for typed in sources.iter().rev() {
            let source = Source::open(Location::parse(typed, Path::new(""))?, None)?;
            let address = source.location.reference().and_then(|_| typed.split_once('#'));
            let as_typed = Some(without_secret(address.map_or(typed, |(address, _)| address)));
            self.add_source(source, &Provenance { as_typed, ..Provenance::default() })?;
        }
        Ok(())
    }

    /// Tells the templates which project they are rendered for.
    pub fn enter(&self, destination: Destination) {
        let _ = self.destination.set(destination);
    }

    /// Adds a source that shadows the built-in blueprints but no source added before it.
    pub fn add_source(&mut self, source: Source, provenance: &Provenance) -> Result<()> {
        let templates = foreign::read(&source, self.sources.len(), provenance, &self.destination)?;
        if templates.is_empty() {
            return self.add_blueprints(source);
        }
        self.has_default_template |= self.templates.is_empty() && foreign::has_default(&source);
        for foreign::Found { id, folder, entry } in templates {
            if !self.has_in_source(&id) {
                let slot = Slot { folder, source: Some(self.sources.len()), entry: entry.into() };
                self.slots.insert(id.clone(), slot);
                self.templates.push(id);
            }
        }
        self.sources.push(source);
        Ok(())
    }

    fn add_blueprints(&mut self, source: Source) -> Result<()> {
        let index = Some(self.sources.len());
        let slot = |folder| Slot { folder, source: index, entry: OnceLock::new() };
        let slots: Vec<Slot> = source.store.blueprints()?.into_iter().map(slot).collect();
        let ids: Vec<_> = slots.par_iter().map(Slot::id).collect();
        for (id, slot) in Error::gather(ids)?.into_iter().zip(slots) {
            match self.slots.get(&id) {
                Some(twin) if twin.source == index => {
                    let other = twin.folder.display(crate::formats::blueprint::FILE_NAME);
                    let message = format!("{other} has the id `{id}` too");
                    return Err(Error::new(message).at(slot.folder.document()?.place("id")));
                }
                Some(above) if above.source.is_some() => {}
                _ => _ = self.slots.insert(id, slot),
            }
        }
        self.sources.push(source);
        Ok(())
    }

    /// Parses blueprints that are about to be needed, and what they require, side by side.
    pub fn preload(&self, ids: &[impl AsRef<str> + Sync]) {
        let unread =
            |id: &_| self.slots.get(AsRef::as_ref(id)).filter(|slot| slot.entry.get().is_none());
        let slots: Vec<&Slot> = ids.iter().filter_map(unread).collect();
        slots
            .par_iter()
            .filter_map(|slot| slot.entry().ok())
            .for_each(|entry| self.preload(&entry.requires));
    }

    pub fn find(&self, id: &str) -> Result<Option<&Entry>> {
        self.slots.get(id).map(Slot::entry).transpose()
    }

    pub fn get(&self, id: &str) -> Result<&Entry> {
        self.find(id)?.ok_or_else(|| {
            Error::new(format!("there is no blueprint `{id}`")).suggest(id, self.slots.keys())
        })
    }

    /// Every blueprint, by kind and then by id.
    pub fn all(&self) -> Result<Vec<&Entry>> {
        let mut entries = Error::gather(self.slots.values().map(Slot::entry))?;
        entries.sort_by_key(|entry| entry.kind);
        Ok(entries)
    }

    /// Every blueprint that loads, by id.
    pub fn usable(&self) -> impl Iterator<Item = &Entry> {
        self.slots.values().filter_map(|slot| slot.entry().ok())
    }

    /// The blueprints that the first source supplies, by id.
    pub fn of_first_source(&self) -> Result<Vec<&Entry>> {
        Error::gather(self.slots.values().filter(|slot| slot.source == Some(0)).map(Slot::entry))
    }

    pub fn is_in_first_source(&self, id: &str) -> bool {
        self.slots.get(id).is_some_and(|slot| slot.source == Some(0))
    }

    /// Whether one of the sources, rather than groundplan itself, supplies `id`.
    pub fn has_in_source(&self, id: &str) -> bool {
        self.slots.get(id).is_some_and(|slot| slot.source.is_some())
    }
}
