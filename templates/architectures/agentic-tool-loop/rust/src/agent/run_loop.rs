//! The one tool loop: ask the model, run its calls, and go on until it answers or a cap is hit.
//!
//! The loop keeps no state. Each step reads the job's transcript and adds events to it, so a job
//! that is resumed takes the very step that was next.

use super::arguments::mend;
use super::config::variable;
use super::events::Event;
use super::job::{Finished, Job};
use super::messages::{Call, Reply, Stop};
use super::outcome::{Status, Stopped};
use super::prompts;
use super::run::Run;
use super::runtime::Runtime;
use super::transcript::Latest;
use super::turn::Turns;

pub async fn run_loop(runtime: &Runtime, job: &Job, run: &Run) -> Finished {
    let turns = Turns::new(runtime, job, run);
    let finished = Loop { job, run, turns }.until_done().await;
    let mut finished = finished.unwrap_or_else(Finished::from);
    run.journal.transcript(|transcript| {
        finished.turns = transcript.turns;
        finished.evidence.clone_from(&transcript.evidence);
        let forced = transcript
            .cap
            .as_ref()
            .map(|(_, error)| Stopped::new(Status::Partial, error));
        finished.stopped = finished.stopped.take().or(forced);
    });
    finished
}

struct Loop<'a> {
    job: &'a Job,
    run: &'a Run,
    turns: Turns<'a>,
}

/// How the job ended, or `None` to go on.
type Step = Result<Option<Finished>, Stopped>;

impl Loop<'_> {
    async fn until_done(&self) -> Result<Finished, Stopped> {
        self.turns.begin().await?;
        loop {
            match self.run.journal.transcript(|it| it.latest.clone()) {
                None => self.turns.take().await?,
                Some(latest) => {
                    if let Some(finished) = self.act_on(latest).await? {
                        return Ok(finished);
                    }
                }
            }
        }
    }

    async fn act_on(&self, Latest { reply, lowered_by }: Latest) -> Step {
        if let Some(stopped) = self.dead_end(&reply, lowered_by).await? {
            let text = reply.text;
            return Ok(Some(Finished {
                text,
                ..stopped.into()
            }));
        }
        if reply.is_empty() {
            return self.nudge(&reply).await;
        }
        if !reply.calls.is_empty() {
            return self.answer_calls(reply.calls).await;
        }
        if self.job.corrections.is_none() {
            let text = reply.text;
            return Ok(Some(Finished {
                text,
                ..Finished::default()
            }));
        }
        let text = format!("{} {}", prompts::MUST_SUBMIT, self.job.submits[0].spec.name);
        self.allow_correction(&text)?;
        self.say(text).await
    }

    /// Why the conversation cannot go on from `reply`, if it cannot.
    async fn dead_end(
        &self,
        reply: &Reply,
        lowered_by: Option<String>,
    ) -> Result<Option<Stopped>, Stopped> {
        if let Some(error) = self.run.journal.read(|state| state.book.overbilled.clone()) {
            return Ok(Some(Stopped::new(Status::BudgetExceeded, error)));
        }
        if reply.stop == Stop::Unusable {
            let error = format!("the model stopped with the reason {}", reply.stop_reason);
            return Ok(Some(Stopped::failed(error)));
        }
        let was_nudged = self.run.journal.transcript(|it| it.empty_replies > 1);
        let is_cut_off = reply.stop == Stop::CutOff && reply.calls.is_empty();
        if !is_cut_off || reply.is_empty() && !was_nudged {
            return Ok(None);
        }
        let what = "the answer was cut off";
        Ok(Some(match lowered_by {
            Some(setting) => {
                self.turns
                    .caps
                    .exceed(&setting, &format!("{what} where the budget ended"))
                    .await
            }
            None => Stopped::failed(format!(
                "{what}: raise {}",
                variable("AGENT_MAX_OUTPUT_TOKENS")
            )),
        }))
    }

    /// Allows one reply that holds nothing.
    async fn nudge(&self, reply: &Reply) -> Step {
        if self.run.journal.transcript(|it| it.empty_replies > 1) {
            return Err(Stopped::failed("the model sent a second empty reply"));
        }
        let has_only_thought = reply.stop == Stop::CutOff;
        let text = if has_only_thought {
            prompts::BE_BRIEF
        } else {
            prompts::EMPTY_REPLY
        };
        self.say(text.to_owned()).await
    }

    async fn answer_calls(&self, mut calls: Vec<Call>) -> Step {
        let submitted = self.take_submission(&mut calls);
        if submitted.is_none() {
            let fault = calls.iter().find_map(|call| call.fault.as_deref());
            self.allow_correction(fault.unwrap_or("it called another tool"))?;
            // After the last turn nobody would learn what the calls did.
            self.turns.caps.check_count().await?;
        }
        self.job.tools.call_all(&calls, self.run).await?;
        Ok(submitted.map(|call| Finished {
            submitted: Some(call.arguments),
            submitted_to: Some(call.name),
            ..Finished::default()
        }))
    }

    /// Takes the valid calls to the job's submit tools out of `calls`, marks the invalid ones,
    /// and gives the first that was valid.
    fn take_submission(&self, calls: &mut Vec<Call>) -> Option<Call> {
        let mut first = None;
        calls.retain_mut(|call| {
            let submit = self.job.submits.iter().find(|it| it.spec.name == call.name);
            let Some(submit) = submit.filter(|_| call.fault.is_none()) else {
                return true;
            };
            mend(&mut call.arguments, &submit.spec.input_schema);
            call.fault = (submit.check)(&call.arguments).err();
            if call.fault.is_none() {
                first.get_or_insert_with(|| call.clone());
            }
            call.fault.is_some()
        });
        first
    }

    /// Fails a job that must submit, once too many replies have neither done so nor used a tool.
    fn allow_correction(&self, reason: &str) -> Result<(), Stopped> {
        let Some(corrections) = self.job.corrections else {
            return Ok(());
        };
        let is_miss = |called: &&Vec<String>| !called.iter().any(|name| self.job.tools.has(name));
        let misses = self
            .run
            .journal
            .transcript(|it| it.called.iter().filter(is_miss).count());
        if misses > corrections {
            return Err(Stopped::failed(format!(
                "{misses} invalid replies, the last: {reason}"
            )));
        }
        Ok(())
    }

    async fn say(&self, text: String) -> Step {
        self.run.journal.append([Event::Said { text }]).await?;
        Ok(None)
    }
}
