//! A project is a function of its blueprints and its answers, which the [`steps`] work out.
//!
//! [`command`] strings the steps together and [`author`] points them at a blueprint itself. They
//! share the [`formats`], the [`template`] language, the ways to [`merge`] a file, and [`support`].
//!
//! Nothing here prints. The library serves the `groundplan` binary and promises no stable interface.

pub mod author;
pub mod command;
pub mod formats;
pub mod merge;
pub mod steps;
pub mod support;
pub mod template;
