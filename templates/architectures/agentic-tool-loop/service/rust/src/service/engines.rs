//! A run keeps the kind and the `offline` that it was accepted with, so each pair has an engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::agent::runtime::open_store;
use crate::agent::store::{Kind, Store};
use crate::agent::{Engine, Parts};
use crate::agent_cli::engines::{MAIN_KIND, connect};

type Connected = HashMap<(Kind, bool), Arc<dyn Engine>>;

pub struct Engines {
    pub parts: Parts,
    pub store: Store,
    connected: Mutex<Connected>,
}

impl Engines {
    pub fn open(parts: Parts) -> Result<Self> {
        let engines = Self {
            store: open_store(&parts)?,
            connected: Mutex::default(),
            parts,
        };
        // A missing key should stop the service now, not fail every run later.
        engines.for_new_runs()?;
        Ok(engines)
    }

    pub fn for_new_runs(&self) -> Result<Arc<dyn Engine>> {
        self.of(MAIN_KIND, self.parts.config.offline)
    }

    pub fn of(&self, kind: Kind, offline: bool) -> Result<Arc<dyn Engine>> {
        let connected = self.connected.lock();
        let mut connected = connected.unwrap_or_else(PoisonError::into_inner);
        if let Some(engine) = connected.get(&(kind, offline)) {
            return Ok(engine.clone());
        }
        let mut parts = self.parts.clone();
        (parts.store, parts.config.offline) = (Some(self.store.clone()), offline);
        let engine = connect(kind, parts)?;
        connected.insert((kind, offline), engine.clone());
        Ok(engine)
    }
}
