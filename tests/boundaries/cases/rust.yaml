# Model-labelled. A case is the text of `file`, or a map of several files. Paths start at src/.
# A path that starts with / starts at the project; one that starts with + is appended to.
- rule: worker-imports-orchestrator
  file: agents/workers/research/probe.rs
  caught:
    glob: "use crate::agents::orchestrator::*;"
    glob-of-parent: "use crate::agents::*; fn f() { orchestrator::run_lead(); }"
    glob-of-glob: "use crate::*; use agents::*; fn f() { orchestrator::run_lead(); }"
    self-in-tree: "use crate::agents::{self as team}; type A = Vec<team::orchestrator::RunOutcome>;"
    alias-after-use: "use t::orchestrator; use a::agents as t; use crate as a;"
    alias-in-block: "fn f() { use crate::agents; { agents::orchestrator::run_lead(); } }"
    outer-group: "use {std::fmt, crate::{agents::{orchestrator as _}}};"
    self-then-super: "use self::super::super::super::orchestrator;"
    inline-module: "mod a { use super::super::super::super::orchestrator; }"
    raw-identifier: "use crate::r#agents::r#orchestrator;"
    extern-self: "extern crate self as me; use me::agents::orchestrator;"
    turbofish: "fn f() { size_of::<crate::agents::orchestrator::RunOutcome>(); }"
    qualified-self: "fn f() { <crate::agents::orchestrator::RunOutcome as Default>::default(); }"
    pattern: "fn f(crate::agents::orchestrator::RunOutcome { .. }: X) {}"
    bound: "fn f<T>() where T: crate::agents::orchestrator::Anything {}"
    macro-rules: "macro_rules! m { ($x:expr) => { $crate::agents::orchestrator::run_lead($x) }; }"
    use-tree-in-macro-rules: "macro_rules! m { () => { use $crate::agents::{config, orchestrator}; }; }"
    free-form-macro: "fn f() { m!(@ a -> Vec<crate::agents::orchestrator::RunOutcome>; ?); }"
    function-with-no-body: "m! { pub fn f() -> crate::agents::orchestrator::RunOutcome; }"
    derive: "#[derive(crate::agents::orchestrator::Anything)] struct A;"
    path-attribute: "#[path = \"../../orchestrator/lead.rs\"] mod lead;"
    include: "include!(\"../../orchestrator/lead.rs\");"
    not-test: "#[cfg(not(test))] use crate::agents::orchestrator;"
    test-or-feature: "#[cfg(any(test, feature = \"x\"))] use crate::agents::orchestrator;"
    after-a-test-module: "#[cfg(test)] mod tests {} use crate::agents::orchestrator;"
    after-a-lifetime-and-char: "fn f<'a>(_: &'a str) -> char { '\"' } use crate::agents::orchestrator;"
    laundered:
      shim.rs: "pub use crate::agents::orchestrator::run_lead as go;"
      agents/workers/research/probe.rs: "use crate::shim::*; fn f() { go(); }"
    laundered-by-type-alias:
      shim.rs: "pub type Done = crate::agents::orchestrator::RunOutcome;"
      agents/workers/research/probe.rs: "use crate::shim::Done;"
  allowed:
    test-module: "#[cfg(test)] mod tests { use crate::agents::orchestrator::fanout; }"
    test-use: "#[cfg(all(unix, test))] use crate::agents::orchestrator;"
    test-function: "#[tokio::test] async fn t() { crate::agents::orchestrator::run_lead(); }"
    test-method: "impl A { #[cfg(test)] fn t() { crate::agents::orchestrator::run_lead(); } }"
    test-statement: "fn f() { #[cfg(test)] crate::agents::orchestrator::run_lead(); }"
    test-file: "#![cfg(test)]\nuse crate::agents::orchestrator;"
    test-module-in-a-file:
      agents/workers/research/probe.rs: "#[cfg(test)] mod checks;"
      agents/workers/research/probe/checks.rs: "use crate::agents::orchestrator;"
    nested-comment: "/* /* a */ use crate::agents::orchestrator; */"
    string-in-macro: "fn f() { println!(\"crate::agents::orchestrator\"); }"
    other-crate: "use other::agents::orchestrator; use ::orchestrator::x;"
    local-beats-glob: "use crate::agents::*; mod orchestrator { pub fn x() {} } fn f() { orchestrator::x(); }"
    variable-beside-glob: "use crate::agents::*; fn f(orchestrator: u8) -> u8 { orchestrator }"
    alias-out-of-scope: "fn f() { use crate::agents as t; } fn g() { use other as t; t::orchestrator::x(); }"
    visibility-in-macro: "m! { pub(in crate::agents::orchestrator) a b }"
    import-cycle: "mod a { pub use super::b::*; pub use super::b::x; } mod b { pub use super::a::*; } use a::{x, y};"

- rule: worker-imports-worker
  caught:
    file-beside-folder:
      agents/workers/review.rs: "mod prompt; use super::research;"
      agents/workers/review/prompt.rs: ""
    named-like-the-build-folder:
      agents/workers/target/probe.rs: "use super::super::research;"
    name-with-our-prefix:
      agents/workers/research_two/probe.rs: "fn f() { super::super::research::prompt::X; }"
  allowed:
    own-by-full-path:
      agents/workers/research/probe.rs: "use crate::agents::workers::research::prompt; use super::*;"

- rule: orchestrator-internals-private
  file: probe.rs
  caught:
    tree: "use crate::agents::orchestrator::{budget, run_lead};"
    glob-of-parent: "use crate::agents::orchestrator::*; fn f() { fanout::x(); }"
    parent-handed-on:
      shim.rs: "pub use crate::agents::orchestrator as boss;"
      probe.rs: "use crate::shim::boss::budget;"
    main:
      main.rs: "use ::demo_app::agents; fn main() { crate::agents::orchestrator::fanout::x(); }"
    binary-folder:
      bin/probe/main.rs: "use demo_app::agents; mod a;"
      bin/probe/a.rs: "use crate::agents::orchestrator::fanout;"
    example:
      /examples/probe.rs: "use demo_app::agents::orchestrator::budget;"
    renamed-library:
      +/Cargo.toml: "[lib]\nname = \"engine\""
      bin/probe.rs: "use engine::agents::orchestrator::budget;"
  allowed:
    public: "use crate::agents::orchestrator::*; fn f(budget: u8) { run_lead(budget); }"
    inside:
      agents/orchestrator/probe.rs: "use super::{budget, fanout};"
    a-binary-is-another-crate:
      bin/probe.rs: "mod agents { pub mod orchestrator { pub mod fanout {} } } use crate::agents::orchestrator::fanout;"
    integration-test:
      /tests/probe.rs: "use demo_app::agents::orchestrator::fanout;"
    broken-file-that-cannot-matter: "fn ("

- rule: workers-only-via-fanout
  file: probe.rs
  caught:
    registry-from-app: "use crate::agents::workers;"
    registry-from-worker:
      agents/workers/research/probe.rs: "use super::super::*;"
    worker-from-orchestrator:
      agents/orchestrator/probe.rs: "use crate::agents::workers; fn f() { workers::research::worker::x(); }"
  allowed:
    registry-from-orchestrator:
      agents/orchestrator/probe.rs: "use crate::agents::workers::{self, *};"

- rule: contracts-are-leaves
  file: agents/contracts/probe.rs
  caught:
    config: "pub struct A(super::super::config::Anything);"
  allowed:
    roundabout: "use crate::agents::contracts::{result, task}; use super::*; pub(super) struct A;"

- rule: model-sdk-outside-runtime
  file: agents/workers/research/probe.rs
  caught:
    bare-use: "use reqwest;"
    function-of-the-same-name: "fn reqwest() { reqwest::get(); }"
    variable-of-the-same-name: "fn f(reqwest: u8) { reqwest::get(); }"
    past-a-local-module: "mod reqwest {} use ::reqwest::Client;"
    outside-the-inline-module: "mod a { mod reqwest {} } use reqwest::Client;"
    loop: "use crate::agent::run_loop;"
    entry-point-through-index: "use crate::agent::Agent;"
    model-by-glob: "use crate::agent::*; fn f(_: model::Anything) {}"
    through-the-index:
      +agent/mod.rs: "pub use self::model::Probe;"
      agents/probe.rs: "use crate::agent::Probe;"
    renamed-dependency:
      +/Cargo.toml: "[target.'cfg(unix)'.dependencies]\nweb-client = { package = \"reqwest\", version = \"0.13\" }"
      agents/probe.rs: "use web_client::Client;"
    renamed-at-the-root:
      +lib.rs: "extern crate reqwest as web;"
      agents/probe.rs: "use web::Client;"
  allowed:
    longer-name: "use reqwest_notes::x; use other::reqwest::Client;"
    local-module: "mod reqwest { pub struct Client; } use reqwest::Client;"
    trace-through-index: "use crate::agent::{self, set_trace_sink}; fn f() { agent::set_trace_sink(); }"
    metavariable: "macro_rules! m { ($reqwest:ident) => { $reqwest::new() }; }"

- rule: result-carries-transcript
  file: agents/contracts/probe.rs
  caught:
    generic-and-raw: "pub struct WorkerResult<'a, T> where T: Copy { r#trace: &'a T }"
    enum: "pub enum WorkerResult { Ok { messages: u8 }, Failed }"
    inline-module: "mod v2 { pub struct WorkerResult { conversation: u8 } }"
    alias: "struct Full { history: u8 } pub type WorkerResult = Full;"
    flattened: "struct Full { history: u8 } pub struct WorkerResult { #[serde(flatten)] full: Full }"
    in-a-macro: "m! { pub struct WorkerResult { transcript: u8 } }"
  allowed:
    longer-names: "pub struct WorkerResult { trace_id: u8 } impl WorkerResult { fn history(&self) {} }"
    next-type: "pub struct WorkerResult; pub struct WorkerResultLog { messages: u8 }"
    test-field: "pub struct WorkerResult { #[cfg(test)] trace: u8 }"

- rule: unregistered-tool
  caught:
    only-declared:
      agent/tools/probe.rs: ""
      +agent/tools/mod.rs: "pub mod probe;"
    only-in-a-test:
      agent/tools/probe.rs: ""
      +agent/tools/registry.rs: "#[cfg(test)] use super::probe; fn probe() {}"
    namesake-in-a-folder:
      agent/tools/probe/write_note.rs: ""
  allowed:
    inline-path:
      agent/tools/probe.rs: ""
      +agent/tools/registry.rs: "fn more() { vec![Box::new(super::probe::Probe)]; }"
    folder-with-helper:
      agent/tools/probe/mod.rs: "mod helper; use helper::x;"
      agent/tools/probe/helper.rs: ""
      +agent/tools/registry.rs: "use super::probe;"
    test-module:
      agent/tools/tests.rs: "use crate::agent::run_loop;"
      +agent/tools/mod.rs: "#[cfg(test)] mod tests;"

- rule: model-sdk-outside-model
  file: agent/probe.rs
  caught:
    field-type: "struct A { client: reqwest::Client }"
    nested-model:
      agent/probe/model.rs: "use reqwest::Client;"
  allowed:
    inside-model:
      agent/model/probe.rs: "use reqwest::Client;"

- rule: cap-outside-config
  file: agent/probe.rs
  caught:
    constant: "pub const DEFAULT_MAX_TURNS: u32 = 12;"
    static: "static MAX_TOTAL_TOKENS: u64 = 200 * 1_000u64;"
    associated: "impl A { const TOOL_TIMEOUT: Duration = std::time::Duration::from_secs(30); }"
    trait-default: "trait A { fn max_turns(&self) -> u32 { 3 } }"
    let: "fn f() { let mut max_turns: u32 = 3; }"
    let-tuple: "fn f() { let (a, max_turns) = (true, 3 as u32); }"
    assigned: "fn f(r: R) { r.max_tokens = Some(5); }"
    builder: "fn f(r: R) { r.model(m).max_output_tokens(5).send(); }"
    builder-with-wrapper: "fn f(r: R) { r.with_request_timeout(Duration::from_secs_f32(1.5)); }"
    unwrapped: "fn f() { let max_turns = NonZeroU32::new(3).expect(\"not zero\"); }"
    fallback: "fn f(n: Option<u32>) { let max_turns = n.unwrap_or(12); }"
    conditional: "fn f(n: u32) { let max_turns = if n > 0 { n } else { 12 }; }"
    json: "fn f(m: M) { json!({ \"a\": [m, {}], \"max_tokens\": 1024, \"b\": null }); }"
    json-index: "fn f(mut b: Value) { b[\"max_tokens\"] = json!(1024); }"
    map-insert: "fn f(mut m: M) { m.insert(\"max_tokens\".to_string(), 5.into()); }"
    struct-in-macro: "fn f() { vec![Request { max_tokens: 5, ..Default::default() }]; }"
    via-constant: "fn f() -> R { R { max_tokens: LIMIT } } const LIMIT: u32 = 4096;"
    via-variable: "fn f() -> R { let limit = 4096; R { max_tokens: limit } }"
  allowed:
    passed-on: "fn f(c: C) -> R { R { max_tokens: c.max_output_tokens, tool_timeout: Duration::from_secs(c.n) } }"
    derived: "fn f(c: C) { let max_turns = c.max_turns - 1; let max_tokens = c.left.max(1); }"
    pattern: "fn f(r: R) -> bool { matches!(r, R { max_turns: 0, .. }) || match r { R { max_turns: 1 } => true } }"
    compared-in-macro: "fn f(max_turns: u32) { assert!(max_turns == 0); assert_eq!(max_turns, 3); }"
    match-arm: "fn f(s: &str) -> u8 { match s { \"max_tokens\" => 1, _ => 0 } }"
    other-names: "const MAX_RETRIES: u8 = 3; const CLIMAX_TURNS: u8 = 2; const MAX_TURNS_SEEN: u8 = 0;"
    counter: "fn f() -> R { let mut n = 0; n += 1; R { max_tokens: n } }"
    variable-of-another-function: "fn a() { let n = 1; } fn b(n: u32) -> R { R { max_tokens: n } }"
    indexed: "fn f(row: Row) { let max_tokens = row.get(0); }"
    variant: "fn f() -> E { E::RequestTimeout(408) }"
    in-a-test: "#[cfg(test)] mod tests { const MAX_TURNS: u32 = 3; }"

- rule: env-outside-config
  file: agent/probe.rs
  caught:
    inline: "fn f() { ::std::env::var_os(\"A\"); }"
    module-imported: "use std::env; fn f() { env::vars(); }"
    module-renamed: "use std::{env as e, fmt}; fn f() { format!(\"{:?}\", e::var(\"A\")); }"
    function-renamed: "use std::env::var as read;"
    glob: "use std::env::*; fn f() { var(\"A\"); }"
    glob-of-std: "use std::*; fn f() { env::var(\"A\"); }"
    as-a-value: "fn f(names: N) { names.map(std::env::var); }"
    from-the-parent: "use std::env; mod a { use super::*; fn f() { env::var(\"A\"); } }"
    variable-of-another-function: "use std::env::*; fn a(var: u8) {} fn b() { var(\"A\"); }"
    at-build-time: "const KEY: Option<&str> = option_env!(\"API_KEY\");"
  allowed:
    other-functions: "use std::env; fn f() { env::current_dir(); env::args(); env::temp_dir(); }"
    crate-version: "const V: &str = env!(\"CARGO_PKG_VERSION\");"
    local-module: "mod env { pub fn var() {} } fn f() { env::var(); }"
    method: "fn f(env: E) { env.var(\"A\"); Command::new(\"a\").env(\"A\", \"b\"); }"
    variable-beside-glob: "use std::env::*; fn f(var: u8) -> u8 { var }"

- rule: tools-are-leaves
  caught:
    model:
      +agent/tools/current_time.rs: "fn f(_: &dyn crate::agent::model::Anything) {}"
  allowed:
    config:
      +agent/tools/current_time.rs: "use crate::agent::config as _; fn run_loop() { let model = 1; }"

- rule: config-is-the-floor
  caught:
    sibling:
      +agent/config.rs: "use super::ledger;"
  allowed:
    test-module:
      +agent/config.rs: "#[cfg(test)] mod more { use crate::agent::ledger; }"
