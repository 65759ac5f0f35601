//! The gate before a write: the policy decides, or has a person decide.

use super::arguments::call_key;
use super::events::Event;
use super::outcome::{Pending, Stopped};
use super::parts::Parts;
use super::prompts;
use super::run::Run;
use super::sandbox::Decision;
use super::store::Verdict;
use super::tools::ToolCall;

pub enum Gate {
    /// The start is in the journal, so the call will never be started again.
    Started,
    DryRun,
    Refused(String),
}

/// Stops with `paused` if a person must decide and has not.
pub async fn gate(parts: &Parts, call: &ToolCall, run: &Run) -> Result<Gate, Stopped> {
    run.halt.check()?;
    let decided = |decision, reason| Event::Sandbox {
        call_id: call.context.call_id.clone(),
        tool: call.name.clone(),
        decision,
        arguments: call.arguments.clone(),
        reason,
    };
    // Once a person has been asked, the policy has no further say.
    if pending(call, run).is_none() {
        let decision = consult_policy(parts, call, run).await?;
        if decision == Decision::Allow {
            return start(decided(decision, None), call, run).await;
        }
        run.journal.append([decided(decision, None)]).await?;
        match decision {
            Decision::Deny => return Ok(Gate::Refused(prompts::CALL_DENIED.to_owned())),
            Decision::DryRun => return Ok(Gate::DryRun),
            Decision::Allow | Decision::Ask => {}
        }
    }
    let Verdict { approve, reason } = verdict(parts, call, run)
        .await?
        .ok_or_else(Stopped::paused)?;
    if approve {
        return start(decided(Decision::Allow, None), call, run).await;
    }
    let reason = reason.map(|reason| parts.secrets.hide(&reason));
    let told = reason
        .as_ref()
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    run.journal
        .append([decided(Decision::Deny, reason)])
        .await?;
    Ok(Gate::Refused(format!("{}{told}", prompts::CALL_DECLINED)))
}

async fn consult_policy(parts: &Parts, call: &ToolCall, run: &Run) -> Result<Decision, Stopped> {
    let decision = run
        .halt
        .unless_stopped((parts.policy)(parts.config.sandbox_mode, call))
        .await?;
    // An equal call may already have taken effect, and only a person can tell.
    let key = call_key(&call.name, &call.arguments);
    let is_doubtful = run.journal.read(|state| state.doubtful.contains(&key));
    Ok(if is_doubtful && decision == Decision::Allow {
        Decision::Ask
    } else {
        decision
    })
}

async fn verdict(parts: &Parts, call: &ToolCall, run: &Run) -> Result<Option<Verdict>, Stopped> {
    let stored = run.journal.verdict(&call.context.call_id).await?;
    match (stored, &parts.approver, pending(call, run)) {
        (None, Some(ask), Some(pending)) => run.halt.unless_stopped(ask(pending)).await,
        (stored, ..) => Ok(stored),
    }
}

async fn start(allowed: Event, call: &ToolCall, run: &Run) -> Result<Gate, Stopped> {
    let started = Event::WriteStarted {
        call_id: call.context.call_id.clone(),
        tool: call.name.clone(),
        arguments: call.arguments.clone(),
    };
    run.journal.append([allowed, started]).await?;
    Ok(Gate::Started)
}

fn pending(call: &ToolCall, run: &Run) -> Option<Pending> {
    let is_it = |pending: &&Pending| pending.id == call.context.call_id;
    run.journal
        .read(|state| state.pending.iter().find(is_it).cloned())
}
