//! The secrets that this process knows, so that none reaches a model or the store.

use super::config::{Env, variable};
use super::constants::{LEAST_KEY_CHARS, LEAST_SECRET_CHARS};
use super::endpoints::is_key_variable;

const SECRET_ENDINGS: [&str; 4] = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"];

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Model keys, the service's token, passwords in URLs, and variables named like secrets.
    pub fn of(env: &Env) -> Self {
        let mut secrets = Self::default();
        for (name, value) in env.all() {
            let is_key = is_key_variable(name) || name == variable("SERVICE_TOKEN");
            let is_named = SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending));
            if is_key && value.len() >= LEAST_KEY_CHARS
                || is_named && value.len() >= LEAST_SECRET_CHARS
            {
                secrets.add(value);
            }
            // With its neighbours, since a password can be an ordinary word.
            if let Some(password) = password_in(value) {
                secrets.add(&format!(":{password}@"));
            }
        }
        secrets
    }

    pub fn add(&mut self, secret: &str) {
        if !secret.is_empty() {
            self.0.push(secret.to_owned());
            // One secret may hold another.
            self.0.sort_by_key(|it| std::cmp::Reverse(it.len()));
        }
    }

    /// Call this before cutting a text, which could leave half of a secret.
    pub fn hide(&self, text: &str) -> String {
        let hide = |text: String, secret: &String| text.replace(secret, "[secret]");
        self.0.iter().fold(text.to_owned(), hide)
    }
}

fn password_in(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
