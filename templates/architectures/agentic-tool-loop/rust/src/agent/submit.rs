//! Tools that end a job by handing in data: a result, a plan or a report.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::prompts;
use super::tools::{ToolSpec, parse_arguments};

pub const SUBMIT_RESULT: &str = "submit_result";

type Check = dyn Fn(&Value) -> Result<(), String> + Send + Sync;

#[derive(Clone)]
pub struct Submit {
    pub spec: ToolSpec,
    /// Says why arguments are refused. The model is told, and may try again.
    pub check: Arc<Check>,
}

impl Submit {
    pub fn new<T: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        check: impl Fn(T) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            spec: ToolSpec::new::<T>(name, description),
            check: Arc::new(move |arguments| check(parse_arguments(arguments)?)),
        }
    }

    /// Has a run end with a `T`, which must be a struct.
    pub fn result<T: DeserializeOwned + JsonSchema>() -> Self {
        Self::new::<T>(SUBMIT_RESULT, prompts::SUBMIT_RESULT_TOOL, |_| Ok(()))
    }
}
