//! Who works on the runs that the service has accepted.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;

use super::engines::Engines;
use super::settings::Settings;

/// Marks the runs that a service accepted. It carries on no others.
pub const ORIGIN: &str = "service";

pub type Open = fn(Arc<Engines>, &Settings) -> Result<Arc<dyn Carrier>>;

/// The store has every fact before a carrier hears of it, and a process can die in between. So a
/// carrier also looks in the store for runs that wait.
pub trait Carrier: Send + Sync {
    /// The service listens. One that could not must not have taken any run.
    fn start(self: Arc<Self>);

    /// The run is new, or one of its calls was decided.
    fn wake(self: Arc<Self>, run_id: &str);

    /// The run was asked to cancel.
    fn cancel(self: Arc<Self>, run_id: &str);

    /// Leaves whatever is unfinished to the next process.
    fn stop(&self) -> BoxFuture<'_, ()>;
}
