//! A server that is a program on this machine.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use rmcp::transport::TokioChildProcess;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};

use super::constants::{INHERITED, INHERITED_ON_WINDOWS, LOG_BYTES};
use crate::agent::constants::{ERROR_CHARS, RESPONSE_BYTES};
use crate::agent::environment::Env;
use crate::agent::secrets::Secrets;

pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: HashMap<String, String>,
    pub folder: PathBuf,
}

pub fn inherited(env: &Env) -> impl Iterator<Item = (String, String)> {
    let is_inherited = |name: &str| match cfg!(windows) {
        true => {
            let mut names = INHERITED.iter().chain(INHERITED_ON_WINDOWS);
            names.any(|it| it.eq_ignore_ascii_case(name))
        }
        false => INHERITED.contains(&name),
    };
    let names = env.all().filter(move |(name, _)| is_inherited(name));
    names.filter_map(|(name, _)| Some((name.to_owned(), env.non_empty(name)?.to_owned())))
}

impl Program {
    /// When the transport is closed, it stops the program and all that the program started.
    pub fn start(&self, log: &Log) -> Result<TokioChildProcess> {
        let mut command = Command::new(&self.command);
        command.args(&self.args).current_dir(&self.folder);
        command.env_clear().envs(&self.env).kill_on_drop(true);
        let builder = TokioChildProcess::builder(command).stderr(Stdio::piped());
        let spawned = builder.max_line_length(RESPONSE_BYTES).spawn();
        let (child, errors) = spawned
            .with_context(|| format!("cannot run {} in {}", self.command, self.folder.display()))?;
        if let Some(errors) = errors {
            tokio::spawn(log.clone().follow(errors));
        }
        Ok(child)
    }
}

/// The end of a program's error output. It is not passed through, as it may hold a secret.
#[derive(Clone)]
pub struct Log {
    tail: Arc<Mutex<Vec<u8>>>,
    secrets: Secrets,
}

impl Log {
    pub fn new(secrets: &Secrets) -> Self {
        Self {
            tail: Arc::default(),
            secrets: secrets.clone(),
        }
    }

    async fn follow(self, mut errors: ChildStderr) {
        let mut chunk = vec![0; LOG_BYTES];
        while let Ok(count @ 1..) = errors.read(&mut chunk).await {
            let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
            tail.extend(&chunk[..count]);
            let excess = tail.len().saturating_sub(LOG_BYTES);
            tail.drain(..excess);
        }
    }

    /// `error`, with the last that the program said.
    pub fn explain(&self, error: &str) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let said = self.secrets.hide(String::from_utf8_lossy(&tail).trim());
        let excess = said.chars().count().saturating_sub(ERROR_CHARS);
        match said.chars().skip(excess).collect::<String>() {
            last if last.is_empty() => error.to_owned(),
            last => format!("{error}; it last said: {last}"),
        }
    }
}
