id: node-hono
kind: base
name: Node.js with Hono
description: An HTTP service on Hono with strict TypeScript, Biome and Vitest
tags: [typescript, http]
stack: node
provides: [http-server]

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
