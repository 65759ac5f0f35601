//! What a new user waits for: `new`, then the install and the documented command.

use std::time::Instant;

use crate::STACKS;
use crate::common::table;
use crate::support::process::succeed;
use crate::support::project::{Project, Stack, generate};

pub fn report() {
    table(
        "From `new` to the first offline answer, with packages downloaded but nothing built, one run:",
        &["stack", "first answer", "the same command again"],
    );
    for stack in STACKS {
        let parent = tempfile::tempdir().unwrap();
        let started = Instant::now();
        let name = "first-app".to_owned();
        let dir =
            generate(parent.path(), &name, &["--base", stack.base(), "--arch", "multi-agent"]);
        let project = Project { stack, name, dir };
        if stack == Stack::TypeScript {
            succeed(&mut project.command("npm install --no-audit --no-fund"));
        }
        let mut ask = project.command(&stack.documented("agents"));
        ask.args(["run", "What limits the token budget?", "--offline"])
            .env_remove("CARGO_TARGET_DIR")
            .env_remove("CARGO_PROFILE_DEV_DEBUG");
        assert!(succeed(&mut ask).stdout.starts_with("Offline run"));
        let first = started.elapsed().as_secs_f64();
        let again = succeed(&mut ask).elapsed.as_secs_f64();
        println!("| {stack:?} | {first:.1} s | {again:.2} s |");
    }
}
