//! Fits a job's next request to its caps: the budget, the turns and the model's window.

use super::budget::pacing::{Allowance, Room, input_bound};
use super::budget::usage::Usage;
use super::config::{Config, variable};
use super::constants::{LEAST_RESULT_BYTES, WINDOW_FULL_PERCENT, WINDOW_REPLY_PERCENT};
use super::events::Event;
use super::job::Job;
use super::messages::{Conversation, Message};
use super::outcome::{Status, Stopped};
use super::run::Run;
use super::text::largest_fitting;

pub struct Caps<'a> {
    job: &'a Job,
    run: &'a Run,
    pub allowance: Allowance,
    /// The model's context window, if it is known.
    window: Option<u64>,
}

impl<'a> Caps<'a> {
    pub fn new(config: &Config, job: &'a Job, run: &'a Run) -> Self {
        let price = run.ledger.tariff(&job.role).price;
        Self {
            job,
            run,
            allowance: Allowance::new(config.max_output_tokens),
            window: price.and_then(|it| it.context_window).map(Into::into),
        }
    }

    /// Makes the next request fit the budget. Gives its output allowance, and the setting that
    /// lowered it if one did.
    pub async fn fit(&self) -> Result<(u64, Option<String>), Stopped> {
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
        let Some(output) = output else {
            return Err(self.out_of_room(&room, self.input()).await);
        };
        let setting = room.tightest(Usage::new(self.input(), 0));
        let lowered_by = (output < allowance.full).then(|| setting.to_owned());
        Ok((self.within_window(self.input(), output), lowered_by))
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

    /// Ends the job because a request of `input` tokens does not fit.
    pub async fn out_of_room(&self, room: &Room, input: u64) -> Stopped {
        let dollars = room
            .dollars
            .as_ref()
            .map(|left| format!(" and {}", left.amount));
        let (tokens, dollars) = (room.tokens.amount, dollars.unwrap_or_default());
        let what =
            format!("another turn does not fit in the {tokens} tokens{dollars} that are left");
        self.exceed(room.tightest(Usage::new(input, 0)), &what)
            .await
    }

    pub fn nears_window(&self) -> bool {
        let needed = self.input() + self.allowance.full.min(self.reply_room());
        let is_near = |window| needed > window * WINDOW_FULL_PERCENT / 100;
        self.window.is_some_and(is_near) && self.has_history()
    }

    pub fn reply_room(&self) -> u64 {
        self.window.map_or(u64::MAX, |window| {
            (window * WINDOW_REPLY_PERCENT).div_ceil(100)
        })
    }

    pub fn has_history(&self) -> bool {
        self.conversation().answered > 0
    }

    pub fn conversation(&self) -> Conversation {
        self.run.journal.transcript(|it| it.conversation.clone())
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

    /// Some servers refuse a request whose allowance alone would pass the window.
    fn within_window(&self, input: u64, output: u64) -> u64 {
        let spare = self
            .window
            .map_or(output, |window| window.saturating_sub(input));
        output.min(spare.max(self.reply_room()))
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

    fn input(&self) -> u64 {
        self.run
            .journal
            .transcript(|it| input_bound(&it.conversation))
    }
}

/// The name in a `cap` event of the limit that `setting` sets.
fn cap_of(setting: &str) -> &'static str {
    if setting.ends_with("_USD") {
        "dollars"
    } else {
        "tokens"
    }
}
