//! Takes a change of the render into the file on disk: whole, by lines or by keys.

use super::file::{Case, Outcome, PASSED_OVER, Verdict};
use crate::formats::blueprint::OnConflict;
use crate::formats::tree::archive::{Owner, Sharing};
use crate::formats::tree::{Content, File};
use crate::merge::lines;
use crate::merge::manifest::{self, Format, Occasion, Versions};
use crate::steps::plan::{Action, OVERLAP};
use crate::support::error::{Error, Result, listed};
use crate::support::text::Style;

impl Case<'_> {
    pub(super) fn update(
        &self,
        last: &File,
        current: &File,
        new: &File,
        verdict: &mut Verdict,
    ) -> Result<Outcome> {
        let owner = verdict.claim.owner;
        let sharing = verdict.claim.sharing_under(self.policy.sharing);
        let was_passed_over = self.policy.on_disk == OnConflict::Skip
            || (sharing.is_some() && current.text().is_none());
        if owner == Owner::User && was_passed_over {
            verdict.notices.extend(self.policy.sharing.map(|_| PASSED_OVER.into()));
            return Ok(Outcome::Leave);
        }
        let is_untouched = current.content.same_as(&last.content);
        let (Some(last_text), Some(current_text), Some(new_text)) =
            (last.text(), current.text(), new.text())
        else {
            return Ok(self.update_whole(is_untouched, last, current, new, verdict));
        };
        if let (Owner::Shared, Some(sharing)) = (owner, sharing) {
            return self.share(sharing, current, verdict);
        }
        let format = match sharing {
            Some(Sharing::Keys(format)) => Some(format),
            _ => Format::of(self.path.as_str()),
        };
        let is_data =
            |format: &Format| [last_text, new_text].iter().all(|t| format.parse("", t).is_ok());
        if let Some(format) = format.filter(|format| *format != Format::Yaml).filter(is_data) {
            return self.merge_keys(format, current, is_untouched, verdict);
        }
        if is_untouched && current_text == last_text && current.executable == last.executable {
            return Ok(Outcome::AsRendered);
        }
        if is_untouched {
            let text = Style::of(current_text).apply(Style::strip(new_text).into_owned());
            return Ok(self.write(Action::Replace, current, text));
        }
        // Lines that a blueprint appends and lines that the user appended do not really overlap.
        if sharing == Some(Sharing::Lines) && lines::only_adds_or_removes(last_text, new_text) {
            return self.share(Sharing::Lines, current, verdict);
        }
        let by_lines = lines::merge(last_text, current_text, new_text);
        let merged = match format {
            Some(Format::Yaml) => self.mend_yaml(by_lines, current, verdict),
            _ => by_lines,
        };
        Ok(self.write_merged(merged, current, verdict))
    }

    /// Tries by key if merging by lines has left markers, or a key that both sides added twice.
    fn mend_yaml(
        &self,
        by_lines: (String, bool),
        current: &File,
        verdict: &mut Verdict,
    ) -> (String, bool) {
        let (texts, path, (text, has_markers)) =
            (self.texts(current), self.path.as_str(), &by_lines);
        let fault = |text: &str| Format::Yaml.parse(path, text).err();
        let new_fault = fault(text).filter(|_| texts.iter().all(|text| fault(text).is_none()));
        if !has_markers && new_fault.is_none() {
            return by_lines;
        }
        if let Some(by_keys) = manifest::merge_if_independent(Format::Yaml, path, texts) {
            return (by_keys, false);
        }
        if let (Some(fault), false) = (new_fault, has_markers) {
            verdict
                .conflicts
                .push(format!("your edits and the blueprints' do not fit together: {fault}"));
        }
        by_lines
    }

    fn write_merged(
        &self,
        (text, has_markers): (String, bool),
        current: &File,
        verdict: &mut Verdict,
    ) -> Outcome {
        verdict.conflicts.extend(has_markers.then(|| OVERLAP.into()));
        self.write(
            if verdict.conflicts.is_empty() { Action::Merge } else { Action::Conflict },
            current,
            text,
        )
    }

    /// Binary files and links cannot be merged.
    fn update_whole(
        &self,
        is_untouched: bool,
        last: &File,
        current: &File,
        new: &File,
        verdict: &mut Verdict,
    ) -> Outcome {
        if current == new || (!is_untouched && last.content.same_as(&new.content)) {
            return Outcome::Leave;
        }
        if is_untouched || self.rules.force {
            verdict.saved = Some(current.clone()).filter(|_| !is_untouched);
            return Outcome::AsRendered;
        }
        verdict
            .conflicts
            .push("it cannot be merged, so yours stays and the new one is saved".into());
        verdict.saved = Some(new.clone());
        Outcome::Write(Action::Conflict, Some(current.clone()))
    }

    pub(super) fn share(
        &self,
        sharing: Sharing,
        current: &File,
        verdict: &mut Verdict,
    ) -> Result<Outcome> {
        let [last, text, new] = self.texts(current);
        match sharing {
            Sharing::Keys(format) => self.merge_keys(format, current, false, verdict),
            Sharing::Lines => {
                let new = if self.policy.gap { &format!("\n{new}") } else { new };
                let merged = lines::append(
                    self.path.as_str(),
                    [last, text, new],
                    &mut verdict.claim.entries,
                );
                Ok(self.write_merged(merged, current, verdict))
            }
        }
    }

    fn merge_keys(
        &self,
        format: Format,
        file: &File,
        is_untouched: bool,
        verdict: &mut Verdict,
    ) -> Result<Outcome> {
        let [last, current, new] = self.texts(file);
        let claimed = std::mem::take(&mut verdict.claim.entries);
        let is_all_ours = is_untouched && claimed.is_empty();
        let (path, workspace) = (self.path.as_str(), self.workspace);
        let occasion =
            if self.rules.command.refuses() { Occasion::AddOrRemove } else { Occasion::Update };
        let versions = Versions { path, last, current, new, claimed, workspace };
        let merged = manifest::merge(format, versions, occasion);
        // Taking the render whole also brings in its comments and its order.
        if is_all_ours && !merged.as_ref().is_ok_and(|merged| !merged.unneeded.is_empty()) {
            let text = Style::of(current).apply(Style::strip(new).into_owned());
            return Ok(self.write(Action::Replace, file, text));
        }
        let merged = merged?;
        verdict.claim.entries = merged.claimed;
        verdict.notices = merged.notices;
        if !merged.unneeded.is_empty() {
            let names = listed(&merged.unneeded);
            verdict
                .notices
                .push(format!("no blueprint needs {names} any more; remove what you do not use"));
        }
        verdict.conflicts.extend(merged.clashes.iter().map(Error::with_help));
        Ok(self.write_merged((merged.text, false), file, verdict))
    }

    fn texts<'a>(&'a self, current: &'a File) -> [&'a str; 3] {
        [self.last, Some(current), self.new]
            .map(|file| file.and_then(File::text).unwrap_or_default())
    }

    /// The run bit is the user's unless the blueprint has just changed it.
    fn write(&self, action: Action, current: &File, text: String) -> Outcome {
        let executable = match (self.last, self.new) {
            (Some(last), Some(new)) if last.executable != new.executable => new.executable,
            _ => current.executable,
        };
        Outcome::Write(action, Some(File { content: Content::Text(text.into()), executable }))
    }
}
