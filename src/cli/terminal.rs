//! Prompts at a terminal.

use dialoguer::console::Term;
use dialoguer::{Confirm, Input, MultiSelect, Select};
use groundplan::support::error::{Error, ErrorKind, Result};
use groundplan::support::prompter::{Offer, Prompter};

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

    fn choose(&self, question: &str, offers: &[Offer]) -> Result<usize> {
        let default = offers.iter().position(|offer| offer.is_default).unwrap_or(0);
        let select = Select::new().with_prompt(question).items(rows(offers)).default(default);
        let chosen = answered(select.report(false).interact())?;
        echo(question, offers, &[chosen]);
        Ok(chosen)
    }

    fn choose_many(&self, question: &str, offers: &[Offer]) -> Result<Vec<usize>> {
        let rows = rows(offers).into_iter().zip(offers.iter().map(|offer| offer.is_default));
        let select =
            MultiSelect::new().with_prompt(format!("{question} (space ticks, enter goes on)"));
        let chosen = answered(select.items_checked(rows).report(false).interact())?;
        echo(question, offers, &chosen);
        Ok(chosen)
    }

    fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        // Waiting for Enter keeps the one typed after `y` from answering the next question.
        answered(
            Confirm::new().with_prompt(question).default(default).wait_for_newline(true).interact(),
        )
    }

    fn secret(&self, question: &str) -> Result<String> {
        output::aside(&format!("{question}: "));
        answered(Term::stderr().read_secure_line().map_err(Into::into))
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

fn rows(offers: &[Offer]) -> Vec<String> {
    let width = offers.iter().map(|offer| offer.name.chars().count()).max().unwrap_or(0);
    let row = |offer: &Offer| format!("{:width$}  {}", offer.name, offer.title.unwrap_or_default());
    offers.iter().map(|offer| row(offer).trim_end().to_owned()).collect()
}

fn echo(question: &str, offers: &[Offer], chosen: &[usize]) {
    let names: Vec<&str> = chosen.iter().map(|index| offers[*index].name).collect();
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    output::aside(&format!("{question}: {names}\n"));
}

fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.map_err(|_| {
        restore();
        output::aside("\n");
        Error::new("nothing was written").kind(ErrorKind::Cancelled)
    })
}
