//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use groundplan::formats::blueprint::Kind;

/// Scaffolds agent systems that run and stay within their token budget, and keeps them up to date.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  groundplan new my-team --arch multi-agent
  groundplan add worker review
  groundplan update --check

Exit status: 0 done; 1 you have something to do; 2 refused, and nothing was written."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", display_order = 100)]
    pub directory: Option<PathBuf>,

    /// A folder or GIT_URL[#REF] of blueprints, or a Copier or cookiecutter template; later ones shadow earlier and built-in ones
    #[arg(long, global = true, value_name = "SOURCE", display_order = 100)]
    pub from: Vec<String>,

    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,

    /// Ask nothing and take the defaults
    #[arg(long, short, global = true, display_order = 100)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Create a project
    #[command(after_help = "\
Examples:
  groundplan new my-team --arch multi-agent
  groundplan new my-team --arch multi-agent --stack python --set fanOutCap=8 --yes
  groundplan new api --base node-hono --arch agentic-tool-loop --with mcp")]
    New(New),

    /// Take over the project here, which Copier, cruft or another template made
    #[command(after_help = "\
Examples:
  groundplan adopt
  groundplan adopt --answers .copier-answers.api.yml
  groundplan adopt --from gh:acme/template#v1.2.0 --set project_name=Shop")]
    Adopt {
        /// The base or template, where the source has several
        #[arg(long, value_name = "ID")]
        base: Option<String>,
        /// The project's stack, where the template does not tell
        #[arg(long)]
        stack: Option<String>,
        /// A further blueprint that the project has
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        with: Vec<String>,
        /// Answer a variable; a list is a,b
        #[arg(long, value_name = "NAME=VALUE")]
        set: Vec<String>,
        /// Read answers from a YAML or JSON file, which may be one of Copier's
        #[arg(long, value_name = "FILE")]
        answers: Option<PathBuf>,
        /// Write nothing
        #[arg(long)]
        dry_run: bool,
        /// Replace the record that the project has
        #[arg(long)]
        force: bool,
    },

    /// Add blueprints, a worker or a tool to the project here
    #[command(after_help = "\
Examples:
  groundplan add multi-agent
  groundplan add worker review
  groundplan add tool word-count --dry-run --diff")]
    Add {
        /// Blueprint ids, or `worker NAME` or `tool NAME`
        #[arg(required = true, value_name = "ID")]
        words: Vec<String>,
        /// The project's stack, where its manifest does not tell
        #[arg(long)]
        stack: Option<String>,
        #[command(flatten)]
        shared: Shared,
    },

    /// Take blueprints, a worker or a tool out of the project here
    #[command(after_help = "\
Examples:
  groundplan remove mcp
  groundplan remove worker review --force")]
    Remove {
        /// Blueprint ids, or `worker NAME` or `tool NAME`
        #[arg(required = true, value_name = "ID")]
        words: Vec<String>,
        #[command(flatten)]
        shared: Shared,
    },

    /// Bring in newer blueprints and changed answers, keeping your edits
    #[command(after_help = "\
Examples:
  groundplan update
  groundplan update --set fanOutCap=8 --dry-run --diff
  groundplan update --check
  groundplan update --recursive --to v2.0.0 --trust")]
    Update {
        /// Write nothing, and exit 1 if an update would
        #[arg(long)]
        check: bool,
        /// Move the git source to this tag, branch, commit or version range
        #[arg(long, value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        to: Option<String>,
        /// Update every project in and below this folder, asking nothing
        #[arg(long, short)]
        recursive: bool,
        #[command(flatten)]
        shared: Shared,
    },

    /// Show what you have changed in the generated files
    #[command(after_help = "Examples:\n  groundplan diff\n  groundplan diff --name-only")]
    Diff {
        /// Print the paths alone
        #[arg(long)]
        name_only: bool,
    },

    /// Move a generated file or folder, or record that you have, so that updates go there
    #[command(after_help = "\
Examples:
  groundplan move src/agents/config.rs src/settings.rs
  groundplan move docs handbook")]
    Move {
        /// Where it is, or was
        old: PathBuf,
        /// Where it is to be, or already is
        new: PathBuf,
        /// Show what would change and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Show the changes as a diff
        #[arg(long)]
        diff: bool,
    },

    /// List the blueprints
    #[command(
        after_help = "Examples:\n  groundplan list\n  groundplan list --from ../blueprints --json"
    )]
    List,

    /// Show a blueprint's variables, files and needs
    #[command(after_help = "Examples:\n  groundplan show multi-agent")]
    Show {
        /// The blueprint's id
        id: String,
    },

    /// Write, check and test blueprints of your own
    #[command(
        subcommand,
        after_help = "\
Examples:
  groundplan blueprint new owners
  groundplan blueprint lint owners
  groundplan blueprint test owners"
    )]
    Blueprint(Authoring),

    /// Print a completion script for a shell
    #[command(
        after_help = "Examples:\n  groundplan completions fish > ~/.config/fish/completions/groundplan.fish"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct New {
    /// A missing or empty folder; its last part names the project
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// The architecture: agentic-tool-loop or multi-agent
    #[arg(long, value_name = "ID")]
    pub arch: Option<String>,
    /// rust (the default), python, typescript or node
    #[arg(long)]
    pub stack: Option<String>,
    /// The base, in place of the stack's first
    #[arg(long, value_name = "ID")]
    pub base: Option<String>,
    /// A further blueprint
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub with: Vec<String>,
    /// Leave out AGENTS.md and specs/
    #[arg(long)]
    pub no_kit: bool,
    /// Do not run `git init`
    #[arg(long)]
    pub no_git: bool,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args, Default)]
pub struct Shared {
    /// Answer a variable; a list is a,b
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Read answers from a YAML or JSON file
    #[arg(long, value_name = "FILE")]
    pub answers: Option<PathBuf>,
    /// Show what would change and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Show the changes as a diff
    #[arg(long)]
    pub diff: bool,
    /// Replace or delete files of yours, keeping a backup
    #[arg(long)]
    pub force: bool,
    /// Let the blueprints run their postApply commands and migrations
    #[arg(long)]
    pub trust: bool,
    /// Go on without the blueprints' commands, hooks and migrations
    #[arg(long)]
    pub skip_hooks: bool,
}

#[derive(Subcommand)]
pub enum Authoring {
    /// Start a blueprint, with a snapshot test
    #[command(
        after_help = "Examples:\n  groundplan blueprint new blueprints/owners\n  groundplan blueprint new blueprints/service --kind base"
    )]
    New {
        /// A missing or empty folder; its last part is the id
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// A base starts a project; the other kinds add to one
        #[arg(long, value_enum, default_value_t = Kind::Feature)]
        kind: Kind,
    },

    /// Report every problem that shows without rendering
    #[command(after_help = "Examples:\n  groundplan blueprint lint blueprints")]
    Lint {
        /// One blueprint, or a folder of them [default: the current folder]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },

    /// Compare what each test case renders with its snapshot
    #[command(after_help = "\
Examples:
  groundplan blueprint test blueprints
  groundplan blueprint test blueprints --only owners --update")]
    Test {
        /// One blueprint, or a folder of them [default: the current folder]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// Write the snapshots, and delete stale ones
        #[arg(long)]
        update: bool,
        /// Also run each case's migrations and `check` command in its rendered project
        #[arg(long)]
        check: bool,
        /// Test this blueprint alone
        #[arg(long, value_name = "ID")]
        only: Vec<String>,
    },

    /// Carry the edits made in a generated project back into its templates
    #[command(after_help = "\
Examples:
  groundplan blueprint pull demo-app
  groundplan blueprint pull demo-app --new src/health.ts --dry-run --diff")]
    Pull {
        /// The project's folder
        project: PathBuf,
        /// A file or folder that you added, from the project's folder, to make templates of
        #[arg(long, value_name = "PATH")]
        new: Vec<PathBuf>,
        /// Show what would change and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Show the templates' changes as a diff
        #[arg(long)]
        diff: bool,
    },

    /// Print the JSON Schema of blueprint.yaml, for editors
    #[command(after_help = "Examples:\n  groundplan blueprint schema > blueprint.schema.json")]
    Schema,
}
