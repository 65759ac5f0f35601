//! Drives a generated project through its command line against a scripted model server.
//!
//! `GROUNDPLAN_STACK` picks the stack. docs/conformance.md says what is covered.

/// Turns each `fn(Protocol)` into one test per protocol.
macro_rules! on_both_protocols {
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
        }
    )+};
}

#[path = "../support/mod.rs"]
pub mod support;

mod audit;
mod scenario;

mod budget;
mod command_line;
mod file_tools;
mod random;
mod real_server;
mod replies;
mod reports;
mod retries;
mod server;
mod settings;
mod team;
mod team_budget;
mod tools;

use std::sync::LazyLock;

use support::project::{Project, Stack};

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let stack = Stack::from_env();
    let args = format!("--base {} --arch multi-agent --set workers=research,review", stack.base());
    let args: Vec<&str> = args.split(' ').collect();
    Project::build(stack, "conformance", "conformance-app", &args)
});
