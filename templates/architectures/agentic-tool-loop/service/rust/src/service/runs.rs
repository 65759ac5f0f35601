//! What the service can do with runs, apart from HTTP. All of it goes to the store first.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde_json::json;

use super::carrier::{self, Carrier, ORIGIN};
use super::engines::Engines;
use super::news::News;
use super::settings::Settings;
use crate::agent::config::{MEMORY, STORE_FILE};
use crate::agent::events::{Event, Record};
use crate::agent::outcome::Finished;
use crate::agent::runtime::open_store;
use crate::agent::store::{Admission, Kind, Store};
use crate::agent::{Config, Env, NewRun, Outcome, Status, Verdict, lifecycle, setup};
use crate::agent_cli::note;

pub struct Runs {
    pub settings: Settings,
    pub engines: Arc<Engines>,
    /// A connection of its own, so that no read waits behind a write that is locked out.
    pub reader: Store,
    pub news: Arc<News>,
    carrier: Arc<dyn Carrier>,
    has_stopped: AtomicBool,
}

impl Runs {
    pub fn open(env: &Env, host: IpAddr, open_carrier: carrier::Open) -> Result<Arc<Self>> {
        let settings = Settings::from_env(env, host)?;
        let mut config = Config::from_env(env)?;
        config.offline = settings.offline;
        config.store.get_or_insert_with(|| STORE_FILE.to_owned());

        let (mut parts, news) = (setup(config)?, Arc::new(News::default()));
        let publisher = news.clone();
        parts.sinks.push(Arc::new(log_warning));
        parts.sinks.push(Arc::new(move |it| publisher.publish(it)));
        let engines = Arc::new(Engines::open(parts)?);
        let reader = match engines.parts.config.store.as_deref() {
            None | Some(MEMORY) => engines.store.clone(),
            Some(_) => open_store(&engines.parts)?,
        };
        Ok(Arc::new(Self {
            carrier: open_carrier(engines.clone(), &settings)?,
            has_stopped: AtomicBool::new(false),
            settings,
            engines,
            reader,
            news,
        }))
    }

    /// Begins to work on the runs, those that an earlier process left behind too.
    pub fn start(&self) {
        self.carrier.clone().start();
    }

    /// Gives the run's id and status once it is stored. A repeated key gives the earlier run's.
    pub async fn submit(
        &self,
        goal: &str,
        mut new: NewRun,
        idempotency_key: Option<String>,
    ) -> Result<(String, Status)> {
        new.admission = Admission {
            origin: ORIGIN.to_owned(),
            idempotency_key,
            capacity: Some(self.settings.capacity()),
        };
        let id = lifecycle::accept(&*self.engines.for_new_runs()?, goal, &new).await?;
        if id != new.id {
            let status = self.reader.run(&id).await?.status;
            return Ok((id, status));
        }
        self.carrier.clone().wake(&id);
        Ok((id, Status::Queued))
    }

    /// The outcome, or what there is of one so far.
    pub async fn outcome(&self, id: &str) -> Result<Outcome> {
        let run = self.reader.run(id).await?;
        if let Some(outcome) = run.outcome {
            return Ok(outcome);
        }
        let mut so_far = Outcome::new(id, run.terms.budget.tokens, Finished::default());
        (so_far.status, so_far.wall_ms) = (run.status, run.wall_ms);
        (so_far.tokens_spent, so_far.cost_usd) = (run.tokens_spent, run.cost);
        if run.terms.kind == Kind::Team {
            let lists = ["dropped", "workers"].map(|name| (name.to_owned(), json!([])));
            so_far.details.extend(lists);
        }
        Ok(so_far)
    }

    pub async fn decide(&self, id: &str, call_id: &str, verdict: Verdict) -> Result<()> {
        self.engines.store.decide(id, call_id, verdict).await?;
        self.carrier.clone().wake(id);
        Ok(())
    }

    /// False if the run had ended.
    pub async fn cancel(&self, id: &str) -> Result<bool> {
        let was_under_way = self.engines.store.request_cancel(id).await?;
        if was_under_way {
            self.carrier.clone().cancel(id);
        }
        Ok(was_under_way)
    }

    /// Leaves the unfinished runs to the next process, and ends the event streams.
    pub async fn shut_down(&self) {
        self.carrier.stop().await;
        self.has_stopped.store(true, Ordering::Relaxed);
        for finish in &self.engines.parts.on_exit {
            finish();
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Ordering::Relaxed)
    }
}

fn log_warning(record: &Record) {
    if let Event::Warning { text } = &record.event {
        note(&format!("warning: run {}: {text}", record.run_id));
    }
}
