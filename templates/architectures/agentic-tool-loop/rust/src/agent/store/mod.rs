//! Runs, their journals and their spending. The logic is written once, above any database.

mod approvals;
pub mod database;
mod holding;
mod migration;
mod runs;
mod schema;
mod spending;
pub mod sqlite;

pub use approvals::Verdict;
pub use database::{Rejected, Store};
pub use holding::{Append, Appended, Held, Taken};
pub use runs::{Admission, Kind, Lease, Page, StoredRun, Terms};
pub use spending::{Shortage, Spending};
