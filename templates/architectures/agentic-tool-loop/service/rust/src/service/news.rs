//! Tells open event streams what their runs do in this process, so that they need not wait to ask.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::broadcast::{self, Receiver, Sender};

use crate::agent::events::{Event, Record};

/// A reader that falls further behind misses text. What is stored, it finds in the store.
const BACKLOG: usize = 1024;

#[derive(Clone)]
pub enum Heard {
    Text(Arc<Record>),
    /// The journal has grown to this `seq`.
    Stored(u64),
}

#[derive(Default)]
pub struct News(Mutex<HashMap<String, Sender<Heard>>>);

impl News {
    pub fn publish(&self, record: &Record) {
        if let Some(channel) = self.channels().get(&record.run_id) {
            let _ = channel.send(match record.event {
                Event::Text { .. } => Heard::Text(Arc::new(record.clone())),
                _ => Heard::Stored(record.seq),
            });
        }
    }

    pub fn listen(self: &Arc<Self>, run_id: &str) -> Listener {
        let mut channels = self.channels();
        let channel = channels.entry(run_id.to_owned());
        let channel = channel.or_insert_with(|| broadcast::channel(BACKLOG).0);
        Listener {
            news: self.clone(),
            run_id: run_id.to_owned(),
            heard: Some(channel.subscribe()),
        }
    }

    fn channels(&self) -> MutexGuard<'_, HashMap<String, Sender<Heard>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Listener {
    news: Arc<News>,
    run_id: String,
    /// Taken only when the listener is dropped.
    heard: Option<Receiver<Heard>>,
}

impl Listener {
    /// `None` if nothing is heard within `patience`.
    pub async fn next(&mut self, patience: Duration) -> Option<Heard> {
        let next = tokio::time::timeout(patience, self.heard.as_mut()?.recv());
        next.await.ok()?.ok()
    }

    pub fn has_more(&self) -> bool {
        self.heard.as_ref().is_some_and(|heard| !heard.is_empty())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.heard = None;
        let mut channels = self.news.channels();
        let channel = channels.get(&self.run_id);
        if channel.is_some_and(|channel| channel.receiver_count() == 0) {
            channels.remove(&self.run_id);
        }
    }
}
