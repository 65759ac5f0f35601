//! The lead. [`run_lead`] does a whole run; its three steps are also methods of [`Team`], on
//! plain data, so that a workflow engine can spread them over processes.

mod budget; // orchestrator-internals-private: use what this file exports
mod condense;
mod fanout; // orchestrator-internals-private: use what this file exports
mod findings;
mod lead;
mod planning;
mod synthesis;
mod team;

pub use findings::{Findings, RunOutcome};
pub use lead::run_lead;
pub use planning::{Division, Plan};
pub use team::Team;
