id: agentic-tool-loop
kind: architecture
name: Agentic tool loop
description: One agent that calls tools in a loop, under a hard ceiling in tokens and dollars
tags: [agents, llm]
stacks: [rust, python, typescript, node]
recommends: [boundaries]
provides: [agent-loop, agent-tracing, loop-budget-caps, sandbox-seam, tool-registry]

variables:
  - name: provider
    prompt: Model provider
    help: The protocol to speak by default. A setting changes it at run time.
    type: select
    default: anthropic
    choices:
      - { value: anthropic, label: Anthropic Messages }
      - { value: openai, label: OpenAI or any Chat Completions server }
      - { value: openai-responses, label: Another server that speaks OpenAI's Responses }
  - name: model
    prompt: Model
    help: Leave it empty for the provider's default. A setting changes it at run time.
    required: false
    default: ""
    pattern: "[A-Za-z0-9._:/@+-]*"
  - name: agentRole
    advanced: true
    prompt: Role of the single agent
    help: Names its model and key settings, and its lines in the trace.
    default: agent
    pattern: "[A-Za-z][A-Za-z0-9_-]{0,31}"
  - name: maxTurns
    advanced: true
    prompt: Turns per run
    help: The single agent stops after this many model turns.
    type: number
    default: 12
    min: 1
    max: 1000
  - name: maxTotalTokens
    advanced: true
    prompt: Tokens per run
    help: The single agent's ceiling, for input and output together.
    type: number
    default: 200000
    min: 1000
    max: 1000000000
  - name: maxOutputTokens
    advanced: true
    prompt: Output tokens per turn
    help: The longest reply, thinking included.
    type: number
    default: 16384
    min: 16
    max: 1000000
  - name: toolTimeoutSeconds
    advanced: true
    prompt: Seconds per tool call
    help: A slower call goes back to the model as an error.
    type: number
    default: 30
    min: 1
    max: 86400
  - name: sandboxMode
    advanced: true
    prompt: Tools that write
    help: What happens when the model calls a tool that changes something.
    type: select
    default: deny
    choices:
      - { value: deny, label: Refuse the call }
      - { value: dry-run, label: Trace the call but do not run it }
      - { value: ask, label: Ask a person }
      - { value: allow, label: Run the call }
  - name: tools
    prompt: Tools of your own
    help: Each gets a module, a test and a line in the registry.
    type: list
    default: []
    addAs: tool

reserved:
  - variable: solutionName
    names: [agent, agents, durable, serve]
    why: is the name of one of the project's commands
  - variable: solutionName
    when: stack == 'python'
    names: [annotated-doc, annotated-types, anyio, ast-serialize, attr, attrs, certifi, cffi,
            charset-normalizer, click, colorama, cryptography, dotenv, google, googleapis-common-protos,
            grimp, h11, httpcore, httpcore2, httpx, httpx2, idna, importlinter, iniconfig, jsonschema,
            jsonschema-specifications, jwt, librt, markdown-it, markdown-it-py, mcp, mcp-types, mdurl,
            multipart, mypy-extensions, mypyc, nexus-rpc, nexusrpc, opentelemetry, opentelemetry-api,
            opentelemetry-exporter-http-transport, opentelemetry-exporter-otlp-common,
            opentelemetry-exporter-otlp-proto-common, opentelemetry-exporter-otlp-proto-http,
            opentelemetry-proto, opentelemetry-sdk, opentelemetry-semantic-conventions, packaging, pathspec,
            pluggy, protobuf, py, pycparser, pydantic-core, pygments, pyjwt, python-multipart, pywin32,
            referencing, requests, rich, rpds, rpds-py, sniffio, sse-starlette, starlette, temporalio,
            truststore, typing-extensions, typing-inspection, urllib3]
    why: is a package that the project's dependencies need
  - variable: solutionName
    when: stack == 'python'
    names: [boundary-checker, service]
    why: is a package of the project's tests
  - variable: tools
    when: stack in ['typescript', 'node']
    names: [define]
    why: would clash with `defineTool`
  - variable: tools
    when: stack == 'rust'
    names: [tools]
    why: would be a module inside one of its own name, which Clippy refuses
  - variable: tools
    names: [current-time, index, list-files, mcp, read-file, registry, search-files, spec, submit-plan,
            submit-report, submit-result, tests, types, write-note]
    why: is taken by the tool loop

files:
  - { from: "files/**" }
  - { from: files/models.json, render: false }
  - { from: "files/{.gitignore,.env.example}", onConflict: append }

  - { when: "stack == 'rust'", root: rust, from: "rust/**" }
  - { when: "stack == 'rust'", root: rust, from: rust/Cargo.toml, onConflict: merge }
  - { when: "stack == 'rust'", root: rust, from: rust/src/lib.rs, onConflict: append }
  - { when: "stack == 'rust'", root: rust, from: "rust/**/*__tool.*", forEach: tools, as: tool }

  - { when: "stack == 'python'", root: python/package, from: "python/package/**", to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python/package, from: "python/package/**/*__tool.*", to: "{{ project.packageDir }}", forEach: tools, as: tool }
  - { when: "stack == 'python' and project.existing", root: python/marker, from: python/marker/__init__.py, to: "{{ project.packageDir }}", onConflict: skip }
  # A copy of the prices travels with the package when that is installed.
  - { when: "stack == 'python'", root: python/prices, from: python/prices/models.json, to: "{{ project.packageDir }}" }
  - { when: "stack == 'python'", root: python, from: "python/tests/**" }
  - { when: "stack == 'python'", root: python, from: "python/tests/**/*__tool.*", forEach: tools, as: tool }
  - { when: "stack == 'python'", root: python, from: python/pyproject.toml, onConflict: merge }

  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**", adaptImports: true }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: typescript/package.json, onConflict: merge }
  - { when: "stack in ['typescript', 'node']", root: typescript, from: "typescript/**/*__tool.*", forEach: tools, as: tool, adaptImports: true }

  # The run routes, on a base that serves HTTP.
  - { when: "'http-server' in capabilities and stack == 'rust'", root: service/rust, from: "service/rust/**" }
  - { when: "'http-server' in capabilities and stack == 'python'", root: service/python/package, from: "service/python/package/**", to: "{{ project.packageDir }}" }
  - { when: "'http-server' in capabilities and stack == 'python'", root: service/python, from: "service/python/tests/**" }
  - { when: "'http-server' in capabilities and stack == 'node'", root: service/typescript, from: "service/typescript/**" }
  - { when: "'http-server' in capabilities", root: service/files, from: "service/files/**" }

moved:
  - { when: "stack == 'rust'", from: src/agent/ledger.rs, to: src/agent/budget/ledger.rs }
  - { when: "stack == 'rust'", from: src/agent/pacing.rs, to: src/agent/budget/pacing.rs }
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agent/ledger.py", to: "{{ project.packageDir }}/agent/budget/ledger.py" }
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agent/pacing.py", to: "{{ project.packageDir }}/agent/budget/pacing.py" }
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agent/model/anthropic_messages.py", to: "{{ project.packageDir }}/agent/model/anthropic.py" }
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agent/model/function.py", to: "{{ project.packageDir }}/agent/model/scripted.py" }
  - { when: "stack == 'python'", from: "{{ project.packageDir }}/agent_cli.py", to: "{{ project.packageDir }}/agent_cli/__init__.py" }
  - { when: "stack in ['typescript', 'node']", from: src/agent/agent.ts, to: src/agent/single.ts }
  - { when: "stack in ['typescript', 'node']", from: src/agent/model/openai.ts, to: src/agent/model/chat-completions.ts }

nextSteps:
  - '{% import "partials/commands.jinja" as cmd %}{% if project.existing %}{{ cmd.install }}{% endif %}'
  - '{% import "partials/commands.jinja" as cmd %}{{ cmd.test }}'
  - >-
    {% import "partials/commands.jinja" as cmd %}{% if "agent-team" not in capabilities -%}
    {{ cmd.agent }} run "What limits the token budget?" --offline{% endif %}

tests:
  - { name: rust, base: rust, answers: { tools: [word-count] } }
  - { name: python, base: python, answers: { tools: [word-count] } }
  - { name: typescript, base: typescript, answers: { tools: [word-count] } }
  - { name: rust-axum, base: rust-axum }
  - { name: python-fastapi, base: python-fastapi }
  - { name: node-hono, base: node-hono }
