//! Runs tool calls: validation, the gate on writes, order, the cache, time-outs and the size limit.

use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use tokio::sync::{Mutex, OnceCell};

use super::approval::{self, Gate};
use super::arguments::{call_key, mend};
use super::constants::TOOL_GRACE;
use super::events::Event;
use super::messages::Call;
use super::outcome::Stopped;
use super::parts::Parts;
use super::prompts;
use super::run::Run;
use super::text::clip;
use super::tools::{Effect, PreparedCall, Tool, ToolCall, ToolContext, ToolOutput};
use super::workspace::Workspace;

/// The tools that one job may call.
#[derive(Clone)]
pub struct Toolbox {
    tools: Vec<Tool>,
    shared: Arc<Shared>,
}

/// What all toolboxes of a run have in common.
struct Shared {
    parts: Arc<Parts>,
    context: ToolContext,
    /// By tool and arguments. A cell lets equal calls that overlap share one execution.
    cache: Mutex<HashMap<String, Arc<OnceCell<ToolOutput>>>>,
    write_turn: Mutex<()>,
}

/// Why a call has no output.
enum Miss {
    /// The model is told, and goes on.
    Error(String),
    /// The call has no result yet, and is met again when the run is carried on.
    Stopped(Stopped),
}

impl From<Stopped> for Miss {
    fn from(stopped: Stopped) -> Self {
        Self::Stopped(stopped)
    }
}

impl Toolbox {
    /// Lends every tool to `work`, and keeps their sources open for as long as that takes.
    pub async fn with<T, Work>(
        parts: &Arc<Parts>,
        run: &Run,
        work: impl FnOnce(Self) -> Work,
    ) -> Result<T, Stopped>
    where
        Work: Future<Output = Result<T, Stopped>>,
    {
        run.halt.check()?;
        let (mut tools, mut closings, mut failure) = (parts.tools.clone(), Vec::new(), None);
        for opened in join_all(parts.tool_sources.iter().map(|it| it.open(run))).await {
            match opened {
                Ok(source) => {
                    tools.extend(source.tools);
                    closings.push(source.close);
                }
                Err(stopped) => failure = failure.or(Some(stopped)),
            }
        }
        let result = match failure {
            Some(stopped) => Err(stopped),
            None => work(Self::new(parts, run, tools)).await,
        };
        join_all(closings).await;
        result
    }

    fn new(parts: &Arc<Parts>, run: &Run, tools: Vec<Tool>) -> Self {
        let workspace = |root: &_| Workspace::new(root, &parts.config, &parts.unseen_files);
        let context = ToolContext {
            run_id: run.id.clone(),
            account: run.terms.account.clone(),
            services: parts.services.clone(),
            secrets: parts.secrets.clone(),
            workspace: run.terms.workspace.as_deref().map(workspace).map(Arc::new),
            ..ToolContext::new(&parts.config)
        };
        let shared = Arc::new(Shared {
            parts: parts.clone(),
            context,
            cache: Mutex::default(),
            write_turn: Mutex::default(),
        });
        Self { tools, shared }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.spec.name == name)
    }

    /// Fewer tools, with the same cache and the same turn for writes.
    pub fn only(&self, keep: impl Fn(&Tool) -> bool) -> Self {
        Self {
            tools: self
                .tools
                .iter()
                .filter(|tool| keep(tool))
                .cloned()
                .collect(),
            shared: self.shared.clone(),
        }
    }

    /// Stores a result for each call that has none. Reads run side by side, and a write runs alone.
    pub async fn call_all(&self, calls: &[Call], run: &Run) -> Result<(), Stopped> {
        let is_open = |call: &&Call| !run.journal.transcript(|it| it.has_result(call));
        let open: Vec<&Call> = calls.iter().filter(is_open).collect();
        let reads = |call: &Call| {
            !self
                .find(call)
                .is_ok_and(|tool| tool.effect == Effect::Write)
        };
        let batches: Vec<_> = open.chunk_by(|a, b| reads(a) && reads(b)).collect();
        for batch in batches {
            run.halt.check()?;
            let called = join_all(batch.iter().map(|call| self.call(call, run))).await;
            called.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    fn find(&self, call: &Call) -> Result<&Tool, Miss> {
        if let Some(fault) = &call.fault {
            return Err(Miss::Error(fault.clone()));
        }
        let tool = self.tools.iter().find(|tool| tool.spec.name == call.name);
        tool.ok_or_else(|| Miss::Error(format!("unknown tool: {} is not one of yours", call.name)))
    }

    async fn call(&self, call: &Call, run: &Run) -> Result<(), Stopped> {
        let (started, mut cached) = (Instant::now(), false);
        let (ok, mut output) = match self.dispatch(call, run, &mut cached).await {
            Ok(output) => (true, output),
            Err(Miss::Error(error)) => (false, ToolOutput::new(error)),
            Err(Miss::Stopped(stopped)) => return Err(stopped),
        };
        let context = &self.shared.context;
        output.text = clip(&context.secrets.hide(&output.text), context.char_limit);
        for source in output.sources.iter_mut().flatten() {
            *source = context.secrets.hide(source);
        }
        let result = Event::ToolCall {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            ok,
            ms: started.elapsed().as_millis() as u64,
            cached,
            output: Some(output),
        };
        run.journal.append([result]).await
    }

    async fn dispatch(
        &self,
        call: &Call,
        run: &Run,
        cached: &mut bool,
    ) -> Result<ToolOutput, Miss> {
        if run.journal.transcript(|it| it.has_started(call)) {
            return Err(Miss::Error(prompts::CALL_UNKNOWN.to_owned()));
        }
        let tool = self.find(call)?;
        let mut call = ToolCall {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            context: ToolContext {
                call_id: call.id.clone(),
                task_id: run.journal.task_id.clone(),
                abandoned: Default::default(),
                ..self.shared.context.clone()
            },
        };
        mend(&mut call.arguments, &tool.spec.input_schema);
        let prepared = tool.prepare(&call.arguments).map_err(Miss::Error)?;
        let execution = execute(prepared, call.context.clone(), run);
        if tool.effect == Effect::Write {
            return self.write(&call, execution, run).await;
        }
        if !tool.cacheable {
            return execution.await;
        }
        let key = call_key(&call.name, &call.arguments);
        let cell = Arc::clone(self.shared.cache.lock().await.entry(key).or_default());
        *cached = true;
        let output = cell.get_or_try_init(|| {
            *cached = false;
            execution
        });
        output.await.cloned()
    }

    async fn write(
        &self,
        call: &ToolCall,
        execution: impl Future<Output = Result<ToolOutput, Miss>>,
        run: &Run,
    ) -> Result<ToolOutput, Miss> {
        let _turn = self.shared.write_turn.lock().await;
        match approval::gate(&self.shared.parts, call, run).await? {
            Gate::Refused(error) => Err(Miss::Error(error)),
            Gate::DryRun => Ok(ToolOutput::new(prompts::CALL_DRY_RUN).citing([])),
            Gate::Started => {
                let result = execution.await;
                // Even a write that failed may have changed something.
                self.shared.cache.lock().await.clear();
                result
            }
        }
    }
}

/// Gives the call a thread, so that a tool which blocks or panics takes nothing with it.
async fn execute(call: PreparedCall, context: ToolContext, run: &Run) -> Result<ToolOutput, Miss> {
    let (timeout, abandoned) = (context.config.tool_timeout, context.abandoned.clone());
    let abandon = abandoned.clone().drop_guard();
    let runtime = tokio::runtime::Handle::current();
    let mut thread = tokio::task::spawn_blocking(move || {
        runtime.block_on(abandoned.run_until_cancelled(call(context)))
    });
    let miss = match run
        .halt
        .unless_aborted(tokio::time::timeout(timeout, &mut thread))
        .await
    {
        Ok(Ok(Ok(Some(result)))) => {
            return result.map_err(|error| Miss::Error(format!("{error:#}")));
        }
        Ok(Ok(_)) => return Err(Miss::Error("the tool panicked".to_owned())),
        Ok(Err(_)) => Miss::Error(format!("timed out after {} s", timeout.as_secs_f64())),
        Err(stopped) => Miss::Stopped(stopped),
    };
    drop(abandon);
    // Lets a write that is under way finish, but does not wait for a tool that is stuck.
    let _ = tokio::time::timeout(TOOL_GRACE, thread).await;
    Err(miss)
}
