//! A lane is a folder that one test at a time works in. The number of lanes bounds the load, and
//! their fixed paths let compilers reuse what they learnt from the project before.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use walkdir::WalkDir;

use crate::language::Language;
use crate::support::process::toolchain;
use crate::support::project::{Stack, target_dir, work_dir};

const POETRY: &str = "#!/bin/sh\nexec uvx --from 'poetry>=2,<3' poetry \"$@\"\n";

pub struct Lane {
    /// Empty but for `bin` and `templates` when the lane is taken.
    pub dir: PathBuf,
    /// Kept between tests, and shared with the other lane.
    pub caches: PathBuf,
    _held: File,
}

impl Lane {
    pub fn take() -> Self {
        let stack = Language::from_env().stack;
        let home = work_dir().join(format!("projects-{}", stack.base()));
        let caches = home.join("caches");
        fs::create_dir_all(&caches).unwrap();
        // Cargo fills both cores by itself, and would take one lane's package for the other's.
        let count = if stack == Stack::Rust { 1 } else { 2 };
        loop {
            for dir in (0..count).map(|number| home.join(format!("lane-{number}"))) {
                let held = File::create(dir.with_extension("lock")).unwrap();
                if held.try_lock().is_ok() {
                    let lane = Self { dir, caches, _held: held };
                    lane.furnish();
                    return lane;
                }
            }
            thread::sleep(Duration::from_millis(200));
        }
    }

    /// A copy of the checkout's templates, which a test may change.
    pub fn templates(&self) -> PathBuf {
        self.dir.join("templates")
    }

    /// A command line as a user would type it in `dir`.
    pub fn shell(&self, dir: &Path, line: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap();
        let path = [self.dir.join("bin")].into_iter().chain(env::split_paths(&inherited));
        let mut command = toolchain("sh");
        command
            .args(["-c", line])
            .current_dir(dir)
            .env("PATH", env::join_paths(path).unwrap())
            .env("NO_COLOR", "1")
            .env("CARGO_TARGET_DIR", target_dir())
            .env("CARGO_PROFILE_DEV_DEBUG", "0")
            .env("CARGO_PROFILE_TEST_DEBUG", "0")
            .env("PYTHONPYCACHEPREFIX", self.caches.join("bytecode"))
            .env("MYPY_CACHE_DIR", self.dir.with_extension("mypy"))
            .env("POETRY_VIRTUALENVS_IN_PROJECT", "true")
            .env("POETRY_KEYRING_ENABLED", "false")
            .env("NEXT_TELEMETRY_DISABLED", "1")
            .env("npm_config_audit", "false")
            .env("npm_config_fund", "false")
            .env("npm_config_prefer_offline", "true")
            // A user's own settings, such as signed commits, stay out of it.
            .env("GIT_CONFIG_GLOBAL", self.dir.join("gitconfig"));
        command
    }

    fn furnish(&self) {
        if self.dir.exists() {
            fs::remove_dir_all(&self.dir).unwrap();
        }
        let bin = self.dir.join("bin");
        fs::create_dir_all(&bin).unwrap();
        symlink(env!("CARGO_BIN_EXE_groundplan"), bin.join("groundplan")).unwrap();
        fs::write(bin.join("poetry"), POETRY).unwrap();
        fs::set_permissions(bin.join("poetry"), Permissions::from_mode(0o755)).unwrap();
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        fs::write(self.dir.join("gitconfig"), identity).unwrap();

        let templates = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates");
        for entry in WalkDir::new(&templates).into_iter().map(Result::unwrap) {
            let copy = self.templates().join(entry.path().strip_prefix(&templates).unwrap());
            if entry.path().is_dir() {
                fs::create_dir_all(copy).unwrap();
            } else {
                fs::copy(entry.path(), copy).unwrap();
            }
        }
    }
}
