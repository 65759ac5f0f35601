//! The prompt cache. A request reads the longest beginning that an earlier one wrote, and writes
//! the rest up to its last mark. OpenAI's protocols need no marks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Protocol, Request, Tokens};

/// A shorter beginning is not cached.
const LEAST_TOKENS: u64 = 1024;

#[derive(Default)]
pub struct Cache(HashSet<u64>);

impl Cache {
    /// `sizes` holds the input up to the end of the system prompt, and of each message after it.
    pub fn split(&mut self, request: &Request, sizes: &[u64]) -> Tokens {
        let mut hasher = DefaultHasher::new();
        (request.model(), request.body["tools"].to_string(), &request.system).hash(&mut hasher);
        let mut keys = vec![hasher.finish()];
        for message in &request.messages {
            message.hash(&mut hasher);
            keys.push(hasher.finish());
        }

        let is_automatic = request.protocol != Protocol::Anthropic;
        let marks = [
            (0, request.body["system"][0]["cache_control"].is_object()),
            (request.messages.len(), request.body["cache_control"].is_object()),
        ];
        let marked = marks.into_iter().filter(|(_, is_marked)| *is_marked || is_automatic);
        let ends = marked.map(|(end, _)| end).filter(|end| sizes[*end] >= LEAST_TOKENS);
        let ends = Vec::from_iter(ends);

        let mut tokens = Tokens { input: sizes[sizes.len() - 1], ..Tokens::default() };
        if let Some(&last) = ends.last() {
            let hit = (0..=last).rfind(|end| self.0.contains(&keys[*end]));
            tokens.cache_read = hit.map_or(0, |end| sizes[end]);
            tokens.cache_write = sizes[last] - tokens.cache_read;
        }
        self.0.extend(ends.iter().map(|end| keys[*end]));
        tokens
    }
}
