//! The verdict on one path whose render has changed.

use super::{Command, Rules, branches};
use crate::formats::blueprint::OnConflict;
use crate::formats::tree::archive::{Claim, Owner, Sharing, Unapplied};
use crate::formats::tree::{Content, File, TreePath};
use crate::merge::manifest::Workspace;
use crate::steps::plan::Action;
use crate::steps::render::Policy;
use crate::support::disk::Found;
use crate::support::error::{Error, Result, listed};

pub const PASSED_OVER: &str = "yours is left alone, so it lacks what blueprints add to it";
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
            Found::File(current) => self.create_over_users_file(current, new, verdict),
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
    fn create_over_users_file(
        &self,
        current: &File,
        new: &File,
        verdict: &mut Verdict,
    ) -> Result<Outcome> {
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

    /// No blueprint renders the path any more.
    fn drop(&self, last: &File, current: &File, verdict: &mut Verdict) -> Result<Outcome> {
        let is_untouched = current.content.same_as(&last.content);
        match verdict.claim.owner {
            Owner::Shared => match verdict.claim.sharing.filter(|_| current.text().is_some()) {
                Some(sharing) => self.share(sharing, current, verdict),
                None => Ok(Outcome::Leave),
            },
            Owner::User if is_untouched || self.heirs.is_empty() => Ok(Outcome::Leave),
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
            Owner::Groundplan | Owner::User => {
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
}

fn in_the_way(found: &Found) -> Unapplied {
    Unapplied::InTheWay(if let Found::File(file) = found { file.content.hash() } else { 0 })
}
