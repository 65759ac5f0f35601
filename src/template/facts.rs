//! What a render takes from its surroundings, kept so that a later render does not drift.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use minijinja::value::{Object, ObjectRepr};
use serde_json::{Map, Value};

/// The name of the facts among a record's answers, and in a template's context.
pub const FACTS: &str = "_groundplan";
const DATE: &str = "date";
/// The name and the offset of the local time zone.
pub const ZONE: &str = "zone";

/// Clones share what has been kept and used.
#[derive(Debug, Clone)]
pub struct Facts {
    kept: Arc<Mutex<Map<String, Value>>>,
    /// All random values follow from it. It is never recorded, since they may be passwords.
    seed: [u8; 32],
    used_chance: Arc<AtomicBool>,
}

impl Facts {
    /// `recorded` is what [`Facts::to_record`] gave the last time.
    pub fn new(recorded: Option<&Value>) -> Self {
        let kept = recorded.and_then(Value::as_object).cloned().unwrap_or_default();
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the system has a source of randomness");
        Self { kept: Arc::new(Mutex::new(kept)), seed, used_chance: Arc::default() }
    }

    /// Those of the project that a template is being rendered for.
    pub fn of(state: &minijinja::State) -> super::python::Result<Arc<Self>> {
        let facts = state.lookup(FACTS).and_then(|facts| facts.downcast_object());
        facts.ok_or_else(|| super::python::invalid("dates and random values are not known here"))
    }

    /// The same facts, but with random values that depend on `number` alone.
    pub fn with_stand_in_seed(&self, number: u64) -> Self {
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&number.to_le_bytes());
        Self { seed, ..self.clone() }
    }

    /// The same facts, for a value that is recorded: what it draws is not [`Facts::used_chance`].
    pub fn apart(&self) -> Self {
        Self { used_chance: Arc::default(), ..self.clone() }
    }

    /// What a record would hold of a project made at the start of 2000 in UTC, for snapshots.
    pub fn of_snapshots() -> Value {
        serde_json::json!({ DATE: 946_684_800, ZONE: ["UTC", 0] })
    }

    /// Whether a template has drawn a random value.
    pub fn used_chance(&self) -> bool {
        self.used_chance.load(Ordering::Relaxed)
    }

    pub fn seed(&self) -> [u8; 32] {
        self.used_chance.store(true, Ordering::Relaxed);
        self.seed
    }

    /// The Unix time at which a template of this project first asked for it.
    pub fn date(&self) -> i64 {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        self.get_or_keep(DATE, || now().into()).as_i64().unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.with_kept(|kept| kept.get(name).cloned())
    }

    pub fn get_or_keep(&self, name: &str, first: impl FnOnce() -> Value) -> Value {
        self.with_kept(|kept| kept.entry(name).or_insert_with(first).clone())
    }

    /// `None` forgets the fact.
    pub fn keep(&self, name: &str, value: Option<Value>) {
        self.with_kept(|kept| match value {
            Some(value) => kept.insert(name.to_owned(), value),
            None => kept.shift_remove(name),
        });
    }

    pub fn to_record(&self) -> Option<Value> {
        let mut kept = self.with_kept(|kept| kept.clone());
        kept.sort_keys();
        (!kept.is_empty()).then_some(Value::Object(kept))
    }

    fn with_kept<T>(&self, work: impl FnOnce(&mut Map<String, Value>) -> T) -> T {
        work(&mut self.kept.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Template functions find the facts in the context. A template itself can read nothing of them.
impl Object for Facts {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}
