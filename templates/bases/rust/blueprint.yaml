id: rust
kind: base
name: Rust
description: A Cargo package with one binary, checked by rustfmt and Clippy
tags: [rust]
stack: rust
provides: [rust-package]

variables:
  - name: description
    advanced: true
    prompt: One-line description
    help: Goes into Cargo.toml and the README.
    default: ""

tests:
  - { name: default }
