//! `requires-python`, `rust-version` and `engines.node`. In a render these state a need: the
//! user's own value is checked against it, and never changed.

use serde_json::Value;

use super::dialect::{self, Dialect, LanguageRange};
use super::edit::{Edit, dotted};
use super::ranges::{Standing, Syntax};
use super::{Merge, Occasion};
use crate::support::error::Error;

/// Takes the key out of both renders, unless it is to merge like any other.
pub fn merge(
    dialect: &dyn Dialect,
    [last, new]: [&mut Value; 2],
    current: &Value,
    out: &mut Merge,
) {
    let Some(has) = dialect.language_range(current) else { return };
    let [former, wanted] = [&*last, &*new].map(|render| dialect.language_range(render));
    let claim = dotted(&has.path);
    let is_as_rendered = !out.result.claimed.contains(&claim)
        && former.as_ref().is_some_and(|was| was.path == has.path && was.range == has.range);
    if is_as_rendered || out.occasion == Occasion::Override {
        return;
    }
    let count = |render: &Value| dialect::all(dialect, render).len();
    let brings_dependencies = out.occasion == Occasion::AddOrRemove && count(new) > count(last);
    for (render, stated) in [(last, &former), (new, &wanted)] {
        stated.iter().for_each(|stated| dialect::remove(render, &stated.path));
    }
    let Some(wanted) = wanted else {
        out.result.claimed.remove(&claim);
        return;
    };
    if former.is_none() {
        out.result.claimed.insert(claim);
    }
    let is_new_need = brings_dependencies || former.is_none_or(|was| was.range != wanted.range);
    if !is_new_need || !is_too_low(dialect.syntax(), &has.range, &wanted.range) {
        return;
    }
    if out.occasion.is_between_blueprints() {
        let raised = dialect.syntax().raise(&has.range, &wanted.range);
        out.edits.push(Edit::Set(has.path, raised.into()));
    } else {
        out.result.clashes.push(too_low(dialect.syntax(), &has, &wanted.range));
    }
}

fn is_too_low(syntax: Syntax, has: &str, needs: &str) -> bool {
    match syntax.compare(has, needs) {
        Standing::AllOlder => true,
        // `>=20` names a line of Node releases, and nothing is resolved for the oldest of them.
        Standing::StartsLower if syntax == Syntax::Npm => {
            syntax.minimum(has).first() < syntax.minimum(needs).first()
        }
        standing => standing == Standing::StartsLower,
    }
}

fn too_low(syntax: Syntax, has: &LanguageRange, needs: &str) -> Error {
    let (LanguageRange { language, range, .. }, key) = (has, dotted(&has.path));
    let version: Vec<String> = syntax.minimum(needs).iter().take(2).map(u64::to_string).collect();
    let (version, raised) = (version.join("."), syntax.raise(range, needs));
    Error::new(format!("`{key}` is `{range}`, but {language} {version} or later is needed"))
        .help(format!("if the project can do without older versions, set it to `{raised}`"))
}
