//! Tools for those who write blueprints.

mod foreign;
mod lint;
mod pull;
mod snapshot;
mod starter;
mod upgrade;
mod usage;

use std::path::{Path, PathBuf};

pub use lint::lint;
pub use pull::{PullOptions, PullReport, pull};
pub use snapshot::{CaseReport, Status, TestOptions, TestReport, test};
pub use starter::starter;

use crate::steps::catalogue::foreign::Provenance;
use crate::steps::catalogue::{Catalogue, SNAPSHOTS, Source, Store};
use crate::support::error::{Error, Result};

/// The blueprints being worked on, over whatever else they need.
struct Subject {
    catalogue: Catalogue,
    store: Store,
    snapshots: PathBuf,
}

impl Subject {
    fn open(folder: &Path, others: &[String]) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::new(format!("{} is not a folder", folder.display()))
                .help("name the folder of a blueprint, or a folder above several"));
        }
        let source = Source::in_folder(folder)?;
        let store = source.store.clone();
        let mut catalogue = Catalogue::open(&[])?;
        catalogue
            .add_source(source, &Provenance { is_under_test: true, ..Provenance::default() })?;
        catalogue.add_named_sources(others)?;
        // `templates/` and `snapshots/` stand side by side, whichever of the two folders is named.
        let is_templates = crate::support::disk::resolved(folder).ends_with("templates");
        let snapshots = folder.join(if is_templates { ".." } else { "" }).join(SNAPSHOTS);
        Ok(Self { catalogue, store, snapshots })
    }
}
