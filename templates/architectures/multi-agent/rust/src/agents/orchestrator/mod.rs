//! The lead: it plans, divides the budget, fans out and writes the answer.

mod budget; // orchestrator-internals-private: use what this file exports
mod condense;
mod crew;
mod fanout; // orchestrator-internals-private: use what this file exports
mod findings;
mod jobs;
mod lead;
mod planning;
mod synthesis;
mod team;

pub use team::{RunOutcome, Team, run_lead};
