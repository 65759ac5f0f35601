//! The holder's way to a run's journal: an event is stored first, and only then acted on.

use std::future::Future;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::budget::pacing::Left;
use super::config::AGENT_ROLE;
use super::constants::STORE_RETRY;
use super::events::{Event, Record, Reserved};
use super::halt::Halt;
use super::money::Usd;
use super::outcome::{Status, Stopped};
use super::state::State;
use super::store::{Append, Appended, Held, Lease, Shortage, Store, Verdict};
use super::text::random_id;
use super::trace::{self, Sink};
use super::transcript::Transcript;

/// One job's view of the journal. It stamps events with that job.
#[derive(Clone)]
pub struct Journal {
    pub job: String,
    pub role: String,
    pub task_id: Option<String>,
    pub halt: Halt,
    shared: Arc<Shared>,
}

struct Shared {
    store: Store,
    lease: Lease,
    sinks: Vec<Sink>,
    state: Mutex<State>,
    /// Jobs append in turn, so that the state sees events in the store's order.
    append_turn: tokio::sync::Mutex<()>,
    taken_at: Instant,
    earlier_wall_ms: u64,
}

impl Journal {
    pub fn new(store: Store, held: &Held, sinks: Vec<Sink>, halt: Halt) -> Self {
        let shared = Shared {
            store,
            lease: held.lease.clone(),
            sinks,
            state: Mutex::new(State::of(&held.records)),
            append_turn: tokio::sync::Mutex::default(),
            taken_at: Instant::now(),
            earlier_wall_ms: held.run.wall_ms,
        };
        Self {
            job: String::new(),
            role: AGENT_ROLE.to_owned(),
            task_id: None,
            halt,
            shared: Arc::new(shared),
        }
    }

    pub fn of(&self, job: &str, role: &str, task_id: Option<&str>) -> Self {
        Self {
            job: job.to_owned(),
            role: role.to_owned(),
            task_id: task_id.map(str::to_owned),
            ..self.clone()
        }
    }

    pub fn read<T>(&self, look: impl FnOnce(&mut State) -> T) -> T {
        let state = self.shared.state.lock();
        look(&mut state.unwrap_or_else(PoisonError::into_inner))
    }

    /// Looks at this job's transcript.
    pub fn transcript<T>(&self, look: impl FnOnce(&Transcript) -> T) -> T {
        self.read(|state| look(state.transcript(&self.job)))
    }

    /// How long processes have worked on the run. A pause does not count.
    pub fn wall_ms(&self) -> u64 {
        self.shared.earlier_wall_ms + self.shared.taken_at.elapsed().as_millis() as u64
    }

    /// Stores `events` in one transaction. While the store cannot be written, this waits.
    pub async fn append(&self, events: impl IntoIterator<Item = Event>) -> Result<(), Stopped> {
        let events: Vec<Event> = events.into_iter().collect();
        if !events.is_empty() {
            let _turn = self.shared.append_turn.lock().await;
            self.write(events).await?;
        }
        Ok(())
    }

    /// Stores a reservation that `fits` the run's budget, unless a shared limit is short of it.
    pub async fn reserve(
        &self,
        reserved: &Reserved,
        fits: impl Fn() -> bool,
    ) -> Result<Option<Shortage>, Stopped> {
        let _turn = self.shared.append_turn.lock().await;
        self.halt.check()?;
        if !fits() {
            return Ok(Some(Shortage::Lasting));
        }
        self.write(vec![Event::Reserved(reserved.clone())]).await
    }

    /// Tells the sinks of an event that is not stored.
    pub fn announce(&self, event: Event) {
        trace::publish(&self.shared.sinks, &self.stamp(event));
    }

    /// What is left of the tightest limit that all runs share.
    pub async fn shared_room(&self) -> Result<Option<Left<Usd>>, Stopped> {
        let Shared { store, lease, .. } = &*self.shared;
        self.patiently(|| store.shared_room(lease)).await
    }

    pub async fn verdict(&self, call_id: &str) -> Result<Option<Verdict>, Stopped> {
        let Shared { store, lease, .. } = &*self.shared;
        let ask = || store.verdict(&lease.run_id, call_id);
        self.patiently(ask).await
    }

    /// Renews the lease for as long as it is awaited.
    pub async fn keep_lease(&self) -> std::convert::Infallible {
        let Shared { store, lease, .. } = &*self.shared;
        loop {
            tokio::time::sleep(lease.length / 3).await;
            // A failure can wait: a lapsed lease that nobody took is still ours.
            if let Ok(renewed) = store.renew(lease).await {
                let _ = self.heed(&renewed);
            }
        }
    }

    async fn write(&self, events: Vec<Event>) -> Result<Option<Shortage>, Stopped> {
        let records: Vec<Record> = events.into_iter().map(|it| self.stamp(it)).collect();
        let mut book = self.read(|state| state.book.clone());
        records.iter().for_each(|record| book.apply(record));
        // The list of runs must show the very time that the outcome does.
        let wall_ms = match records.last().map(|record| &record.event) {
            Some(Event::Ended { outcome, .. }) => outcome.wall_ms,
            _ => self.wall_ms(),
        };
        let append = Arc::new(Append {
            id: random_id(),
            lease: self.shared.lease.clone(),
            records,
            spent: book.spent(None),
            wall_ms,
        });
        let write = || self.shared.store.append(append.clone());
        let appended = self.patiently(write).await?;
        self.heed(&appended)?;
        match appended {
            Appended::Stored { last_seq, .. } => self.take_in(&append.records, last_seq),
            Appended::Short(shortage) => return Ok(Some(shortage)),
            Appended::Replaced => {}
        }
        Ok(None)
    }

    fn take_in(&self, records: &[Record], last_seq: u64) {
        for (seq, record) in (last_seq + 1 - records.len() as u64..).zip(records) {
            let record = Record {
                seq,
                ..record.clone()
            };
            self.read(|state| state.apply(&record));
            trace::publish(&self.shared.sinks, &record);
        }
        if let Some(error) = self.read(|state| state.book.overbilled.clone()) {
            self.halt.stop(Stopped::new(Status::BudgetExceeded, error));
        }
    }

    /// Acts on what the store says of the lease.
    fn heed(&self, appended: &Appended) -> Result<(), Stopped> {
        match appended {
            Appended::Replaced => {
                let replaced = Stopped::failed("another process has taken the run over");
                self.halt.abort(replaced.clone());
                return Err(replaced);
            }
            Appended::Stored { is_cancelled, .. } if *is_cancelled => {
                self.halt.abort(Stopped::cancelled());
            }
            _ => {}
        }
        Ok(())
    }

    /// Tries until the store answers, or fails once after the run was aborted.
    async fn patiently<T, Attempt>(&self, attempt: impl Fn() -> Attempt) -> Result<T, Stopped>
    where
        Attempt: Future<Output = anyhow::Result<T>>,
    {
        let mut has_warned = false;
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    let text = format!("waiting for the store: {error:#}");
                    self.announce(Event::Warning { text });
                }
                Err(_) => {}
            }
            let pause = tokio::time::sleep(STORE_RETRY);
            self.halt.unless_aborted(pause).await?;
        }
    }

    fn stamp(&self, event: Event) -> Record {
        let (run_id, task_id) = (&self.shared.lease.run_id, self.task_id.as_deref());
        Record::now(run_id, &self.job, &self.role, task_id, event)
    }
}
