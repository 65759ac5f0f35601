//! The template behind a generated file, and what one edit of that file does to it.

use std::ops::Range;

use super::hunks;
use crate::formats::blueprint::OnConflict;
use crate::steps::catalogue::Entry;
use crate::steps::render::imports;
use crate::steps::render::rules::Job;
use crate::support::case;
use crate::support::error::Result;
use crate::support::text::Style;
use crate::template::Work;

/// One template, as it is rendered for one path.
pub struct Origin<'a> {
    pub entry: &'a Entry,
    pub job: Job,
}

/// Why an edit stays in the project.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    NoSuchLines,
    Tag,
    Name(String),
}

/// Leaves out the templates that `skip` or a later `overwrite` keeps from the path.
pub fn keep_effective(origins: &mut Vec<Origin>) {
    let overwrites = |origin: &Origin| origin.job.on_conflict == OnConflict::Overwrite;
    origins.drain(..origins.iter().rposition(overwrites).unwrap_or(0));
    let mut is_first = true;
    origins.retain(|origin| {
        std::mem::take(&mut is_first) || origin.job.on_conflict != OnConflict::Skip
    });
}

impl Origin<'_> {
    pub fn name(&self) -> String {
        self.entry.folder.display(&self.job.source)
    }

    /// What `template` gives before its imports are adapted.
    fn render_as_written(&self, template: &str) -> Result<String> {
        let Job { source, context, render: true, .. } = &self.job else {
            return Ok(template.to_owned());
        };
        let rendered = self.entry.engine().file(source, template, context, &Work::default())?;
        Ok(rendered.map_or_else(|| template.to_owned(), |text| Style::strip(&text).into_owned()))
    }

    pub fn render(&self, template: &str) -> Result<String> {
        let written = self.render_as_written(template)?;
        Ok(match imports::suffix_for(&self.job) {
            Some(suffix) => imports::adapt(&written, &suffix).into_owned(),
            None => written,
        })
    }

    /// The template after the lines `old` of `last` have become `new`. Rendering it proves that it
    /// has that effect and no other, which a line in a loop or in a branch not taken has not.
    pub fn edited(
        &self,
        template: &str,
        (last, old): (&str, &Range<usize>),
        new: &str,
    ) -> Result<std::result::Result<String, Obstacle>> {
        let Some(range) = hunks::in_render(old, last, &self.render(template)?) else {
            return Ok(Err(Obstacle::NoSuchLines));
        };
        let written = self.render_as_written(template)?;
        let Some(place) = hunks::in_template(&range, &written, template) else {
            return Ok(Err(Obstacle::Tag));
        };
        if let Some(name) = self.name_in(new, &hunks::lines(&written)[range.clone()].concat()) {
            return Ok(Err(Obstacle::Name(name)));
        }
        let wanted = hunks::replace(&written, range, new);
        let drafts = [new, &escaped(new)].map(|new| hunks::replace(template, place.clone(), new));
        let has_effect =
            |draft: &String| self.render_as_written(draft).is_ok_and(|text| text == wanted);
        Ok(drafts.into_iter().find(has_effect).ok_or(Obstacle::Tag))
    }

    /// The project's name or the `forEach` item, if `new` has gained it: that is for a tag to say.
    pub fn name_in(&self, new: &str, old: &str) -> Option<String> {
        let project = self.job.context.get_attr("project").ok()?.get_attr("name").ok()?;
        let item = self.job.item.as_ref().map(|(_, item)| item.as_str());
        let spellings = project.as_str().into_iter().chain(item).flat_map(|name| {
            [case::kebab, case::snake, case::upper_snake, case::pascal, case::camel]
                .map(|spell| spell(name))
        });
        spellings.into_iter().find(|name| has_word(new, name) && !has_word(old, name))
    }
}

/// Text in which nothing opens a tag.
pub fn escaped(text: &str) -> String {
    let openers = regex_lite::Regex::new(r"\{+(\{|%|##)").expect("the pattern is valid");
    openers.replace_all(text, r#"{{ "$0" }}"#).into_owned()
}

fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + word.len()..].starts_with(char::is_alphanumeric)
        })
}
