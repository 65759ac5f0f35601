id: boundaries
kind: feature
name: Boundary checks
description: Tests that fail when code crosses a line of the agent architecture
tags: [agents, architecture, testing]
stacks: [rust, python, typescript, node]
provides: [boundary-checks, boundary-enforcement]

files:
  - { from: "files/**" }
  - { root: rules, from: rules/tests/architecture/agent-loop.toml }
  - { when: "'agent-team' in capabilities", root: rules, from: rules/tests/architecture/agent-boundaries.toml }

  - { when: "stack == 'rust'", root: rust, from: "rust/tests/**", render: false }
  - { when: "stack == 'rust'", root: rust, from: rust/Cargo.toml, onConflict: merge }
  - { when: "stack == 'rust' and 'agent-team' in capabilities", root: team/rust, from: "team/rust/**" }

  - { when: "stack == 'python'", root: python, from: "python/tests/**", render: false }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }
  # This file would take the place of contracts that the project keeps in pyproject.toml.
  - { when: "stack == 'python' and 'import-linter' not in project.dependencies", root: python, from: python/.importlinter, onConflict: skip }
  - { when: "stack == 'python' and 'agent-team' in capabilities", root: team/python, from: "team/python/**" }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/scripts/**", render: false }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/tests/**" }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }
  - { when: "stack in ['typescript', 'node'] and 'agent-team' in capabilities", root: team/typescript, from: "team/typescript/**" }

tests:
  - { name: rust, base: rust, with: [multi-agent] }
  - { name: python, base: python, with: [multi-agent] }
  - { name: typescript, base: typescript, with: [multi-agent] }
  - { name: single-agent, base: node-hono, with: [agentic-tool-loop] }
