//! The command line: arguments, prompts and output. All the work is the library's.

mod cli;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: cli::MeteredAllocator = cli::MeteredAllocator;

fn main() -> ExitCode {
    cli::run()
}
