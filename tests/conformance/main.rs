//! Drives a generated project through its command line against a scripted model server.
//!
//! `GROUNDPLAN_STACK` picks the stack. docs/conformance.md says what is covered.

/// Turns each `fn(Protocol)` into one test per protocol. It is for scenarios in which the
/// protocol matters, since each start of an interpreter costs time.
macro_rules! on_each_protocol {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            use crate::support::model::Protocol;

            #[test]
            fn anthropic() {
                super::$scenario(Protocol::Anthropic);
            }

            #[test]
            fn openai() {
                super::$scenario(Protocol::OpenAi);
            }

            #[test]
            fn responses() {
                super::$scenario(Protocol::Responses);
            }
        }
    )+};
}

#[path = "../support/mod.rs"]
pub mod support;

mod audit;
mod project;
mod scenario;
mod stage;

mod approvals;
mod budget;
mod command_line;
mod file_tools;
mod follow_ups;
mod leases;
mod long_tasks;
mod money;
mod one_design;
mod providers;
mod random;
mod real_server;
mod replies;
mod reports;
mod resume;
mod retries;
mod roles;
mod rounds;
mod secrets;
mod server;
mod settings;
mod shared_limits;
mod store;
mod streaming;
mod team;
mod team_budget;
mod tools;
mod views;

use project::PROJECT;
