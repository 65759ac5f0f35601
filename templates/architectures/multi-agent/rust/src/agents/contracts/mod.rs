//! What crosses between the lead and a worker. Nothing here uses the rest of `agents`.

pub mod result;
pub mod role;
pub mod task;
