id: mcp
kind: feature
name: MCP tools
description: Tools from the MCP servers listed in mcp.json
tags: [agents, tools]
stacks: [rust, python, typescript, node]
requires: [agent-loop]
provides: [mcp-tools]

files:
  - { from: "files/**" }

  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'rust'", root: rust, from: rust/Cargo.toml, onConflict: merge }

  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python, from: "python/tests/**" }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }

tests:
  - { name: rust, base: rust }
  - { name: python, base: python }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono }
