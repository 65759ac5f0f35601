//! What differs between the languages: commands and the places of files.

use crate::support::project::Stack;

pub struct Language {
    pub stack: Stack,
    pub manifest: &'static str,
    pub comment: &'static str,
    pub install: Option<&'static str>,
    /// The formatter, the linter and the type checker.
    pub static_checks: &'static [&'static str],
    pub test: &'static str,
    pub loop_checker: &'static str,
    pub team_checker: &'static str,
    pub extension: &'static str,
    /// What stands between the words of a file's name.
    pub separator: &'static str,
}

impl Language {
    pub fn from_env() -> &'static Self {
        match Stack::from_env() {
            Stack::Rust => &RUST,
            Stack::Python => &PYTHON,
            Stack::TypeScript | Stack::Node => &TYPESCRIPT,
        }
    }
}

const RUST: Language = Language {
    stack: Stack::Rust,
    manifest: "Cargo.toml",
    comment: "//",
    install: None,
    static_checks: &["cargo fmt --check", "cargo clippy --all-targets -- -D warnings"],
    test: "cargo test",
    loop_checker: "cargo test --test agent_loop",
    team_checker: "cargo test --test agent_boundaries",
    extension: "rs",
    separator: "_",
};

const PYTHON: Language = Language {
    stack: Stack::Python,
    manifest: "pyproject.toml",
    comment: "#",
    install: Some("uv sync"),
    static_checks: &["uv run ruff format --check", "uv run ruff check", "uv run mypy"],
    test: "uv run pytest",
    loop_checker: "uv run python tests/architecture/test_agent_loop.py",
    team_checker: "uv run python tests/architecture/test_agent_boundaries.py",
    extension: "py",
    separator: "_",
};

const TYPESCRIPT: Language = Language {
    stack: Stack::TypeScript,
    manifest: "package.json",
    comment: "//",
    install: Some("npm install"),
    static_checks: &["npm run lint", "npm run typecheck"],
    test: "npm test",
    loop_checker: "npm run check:agent",
    team_checker: "npm run check:agents",
    extension: "ts",
    separator: "-",
};
