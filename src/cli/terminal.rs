//! Prompts at a terminal.

use dialoguer::console::Term;
use dialoguer::{Confirm, Input, MultiSelect, Select};
use groundplan::error::{Error, ErrorKind, Result};
use groundplan::prompter::Prompter;

use super::output;

pub struct Terminal;

/// A prompt that is interrupted leaves the cursor hidden.
pub fn restore() {
    let _ = Term::stderr().show_cursor();
}

impl Prompter for Terminal {
    fn explain(&self, text: &str) {
        output::aside(&format!("\n{}\n", output::wrapped(text, 0)));
    }

    fn choose(&self, question: &str, options: &[String], default: usize) -> Result<usize> {
        answered(Select::new().with_prompt(question).items(options).default(default).interact())
    }

    fn choose_many(&self, question: &str, options: &[(String, bool)]) -> Result<Vec<usize>> {
        answered(
            MultiSelect::new().with_prompt(question).items_checked(options.to_vec()).interact(),
        )
    }

    fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        // Waiting for Enter keeps the one typed after `y` from answering the next question.
        answered(
            Confirm::new().with_prompt(question).default(default).wait_for_newline(true).interact(),
        )
    }

    fn text(
        &self,
        question: &str,
        default: Option<&str>,
        check: &dyn Fn(&str) -> Result<()>,
    ) -> Result<String> {
        let mut input = Input::<String>::new().with_prompt(question).allow_empty(true);
        if let Some(default) = default.filter(|default| !default.is_empty()) {
            input = input.default(default.to_owned());
        }
        let explained = |error: Error| match &error.problems[0].help {
            Some(help) => format!("{error}; {help}"),
            None => error.to_string(),
        };
        answered(
            input.validate_with(|text: &String| check(text).map_err(explained)).interact_text(),
        )
    }
}

fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.map_err(|_| {
        restore();
        output::aside("\n");
        Error::new("nothing was written").kind(ErrorKind::Cancelled)
    })
}
