//! Forty edited projects take a release that changes everything at once.

use std::collections::BTreeSet;

use crate::sandbox::Sandbox;

const PROJECTS: usize = 40;

const BLUEPRINT: &str = "id: service
kind: base
files: [{ from: files }, { from: files/CHANGELOG.md, once: true }]
";
const SETTINGS: &str = "name = {{ solutionName }}
port = 8000
host = localhost
log = info
format = json
workers = 2
retries = 3
timeout = 30
";
const MANIFEST: &str = "[project]
name = \"service\"
dependencies = [
    \"httpx>=0.25\",
]
";
const COMPOSE: &str = "services:
  api:
    # Built by CI.
    image: api:1
    restart: always
";

/// A replacement in a file's text.
type Swap = (&'static str, &'static str);

/// One file: where each release has it, what v2 changes, and what an owner may have done.
struct Subject {
    paths: [&'static str; 2],
    text: &'static str,
    release: Swap,
    edits: &'static [(Swap, Expect)],
}

enum Expect {
    /// The file has the owner's edit and the release's.
    Both,
    /// The file as the owner left it, with this replacement.
    Becomes(Swap),
    Conflict,
}

const UNTOUCHED: Swap = ("", "");

const SUBJECTS: [Subject; 4] = [
    Subject {
        paths: ["app.cfg", "config/service.cfg"],
        text: SETTINGS,
        release: ("timeout = 30", "timeout = 60"),
        edits: &[
            (UNTOUCHED, Expect::Both),
            (("port = 8000", "port = 9000"), Expect::Both),
            (("log = info\n", ""), Expect::Both),
            (("timeout = 30", "timeout = 5"), Expect::Conflict),
        ],
    },
    Subject {
        paths: ["pyproject.toml"; 2],
        text: MANIFEST,
        release: ("httpx>=0.25", "httpx>=0.27"),
        edits: &[
            (UNTOUCHED, Expect::Both),
            (("\",\n]", "\",\n    \"rich\",\n]"), Expect::Both),
            ((">=0.25", ">=0.25.2"), Expect::Becomes((">=0.25.2", ">=0.27"))),
            ((">=0.25", ">=0.28"), Expect::Becomes(UNTOUCHED)),
            ((">=0.25", "==0.25.1"), Expect::Conflict),
        ],
    },
    Subject {
        paths: ["compose.yaml"; 2],
        text: COMPOSE,
        release: ("api:1", "api:2"),
        edits: &[
            (UNTOUCHED, Expect::Both),
            (("restart: always", "restart: on-failure"), Expect::Both),
            (("always\n", "always\n  cache:\n    image: redis\n"), Expect::Both),
            (("api:1", "fork:1"), Expect::Conflict),
        ],
    },
    Subject {
        paths: ["CHANGELOG.md"; 2],
        text: "# Changes\n",
        release: ("# Changes", "# Changelog"),
        edits: &[
            (UNTOUCHED, Expect::Becomes(UNTOUCHED)),
            (("\n", "\n- Ours\n"), Expect::Becomes(UNTOUCHED)),
        ],
    },
];

fn swapped(text: &str, (old, new): Swap) -> String {
    assert!(text.contains(old), "no {old:?} in {text}");
    text.replacen(old, new, 1)
}

fn release(sandbox: &Sandbox, is_second: bool) {
    let (variable, more, tag) = match is_second {
        false => ("team", "variables: [{ name: team }]", "v1.0.0"),
        true => (
            "owner",
            "variables: [{ name: owner, default: nobody, renamedFrom: [team] }]
migrations: [{ id: note, run: \"sh -c 'echo $0 >> migrated' {{ owner }}\" }]",
            "v2.0.0",
        ),
    };
    sandbox.write("bp/blueprint.yaml", format!("{BLUEPRINT}{more}"));
    sandbox.write("bp/files/OWNERS", "");
    sandbox.delete("bp/files");
    sandbox.write("bp/files/OWNERS", format!("{variable}: {{{{ {variable} }}}}\n"));
    for Subject { paths, text, release, .. } in &SUBJECTS {
        let text = swapped(text, if is_second { *release } else { UNTOUCHED });
        sandbox.write(&format!("bp/files/{}", paths[usize::from(is_second)]), text);
    }
    sandbox.commit("bp");
    sandbox.git("bp", &format!("tag {tag}"));
}

#[test]
fn one_update_leaves_each_project_right_or_names_its_conflict() {
    let (sandbox, mut random) = (Sandbox::empty(), fastrand::Rng::with_seed(40));
    release(&sandbox, false);
    let mut projects = Vec::new();
    for name in (0..PROJECTS).map(|number| format!("service-{number:02}")) {
        sandbox.ok(&format!(
            "new all/{name} --from 'bp#>=1' --base service --set team=of-{name} --no-git"
        ));
        let edits = SUBJECTS.each_ref().map(|subject| {
            let (edit, expect) = random.choice(subject.edits).unwrap();
            let path = format!("all/{name}/{}", subject.paths[0]);
            sandbox.edit(&path, edit.0, edit.1);
            (*edit, expect, sandbox.read(&path))
        });
        projects.push((name, edits));
    }
    let tried =
        projects.iter().flat_map(|(_, edits)| edits.iter().map(|(edit, ..)| edit).enumerate());
    let possible: usize = SUBJECTS.iter().map(|subject| subject.edits.len()).sum();
    assert_eq!(tried.collect::<BTreeSet<_>>().len(), possible, "the seed leaves an edit out");

    release(&sandbox, true);
    let results = sandbox.run("-C all update --recursive --trust --json").exits(1).json();
    assert_eq!(results.as_array().unwrap().len(), PROJECTS);
    for ((name, edits), result) in projects.iter().zip(results.as_array().unwrap()) {
        let read = |path: &str| sandbox.read(&format!("all/{name}/{path}"));
        let mut conflicts = BTreeSet::new();
        for (subject, (edit, expect, before)) in SUBJECTS.iter().zip(edits) {
            let path = subject.paths[1];
            match expect {
                Expect::Both => assert_eq!(read(path), swapped(before, subject.release), "{name}"),
                Expect::Becomes(swap) => assert_eq!(read(path), swapped(before, *swap), "{name}"),
                Expect::Conflict => {
                    assert!(read(path).contains(edit.1), "{name} lost its edit of {path}");
                    conflicts.insert(path);
                }
            }
        }
        assert_eq!(result["conflicts"], serde_json::json!(conflicts), "{result:#}");
        assert!(
            result["error"].is_null() && !sandbox.has(&format!("all/{name}/app.cfg")),
            "{result:#}"
        );
        assert_eq!(read("OWNERS"), format!("owner: of-{name}\n"));
        assert_eq!(read("migrated"), format!("of-{name}\n"));
    }

    let before = sandbox.files("all");
    sandbox.run("-C all update --recursive --trust").exits(1);
    assert!(sandbox.files("all") == before, "a second update changed something");
}
