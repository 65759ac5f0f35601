//! What the words after `add` and `remove` do to a project's blueprints and answers.

use crate::formats::blueprint::{Kind, Literal, Variable};
use crate::formats::record::Record;
use crate::steps::answers::{self, FACTS, Facts, Given, Questions, same_item};
use crate::steps::catalogue::{Catalogue, Entry};
use crate::steps::resolve::{self, Selection};
use crate::support::error::{Error, Result, listed};
use crate::support::secret;

pub enum Edit {
    /// Blueprint ids, or a list's word followed by names: `worker review`.
    Add {
        words: Vec<String>,
        stack: Option<String>,
    },
    Remove {
        words: Vec<String>,
    },
    Update,
}

/// Reads `WORD NAME...`, if the first word is the `addAs` of a list and no blueprint's id.
pub fn list_edit<'a, 'w>(
    catalogue: &Catalogue,
    present: &Selection<'a>,
    words: &'w [String],
) -> Result<Option<(&'a Variable, &'w [String])>> {
    let Some((word, names)) = words.split_first() else { return Ok(None) };
    let is_id = catalogue.find(word)?.is_some();
    match answers::list_for(&present.entries, word) {
        Some(_) if names.is_empty() && !is_id => {
            Err(Error::new(format!("which {word}?")).help(format!("give its name after `{word}`")))
        }
        Some(list) if !names.is_empty() => Ok(Some((list, names))),
        _ if is_id => Ok(None),
        _ => match catalogue.usable().find(|entry| answers::list_for(&[entry], word).is_some()) {
            Some(entry) => {
                Err(Error::new(format!("no blueprint in this project has a {word} list"))
                    .help(format!("run `groundplan add {}` first", entry.id)))
            }
            None => Ok(None),
        },
    }
}

pub fn edit_list(
    present: &Selection,
    record: &Record,
    list: &Variable,
    names: &[String],
    adds: bool,
    given: &mut Given,
) -> Result<()> {
    let (found, recorded) = (record.project.as_ref(), &record.answers);
    let questions = Questions { selection: present, found, given, recorded, prompter: None };
    let now = questions
        .answer_with(Facts::new(recorded.get(FACTS)), &secret::hidden_answers(recorded))?;
    let items = now.values.get(&list.name).and_then(answers::to_literal);
    let mut items = items.map(|items| items.parts().to_vec()).unwrap_or_default();
    let word = list.add_as.as_deref().unwrap_or_default();
    for name in names.iter().map(|name| name.trim()) {
        match (items.iter().position(|item| same_item(item, name)), adds) {
            (None, true) => items.push(name.to_owned()),
            (Some(index), false) => _ = items.remove(index),
            (Some(index), true) => {
                return Err(Error::new(format!("there is already a {word} `{}`", items[index])));
            }
            (None, false) => {
                return Err(
                    Error::new(format!("there is no {word} `{name}`")).suggest(name, &items)
                );
            }
        }
    }
    let is_empty = items.is_empty();
    let items = Literal::List(items);
    if is_empty && answers::check_value(list, &items).is_err() {
        return Err(Error::new(format!("the last {word} cannot be removed"))
            .help(format!("add another first with `groundplan add {word} NAME`")));
    }
    given.set(&list.name, items);
    Ok(())
}

/// Returns a notice for each that is there already.
pub fn add_ids(
    catalogue: &Catalogue,
    words: &[String],
    ids: &mut Vec<String>,
) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for entry in Error::gather(words.iter().map(|id| catalogue.get(id)))? {
        if ids.contains(&entry.id) {
            notices.push(format!("`{}` is already in the project", entry.id));
        } else if entry.kind == Kind::Base {
            return Err(Error::new(format!(
                "`{}` is a base, which only a new project takes",
                entry.id
            ))
            .help(format!("run `groundplan new DIR --base {}`", entry.id)));
        } else {
            ids.push(entry.id.clone());
        }
    }
    Ok(notices)
}

pub fn remove_ids(present: &Selection, words: &[String], ids: &mut Vec<String>) -> Result<()> {
    if let Some(absent) = words.iter().find(|id| !present.has(id)) {
        return Err(Error::new(format!("`{absent}` is not in the project")).suggest(absent, &*ids));
    }
    let (leaving, staying): (Vec<&Entry>, Vec<&Entry>) =
        present.entries.iter().partition(|entry| words.contains(&entry.id));
    if let Some(base) = leaving.iter().find(|entry| entry.kind == Kind::Base) {
        return Err(Error::new(format!(
            "`{}` is the project's base and cannot be removed",
            base.id
        )));
    }
    if let Some((needy, need)) = resolve::first_unmet(&staying) {
        let needed =
            listed(leaving.iter().filter(|entry| entry.offers(need)).map(|entry| &entry.id));
        return Err(Error::new(format!("`{}` requires {needed}", needy.id))
            .help(format!("remove `{}` as well, or first", needy.id)));
    }
    ids.retain(|id| !words.contains(id));
    Ok(())
}
