//! A project that changes after its first day, through groundplan and by its owner's hand.

use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::printed::model;
use crate::project::{Project, SHORT_NAME, timed};
use crate::support::process::{run, use_model_server};
use crate::support::project::Stack;

pub const UPSTREAM: &str = "A line from newer templates.";

#[test]
fn a_project_grows_and_keeps_its_owners_edits() {
    let mut owner = Owner { project: Project::at(SHORT_NAME), edits: Vec::new() };
    let (stack, manifest) = (owner.project.language.stack, owner.project.language.manifest);
    owner.project.create(&format!("--base {} --arch agentic-tool-loop", stack.base()));
    owner.project.install();
    owner.finds_all_well();

    let registry = owner.project.source("agent/tools/registry");
    owner.comments_on(&registry);
    owner.appends("README.md", "\nAsk the owner before a release.\n");
    owner.appends(".gitignore", "/scratch/\n");
    owner.edits_the_manifest();
    owner.runs("groundplan add tool word-count");
    assert!(told_to_the_model(&owner.project, "agent").contains("word_count"));

    owner.replaces(&owner.project.source("agent/tools/word-count"), " the words ", " every word ");
    owner.appends(".env.example", "\n# OWNER_SETTING=1\n");
    owner.appends("AGENTS.md", "\nPrefer small commits.\n");
    owner.runs("groundplan add multi-agent");

    let config = owner.project.source("agents/config");
    let prompt = owner.project.source("agents/workers/research/prompt");
    owner.comments_on(&config);
    owner.replaces(&prompt, "research worker", "careful research worker");
    owner.runs("groundplan add worker fact-check");
    let told = told_to_the_model(&owner.project, "agents");
    for expected in ["fact-check", "careful research worker", " every word "] {
        assert!(told.contains(expected), "`{expected}` never reached the model: {told}");
    }

    owner.comments_on(&owner.project.source("agents/workers/research/worker"));
    change_templates(&owner.project);
    let drift = run(&mut owner.project.shell("groundplan update --check"));
    assert_eq!(drift.code, Some(1), "{drift}");
    owner.runs("groundplan update --set runTokenBudget=612000");
    for path in [&config, &registry, manifest, "docs/upstream.md"] {
        assert!(owner.project.read(path).contains(UPSTREAM), "{path} was not updated");
    }
    assert!(owner.project.read(&config).contains("612_000"));

    owner.appends("docs/upstream.md", "\nA line of the owner's.\n");
    owner.runs("groundplan remove worker fact-check");
    assert!(!told_to_the_model(&owner.project, "agents").contains("fact-check"));

    // In Rust these two steps build the MCP client and all that it depends on.
    if stack != Stack::Rust || crate::is_exhaustive() {
        owner.runs("groundplan add mcp");
        assert!(owner.project.has("mcp.json"));
        owner.project.passes_static_checks();
        owner.runs("groundplan remove mcp");
        assert!(!owner.project.has("mcp.json"));
    }
    owner.project.passes_static_checks();
}

#[test]
fn two_branches_that_each_add_a_worker_merge() {
    let project = Project::at(SHORT_NAME);
    project.create(&format!("--base {} --arch multi-agent", project.language.stack.base()));
    project.commit("Start");
    project.run("git branch other");

    // Both land on the same line of the registry, and the merge puts them out of order.
    project.run("groundplan add worker triage");
    project.commit("Add triage");
    project.run("git switch other && groundplan add worker survey");
    project.commit("Add survey");
    project.run("git switch - && git merge --no-edit other");

    project.run("groundplan update");
    project.run("groundplan update --check");
    project.install();
    project.passes_static_checks();
    project.run(project.language.test);
    project.passes_boundary_checks();
    let told = told_to_the_model(&project, "agents");
    assert!(told.contains("triage") && told.contains("survey"), "{told}");
}

struct Owner {
    project: Project,
    /// Files, and the text that was written into them.
    edits: Vec<(String, String)>,
}

impl Owner {
    /// Runs a groundplan command, and installs whatever it added.
    fn runs(&self, line: &str) {
        let before = self.project.read(self.project.language.manifest);
        self.project.run(line);
        if self.project.read(self.project.language.manifest) != before {
            self.project.install();
        }
        self.finds_all_well();
    }

    fn finds_all_well(&self) {
        for (path, text) in &self.edits {
            assert!(self.project.read(path).contains(text), "{path} lost {text:?}");
        }
        self.project.run("groundplan update --check");
        self.project.run(self.project.language.test);
        self.project.passes_boundary_checks();
    }

    fn comments_on(&mut self, path: &str) {
        let comment = format!("{} The owner has read this.\n", self.project.language.comment);
        self.saves(path, &(comment.clone() + &self.project.read(path)), &comment);
    }

    fn appends(&mut self, path: &str, text: &str) {
        self.saves(path, &(self.project.read(path) + text), text);
    }

    fn replaces(&mut self, path: &str, old: &str, new: &str) {
        let text = self.project.read(path);
        assert!(text.contains(old), "{path} has no {old:?} to edit");
        self.saves(path, &text.replace(old, new), new);
    }

    fn edits_the_manifest(&mut self) {
        let (old, new) = match self.project.language.manifest {
            "package.json" => ("\"scripts\": {\n", "\"scripts\": {\n    \"mine\": \"node -v\",\n"),
            _ => ("version = \"0.1.0\"\n", "version = \"0.1.0\"\nlicense = 'MIT' # Agreed.\n"),
        };
        self.replaces(self.project.language.manifest, old, new);
    }

    fn saves(&mut self, path: &str, text: &str, edit: &str) {
        self.project.write(path, text);
        self.edits.push((path.to_owned(), edit.to_owned()));
    }
}

/// A later release: a new page, and changes to two sources and the manifest, all three of which
/// the owner has edited.
fn change_templates(project: &Project) {
    let language = project.language;
    change_template(project, &format!("tools/registry.{}", language.extension));
    change_template(project, &format!("agents/config.{}", language.extension));
    let manifest = template_of(project, language.manifest);
    let text = fs::read_to_string(&manifest).unwrap();
    let text = match language.stack {
        Stack::Rust => format!("{text}\n[package.metadata.upstream]\nnote = \"{UPSTREAM}\"\n"),
        Stack::Python => format!("{text}\n[tool.upstream]\nnote = \"{UPSTREAM}\"\n"),
        _ => text.replacen("{\n", &format!("{{ \"config\": {{ \"note\": \"{UPSTREAM}\" }},"), 1),
    };
    fs::write(manifest, text).unwrap();
    let page = project.lane.templates().join("architectures/multi-agent/files/docs/upstream.md");
    fs::write(page, format!("{UPSTREAM}\n")).unwrap();
}

/// Adds a comment to the template of the source file whose path ends in `name`.
pub fn change_template(project: &Project, name: &str) {
    let (path, language) = (template_of(project, name), project.language);
    let gap = if language.stack == Stack::Python { "\n\n" } else { "\n" };
    let text = fs::read_to_string(&path).unwrap();
    fs::write(path, format!("{text}{gap}{} {UPSTREAM}\n", language.comment)).unwrap();
}

fn template_of(project: &Project, name: &str) -> PathBuf {
    let architectures = project.lane.templates().join("architectures");
    let folder = |id| architectures.join(id).join(project.language.stack.base());
    let files = ["agentic-tool-loop", "multi-agent"].map(folder).into_iter().flat_map(WalkDir::new);
    let mut paths = files.map(|entry| entry.unwrap().into_path());
    paths.find(|path| path.ends_with(name) || path.ends_with(format!("{name}.tmpl"))).expect(name)
}

/// Runs `agent` or `agents` against a scripted model, and returns all that it sent.
fn told_to_the_model(project: &Project, program: &str) -> String {
    let model = model();
    let line = format!("{} run Study", project.language.stack.documented(program));
    let mut command = project.shell(&line);
    use_model_server(&mut command, &model.url());
    timed(&line, &mut command);
    model.exchanges().iter().map(|exchange| exchange.request.body.to_string()).collect()
}
