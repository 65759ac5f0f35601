//! Putting several authors' parts into one file: by key in a [`manifest`], or else by [`lines`].

pub mod lines;
pub mod manifest;
