//! Agent runs over HTTP. `routes` takes them in, `queue` carries them out, `store` keeps them.

mod engine;
mod guard;
mod queue;
mod routes;
mod settings;
mod store;
#[cfg(test)]
mod tests;

pub use queue::Runs;
pub use routes::router;
