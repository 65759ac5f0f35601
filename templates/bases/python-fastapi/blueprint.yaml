id: python-fastapi
kind: base
name: Python with FastAPI
description: An HTTP service on FastAPI and uvicorn, with uv, ruff, strict mypy and pytest
tags: [python, http]
stack: python
provides: [python-package, http-server]

variables:
  - name: description
    advanced: true
    prompt: Description
    help: One line for the manifest and the README.
    default: ""

files:
  - { from: "partials/python/base/**", root: partials/python/base }
  - { from: "files/**" }

nextSteps:
  - '{% import "partials/commands.jinja" as cmd %}{{ cmd.install }}'

tests:
  - { name: default }
