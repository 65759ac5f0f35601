//! One model turn: fit the request to its caps, reserve, stream, settle, and retry.

use super::budget::pacing::input_bound;
use super::budget::usage::Usage;
use super::constants::LEAST_HISTORY_BYTES;
use super::events::Event;
use super::fitting::Caps;
use super::job::Job;
use super::messages::{Conversation, Preamble, Reply, Stop};
use super::model::{ModelError, Request, Response, Retry};
use super::outcome::Stopped;
use super::retry::Retries;
use super::run::Run;
use super::runtime::Runtime;
use super::{prompts, summary};

/// The means to pay for one job's turns.
pub struct Turns<'a> {
    runtime: &'a Runtime,
    job: &'a Job,
    run: &'a Run,
    pub caps: Caps<'a>,
}

enum Attempt {
    Answered,
    Failed(ModelError),
    /// Other runs have spent what it was fitted to.
    Outrun,
}

impl<'a> Turns<'a> {
    pub fn new(runtime: &'a Runtime, job: &'a Job, run: &'a Run) -> Self {
        let caps = Caps::new(runtime.config(), job, run);
        Self {
            runtime,
            job,
            run,
            caps,
        }
    }

    /// Starts the job unless it has started, and records its preamble if that is new.
    pub async fn begin(&self) -> Result<(), Stopped> {
        let tariff = self.run.ledger.tariff(&self.job.role);
        let preamble = Preamble {
            api: tariff.api,
            model: tariff.model,
            system: self.job.system.clone(),
            tools: self.job.tool_specs(),
        };
        let events = self.run.journal.transcript(|it| {
            let started = it.input.is_none().then(|| Event::JobStarted {
                input: self.job.input.clone(),
            });
            let changed =
                (it.conversation.preamble != preamble).then_some(Event::Preamble(preamble));
            [started, changed]
        });
        self.run.journal.append(events.into_iter().flatten()).await
    }

    /// Adds one reply to the transcript.
    pub async fn take(&self) -> Result<(), Stopped> {
        self.caps.check_count().await?;
        let mut retries = Retries::new(self.runtime.config());
        loop {
            if self.caps.nears_window() {
                self.summarise().await?;
            }
            // A failed attempt may have cost something, so each one is fitted afresh.
            let (allowance, lowered_by) = self.caps.fit().await?;
            let replied = |reply| {
                Some(Event::Replied {
                    reply: self.mended(reply),
                    lowered_by,
                })
            };
            let (conversation, streams) = (self.caps.conversation(), self.job.streams);
            let attempt = self.attempt(conversation, allowance, streams, replied);
            match attempt.await? {
                Attempt::Answered => return Ok(()),
                Attempt::Outrun => {}
                Attempt::Failed(error)
                    if error.retry == Retry::Shortened && self.caps.has_history() =>
                {
                    self.summarise().await?;
                }
                Attempt::Failed(error) => self.run.halt.sleep(retries.wait_after(error)?).await?,
            }
        }
    }

    /// Pays for a summary of the conversation, and starts a fresh one from it.
    async fn summarise(&self) -> Result<(), Stopped> {
        let (conversation, mut size) = (self.caps.conversation(), usize::MAX);
        let mut retries = Retries::new(self.runtime.config());
        loop {
            let room = self.run.ledger.room().await?;
            // What it leaves must still buy a turn of about the same size.
            let fits = |input| self.caps.allowance.working(&room, input, false).is_some();
            let (request, bytes) = summary::request(&conversation, size, fits);
            let input = input_bound(&request);
            let Some(output) = self.caps.allowance.last(&room, input) else {
                return Err(self.caps.out_of_room(&room, input).await);
            };
            let restarted = |reply: Reply| {
                let is_usable = reply.stop != Stop::Unusable && !reply.text.trim().is_empty();
                let input = self
                    .run
                    .journal
                    .transcript(|it| summary::fresh_input(it, &reply.text));
                is_usable.then_some(Event::Restarted { input })
            };
            let output = output.min(self.caps.reply_room());
            match self.attempt(request, output, false, restarted).await? {
                Attempt::Answered => return Ok(()),
                Attempt::Outrun => {}
                Attempt::Failed(error)
                    if error.retry == Retry::Shortened && bytes > LEAST_HISTORY_BYTES =>
                {
                    size = bytes / 2;
                }
                Attempt::Failed(error) => self.run.halt.sleep(retries.wait_after(error)?).await?,
            }
        }
    }

    /// The only place where a request is sent, and it cannot be reached without a reservation.
    ///
    /// `keep` makes of the reply the event that is stored with its cost, if it is of any use.
    async fn attempt(
        &self,
        conversation: Conversation,
        allowance: u64,
        streams: bool,
        keep: impl FnOnce(Reply) -> Option<Event>,
    ) -> Result<Attempt, Stopped> {
        let Run {
            journal,
            ledger,
            halt,
            terms,
            ..
        } = self.run;
        let worst_case = Usage::new(input_bound(&conversation), allowance);
        let Some(reservation) = ledger.reserve(worst_case).await? else {
            return Ok(Attempt::Outrun);
        };
        let request = Request {
            role: self.job.role.clone(),
            task_id: journal.task_id.clone(),
            goal: terms.goal.clone(),
            conversation,
            allowance,
        };
        let on_text = |text: &str| {
            if streams {
                journal.announce(Event::Text {
                    text: text.to_owned(),
                });
            }
        };
        let sent = halt
            .unless_aborted(self.runtime.model.send(&request, &on_text))
            .await;
        // Or else the transcript would have to copy its messages to add one.
        drop(request);
        let error = match sent {
            Err(stopped) => {
                reservation
                    .settle(None, Err(stopped.error.clone()), None)
                    .await?;
                return Err(stopped);
            }
            Ok(Err(error)) => error,
            Ok(Ok(Response { reply, usage })) => {
                let (reason, is_past_window) =
                    (reply.stop_reason.clone(), reply.stop == Stop::WindowFull);
                if let Some(event) = (!is_past_window).then(|| keep(reply)).flatten() {
                    reservation.settle(usage, Ok(reason), Some(event)).await?;
                    return Ok(Attempt::Answered);
                }
                ModelError {
                    message: format!(
                        "the model stopped with the reason {reason} and nothing to use"
                    ),
                    billed: usage,
                    retry: if is_past_window {
                        Retry::Shortened
                    } else {
                        Retry::Backoff
                    },
                }
            }
        };
        reservation
            .settle(error.billed, Err(error.message.clone()), None)
            .await?;
        Ok(Attempt::Failed(error))
    }

    /// `reply` as a server will take it back.
    fn mended(&self, mut reply: Reply) -> Reply {
        let mut ids = Vec::new();
        for call in &mut reply.calls {
            let is_old = |id: &str| self.run.journal.transcript(|it| it.wire_ids.contains(id));
            call.renew_ids(|id| is_old(id) || ids.iter().any(|it| it == id));
            ids.push(call.wire_id.clone());
            // Arguments that were cut short can still look whole.
            if reply.stop == Stop::CutOff {
                call.discard(prompts::CALL_CUT_OFF);
            }
        }
        reply
    }
}
