id: typescript
kind: base
name: TypeScript
description: A Node.js program with strict TypeScript, Biome and Vitest
tags: [typescript]
stack: typescript
provides: []

variables:
  - name: description
    advanced: true
    prompt: Description
    help: One line for package.json and the README.
    default: ""

files:
  - { root: partials/typescript, from: "partials/typescript/**" }
  - { from: "files/**" }

nextSteps:
  - npm install

tests:
  - { name: default }
