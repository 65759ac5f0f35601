id: boundaries
kind: feature
name: Boundary checks
description: Tests that fail when code crosses a line of the agent architecture
tags: [agents, architecture, testing]
stacks: [rust, python, typescript, node]
provides: [boundary-checks]

files:
  - { from: "files/**" }
