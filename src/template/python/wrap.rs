//! `textwrap.wrap`.

use std::collections::VecDeque;

use super::is_word;

pub struct Wrapping {
    pub width: usize,
    pub breaks_long_words: bool,
    pub breaks_on_hyphens: bool,
}

impl Wrapping {
    pub fn lines(&self, text: &str) -> Vec<String> {
        let text: Vec<char> = text.chars().collect();
        let is_blank = |chunk: &[char]| chunk.iter().all(|c| c.is_whitespace());
        let (mut chunks, mut lines) = (self.chunks(&text), Vec::new());
        while !chunks.is_empty() {
            chunks.pop_front_if(|chunk| !lines.is_empty() && is_blank(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            match chunks.front_mut().filter(|chunk| chunk.len() > self.width) {
                Some(long) if self.breaks_long_words => {
                    let (head, rest) = long.split_at(self.break_in(&long[..room]));
                    line.push(head);
                    *long = rest;
                }
                Some(_) if line.is_empty() => line.extend(chunks.pop_front()),
                _ => {}
            }
            line.pop_if(|chunk| is_blank(chunk));
            if !line.is_empty() {
                lines.push(line.concat().into_iter().collect());
            }
        }
        lines
    }

    /// How much of the start of a long word goes on the line.
    fn break_in(&self, start: &[char]) -> usize {
        let hyphen = start.iter().rposition(|c| *c == '-').filter(|_| self.breaks_on_hyphens);
        hyphen.filter(|at| start[..*at].iter().any(|c| *c != '-')).map_or(start.len(), |at| at + 1)
    }

    /// Words and the spaces between them.
    fn chunks<'a>(&self, text: &'a [char]) -> VecDeque<&'a [char]> {
        let is_space = |c: char| matches!(c, ' ' | '\t'..='\r');
        let ends_chunk = |at: &usize| {
            *at == text.len()
                || is_space(text[at - 1]) != is_space(text[*at])
                || (self.breaks_on_hyphens && is_hyphen_break(&text[..*at], &text[*at..]))
        };
        let mut start = 0;
        (1..=text.len())
            .filter(ends_chunk)
            .map(|end| &text[std::mem::replace(&mut start, end)..end])
            .collect()
    }
}

/// After the hyphen of a compound word, and on both sides of a dash typed as `--`.
fn is_hyphen_break(before: &[char], after: &[char]) -> bool {
    let letter = |c: &char| is_word(*c) && !c.is_numeric();
    let ends_word = |c: &char| is_word(*c) || "!\"'&.,?".contains(*c);
    let is_compound = (matches!(before, [.., a, b, '-'] if letter(a) && letter(b))
        || matches!(before, [.., a, '-', b, '-'] if letter(a) && letter(b)))
        && (matches!(after, [a, b, ..] if letter(a) && letter(b))
            || matches!(after, [a, '-', b, ..] if letter(a) && letter(b)));
    let starts_dash = after.starts_with(&['-', '-'])
        && before.last().is_some_and(ends_word)
        && after.iter().find(|c| **c != '-').is_some_and(|c| is_word(*c));
    let ends_dash = before.ends_with(&['-', '-'])
        && is_word(after[0])
        && before.iter().rfind(|c| **c != '-').is_some_and(ends_word);
    is_compound || starts_dash || ends_dash
}
