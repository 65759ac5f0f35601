id: multi-agent
kind: architecture
name: Multi-agent team
description: A lead that plans, workers with separate contexts, and one token budget
tags: [agents, llm]
stacks: [rust, python, typescript, node]
requires: [agentic-tool-loop]
recommends: [boundaries]
provides: [agent-team]
caution: >-
  A team costs several times the tokens of one agent. It pays off when subtasks need separate contexts. Below about
  five subtasks, agentic-tool-loop is the better start.

variables:
  - name: fanOutCap
    prompt: Most workers in a run
    help: Briefs past this number are dropped, and the outcome names them.
    type: number
    default: 5
    min: 1
    max: 100
  - name: runTokenBudget
    prompt: Token budget of a run
    help: The ceiling for planning, all workers and synthesis together.
    type: number
    default: 375000
    min: 1000
    max: 1000000000
  - name: workerName
    advanced: true
    prompt: Name of the first worker
    help: Add more later with `groundplan add worker NAME`.
    default: research
  - name: workers
    prompt: Workers
    help: Each gets a folder, a test and a line in the registry.
    type: list
    default: ["{{ workerName }}"]
    min: 1
    addAs: worker

reserved:
  - variable: workers
    names: [index, registry, tests]
    why: is taken in the workers folder
  - variable: workers
    when: stack == 'rust'
    names: [prompt, rustfmt, worker, workers]
    why: would clash with another name in its module

files:
  - { from: "files/**" }
  - { from: files/.env.example, onConflict: append }

  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'rust'", root: rust, from: rust/src/lib.rs, onConflict: append }
  - { when: "stack == 'rust'", root: rust, from: "rust/**/{*__worker.*,__worker.*/**}", forEach: workers, as: worker }

  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python/package, from: "python/package/**/__worker.*/**", to: "{{ project.packageDir }}", forEach: workers, as: worker }
  - { when: "stack == 'python'", root: python, from: "python/tests/**" }
  - { when: "stack == 'python'", root: python, from: "python/tests/**/*__worker.*", forEach: workers, as: worker }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**/{*__worker.*,__worker.*/**}", forEach: workers, as: worker, adaptImports: true }

moved:
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agents/orchestrator/prompts.py", to: "{{ project.packageDir }}/agents/prompts.py" }

nextSteps:
  - '{% import "partials/commands.jinja" as cmd %}{{ cmd.agents }} run "What limits the token budget?" --offline'

tests:
  - { name: rust, base: rust }
  - { name: python, base: python }
  - { name: typescript, base: typescript }
  - { name: node-hono, base: node-hono, answers: { fanOutCap: 8, runTokenBudget: 600000, workers: [research, review] } }
