//! A model that does as a test says. It is how you test prompts and tools with no key.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::types::{Model, ModelError, OnText, Request, Response, Retry, Sending};
use crate::agent::budget::usage::Usage;
use crate::agent::messages::Reply;
use crate::agent::text::json_bytes;

/// Usual for prose.
const BYTES_PER_TOKEN: u64 = 4;

type Answer = dyn Fn(&Request) -> Result<Reply, ModelError> + Send + Sync;

pub struct Scripted {
    answer: Box<Answer>,
    requests: Mutex<Vec<Request>>,
}

impl Scripted {
    /// Gives each role its replies, in the order listed. One request more fails.
    pub fn new<'a>(replies: impl IntoIterator<Item = (&'a str, Reply)>) -> Arc<Self> {
        let mut queues: HashMap<String, VecDeque<Reply>> = HashMap::new();
        for (role, reply) in replies {
            queues.entry(role.to_owned()).or_default().push_back(reply);
        }
        let queues = Mutex::new(queues);
        Self::answering(move |Request { role, .. }| {
            let reply = lock(&queues).get_mut(role).and_then(VecDeque::pop_front);
            let error = format!("the script has no further reply for {role}");
            reply.ok_or_else(|| ModelError::free(error, Retry::Never))
        })
    }

    /// Lets a function answer each request.
    pub fn answering(
        answer: impl Fn(&Request) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            answer: Box::new(answer),
            requests: Mutex::default(),
        })
    }

    /// All that the model was asked so far.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }
}

impl Model for Scripted {
    fn send<'a>(&'a self, request: &'a Request, on_text: OnText<'a>) -> Sending<'a> {
        lock(&self.requests).push(request.clone());
        Box::pin(async move { Ok(deliver((self.answer)(request)?, request, on_text)) })
    }
}

/// Streams `reply`, and bills it by its size.
pub fn deliver(reply: Reply, request: &Request, on_text: OnText) -> Response {
    reply.text.split_inclusive('\n').for_each(on_text);
    let conversation = &request.conversation;
    let input = match conversation.counted {
        Some(counted) => counted + json_bytes(&conversation.unanswered()) / BYTES_PER_TOKEN,
        None => json_bytes(conversation) / BYTES_PER_TOKEN,
    };
    let output = request.allowance.min(json_bytes(&reply) / BYTES_PER_TOKEN);
    let usage = Some(Usage::new(input, output));
    Response { reply, usage }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
