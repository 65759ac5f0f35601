id: otel
kind: feature
name: OpenTelemetry
description: Spans for each run, job, turn and call, sent by OTLP
tags: [agents, observability]
stacks: [rust, python, typescript, node]
requires: [agent-loop]
provides: [otel-spans]

files:
  - { from: "files/**" }

  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'rust'", root: rust, from: rust/Cargo.toml, onConflict: merge }

  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }

tests:
  - { name: rust, base: rust }
  - { name: python, base: python }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono }
