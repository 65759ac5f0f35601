//! A team: a lead plans, workers with separate contexts report, and the lead writes the answer.
//!
//! `config`, `prompts` and `workers/` are yours. To read the machinery, start at
//! `orchestrator/lead.rs`. The page in `docs/architecture/` has the rules.

pub mod config;
pub mod constants;
pub mod contracts;
pub mod orchestrator;
pub mod prompts;
pub mod runtime;
mod workers; // workers-only-via-fanout: call run_lead

pub use config::TeamConfig;
pub use orchestrator::run_lead;
pub use orchestrator::{RunOutcome, Team};
