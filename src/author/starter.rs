//! `blueprint new`: a small blueprint that works, with its snapshot.

use std::path::Path;

use super::snapshot::{self, TestOptions};
use crate::formats::blueprint::Kind;
use crate::formats::tree::{File, TreePath};
use crate::steps::commit;
use crate::steps::plan::{Action, Change, Plan};
use crate::support::error::{Error, Result};
use crate::support::{case, disk};

const OVERLAY: &[(&str, &str)] = &[
    ("blueprint.yaml", include_str!("starter/overlay/blueprint.txt")),
    ("files/docs/__team.kebab__.md.tmpl", include_str!("starter/overlay/page.txt")),
];
const BASE: &[(&str, &str)] = &[
    ("blueprint.yaml", include_str!("starter/base/blueprint.txt")),
    ("files/CHANGELOG.md.tmpl", include_str!("starter/base/changelog.txt")),
    ("files/README.md.tmpl", include_str!("starter/base/readme.txt")),
    ("files/bin/__solutionName.kebab__.tmpl", include_str!("starter/base/program.txt")),
];

/// Writes the blueprint into `folder`, whose last part gives its id. Returns the id.
pub fn starter(folder: &Path, kind: Kind) -> Result<String> {
    let folder = disk::resolved(folder);
    let id = case::kebab(&folder.file_name().unwrap_or_default().to_string_lossy());
    if id.is_empty() {
        return Err(Error::new("the folder's name gives the id, so it needs a letter or a digit"));
    }
    let files = if kind == Kind::Base { BASE } else { OVERLAY };
    let filled =
        |text: &str| text.replace("BLUEPRINT_KIND", &kind.to_string()).replace("BLUEPRINT_ID", &id);
    let create = |(path, text): &(&str, &str)| {
        let after = Some(File::without_mode(filled(text).into_bytes().into()));
        Ok(Change::new(TreePath::new(path)?, Action::Create, None, after))
    };
    let plan = Plan { changes: Error::gather(files.iter().map(create))?, ..Plan::default() };
    commit::in_new_folder(&folder, |project| {
        commit::check_empty(&folder)?;
        project.commit(&plan)
    })?;
    snapshot::test(&folder, &TestOptions { update: true, ..TestOptions::default() })?;
    Ok(id)
}
