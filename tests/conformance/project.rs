//! The project under test: a team with three workers, and two edits of the kind that owners make.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use crate::support::project::{Project, Stack};

pub const NAME: &str = "conformance-app";

pub static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let stack = Stack::from_env();
    let edit = |folder: &Path| {
        owners_edits(stack).iter().for_each(|edit| apply(folder, *edit));
        if stack == Stack::Python {
            align_purposes(folder);
        }
    };
    Project::install_edited(stack, "conformance", NAME, &arguments(stack), edit).built()
});

pub fn arguments(stack: Stack) -> [&'static str; 6] {
    ["--base", stack.base(), "--arch", "multi-agent", "--set", "workers=research,review,scribe"]
}

/// A file, a text in it, and what replaces that.
type Edit = (&'static str, &'static str, &'static str);

/// The worker `scribe` may write, and the tools may see `.github`.
fn owners_edits(stack: Stack) -> [Edit; 2] {
    match stack {
        Stack::Rust => [
            (
                "src/agents/workers/scribe/worker.rs",
                "tools: None,",
                r#"tools: Some(&["current_time", "read_file", "write_note"]),"#,
            ),
            (
                "src/agent/setup.rs",
                "    Ok(parts)",
                "    parts.unseen_files.push(\"!.github\".into());\n    Ok(parts)",
            ),
        ],
        Stack::Python => [
            (
                "src/conformance_app/agents/workers/scribe/worker.py",
                "tools=None,",
                r#"tools=["current_time", "read_file", "write_note"],"#,
            ),
            (
                "src/conformance_app/agent/setup.py",
                "    return parts",
                "    parts.unseen_files.append(\"!.github\")\n    return parts",
            ),
        ],
        Stack::TypeScript | Stack::Node => [
            (
                "src/agents/workers/scribe/worker.ts",
                "prompt: PROMPT,",
                r#"prompt: PROMPT, tools: ["current_time", "read_file", "write_note"],"#,
            ),
            (
                "src/agent/setup.ts",
                "  return parts;",
                "  parts.unseenFiles.push(\"!.github\");\n  return parts;",
            ),
        ],
    }
}

/// Python's workers have other purposes than the rest, since theirs stand in `prompt.py`, which
/// owners have edited and an update must leave alone.
fn align_purposes(folder: &Path) {
    let purpose =
        "Looks into one question with its tools, and reports what it found with citations.";
    for worker in ["research", "review", "scribe"] {
        let file = format!("src/conformance_app/agents/workers/{worker}/prompt.py");
        let own = format!("Does {worker} work in the files of the workspace.");
        apply(folder, (&file, &own, purpose));
    }
}

fn apply(folder: &Path, (file, old, new): (&str, &str, &str)) {
    let text = fs::read_to_string(folder.join(file)).unwrap_or_else(|_| panic!("no {file}"));
    assert!(text.contains(old), "{file} has no `{old}` to edit");
    fs::write(folder.join(file), text.replacen(old, new, 1)).unwrap();
}
