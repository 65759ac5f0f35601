//! The approval policy for tools that write. It is yours to change.

use serde::{Deserialize, Serialize};

use super::config::SandboxMode;
use super::tools::ToolCall;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Allow,
    /// The call is not run, and the model is told so.
    DryRun,
    /// The call goes back to the model as an error.
    Deny,
    /// A person decides: at the terminal, or later with `approve` or `deny`.
    Ask,
}

/// Asked before each write, once its arguments are known to be valid.
///
/// Look at the call to allow only some tools or some arguments, or await a person's approval.
pub async fn decide(mode: SandboxMode, _call: &ToolCall) -> Decision {
    match mode {
        SandboxMode::Allow => Decision::Allow,
        SandboxMode::DryRun => Decision::DryRun,
        SandboxMode::Deny => Decision::Deny,
        SandboxMode::Ask => Decision::Ask,
    }
}
