//! What a kind of worker is.

use crate::agent::tools::{Effect, Tool};

#[derive(Clone, Copy, Debug)]
pub struct WorkerRole {
    pub name: &'static str,
    /// The planner chooses workers by this.
    pub purpose: &'static str,
    pub prompt: &'static str,
    /// `None` allows every tool that only reads. One that writes must be listed.
    pub tools: Option<&'static [&'static str]>,
}

impl WorkerRole {
    /// Names the worker's model and key settings, and its lines in the trace.
    pub fn model_role(&self) -> String {
        format!("{}-worker", self.name)
    }

    pub fn allows(&self, tool: &Tool) -> bool {
        match self.tools {
            Some(names) => names.contains(&tool.spec.name.as_str()),
            None => tool.effect == Effect::Read,
        }
    }

    /// The first tool in its list that does not `exist`.
    pub fn unknown_tool(&self, exists: impl Fn(&str) -> bool) -> Option<&'static str> {
        self.tools?.iter().copied().find(|name| !exists(name))
    }
}
