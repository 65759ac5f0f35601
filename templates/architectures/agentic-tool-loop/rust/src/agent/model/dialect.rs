//! Where a Chat Completions server departs from the protocol, as learnt from its refusals.

use crate::agent::constants::UNSUPPORTED_PHRASES;

/// Some servers silently ignore one of these and some the other, so both are sent at first.
pub const CAP_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    /// One of `CAP_FIELDS`. It is never both, so a request is never sent without a cap.
    pub refused_cap: Option<&'static str>,
    pub refuses_stream_options: bool,
    pub refuses_user_after_tool: bool,
}

impl Dialect {
    /// Learns from a refusal, in lower case. Nothing is ever unlearnt, so retries end.
    pub fn learn(&mut self, refusal: &str) {
        let names = |words: &&str| refusal.contains(words);
        self.refuses_user_after_tool |= names(&"'user' after role 'tool'");
        // A cap that is refused for its value must stay, or the reply would have none.
        if UNSUPPORTED_PHRASES.iter().any(names) {
            self.refuses_stream_options |= names(&"stream_options");
            // The first that is named is the culprit, and the second the advice.
            let named = CAP_FIELDS.into_iter().filter(names);
            let first = named.min_by_key(|field| refusal.find(field));
            self.refused_cap = self.refused_cap.or(first);
        }
    }
}
