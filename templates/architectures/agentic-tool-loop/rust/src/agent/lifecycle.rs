//! The life of a run: it is accepted, taken by a process, carried on, and let go.
//!
//! Commands, services and workflows all go through these steps, for one agent or a team.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::budget::ledger::Ledger;
use super::budget::usage::Budget;
use super::constants::{ACCOUNT_CHARS, STORE_POLL};
use super::events::Event;
use super::follow_up;
use super::halt::Halt;
use super::journal::Journal;
use super::outcome::{Finished, Outcome, Status, Stopped};
use super::run::Run;
use super::runtime::Runtime;
use super::store::{Admission, Kind, Rejected, Taken, Terms, Verdict};

/// What carries out runs: one agent, or a team.
pub trait Engine: Send + Sync {
    fn runtime(&self) -> &Runtime;

    fn kind(&self) -> Kind;

    /// The budget and the further limits that a new run is given.
    fn limits(&self) -> (Budget, Value);

    /// Works on from wherever the run's journal stands.
    fn work<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Conclusion>;
}

#[derive(Default)]
pub struct Conclusion {
    /// The answer is its `text`, or the result that it `submitted`.
    pub finished: Finished,
    /// Further fields of the outcome.
    pub details: Map<String, Value>,
}

/// A run that has yet to be given its goal.
#[derive(Clone)]
pub struct NewRun {
    pub id: String,
    pub after: Option<String>,
    pub account: Option<String>,
    pub admission: Admission,
    pub cancel: CancellationToken,
}

impl Default for NewRun {
    fn default() -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            after: None,
            account: None,
            admission: Admission {
                origin: "library".to_owned(),
                idempotency_key: None,
                capacity: None,
            },
            cancel: CancellationToken::new(),
        }
    }
}

impl NewRun {
    /// Makes it a follow-up, which knows the conversation of the run `earlier`.
    pub fn after(mut self, earlier: &str) -> Self {
        self.after = Some(earlier.to_owned());
        self
    }

    pub fn account(mut self, account: &str) -> Self {
        self.account = Some(account.to_owned());
        self
    }

    pub fn cancelled_by(mut self, parent: &CancellationToken) -> Self {
        self.cancel = parent.child_token();
        self
    }
}

/// Accepts a run and carries it out. An error means that it never began.
pub async fn start(engine: &dyn Engine, goal: &str, new: &NewRun) -> Result<Outcome> {
    let id = accept(engine, goal, new).await?;
    resume(engine, &id, &new.cancel).await
}

/// The same, with a run that never began as a failed outcome.
pub async fn answer(engine: &dyn Engine, goal: &str, new: &NewRun) -> Outcome {
    start(engine, goal, new).await.unwrap_or_else(|error| {
        let stopped = Stopped::failed(format!("{error:#}"));
        Outcome::new(&new.id, engine.limits().0.tokens, stopped.into())
    })
}

/// Decides a pending call, and carries the run on.
pub async fn decide(
    engine: &dyn Engine,
    id: &str,
    call_id: &str,
    verdict: Verdict,
    cancel: &CancellationToken,
) -> Result<Outcome> {
    engine.runtime().store.decide(id, call_id, verdict).await?;
    resume(engine, id, cancel).await
}

/// Carries a run on until it ends or pauses. While another process holds it, this waits.
pub async fn resume(engine: &dyn Engine, id: &str, cancel: &CancellationToken) -> Result<Outcome> {
    loop {
        let halt = Halt::new(cancel);
        match take(engine, id, true, &halt).await? {
            Taken::Over(outcome) => return Ok(*outcome),
            Taken::Busy => {
                let slept = halt.sleep(STORE_POLL).await;
                anyhow::ensure!(slept.is_ok(), "another process still holds the run");
            }
            Taken::Ours(run) => {
                let outcome = carry_on(engine, &run).await;
                // A call that was decided while other jobs went on puts the run back in the queue.
                let stored = async { engine.runtime().store.run(id).await.map(|it| it.status) };
                if outcome.status != Status::Paused || stored.await? != Status::Queued {
                    return Ok(outcome);
                }
            }
        }
    }
}

/// Puts a run in the store's queue, and gives its id.
pub async fn accept(engine: &dyn Engine, goal: &str, new: &NewRun) -> Result<String> {
    let invalid = |why: &str| Rejected::Invalid(why.to_owned());
    anyhow::ensure!(!goal.trim().is_empty(), invalid("the goal is blank"));
    let is_name = |it: &str| {
        (1..=ACCOUNT_CHARS).contains(&it.chars().count()) && !it.contains(char::is_control)
    };
    let advice = format!("an account is 1 to {ACCOUNT_CHARS} printable characters");
    anyhow::ensure!(new.account.as_deref().is_none_or(is_name), invalid(&advice));

    let (runtime, (budget, limits)) = (engine.runtime(), engine.limits());
    let terms = Terms {
        kind: engine.kind(),
        goal: runtime.parts.secrets.hide(goal),
        after: new.after.clone(),
        account: new.account.clone(),
        offline: runtime.config().offline,
        workspace: runtime.config().workspace.clone(),
        budget,
        limits,
    };
    let inherited = follow_up::inheritance(&runtime.store, &new.id, &terms).await?;
    runtime
        .store
        .accept(&new.id, terms, new.admission.clone(), inherited)
        .await
}

/// Takes a run's lease, as `Store::take` does. Whoever gets the run must `carry_on`.
pub async fn take(engine: &dyn Engine, id: &str, revive: bool, halt: &Halt) -> Result<Taken<Run>> {
    let Runtime {
        parts,
        store,
        tariffs,
        ..
    } = engine.runtime();
    let terms = store.run(id).await?.terms;
    let is_suited = (terms.kind, terms.offline) == (engine.kind(), parts.config.offline);
    anyhow::ensure!(
        is_suited,
        "the run {id} was started by another kind of agent, or differs in being offline"
    );
    let held = match store.take(id, &parts.config, revive).await? {
        Taken::Ours(held) => held,
        Taken::Busy => return Ok(Taken::Busy),
        Taken::Over(outcome) => return Ok(Taken::Over(outcome)),
    };
    let mut sinks = parts.sinks.clone();
    sinks.extend(parts.run_sinks.iter().map(|it| it(parts, &held.records)));
    let journal = Journal::new(store.clone(), &held, sinks, halt.clone());
    Ok(Taken::Ours(Run {
        id: id.to_owned(),
        ledger: Ledger::new(journal.clone(), terms.budget.clone(), tariffs.clone()),
        terms: Arc::new(terms),
        journal,
        halt: halt.clone(),
    }))
}

/// Works on a run that was taken, stores how far it came, and lets go of it.
pub async fn carry_on(engine: &dyn Engine, run: &Run) -> Outcome {
    let work = async {
        // A failure to write has halted the run, which the work then finds.
        let _ = run.journal.append([Event::Taken]).await;
        let _ = run.ledger.charge_lost().await;
        let conclusion = engine.work(run).await;
        let _ = run.ledger.charge_lost().await;
        let outcome = outcome_of(run, conclusion);
        let ended = Event::Ended {
            outcome: Box::new(outcome.clone()),
            retries_jobs: outcome.status == Status::Failed && run.halt.reason().is_none(),
        };
        if let Err(stopped) = run.journal.append([ended]).await {
            let text = format!("the outcome was not stored: {}", stopped.error);
            run.journal.announce(Event::Warning { text });
        }
        outcome
    };
    tokio::select! {
        outcome = work => outcome,
        never = run.journal.keep_lease() => match never {},
    }
}

fn outcome_of(run: &Run, Conclusion { finished, details }: Conclusion) -> Outcome {
    let mut outcome = Outcome::new(&run.id, run.terms.budget.tokens, finished);
    run.journal.read(|state| {
        let spent = state.book.spent(None);
        (outcome.tokens_spent, outcome.cost_usd) = (spent.usage.total(), spent.cost());
        outcome.denied.clone_from(&state.denied);
        if outcome.status == Status::Paused {
            outcome.pending.clone_from(&state.pending);
        }
    });
    (outcome.wall_ms, outcome.details) = (run.journal.wall_ms(), details);
    outcome
}
