//! How an editor or a checkout saved a text: with a byte order mark, or with CRLF line ends.

use std::borrow::Cow;

const BOM: char = '\u{feff}';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Style {
    bom: bool,
    crlf: bool,
}

impl Style {
    /// CRLF counts only if every line ends so, which makes [`Style::apply`] undo [`Style::strip`].
    pub fn of(text: &str) -> Self {
        let mut ends = text.match_indices('\n').map(|(at, _)| text[..at].ends_with('\r'));
        let crlf = ends.next() == Some(true) && ends.all(|after_return| after_return);
        Self { bom: text.starts_with(BOM), crlf }
    }

    pub fn strip(text: &str) -> Cow<'_, str> {
        let bare = without_bom(text);
        if Self::of(text).crlf { bare.replace("\r\n", "\n").into() } else { bare.into() }
    }

    pub fn apply(self, plain: String) -> String {
        let mut text = if self.crlf { plain.replace('\n', "\r\n") } else { plain };
        if self.bom {
            text.insert(0, BOM);
        }
        text
    }
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Whether two texts differ in nothing but their style.
pub fn same_but_for_style(one: &str, other: &str) -> bool {
    one == other
        || (one.ends_with('\n') == other.ends_with('\n')
            && without_bom(one).lines().eq(without_bom(other).lines()))
}
