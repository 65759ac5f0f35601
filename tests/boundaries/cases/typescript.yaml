# Model-labelled. A case is the text of `file`, or a map of several files. Paths start at src/.
# A path that starts with / starts at the project; one that starts with + is appended to.
- rule: worker-imports-orchestrator
  file: agents/workers/research/probe.ts
  caught:
    folder: "import { runLead } from '../../orchestrator';"
    folder-with-slash: "import '../../orchestrator/';"
    ts-suffix: "import {} from '../../orchestrator/lead.ts';"
    query: "import text from '../../orchestrator/lead.js?raw';"
    export-star: "export * from '../../orchestrator/index.js';"
    export-type: "export type { RunOutcome as O } from '../../orchestrator/index.js';"
    import-type-expression: "type O = import('../../orchestrator/lead.js').RunOutcome;"
    typeof-import: "type O = typeof import('../../orchestrator/lead.js');"
    require: "const { runLead } = require('../../orchestrator');"
    create-require: "import { createRequire } from 'node:module';\nconst load = createRequire(import.meta.url);\nload('../../orchestrator');"
    import-with-options: "import(/* lazy */ '../../orchestrator/index.js', { with: {} }).then(() => 1);"
    import-constant: "const where = '../../orchestrator/index.js';\nawait import(where);"
    augmentation: "export {};\ndeclare module '../../orchestrator/lead.js' {}"
    reference-directive: "/// <reference path=\"../../orchestrator/lead.ts\" />"
    after-a-regex: "const r = /['\"`]/; import '../../orchestrator/index.js';"
    javascript-with-jsx:
      agents/workers/research/probe.js: "import '../../orchestrator/index.js';\nexport const a = <p>It's</p>;"
    commonjs:
      agents/workers/research/probe.cjs: "if (!module.parent) return;\nmodule.exports = require('../../orchestrator');"
    declaration-file:
      agents/workers/research/probe.d.ts: "import type { RunOutcome } from '../../orchestrator/lead.js';"
    laundered:
      shim.ts: "import { runLead } from './agents/orchestrator/index.js';\nexport const go = runLead;"
      agents/workers/research/probe.ts: "import { go } from '../../../shim.js';"
    laundered-by-star:
      shim.ts: "export * from './agents/orchestrator/index.js';"
      agents/workers/research/probe.ts: "import * as shim from '../../../shim.js';\nshim.runLead();"
    tsconfig-extends:
      /config/base.json: '{"compilerOptions": {"paths": {"~/*": ["../missing/*", "../src/*"]}}}'
      /tsconfig.json: '{"extends": "./config/base.json"}'
      agents/workers/research/probe.ts: "import '~/agents/orchestrator';"
    tsconfig-references:
      /config/app.json: '{"compilerOptions": {"baseUrl": "../src", "paths": {"lead": ["agents/orchestrator"]}}}'
      /tsconfig.json: '{"files": [], "references": [{"path": "./config/app.json"}]}'
      agents/workers/research/probe.ts: "import 'lead';"
    package-imports:
      /package.json: '{"imports": {"#team/*": {"types": "./types/*.d.ts", "default": "./src/agents/*.js"}}}'
      agents/workers/research/probe.ts: "import '#team/orchestrator/lead';"
    package-imports-of-built-files:
      /package.json: '{"imports": {"#*": "./dist/*"}}'
      /tsconfig.json: '{"compilerOptions": {"outDir": "dist", "rootDir": "src"}}'
      agents/workers/research/probe.ts: "import '#agents/orchestrator/lead.js';"
    own-package-name:
      /package.json: '{"name": "demo-app", "exports": {"./team": "./src/agents/orchestrator/index.ts"}}'
      agents/workers/research/probe.ts: "import 'demo-app/team';"
  allowed:
    own-require: "function f(require: (s: string) => void) { require('../../orchestrator'); }"
    method-named-require: "declare const x: any;\nx.require('../../orchestrator'); x.import('../../orchestrator');"
    in-a-template: "export const s = `${1}\nimport '../../orchestrator/index.js';`;"
    in-jsx-text:
      agents/workers/research/probe.tsx: "export const a = <p>import x from '../../orchestrator'</p>;"
    other-package: "import 'orchestrator';\nimport '@acme/agents/orchestrator';"
    spec-file:
      agents/workers/research/probe.spec.ts: "import '../../orchestrator/fanout.js';"
    innocent-name-from-a-shim:
      title.ts: "export const title = 'x';"
      shim.ts: "export * from './agents/orchestrator/index.js';\nexport * from './title.js';"
      agents/workers/research/probe.ts: "import { title } from '../../../shim.js';"
    longest-alias-wins:
      /tsconfig.json: '{"compilerOptions": {"paths": {"@/*": ["./src/agents/*"], "@/orchestrator/*": ["./src/ui/*"]}}}'
      ui/lead.ts: ""
      agents/workers/research/probe.ts: "import '@/orchestrator/lead';"
    reassigned-often: "let q; q = q.a(); q = q.b(); q = q.c(); q = q.d(); q = q.e(); q = q.f(); q = q.g(); q = q.h(); q = q.i(); q = q.j(); q = q.k(); q = q.l(); q = q.m(); q = q.n();"
    import-cycle:
      agents/workers/research/a.ts: "import { x } from './b.js';\nexport * from './b.js';\nexport const y = x.y;"
      agents/workers/research/b.ts: "import { y, z } from './a.js';\nexport * from './a.js';\nexport const x = y.x;"

- rule: worker-imports-worker
  caught:
    from-index:
      agents/workers/review/index.ts: "export * from '../research/worker.js';"
    name-with-our-prefix:
      agents/workers/research-two/probe.ts: "import '../research/prompt.js';"
  allowed:
    own-subfolder:
      agents/workers/research/deep/probe.ts: "import '../prompt.js';"

- rule: orchestrator-internals-private
  file: probe.ts
  caught:
    escaped: "import './agents/orchestrator/\\u0066an\\x6fut.js';"
    needless-escape: "import './agents/orchestrator/f\\anout.js';"
    alias-that-hides-the-name:
      /tsconfig.json: '{"compilerOptions": {"paths": {"@split": ["./src/agents/orchestrator/fanout.ts"]}}}'
      probe.ts: "import '@split';"
    two-strings-on-the-line: "const a = 'budget', b = \"it's\"; import './agents/orchestrator/budget.js';"
    reference-directive: "/// <reference path='agents/orchestrator/budget.ts' />"
    script:
      /scripts/probe.mjs: "import '../src/agents/orchestrator/budget.js';"
    folder-named-like-tests:
      contests/latest.ts: "import '../agents/orchestrator/budget.js';"
    folder-named-build:
      build/probe.ts: "import '../agents/orchestrator/budget.js';"
  allowed:
    whole-index: "import * as budget from './agents/orchestrator/index.js';\nexport default budget;"
    inside:
      agents/orchestrator/deep/probe.ts: "import '../budget.js';"
    broken-file-that-cannot-matter: "const ("

- rule: workers-only-via-fanout
  file: probe.ts
  caught:
    registry-from-app: "import './agents/workers';"
    registry-from-worker:
      agents/workers/research/probe.ts: "import * as all from '..';"
    worker-from-orchestrator:
      agents/orchestrator/probe.ts: "import '../workers/research/worker.js';"
    base-url-inside:
      /tsconfig.json: '{"compilerOptions": {"baseUrl": "src/agents/workers"}}'
      probe.ts: "import 'research/worker';"
  allowed:
    registry-from-orchestrator:
      agents/orchestrator/probe.ts: "import * as all from '../workers/index.js';\nexport const a = all;"

- rule: contracts-are-leaves
  file: agents/contracts/probe.ts
  caught:
    inline-type: "import { type A } from '../config.js';"
  allowed:
    roundabout: "export * from '../contracts/task.js';\nimport 'config';"

- rule: model-sdk-outside-runtime
  file: agents/workers/research/probe.ts
  caught:
    ai: "import { generateText } from 'ai';"
    bedrock: "export { X } from '@aws-sdk/client-bedrock-runtime';"
    by-path: "import '../../../../node_modules/openai/index.js';"
    loop: "import '../../../agent/loop.js';"
    whole-index: "import * as agent from '../../../agent/index.js';\nexport const a = agent;"
    entry-point-through-index: "import { runAgent } from '../../../agent/index.js';"
    star-of-index: "export * from '../../../agent/index.js';"
    dynamic-index: "export const a = () => import('../../../agent/index.js');"
    renamed-dependency:
      /package.json: '{"dependencies": {"llm": "npm:@anthropic-ai/sdk@^1"}}'
      agents/probe.ts: "import 'llm/resources';"
    destructured-reexport:
      agent/probe.ts: "export * as engine from './loop.js';"
      agents/probe.ts: "const { engine } = await import('../agent/probe.js');"
  allowed:
    longer-name: "import 'openai-tokens';\nimport 'airtable';\nimport '@google/maps';\nimport '@aws-sdk/client-s3';"
    trace-through-index: "import { setTraceSink } from '../../../agent/index.js';\nsetTraceSink(undefined);"
    trace-as-member: "import * as agent from '../../../agent/index.js';\nagent.setTraceSink(undefined);"
    trace-destructured: "const { setTraceSink } = await import('../../../agent/index.js');"
    in-runtime:
      agents/runtime/deep/probe.ts: "import 'openai';\nimport '../../../agent/loop.js';"
    outside-the-trees:
      agents-ui/probe.ts: "import 'openai';"

- rule: result-carries-transcript
  file: agents/contracts/probe.ts
  caught:
    optional-and-quoted: "export interface WorkerResult { usage: { a: number }; 'history'?: string[] }"
    class: "export class WorkerResult { trace = []; }"
    parameter-property: "export class WorkerResult { constructor(readonly messages: string[]) {} }"
    inherited: "interface Base { messages: string[] }\nexport interface WorkerResult extends Base {}"
    intersection: "export type WorkerResult = Readonly<{ a: 1 } & ({ b: 1 } | { trace: 1 })>;"
    record: "export type WorkerResult = Record<'summary' | 'transcript', string>;"
    schema: "import { z } from 'zod';\nconst s = z.object({ history: z.string() }).strict();\nexport type WorkerResult = z.infer<typeof s>;"
    renamed: "interface Full { messages: 1 }\nexport type { Full as WorkerResult };"
    augmentation: "export {};\ndeclare module './result.js' { interface WorkerResult { trace: 1 } }"
    inherited-from-another-file:
      agents/contracts/base.ts: "export interface Base { messages: 1 }"
      agents/contracts/probe.ts: "import type * as b from './base.js';\nexport interface WorkerResult extends b.Base {}"
  allowed:
    longer-names: "export interface WorkerResult { traceId: string; /* messages: 1 */ kind: 'history' }"
    nested-namesake: "export interface WorkerResult { usage: Usage }\ninterface Usage { turns: 1 }\ninterface Log { trace: 1 }"
    method: "export interface WorkerResult { trace(history: string): void }"
    omitted: "interface Full { a: 1; messages: 1 }\nexport type WorkerResult = Omit<Full, 'messages'>;"
    picked: "interface Full { a: 1; messages: 1 }\nexport type WorkerResult = Pick<Full, 'a'>;"
    next-type: "export interface WorkerResult { a: 1 }\nexport interface WorkerResultLog { messages: 1 }"

- rule: unregistered-tool
  caught:
    folder:
      agent/tools/probe/index.ts: ""
    only-mentioned:
      agent/tools/probe.ts: ""
      +agent/tools/registry.ts: "// import './probe.js';\nconst name = './probe.js';"
    used-by-another-tool:
      agent/tools/probe.ts: ""
      +agent/tools/current-time.ts: "import './probe.js';"
  allowed:
    folder-with-helper:
      agent/tools/probe/index.ts: "import './helper.js';"
      agent/tools/probe/helper.ts: ""
      +agent/tools/registry.ts: "import './probe/index.js';"
    declarations:
      agent/tools/probe.d.ts: ""

- rule: model-sdk-outside-model
  file: agent/probe.ts
  caught:
    require: "const o = require('ollama/browser');"
    longer-name:
      agent/model-extras.ts: "import '@google/genai';"
  allowed:
    inside-model:
      agent/model/probe.ts: "import 'openai';"
    local-namesake:
      agent/openai.ts: ""
      agent/probe.ts: "import './openai.js';"

- rule: cap-outside-config
  file: agent/probe.ts
  caught:
    constant: "export const DEFAULT_MAX_TURNS: number = 12;"
    arithmetic: "const toolTimeoutMs = (30 * 1000) as number;"
    default: "function f(maxTurns = 3) {}"
    destructured-default: "function f({ maxTurns: turns = 3 }) {}"
    member: "declare const o: any;\no.maxOutputTokens = 1e3;"
    computed-member: "declare const o: any;\no['max_tokens'] ??= 5;"
    quoted-key: "export const o = { 'max_tokens': 5 };"
    class-field: "class A { static readonly #requestTimeout = 5; }"
    parameter-property: "class A { constructor(private maxTurns = 5) {} }"
    enum: "enum Limits { MaxTurns = 5 }"
    fallback: "export const f = (n?: number) => ({ maxTokens: n ?? 4096 });"
    conditional: "export const f = (n: number) => ({ maxTokens: n ? n : 4096 });"
    via-constant: "const LIMIT = 4096;\nexport const o = { max_tokens: LIMIT };"
    setter: "declare const o: any;\no.setMaxTokens(5);"
    map: "new Map().set('max_tokens', 5);"
    getter: "class A { get maxTurns() { return 5; } }"
    schema-default: "declare const z: any;\nz.object({ maxTurns: z.number().default(5) });"
    clamped: "export const f = (n: number) => ({ maxTokens: Math.min(n, 4096) });"
    array-pattern: "const [a, maxTurns] = ['x', 3];"
    nested-config:
      agent/probe/config.ts: "const maxTurns = 3;"
  allowed:
    passed-on: "export const f = (maxTurns: number, c: any) => ({ maxTurns, max_tokens: c.maxOutputTokens });"
    compared: "export const f = (maxTurns: number) => (maxTurns === 0 ? maxTurns : 1);"
    derived: "export const f = (c: any) => ({ toolTimeoutMs: c.seconds * 1000, maxTokens: Math.max(1, c.n) });"
    declared: "interface A { maxTurns: number; maxTokens?: 1 | 2 }"
    other-names: "const maxRetries = 3, climaxTurns = 2, maxTurnsSeen = 0;"
    text: "const help = 'maxTurns = 3'; // max_tokens: 5"
    counter: "let n = 0;\nn += 5;\nconst maxTokens = n;"
    schema-bound: "declare const z: any;\nz.object({ maxTurns: z.number().min(1) });"
    switch-case: "export function f(s: string) { switch (s) { case 'max_tokens': return 1; } }"

- rule: env-outside-config
  file: agent/probe.ts
  caught:
    computed: "process['env'].A;"
    optional: "globalThis.process?.env?.A;"
    destructured: "const { env: variables } = process;"
    destructured-deeply: "const { process: { env } } = globalThis;"
    destructured-later: "let env;\n({ env } = process);"
    destructured-parameter: "function f({ env } = process) {}"
    named-import: "import { env } from 'node:process';"
    default-import: "import p from 'process';\np.env.A;"
    namespace-import: "import * as p from 'node:process';\np.env.A;"
    required: "require('process').env.A;"
    dynamic: "(await import('node:process')).env.A;"
    assigned: "const p = process as any;\np.env.A;"
    reexported: "export { env } from 'node:process';"
    ambient: "declare const process: any;\nprocess.env.A;"
    import-meta: "import.meta.env.A;"
    shadowed-elsewhere: "{ const process = 1; }\nprocess.env.A;"
  allowed:
    parameter: "function f(process: { env: string }) { return process.env; }"
    hoisted: "function f() { process.env; { var process = { env: 1 }; } }"
    member: "declare const job: any;\njob.process.env; job.env;"
    other-members: "process.cwd();\nconst { argv } = process;\nimport { pid } from 'node:process';"
    type-only: "let a: NodeJS.ProcessEnv;\nconst o = { process: { env: 1 } };"
    other-package: "import { env } from 'other';\nimport process from './trace.js';\nprocess.env;"

- rule: tools-are-leaves
  caught:
    model-type:
      +agent/tools/current-time.ts: "type M = import('../model/index.js').Anything;"
    whole-index:
      +agent/tools/current-time.ts: "export * as agent from '../index.js';"
  allowed:
    config:
      +agent/tools/current-time.ts: "import '../config.js';"

- rule: config-is-the-floor
  caught:
    sibling:
      +agent/config.ts: "import type {} from './tools/types.js';"
  allowed:
    outside-the-tree:
      +agent/config.ts: "import '../agent-names.js';"
