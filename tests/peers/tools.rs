//! The real tools, and what it means for two projects to be equal. The benchmark uses this too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const PACKAGES: [&str; 4] =
    ["copier==9.19.1", "cookiecutter==2.7.1", "cruft==2.16.0", "jinja2-time==0.2.0"];

/// The folder of their programs.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("template-tools");
    let uv = |arguments: &[&str]| {
        let status = Command::new("uv").args(arguments).env("VIRTUAL_ENV", &folder).status();
        assert!(status.expect("uv is needed").success(), "uv {arguments:?} failed");
    };
    uv(&["venv", "--quiet", "--allow-existing", "--no-project", folder.to_str().unwrap()]);
    uv(&[&["pip", "install", "--quiet", "--compile-bytecode"][..], &PACKAGES].concat());
    folder.join("bin")
});

pub fn program(name: &str) -> String {
    INSTALLED.join(name).to_str().unwrap().to_owned()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Copier,
    Cookiecutter,
}

impl Tool {
    pub fn program(self) -> String {
        program(&format!("{self:?}").to_lowercase())
    }

    /// Adds the arguments that make a project. cookiecutter names the project's folder itself.
    pub fn create(
        self,
        command: &mut Command,
        template: &Path,
        project: &Path,
        answers: &Path,
        runs_hooks: bool,
    ) {
        match self {
            Self::Copier => {
                // Even `jinja2.ext.do` needs trust. No template with an extension of its own gets here.
                command.args(["copy", "--quiet", "--defaults", "--trust"]);
                command.args((!runs_hooks).then_some("--skip-tasks"));
                command.arg("--data-file").args([answers, template, project]);
            }
            Self::Cookiecutter => {
                // Its settings file is the one way to give it answers that are not text.
                let settings = answers.with_extension("settings");
                let given = fs::read_to_string(answers).unwrap();
                fs::write(&settings, format!("default_context: {given}")).unwrap();
                command.args([
                    "--no-input",
                    "--accept-hooks",
                    if runs_hooks { "yes" } else { "no" },
                ]);
                command.arg("--config-file").arg(settings).arg(template);
                command.arg("--output-dir").arg(project.parent().unwrap());
            }
        }
    }
}

/// Each file, link and folder: what it is, and its bytes.
pub type Files = BTreeMap<PathBuf, (&'static str, Vec<u8>)>;

pub fn files_in(project: &Path) -> Files {
    let is_compared = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".groundplan" && entry.file_name() != ".git"
    };
    let read = |entry: walkdir::DirEntry| {
        let (path, kind) = (entry.path(), entry.file_type());
        let content = match () {
            () if kind.is_dir() => ("folder", Vec::new()),
            () if kind.is_symlink() => {
                ("link", fs::read_link(path).unwrap().into_os_string().into_encoded_bytes())
            }
            () if fs::metadata(path).unwrap().permissions().mode() & 0o100 != 0 => {
                ("program", fs::read(path).unwrap())
            }
            () => ("file", fs::read(path).unwrap()),
        };
        (path.strip_prefix(project).unwrap().to_owned(), content)
    };
    let walk = walkdir::WalkDir::new(project).into_iter().filter_entry(is_compared);
    walk.map(Result::unwrap).map(read).collect()
}

pub fn difference(theirs: &Files, ours: &Files) -> Option<String> {
    let shown = |files: &Files, path: &Path| match files.get(path) {
        Some((kind, bytes)) => {
            format!("{kind}\n{}\n", String::from_utf8_lossy(bytes).replace('\r', "<CR>"))
        }
        None => "nothing\n".to_owned(),
    };
    let paths: BTreeSet<&PathBuf> = theirs.keys().chain(ours.keys()).collect();
    let differing = paths.into_iter().filter(|path| theirs.get(*path) != ours.get(*path));
    let diff = |path: &PathBuf| {
        let (theirs, ours) = (shown(theirs, path), shown(ours, path));
        let diff = similar::TextDiff::from_lines(&theirs, &ours);
        format!("{}\n{}", path.display(), diff.unified_diff().context_radius(0))
    };
    differing.map(diff).reduce(|all, one| all + &one)
}
