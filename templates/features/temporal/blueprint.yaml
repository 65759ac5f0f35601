id: temporal
kind: feature
name: Temporal
description: Runs that Temporal spreads over worker processes, and hands on when one is lost
tags: [agents, durability]
stacks: [rust, python, typescript, node]
requires: [agent-loop]
provides: [durable-runs]

files:
  - { from: "files/**" }

  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'rust'", root: rust, from: rust/Cargo.toml, onConflict: merge }
  - { when: "stack == 'rust'", root: rust, from: rust/src/lib.rs, onConflict: append }

  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }

  # The service's carrier, on a base that serves HTTP.
  - { when: "'http-server' in capabilities and stack == 'rust'", root: service/rust, from: "service/rust/**" }
  - { when: "'http-server' in capabilities and stack == 'python'", root: service/python/package, from: "service/python/package/**", to: "{{ project.packageDir }}" }
  - { when: "'http-server' in capabilities and stack == 'node'", root: service/typescript, from: "service/typescript/**" }

nextSteps:
  - temporal server start-dev
  - '{% import "partials/commands.jinja" as cmd %}{{ cmd.durable }} worker --offline'

tests:
  - { name: rust, base: rust }
  - { name: python, base: python }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono }
