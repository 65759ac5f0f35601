id: python
kind: base
name: Python
description: A Python package with uv, ruff, strict mypy and pytest
tags: [python]
stack: python
provides: [python-package]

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
