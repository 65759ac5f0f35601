//! Judges a file that has places for secrets: masked on the way in, and unmasked on the way out.

use super::Command;
use super::file::{Case, Outcome, Verdict};
use crate::formats::tree::archive::{Claim, Unapplied};
use crate::formats::tree::{Content, File};
use crate::steps::plan::Action;
use crate::support::disk::Found;
use crate::support::error::Result;
use crate::support::secret::{self, Masked, Secrets};

pub fn judge(case: &Case, found: Found, claim: Claim, secrets: &Secrets) -> Result<Verdict> {
    let last = match &claim.unapplied {
        Some(Unapplied::Behind(content)) => content.text(),
        Some(Unapplied::InTheWay(_)) => None,
        None => case.last.and_then(File::text),
    };
    let (last, new) = (last.map(str::to_owned), case.new.and_then(File::text).unwrap_or_default());
    if !secret::is_in(new) && !last.as_deref().is_some_and(secret::is_in) {
        return case.judge(found, claim);
    }
    let on_disk = if let Found::File(file) = &found { Some(file.clone()) } else { None };
    let is_gone = found == Found::Nothing && last.is_some();
    let text = on_disk.as_ref().and_then(File::text);
    let masked = match (text, &last) {
        (None, _) => Masked::default(),
        (Some(text), Some(last)) => Masked::new(last, text, &claim.spans, |_, _| true),
        // The owner had the file first, so only what is ours for certain is masked.
        (Some(text), None) => {
            Masked::new(new, text, &claim.spans, |at, text| secrets.allows(at, text))
        }
    };
    let with_text =
        |file: &File, text: String| File { content: Content::Text(text.into()), ..*file };
    let current = on_disk
        .as_ref()
        .filter(|_| text.is_some())
        .map(|file| with_text(file, masked.text.clone()));
    // Whether a clash is settled is told by the hash of the file as it is.
    let is_in_the_way = |claim: &Claim| matches!(claim.unapplied, Some(Unapplied::InTheWay(_)));
    let current = if is_in_the_way(&claim) { on_disk.clone() } else { current };
    let seen = current.clone().map_or(found, Found::File);
    let mut verdict = case.judge(seen, claim.clone()).map_err(|mut error| {
        let places = error.problems.iter_mut().filter_map(|problem| problem.place.as_mut());
        places.for_each(|place| place.excerpt.clear());
        error
    })?;
    if let Some(file) = on_disk.as_ref().filter(|_| is_in_the_way(&verdict.claim)) {
        verdict.claim.unapplied = Some(Unapplied::InTheWay(file.content.hash()));
    }
    if masked.is_uncertain() && !verdict.notices.is_empty() {
        verdict.notices = vec!["some of your values differ from the blueprints', and stay".into()];
    }
    // A fresh clone lacks the files that git ignores, which are the ones with secrets.
    if is_gone && secrets.is_named_in(new) && case.rules.force {
        (verdict.outcome, verdict.is_missed, verdict.claim.unapplied) =
            (Outcome::AsRendered, false, None);
    } else if is_gone && secrets.is_named_in(new) {
        verdict.conflicts.push(format!(
            "it is gone, so it lacks the secret; give that again with `--force` to create the file \
            anew, or after `groundplan move {} NEW_PATH` if you moved it",
            case.path
        ));
    }

    let (action, after) = match std::mem::take(&mut verdict.outcome) {
        Outcome::AsRendered if on_disk.is_some() => (Action::Replace, case.new.cloned()),
        Outcome::AsRendered => (Action::Create, case.new.cloned()),
        Outcome::Write(action, after) => (action, after),
        // Even a file that is left to the owner takes a new secret.
        Outcome::Leave if case.once && last.is_some() && current.is_some() => {
            (Action::Merge, current.clone())
        }
        Outcome::Leave => {
            verdict.saved = verdict.saved.map(|file| unmasked_if_possible(case, file, secrets));
            verdict.before = on_disk;
            return Ok(verdict);
        }
    };
    let mut real = after.clone();
    if let Some((file, text)) = after.as_ref().and_then(|file| Some((file, file.text()?))) {
        let (result, spans) =
            match masked.unmask(case.path, text, secrets, action == Action::Conflict) {
                // `move` takes no secrets, so the change waits for the next update.
                Err(_) if case.rules.command == Command::Move => {
                    let notices = vec!["run `groundplan update` to bring it up to date".into()];
                    return Ok(Verdict { before: on_disk, claim, notices, ..Verdict::default() });
                }
                unmasked => unmasked?,
            };
        if masked.misses(secrets, &result) {
            verdict.conflicts.push(
                "you have changed the line that holds a secret, so put the new one in yourself"
                    .into(),
            );
        }
        if masked.may_lose_words(&result) {
            verdict.saved.clone_from(&current);
        }
        (real, verdict.claim.spans) = (Some(with_text(file, result)), spans);
    }
    verdict.saved = verdict.saved.and_then(|saved| match current.as_ref() == Some(&saved) {
        true => on_disk.clone(),
        false => Some(unmasked_if_possible(case, saved, secrets)),
    });

    // The last render has the plain text of an answer that has only now been made a secret.
    let last =
        last.as_deref().filter(|last| secret::names_in(new).is_subset(&secret::names_in(last)));
    let masked = if last.is_some() { masked } else { masked.uncertain() };
    let shown = |file: Option<&File>| {
        let file = file?;
        let text = file.text().map(|text| masked.shown(text, &[new, last.unwrap_or_default()]));
        Some(text.map_or_else(|| file.clone(), |text| with_text(file, text)))
    };
    verdict.shown = Some([shown(current.as_ref().or(on_disk.as_ref())), shown(after.as_ref())]);
    (verdict.outcome, verdict.before) = (Outcome::Write(action, real), on_disk);
    Ok(verdict)
}

/// For the blueprint's version in the backup folder, which git ignores.
fn unmasked_if_possible(case: &Case, file: File, secrets: &Secrets) -> File {
    match file.text().map(|text| Masked::default().unmask(case.path, text, secrets, false)) {
        Some(Ok((text, _))) => File { content: Content::Text(text.into()), ..file },
        _ => file,
    }
}
