//! The verdict on one path whose render has changed.

use serde_json::Value;

use super::Rules;
use crate::blueprint::OnConflict;
use crate::disk::Found;
use crate::error::{Error, Result, listed};
use crate::lines;
use crate::manifest::{self, Format, Versions};
use crate::plan::Action;
use crate::render::Policy;
use crate::text::Style;
use crate::tree::archive::{Claim, Owner, Sharing};
use crate::tree::{Content, File, TreePath};

const PASSED_OVER: &str = "yours is left alone, so it lacks what blueprints add to it";

pub struct Case<'a> {
    pub path: &'a TreePath,
    pub last: Option<&'a File>,
    pub new: Option<&'a File>,
    pub policy: Policy,
    pub rules: Rules,
    pub workspace: &'a Value,
}

pub struct Verdict {
    pub outcome: Outcome,
    pub before: Option<File>,
    pub claim: Claim,
    pub notices: Vec<String>,
    /// A version that loses out, for the backup folder.
    pub saved: Option<File>,
}

pub enum Outcome {
    Leave,
    AsRendered,
    /// `None` deletes.
    Write(Action, Option<File>),
}

impl Verdict {
    pub fn deletes(&self) -> bool {
        matches!(self.outcome, Outcome::Write(_, None))
    }
}

impl Case<'_> {
    pub fn judge(&self, found: Found, claim: Claim) -> Result<Verdict> {
        let outcome = Outcome::Leave;
        let mut verdict =
            Verdict { outcome, before: None, claim, notices: Vec::new(), saved: None };
        verdict.outcome = match (self.last, self.new, &found) {
            (None, _, Found::Nothing) => Outcome::AsRendered,
            (None, _, Found::Folder | Found::Blocked) => {
                let message = format!("a folder or a file is in the way of `{}`", self.path);
                return Err(Error::new(message).help("move it away, then run this again"));
            }
            (None, Some(new), Found::File(current)) => self.meet(current, new, &mut verdict)?,
            (Some(last), Some(new), Found::File(current)) => {
                self.update(last, current, new, &mut verdict)?
            }
            (Some(last), None, Found::File(current)) => self.drop(last, current, &mut verdict)?,
            (Some(_), Some(_), _) if self.policy.sharing.is_some() => {
                verdict
                    .notices
                    .push("it stays deleted, so it lacks what blueprints add to it".into());
                Outcome::Leave
            }
            _ => Outcome::Leave,
        };
        if let (Found::File(current), false) = (found, matches!(verdict.outcome, Outcome::Leave)) {
            verdict.before = Some(current);
        }
        Ok(verdict)
    }

    /// The user already has a file where a blueprint now wants one.
    fn meet(&self, current: &File, new: &File, verdict: &mut Verdict) -> Result<Outcome> {
        verdict.claim.owner = Owner::User;
        let rule = self.policy.on_disk;
        let is_shared =
            matches!(rule, OnConflict::Append | OnConflict::Merge | OnConflict::MergeJson);
        match (self.policy.sharing.filter(|_| is_shared && new.text().is_some()), &current.content)
        {
            (None, _) => {}
            (Some(sharing), Content::Text(_)) => {
                verdict.claim.owner = Owner::Shared;
                return self.share(sharing, current, verdict);
            }
            (Some(Sharing::Lines), Content::Link(_)) => {
                verdict.notices.push("it is a link, so nothing is appended to it".into());
                return Ok(Outcome::Leave);
            }
            (Some(_), _) => {
                return Err(Error::new(format!("cannot add to `{}`", self.path))
                    .help("it must be a regular file, saved as UTF-8"));
            }
        }
        if rule == OnConflict::Skip && self.policy.sharing.is_some() {
            verdict.notices.push(PASSED_OVER.into());
        }
        if rule == OnConflict::Skip || current.content.same_as(&new.content) {
            return Ok(Outcome::Leave);
        }
        if !self.rules.force {
            return Err(Error::new(format!("`{}` already exists and differs", self.path))
                .help("move it away, or pass `--force` to replace it and keep a backup"));
        }
        verdict.saved = Some(current.clone());
        Ok(Outcome::AsRendered)
    }

    fn update(
        &self,
        last: &File,
        current: &File,
        new: &File,
        verdict: &mut Verdict,
    ) -> Result<Outcome> {
        let owner = verdict.claim.owner;
        let sharing = self.policy.sharing.or(verdict.claim.sharing);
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
        if let Some(format) = format.filter(is_data) {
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
        let (text, has_markers) = lines::merge(last_text, current_text, new_text);
        Ok(self.write(if has_markers { Action::Conflict } else { Action::Merge }, current, text))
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
        verdict.notices.push("it cannot be merged, so yours stays and the new one is saved".into());
        verdict.saved = Some(new.clone());
        Outcome::Write(Action::Conflict, Some(current.clone()))
    }

    /// No blueprint renders the path any more.
    fn drop(&self, last: &File, current: &File, verdict: &mut Verdict) -> Result<Outcome> {
        let is_untouched = current.content.same_as(&last.content);
        match verdict.claim.owner {
            Owner::Shared => match verdict.claim.sharing.filter(|_| current.text().is_some()) {
                Some(sharing) => self.share(sharing, current, verdict),
                None => Ok(Outcome::Leave),
            },
            Owner::User => Ok(Outcome::Leave),
            Owner::Groundplan if is_untouched && verdict.claim.entries.is_empty() => {
                Ok(Outcome::Write(Action::Delete, None))
            }
            Owner::Groundplan if self.rules.removing && self.rules.force => {
                verdict.saved = Some(current.clone());
                Ok(Outcome::Write(Action::Delete, None))
            }
            Owner::Groundplan if self.rules.removing => {
                Err(Error::new(format!("`{}` would be deleted, but you have edited it", self.path))
                    .help("pass `--force` to delete it and keep a backup"))
            }
            Owner::Groundplan => {
                verdict.notices.push("no longer generated, but kept since you edited it".into());
                Ok(Outcome::Leave)
            }
        }
    }

    fn share(&self, sharing: Sharing, current: &File, verdict: &mut Verdict) -> Result<Outcome> {
        let [last, text, new] = self.texts(current);
        match sharing {
            Sharing::Keys(format) => self.merge_keys(format, current, false, verdict),
            Sharing::Lines => {
                let new = if self.policy.gap { &format!("\n{new}") } else { new };
                let text = lines::append(last, text, new, &mut verdict.claim.entries);
                Ok(self.write(Action::Merge, current, text))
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
        let merged =
            manifest::merge(format, Versions { path, last, current, new, claimed, workspace });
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
        Ok(self.write(Action::Merge, file, merged.text))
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
