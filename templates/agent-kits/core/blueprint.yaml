id: core
kind: agent-kit
name: Guide for coding agents
description: AGENTS.md with the project's commands and rules, and templates for specs
tags: [docs, agents]
provides: [agent-guide]

files:
  # A project's own guide keeps its text and gains ours below it.
  - { from: "files/{AGENTS.md,CLAUDE.md}", onConflict: append }
  - { from: "files/specs/**", onConflict: skip }

tests:
  - { name: rust, base: rust, with: [multi-agent] }
  - { name: python, base: python, with: [agentic-tool-loop] }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono, with: [multi-agent] }
