//! How the library asks the user. Where there is no terminal there is no prompter.

use crate::support::error::Result;

/// One of the things to choose from.
pub struct Offer<'a> {
    pub name: &'a str,
    pub title: Option<&'a str>,
    pub is_default: bool,
}

pub trait Prompter: Sync {
    /// Shows text that goes with the next question.
    fn explain(&self, text: &str);

    fn choose(&self, question: &str, offers: &[Offer]) -> Result<usize>;

    fn choose_many(&self, question: &str, offers: &[Offer]) -> Result<Vec<usize>>;

    fn confirm(&self, question: &str, default: bool) -> Result<bool>;

    /// Shows nothing of what is typed.
    fn secret(&self, question: &str) -> Result<String>;

    /// Asks until `check` accepts the text.
    fn text(
        &self,
        question: &str,
        default: Option<&str>,
        check: &dyn Fn(&str) -> Result<()>,
    ) -> Result<String>;
}
