//! The generator, through its real binary. Needs only Rust and git.
#![cfg(unix)]

#[path = "../support/record.rs"]
mod record;

mod add_and_remove;
mod answers;
mod appending;
mod authoring;
mod branches;
mod built_in;
mod existing;
mod fleet;
mod forty;
mod hooks;
mod imports;
mod limits;
mod manifests;
mod migrations;
mod moves;
mod new;
mod parsers;
mod properties;
mod pull;
mod recovery;
mod rendering;
mod resolving;
mod sandbox;
mod secrets;
mod sequences;
mod sources;
mod stored;
mod templates;
mod terminal;
mod update;
mod versions;
mod yaml;
