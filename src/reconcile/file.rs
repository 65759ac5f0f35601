//! The verdict on one path whose render has changed.

use super::{Command, Rules, branches};
use crate::blueprint::OnConflict;
use crate::disk::Found;
use crate::error::{Error, Result, listed};
use crate::lines;
use crate::manifest::{self, Format, Occasion, Versions, Workspace};
use crate::plan::{Action, OVERLAP};
use crate::render::Policy;
use crate::text::Style;
use crate::tree::archive::{Claim, Owner, Sharing, Unapplied};
use crate::tree::{Content, File, TreePath};

const PASSED_OVER: &str = "yours is left alone, so it lacks what blueprints add to it";
const CLASH: &str = "a blueprint now has a file here too; work its version, which is saved in \
    .groundplan/backup, into yours, or move yours away, or pass `--force` to replace yours";

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub path: &'a TreePath,
    pub last: Option<&'a File>,
    pub new: Option<&'a File>,
    pub policy: Policy,
    /// Whether the file is only created, and is the owner's from then on.
    pub once: bool,
    pub rules: Rules,
    pub workspace: &'a Workspace,
    /// For a dropped file, the files that now have some of its text.
    pub heirs: &'a [TreePath],
    /// What each of two merged branches renders here.
    pub branches: &'a [&'a str],
}

#[derive(Default)]
pub struct Verdict {
    pub outcome: Outcome,
    pub before: Option<File>,
    pub claim: Claim,
    pub notices: Vec<String>,
    /// For a file with secrets: its two versions as a diff may show them.
    pub shown: Option<[Option<File>; 2]>,
    /// Why the owner has to settle it.
    pub conflicts: Vec<String>,
    /// Whether it was to change, but is gone.
    pub is_missed: bool,
    /// Whether it would be rendered differently now, but is the owner's.
    pub is_passed_over: bool,
    /// A version that loses out, for the backup folder.
    pub saved: Option<File>,
}

#[derive(Default)]
pub enum Outcome {
    #[default]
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
        let mut verdict = Verdict { claim, ..Verdict::default() };
        // A file that was generated in earnest gets one last update before it is handed over.
        let is_handed_over =
            self.once && (self.last.is_none() || verdict.claim.owner == Owner::User);
        verdict.outcome = match (verdict.claim.unapplied.take(), self.last, self.new, &found) {
            (_, None, _, Found::Nothing) if is_handed_over => Outcome::AsRendered,
            (_, last, new, found) if is_handed_over => {
                let is_there = matches!(found, Found::File(_));
                verdict.is_passed_over =
                    is_there && last.zip(new).is_some_and(|(last, new)| !last.is_render(new));
                Outcome::Leave
            }
            (Some(Unapplied::InTheWay(_)), _, None, _) => Outcome::Leave,
            (Some(Unapplied::InTheWay(hash)), _, Some(new), found) if !matches!(found, Found::File(file) if file.content.hash() != hash) =>
            {
                verdict.claim = Claim::default();
                let rules = Rules { command: Command::Update, ..self.rules };
                let outcome = Case { rules, ..*self }.create(found, new, &mut verdict)?;
                if verdict.claim.unapplied.is_some()
                    && self.last.is_some_and(|last| last.is_render(new))
                {
                    // The first conflict has saved this version.
                    verdict.saved = None;
                }
                outcome
            }
            (_, None, Some(new), found) => self.create(found, new, &mut verdict)?,
            (Some(Unapplied::Behind(content)), Some(last), _, Found::File(current)) => {
                let last = File { content, executable: last.executable };
                Case { last: Some(&last), ..*self }.change(&last, current, &mut verdict)?
            }
            (_, Some(last), _, Found::File(current)) => self.change(last, current, &mut verdict)?,
            (behind, Some(last), Some(new), _) => {
                let is_owners =
                    verdict.claim.owner == Owner::User && self.policy.on_disk == OnConflict::Skip;
                verdict.is_missed = !is_owners && !last.content.same_as(&new.content);
                let now_behind = || Unapplied::Behind(last.content.as_recorded());
                verdict.claim.unapplied = behind.or_else(|| verdict.is_missed.then(now_behind));
                Outcome::Leave
            }
            _ => Outcome::Leave,
        };
        if let Found::File(current) = found {
            verdict.before = Some(current);
        }
        Ok(verdict)
    }

    /// The last render had no such file.
    fn create(&self, found: &Found, new: &File, verdict: &mut Verdict) -> Result<Outcome> {
        match found {
            // `move` works from the record, which has only the hash of a binary file.
            _ if matches!(new.content, Content::Hash(_)) => {
                verdict.claim.unapplied = Some(in_the_way(found));
                Ok(Outcome::Leave)
            }
            Found::Nothing => Ok(Outcome::AsRendered),
            Found::File(current) => self.meet(current, new, verdict),
            Found::Folder | Found::Blocked if self.rules.command == Command::Update => {
                verdict.claim.unapplied = Some(in_the_way(found));
                let why = "a folder or a file is in the way of it; move that away, then run `groundplan update`";
                verdict.conflicts.push(why.into());
                Ok(Outcome::Leave)
            }
            Found::Folder | Found::Blocked => {
                let message = format!("a folder or a file is in the way of `{}`", self.path);
                Err(Error::new(message).help("move it away, then run this again"))
            }
        }
    }

    /// The file was rendered before, and is on disk.
    fn change(&self, last: &File, current: &File, verdict: &mut Verdict) -> Result<Outcome> {
        let Some(new) = self.new else { return self.drop(last, current, verdict) };
        let texts = last.text().zip(current.text()).zip(new.text());
        let untangled =
            texts.filter(|_| !self.branches.is_empty()).and_then(|((last, current), new)| {
                branches::untangle(self.branches, last, current, new)
            });
        if let Some((base, owners)) = untangled {
            let base = File { executable: last.executable, ..File::plain(base) };
            let owners = File { executable: current.executable, ..File::plain(owners) };
            let case = Case { last: Some(&base), branches: &[], ..*self };
            return Ok(match case.change(&base, &owners, verdict)? {
                Outcome::AsRendered => Outcome::Write(Action::Replace, Some(new.clone())),
                outcome => outcome,
            });
        }
        if last.is_render(new) {
            let is_untouched = current.content.same_as(&last.content);
            let action = if is_untouched { Action::Replace } else { Action::Merge };
            return Ok(Outcome::Write(action, Some(current.clone())));
        }
        if matches!(new.content, Content::Hash(_)) {
            verdict.claim.unapplied = Some(Unapplied::Behind(last.content.as_recorded()));
            verdict.notices.push("run `groundplan update` to bring it up to date".into());
            return Ok(Outcome::Leave);
        }
        self.update(last, current, new, verdict)
    }

    /// The user already has a file where a blueprint now wants one.
    fn meet(&self, current: &File, new: &File, verdict: &mut Verdict) -> Result<Outcome> {
        verdict.claim.owner = Owner::User;
        let rule = self.policy.on_disk;
        let is_shared = matches!(
            rule,
            OnConflict::Append | OnConflict::Merge | OnConflict::Override | OnConflict::MergeJson
        );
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
        if !self.rules.force && self.rules.command == Command::Update {
            verdict.claim.unapplied = Some(Unapplied::InTheWay(current.content.hash()));
            verdict.saved = Some(new.clone());
            verdict.conflicts.push(CLASH.into());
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
            Owner::Groundplan if self.rules.command == Command::Remove && self.rules.force => {
                verdict.saved = Some(current.clone());
                Ok(Outcome::Write(Action::Delete, None))
            }
            Owner::Groundplan if self.rules.command == Command::Remove => {
                Err(Error::new(format!("`{}` would be deleted, but you have edited it", self.path))
                    .help("pass `--force` to delete it and keep a backup"))
            }
            Owner::Groundplan => {
                verdict.conflicts.push(self.why_kept());
                Ok(Outcome::Leave)
            }
        }
    }

    fn why_kept(&self) -> String {
        let (kept, path) =
            ("it is no longer generated, and is kept only because you edited it", self.path);
        match self.heirs {
            [] => format!("{kept}; delete it, unless the project still uses it"),
            heirs => format!(
                "{kept}. Its text is now in {}: carry your edits over and delete it, or merge them \
                into one file with `groundplan move {path} NEW_PATH`",
                listed(heirs)
            ),
        }
    }

    fn share(&self, sharing: Sharing, current: &File, verdict: &mut Verdict) -> Result<Outcome> {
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

fn in_the_way(found: &Found) -> Unapplied {
    Unapplied::InTheWay(if let Found::File(file) = found { file.content.hash() } else { 0 })
}
