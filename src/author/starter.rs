//! `blueprint new`: a small blueprint that works, with its snapshot.

use std::path::Path;

use super::snapshot::{self, TestOptions};
use crate::commit;
use crate::error::{Error, Result};
use crate::plan::{Action, Change, Plan};
use crate::tree::{File, TreePath};
use crate::{case, disk};

const FILES: [(&str, &str); 2] = [
    ("blueprint.yaml", include_str!("starter/blueprint.txt")),
    ("files/docs/__team.kebab__.md.tmpl", include_str!("starter/page.txt")),
];

/// Writes the blueprint into `folder`, whose last part gives its id. Returns the id.
pub fn starter(folder: &Path) -> Result<String> {
    let folder = disk::resolved(folder);
    let id = case::kebab(&folder.file_name().unwrap_or_default().to_string_lossy());
    if id.is_empty() {
        return Err(Error::new("the folder's name gives the id, so it needs a letter or a digit"));
    }
    let create = |(path, text): (&str, &str)| {
        let after = Some(File::plain(text.replace("BLUEPRINT_ID", &id)));
        Ok(Change::new(TreePath::new(path)?, Action::Create, None, after))
    };
    let plan = Plan { changes: Error::gather(FILES.map(create))?, ..Plan::default() };
    commit::in_new_folder(&folder, |project| {
        commit::check_empty(&folder)?;
        project.commit(&plan)
    })?;
    snapshot::test(&folder, &TestOptions { update: true, ..TestOptions::default() })?;
    Ok(id)
}
