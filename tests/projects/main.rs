//! Makes, grows and adopts projects with the real binary, and checks them with their own toolchains.
//!
//! `GROUNDPLAN_STACK` picks the language: rust, python or typescript, which covers node too. It
//! needs git, actionlint, and cargo, uv or npm. `GROUNDPLAN_EXHAUSTIVE=1` adds the slow combinations.

#[path = "../support/mod.rs"]
pub mod support;

mod lane;
mod language;
mod printed;
mod project;

mod bases;
mod growth;
mod starters;
mod tutorial;
mod upgrade;

fn is_exhaustive() -> bool {
    std::env::var_os("GROUNDPLAN_EXHAUSTIVE").is_some_and(|value| value == "1")
}
