id: rust-axum
kind: base
name: Rust with axum
description: An HTTP service on axum and tokio, with a health route and graceful shutdown
tags: [rust, http]
stack: rust
provides: [rust-package, http-server]

variables:
  - name: description
    advanced: true
    prompt: One-line description
    help: Goes into Cargo.toml and the README.
    default: ""

files:
  - { from: "files/**" }
  # The agent's command lines bring this module along.
  - { when: "'agent-loop' not in capabilities", root: partials/rust, from: partials/rust/shutdown.rs, to: src }

tests:
  - { name: default }
