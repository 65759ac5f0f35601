//! The three-way merge of dependencies, for any dialect.

use std::collections::HashMap;

use serde_json::Value;

use super::dialect::{self, Dependency, Dialect};
use super::edit::{Edit, dotted};
use super::ranges::Standing;
use super::{Merge, Occasion};
use crate::support::error::{Error, Result};

/// What sits here is installed wherever the project runs.
const RUNTIME_SECTIONS: [&str; 3] =
    ["dependencies", "project.dependencies", "tool.poetry.dependencies"];

/// A dependency that is new or has changed in the render.
struct Need<'a> {
    dialect: &'a dyn Dialect,
    manifest: &'a Value,
    wanted: &'a Dependency<'a>,
    /// As the last render had it.
    former: Option<&'a Dependency<'a>>,
    /// The manifest's entries of the package, those in the wanted section first.
    present: Vec<&'a Dependency<'a>>,
    /// Whether the manifest had the package before any render did.
    is_claimed: bool,
}

/// What meets one need. A clash leaves all of it undone.
#[derive(Default)]
struct Remedy {
    edits: Vec<Edit>,
    notices: Vec<String>,
    /// Whether an entry that was there already is used.
    claims: bool,
}

pub fn merge(dialect: &dyn Dialect, last: &Value, current: &Value, new: &Value, out: &mut Merge) {
    let [last_all, current_all, new_all] =
        [last, current, new].map(|data| dialect::all(dialect, data));
    let [in_last, in_current, in_new] = [&last_all, &current_all, &new_all].map(|all| by_id(all));
    for wanted in &new_all {
        let formers = entries_of(&in_last, wanted);
        let is_here = |was: &&&Dependency| was.section() == wanted.section();
        if formers.iter().filter(is_here).any(|was| was.value == wanted.value) {
            continue;
        }
        let has_left = |was: &&&Dependency| {
            entries_of(&in_new, was).iter().all(|now| now.section() != was.section())
        };
        let former = formers.iter().find(is_here).or(formers.iter().find(has_left)).copied();
        let mut present = entries_of(&in_current, wanted).to_vec();
        present.retain(|present| dialect.must_agree(present, wanted));
        present.sort_by_key(|present| present.section() != wanted.section());
        let is_claimed = out.result.claimed.contains(&claim(&wanted.id));
        let need = Need { dialect, manifest: current, wanted, former, present, is_claimed };
        match need.remedy(out) {
            Ok(Remedy { edits, notices, claims }) => {
                out.edits.extend(edits);
                out.result.notices.extend(notices);
                out.result.claimed.extend(claims.then(|| claim(&wanted.id)));
            }
            Err(clash) => out.result.clashes.push(clash),
        }
    }
    for id in last_all.iter().map(|was| &*was.id).filter(|id| !in_new.contains_key(id)) {
        let was_the_users = out.result.claimed.remove(&claim(id));
        if let (Some(present), false) = (in_current.get(id), was_the_users) {
            out.result.unneeded.push(present[0].name.clone());
        }
    }
}

impl Need<'_> {
    fn remedy(&self, merge: &Merge) -> Result<Remedy> {
        let Self { dialect, manifest, wanted, .. } = *self;
        let mut remedy = Remedy::default();
        if let Some(entry) = self.entry_to_replace(merge.occasion) {
            remedy.edits = match entry.section() == wanted.section() {
                true => vec![Edit::SetDependency(entry.path.clone(), wanted.value.clone())],
                false => {
                    vec![Edit::Remove(entry.path.clone()), dialect.add(manifest, wanted, None)]
                }
            };
        } else if !self.present.is_empty() {
            self.use_what_is_there(merge, &mut remedy)?;
        } else if self.former.is_some() {
            let name = &wanted.name;
            remedy.notices.push(format!("`{name}` stays deleted, though a blueprint needs it"));
        } else {
            if !merge.occasion.is_between_blueprints() {
                dialect.check_can_add(manifest, wanted)?;
            }
            remedy.edits.push(dialect.add(manifest, wanted, None));
        }
        Ok(remedy)
    }

    /// An entry that is still as the last render wrote it follows the blueprint in everything.
    fn entry_to_replace(&self, occasion: Occasion) -> Option<&Dependency<'_>> {
        if occasion == Occasion::Override {
            return self.present.first().copied();
        }
        let former = self.former.filter(|_| !self.is_claimed)?;
        let is_as_rendered = |entry: &&Dependency| {
            entry.section() == former.section() && entry.value == former.value
        };
        self.present.iter().copied().find(is_as_rendered)
    }

    fn use_what_is_there(&self, merge: &Merge, remedy: &mut Remedy) -> Result<()> {
        let mut serving = None;
        for entry in &self.present {
            if self.dialect.serves(self.manifest, entry, self.wanted)? {
                serving = serving.or(Some(*entry));
            }
        }
        // Between blueprints, a package that one needs at run time moves out of the dev section.
        let moves_to_runtime = merge.occasion.is_between_blueprints()
            && is_for_runtime(self.wanted)
            && !self.present.iter().any(|entry| is_for_runtime(entry));
        let serving = serving.filter(|_| !moves_to_runtime);
        let is_unused = |entry: &&&Dependency| serving.is_none_or(|used| used.path != entry.path);
        for entry in self.present.iter().filter(is_unused) {
            let standing = self.standing(entry);
            if standing == Standing::AllOlder || (serving.is_none() && !standing.overlaps()) {
                return Err(self.clash(entry));
            }
        }
        match serving {
            Some(entry) => self.amend(entry, merge, remedy),
            None => self.add_second_entry(moves_to_runtime, merge, remedy),
        }
    }

    fn add_second_entry(&self, moves: bool, merge: &Merge, remedy: &mut Remedy) -> Result<()> {
        let (first, wanted) = (self.present[0], self.wanted);
        if !merge.occasion.is_between_blueprints() {
            self.dialect.check_can_add(self.manifest, wanted)?;
        }
        let asks_for_more = self.standing(first) == Standing::StartsHigher
            || first.features.iter().any(|feature| !wanted.features.contains(feature));
        if moves && !asks_for_more {
            remedy.edits.push(Edit::Remove(first.path.clone()));
        }
        remedy.edits.push(self.dialect.add(self.manifest, wanted, Some(first)));
        Ok(())
    }

    fn amend(&self, entry: &Dependency, merge: &Merge, remedy: &mut Remedy) -> Result<()> {
        let (name, wanted) = (&entry.name, self.wanted);
        remedy.claims = self.former.is_none();
        if self.former.is_some_and(|former| former.range.is_none() || wanted.range.is_none()) {
            let now = wanted.value;
            remedy
                .notices
                .push(format!("`{name}` stays as you have it; a blueprint now has {now}"));
            return Ok(());
        }
        if self.former.is_none() && is_for_runtime(wanted) && !is_for_runtime(entry) {
            let (sits, belongs) = (dotted(entry.section()), dotted(wanted.section()));
            remedy
                .notices
                .push(format!("`{name}` stays in `{sits}`; a blueprint has it in `{belongs}`"));
        }
        let range = self.new_range(entry, merge, &mut remedy.notices)?;
        let is_new = |feature: &&String| {
            !entry.features.contains(feature)
                && self.former.is_none_or(|former| !former.features.contains(feature))
        };
        let features: Vec<String> = wanted.features.iter().filter(is_new).cloned().collect();
        if range.is_some() || !features.is_empty() {
            remedy.edits = self.dialect.amend(entry, range.as_deref(), &features);
        }
        Ok(())
    }

    /// The range that an entry must change to, if any. A range of the user's only ever rises.
    fn new_range(
        &self,
        entry: &Dependency,
        merge: &Merge,
        notices: &mut Vec<String>,
    ) -> Result<Option<String>> {
        let (Some(has), Some(needs)) = (&entry.range, &self.wanted.range) else { return Ok(None) };
        let (name, syntax) = (&entry.name, self.dialect.syntax());
        if self.has_range_as_rendered(entry) {
            return Ok(Some(needs.clone()).filter(|needs| needs != has));
        }
        let is_users = !merge.occasion.is_between_blueprints();
        // A blueprint that has never run on a newer major is not added to it. A pin sets no such limit.
        let may_be_ahead =
            merge.occasion == Occasion::Update || (is_users && syntax.is_one_version(needs));
        let ahead = format!("`{name}` stays at `{has}`, which is ahead of a blueprint's `{needs}`");
        match self.standing(entry) {
            Standing::Meets => {}
            Standing::StartsHigher => notices.extend(self.former.map(|_| ahead)),
            Standing::AllNewer if may_be_ahead => notices.push(ahead),
            Standing::AllNewer | Standing::AllOlder => return Err(self.clash(entry)),
            // The workspace's range is not ours to raise, so what is installed has to do.
            Standing::StartsLower if entry.range_from.is_some() => {
                let locked = merge.workspace.locked.get(&entry.id);
                let fits =
                    |version: &String| syntax.compare(&format!("={version}"), needs).overlaps();
                if locked.is_some_and(|versions| !versions.iter().any(fits)) {
                    return Err(self.clash(entry));
                }
            }
            Standing::StartsLower => {
                let raised = syntax.raise(has, needs);
                notices
                    .extend(is_users.then(|| format!("`{name}` rises from `{has}` to `{raised}`")));
                return Ok(Some(raised));
            }
        }
        Ok(None)
    }

    fn has_range_as_rendered(&self, entry: &Dependency) -> bool {
        !self.is_claimed
            && entry.range_from.is_none()
            && self.former.is_some_and(|former| former.range == entry.range)
    }

    /// A range that the blueprint has not changed was weighed when it last did.
    fn standing(&self, entry: &Dependency) -> Standing {
        let is_weighed = self.former.is_some_and(|former| former.range == self.wanted.range);
        match (&entry.range, &self.wanted.range) {
            (Some(has), Some(needs)) if !is_weighed => self.dialect.syntax().compare(has, needs),
            _ => Standing::Meets,
        }
    }

    fn clash(&self, entry: &Dependency) -> Error {
        let [has, needs] = [entry, self.wanted].map(|side| side.range.as_deref().unwrap_or("*"));
        let name = &entry.name;
        let place =
            entry.range_from.map_or(format!("`{}`", dotted(entry.section())), str::to_owned);
        Error::new(format!("`{name}` is at `{has}` in {place}, but `{needs}` is needed"))
            .help(format!("move `{name}` to `{needs}` there"))
    }
}

fn is_for_runtime(dependency: &Dependency) -> bool {
    RUNTIME_SECTIONS.contains(&dotted(dependency.section()).as_str())
}

fn by_id<'a, 'v>(all: &'a [Dependency<'v>]) -> HashMap<&'a str, Vec<&'a Dependency<'v>>> {
    let mut by_id: HashMap<&str, Vec<&Dependency>> = HashMap::new();
    all.iter().for_each(|dependency| by_id.entry(&dependency.id).or_default().push(dependency));
    by_id
}

fn entries_of<'m, 'a, 'v>(
    by_id: &'m HashMap<&str, Vec<&'a Dependency<'v>>>,
    package: &Dependency,
) -> &'m [&'a Dependency<'v>] {
    by_id.get(package.id.as_str()).map_or(&[], Vec::as_slice)
}

fn claim(id: &str) -> String {
    format!("dependency {id}")
}
