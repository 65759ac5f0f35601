//! One model turn: fit the request to the budget, reserve, stream, settle, and retry.

use super::budget::pacing::{Allowance, Room, input_bound};
use super::budget::usage::Usage;
use super::config::variable;
use super::constants::{LEAST_HISTORY_BYTES, LEAST_RESULT_BYTES};
use super::constants::{WINDOW_FULL_PERCENT, WINDOW_REPLY_PERCENT};
use super::events::Event;
use super::job::Job;
use super::messages::{Conversation, Message, Preamble, Reply, Stop};
use super::model::{ModelError, Request, Response, Retry};
use super::outcome::{Status, Stopped};
use super::retry::Retries;
use super::run::Run;
use super::runtime::Runtime;
use super::text::largest_fitting;
use super::{prompts, summary};

/// The means to pay for one job's turns.
pub struct Turns<'a> {
    runtime: &'a Runtime,
    job: &'a Job,
    run: &'a Run,
    allowance: Allowance,
    /// The model's context window, if it is known.
    window: Option<u64>,
}

enum Attempt {
    Answered,
    Failed(ModelError),
    /// Other runs have spent what it was fitted to.
    Outrun,
}

impl<'a> Turns<'a> {
    pub fn new(runtime: &'a Runtime, job: &'a Job, run: &'a Run) -> Self {
        let price = run.ledger.tariff(&job.role).price;
        Self {
            runtime,
            job,
            run,
            allowance: Allowance::new(runtime.config().max_output_tokens),
            window: price.and_then(|it| it.context_window).map(Into::into),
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
        self.check_count().await?;
        let mut retries = Retries::new(self.runtime.config());
        loop {
            if self.nears_window() {
                self.summarise().await?;
            }
            // A failed attempt may have cost something, so each one is fitted afresh.
            let (allowance, lowered_by) = self.fit().await?;
            let replied = |reply| {
                Some(Event::Replied {
                    reply: self.mended(reply),
                    lowered_by,
                })
            };
            match self
                .attempt(self.conversation(), allowance, self.job.streams, replied)
                .await?
            {
                Attempt::Answered => return Ok(()),
                Attempt::Outrun => {}
                Attempt::Failed(error) if error.retry == Retry::Shortened && self.has_history() => {
                    self.summarise().await?;
                }
                Attempt::Failed(error) => self.run.halt.sleep(retries.wait_after(error)?).await?,
            }
        }
    }

    /// Fails once the job has had all of its turns.
    pub async fn check_count(&self) -> Result<(), Stopped> {
        if self.turns_left() > 0 {
            return Ok(());
        }
        let error = format!("no answer after {}", self.turn_cap());
        self.run
            .journal
            .append(self.cap_event("turns", &error))
            .await?;
        Err(Stopped::new(Status::TurnCap, error))
    }

    /// Ends the job at the limit that `setting` sets.
    pub async fn exceed(&self, setting: &str, what: &str) -> Stopped {
        let error = format!("{what}: raise {}", variable(setting));
        let stored = self
            .run
            .journal
            .append(self.cap_event(cap_of(setting), &error))
            .await;
        stored
            .err()
            .unwrap_or(Stopped::new(Status::BudgetExceeded, error))
    }

    /// Makes the next request fit the budget. Gives its output allowance, and the setting that
    /// lowered it if one did.
    async fn fit(&self) -> Result<(u64, Option<String>), Stopped> {
        self.run.halt.check()?;
        let (allowance, room) = (self.allowance, self.run.ledger.room().await?);
        let held_back = self.job.last_turn.is_some_and(|last| last.held_back);
        let working = |input| allowance.working(&room, input, held_back);
        let is_last = self.turns_left() == 1;

        // Shorter results and a further turn waste less of the budget than stopping here.
        if !is_last && !held_back && working(self.input()).is_none() {
            let size = self.result_size(|input| working(input).is_some());
            self.clip_results(size.filter(|size| *size >= LEAST_RESULT_BYTES))
                .await?;
        }
        let mut output = working(self.input()).filter(|_| !is_last);
        if output.is_none() {
            self.announce_last_turn(&room, is_last).await?;
            self.clip_results(self.result_size(|input| allowance.can_close(&room, input)))
                .await?;
            output = allowance.last(&room, self.input());
        }
        let setting = room.tightest(Usage::new(self.input(), 0));
        let Some(output) = output else {
            return Err(self.exceed(setting, &does_not_fit(&room)).await);
        };
        let lowered_by = (output < allowance.full).then(|| setting.to_owned());
        Ok((self.within_window(self.input(), output), lowered_by))
    }

    async fn announce_last_turn(&self, room: &Room, is_last: bool) -> Result<(), Stopped> {
        let Some(text) = self.job.last_turn.map(|last| last.notice.to_owned()) else {
            return Ok(());
        };
        let setting = room.tightest(self.allowance.two_turns(self.input()));
        let (cap, limit) = match is_last {
            true => ("turns", self.turn_cap()),
            false => (
                cap_of(setting),
                format!("{}: raise {}", cap_of(setting), variable(setting)),
            ),
        };
        let cap = self.cap_event(cap, &format!("the answer was forced by the cap on {limit}"));
        let is_said = self
            .conversation()
            .unanswered()
            .iter()
            .any(|it| it.texts().contains(&text));
        let said = (!is_said).then_some(Event::Said { text });
        self.run.journal.append(cap.into_iter().chain(said)).await
    }

    /// The largest size of the unseen results at which the input `fits`, if they must be cut.
    fn result_size(&self, fits: impl Fn(u64) -> bool) -> Option<usize> {
        let conversation = self.conversation();
        let results = conversation.unanswered().iter().flat_map(Message::results);
        let longest = results.map(|result| result.text.len()).max()?;
        let size = largest_fitting(longest, |size| {
            let mut clipped = conversation.clone();
            clipped.clip(size);
            fits(input_bound(&clipped))
        });
        (size < longest).then_some(size)
    }

    async fn clip_results(&self, size: Option<usize>) -> Result<(), Stopped> {
        self.run
            .journal
            .append(size.map(|bytes| Event::Clipped { bytes }))
            .await
    }

    /// Pays for a summary of the conversation, and starts a fresh one from it.
    async fn summarise(&self) -> Result<(), Stopped> {
        let (conversation, mut size) = (self.conversation(), usize::MAX);
        let mut retries = Retries::new(self.runtime.config());
        loop {
            let room = self.run.ledger.room().await?;
            // What it leaves must still buy a turn of about the same size.
            let fits = |input| self.allowance.working(&room, input, false).is_some();
            let (request, bytes) = summary::request(&conversation, size, fits);
            let input = input_bound(&request);
            let Some(output) = self.allowance.last(&room, input) else {
                let setting = room.tightest(Usage::new(input, 0));
                return Err(self.exceed(setting, &does_not_fit(&room)).await);
            };
            let restarted = |reply: Reply| {
                let is_usable = reply.stop != Stop::Unusable && !reply.text.trim().is_empty();
                let input = self
                    .run
                    .journal
                    .transcript(|it| summary::fresh_input(it, &reply.text));
                is_usable.then_some(Event::Restarted { input })
            };
            let output = output.min(self.reply_room());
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

    fn nears_window(&self) -> bool {
        let needed = self.input() + self.allowance.full.min(self.reply_room());
        let is_near = |window| needed > window * WINDOW_FULL_PERCENT / 100;
        self.window.is_some_and(is_near) && self.has_history()
    }

    /// Some servers refuse a request whose allowance alone would pass the window.
    fn within_window(&self, input: u64, output: u64) -> u64 {
        let spare = self
            .window
            .map_or(output, |window| window.saturating_sub(input));
        output.min(spare.max(self.reply_room()))
    }

    fn reply_room(&self) -> u64 {
        self.window.map_or(u64::MAX, |window| {
            (window * WINDOW_REPLY_PERCENT).div_ceil(100)
        })
    }

    fn has_history(&self) -> bool {
        self.conversation().answered > 0
    }

    /// The event for reaching `cap`, unless the job has reached it before.
    fn cap_event(&self, cap: &str, error: &str) -> Option<Event> {
        let is_new = self
            .run
            .journal
            .transcript(|it| it.cap.as_ref().is_none_or(|it| it.0 != cap));
        is_new.then(|| Event::Cap {
            cap: cap.to_owned(),
            error: Some(error.to_owned()),
        })
    }

    fn turn_cap(&self) -> String {
        let advice = self
            .job
            .turns_setting
            .map(|it| format!(": raise {}", variable(it)));
        format!("{} turns{}", self.job.max_turns, advice.unwrap_or_default())
    }

    fn turns_left(&self) -> u64 {
        self.job
            .max_turns
            .saturating_sub(self.run.journal.transcript(|it| it.turns))
    }

    fn conversation(&self) -> Conversation {
        self.run.journal.transcript(|it| it.conversation.clone())
    }

    fn input(&self) -> u64 {
        self.run
            .journal
            .transcript(|it| input_bound(&it.conversation))
    }
}

/// The name in a `cap` event of the limit that `setting` sets.
pub fn cap_of(setting: &str) -> &'static str {
    if setting.ends_with("_USD") {
        "dollars"
    } else {
        "tokens"
    }
}

fn does_not_fit(room: &Room) -> String {
    let dollars = room
        .dollars
        .as_ref()
        .map(|left| format!(" and {}", left.amount));
    let (tokens, dollars) = (room.tokens.amount, dollars.unwrap_or_default());
    format!("another turn does not fit in the {tokens} tokens{dollars} that are left")
}
