id: console
kind: feature
name: Console
description: A page that shows runs as timelines, and on a service starts and approves them
tags: [agents, observability]
stacks: [rust, python, typescript, node]
requires: [agent-loop]
provides: [run-console]
suggestedWith: [http-server]

files:
  - { from: "files/**" }
  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }

tests:
  - { name: rust, base: rust }
  - { name: python, base: python }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono }
