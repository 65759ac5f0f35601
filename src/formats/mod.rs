//! What users store: blueprints, a project's record, and the rendered files of records and snapshots.

pub mod blueprint;
pub mod record;
pub mod tree;
pub mod yaml;
