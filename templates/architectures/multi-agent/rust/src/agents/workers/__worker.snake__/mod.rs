mod prompt;
mod worker;

pub use worker::ROLE;
