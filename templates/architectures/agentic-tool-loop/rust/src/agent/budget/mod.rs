//! The ceiling: no request is sent whose worst case exceeds what is left of any limit.

pub mod book;
pub mod ledger;
pub mod pacing;
pub mod prices;
pub mod usage;
