//! Seeded sequences of moves, renames, answers and merges, on a project that its owner edits.
//!
//! A clean twin takes the same steps with no edits and no branches. After every step the edited
//! project must be the twin with the edits made in it. `GROUNDPLAN_SEQUENCES` sets how many run.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::catch_unwind;

use fastrand::Rng;
use rayon::prelude::*;

use crate::sandbox::Sandbox;

const FOLDERS: [&str; 5] =
    ["", "lib/", "__solutionName.snake__/", "__solutionName.snake__/in/", "__area__/"];
const REGISTRY: &str = "# Parts\n\nregistry is editable\n\nuse:\n\
    {% for part in parts | sort %}use {{ part }}\n{% endfor %}\nlist:\n\
    {% for part in parts %}  {{ part }},\n{% endfor %}end\n";

struct World {
    sandbox: Sandbox,
    random: Rng,
    log: Vec<String>,
    /// Each template's path, by the subject that all its lines name.
    templates: BTreeMap<String, String>,
    /// The names that the one variable has had, the present one last.
    variable: Vec<String>,
    parts: Vec<String>,
    /// The subjects whose editable line the owner has edited.
    edited: BTreeSet<String>,
    has_moved: bool,
    names: u32,
}

fn template(subject: &str, variable: &str) -> String {
    let filler =
        |tag: &str| (1..4).map(|n| format!("{subject} has line {tag}{n}\n")).collect::<String>();
    let (a, b) = (filler("a"), filler("b"));
    format!(
        "{subject} of {{{{ solutionName }}}}\n{a}{subject} is editable\n{b}{subject}: {{{{ {variable} }}}}\n"
    )
}

impl World {
    fn new(seed: u64) -> Self {
        let (templates, edited, log) = Default::default();
        let (variable, parts) = (vec!["value".into()], vec!["first".into()]);
        let (sandbox, random) = (Sandbox::empty(), Rng::with_seed(seed));
        let mut world = Self {
            sandbox,
            random,
            log,
            templates,
            variable,
            parts,
            edited,
            has_moved: false,
            names: 0,
        };
        world.log.push(format!("seed {seed}"));
        world.write_blueprint();
        world.sandbox.write("bp/files/registry", REGISTRY);
        world.sandbox.write("bp/files/.gitattributes", "registry merge=union\n");
        world
            .sandbox
            .write("bp/each/__solutionName.snake__/__item__.part", template("{{ item }}", "area"));
        (0..4).for_each(|_| world.add_template());
        for project in ["edited", "clean"] {
            world.sandbox.ok(&format!(
                "new {project} --from bp --base b --no-git --set solutionName=app --set value=v"
            ));
        }
        world
    }

    fn write_blueprint(&self) {
        let (name, earlier) = self.variable.split_last().unwrap();
        let yaml = format!(
            "id: b\nkind: base\nvariables:
  - {{ name: {name}, default: lost, renamedFrom: {earlier:?} }}
  - {{ name: area, default: north }}
  - {{ name: parts, type: list, default: [first], addAs: part }}
files: [{{ from: files }}, {{ from: each, root: each, forEach: parts }}]\n"
        );
        self.sandbox.write("bp/blueprint.yaml", yaml);
    }

    /// A name that is new, and that sorts anywhere among the others.
    fn name(&mut self) -> String {
        self.names += 1;
        format!("{}{}x", self.random.lowercase(), self.names)
    }

    fn template_path(&mut self) -> String {
        format!("bp/files/{}{}.txt", self.random.choice(FOLDERS).unwrap(), self.name())
    }

    fn add_template(&mut self) {
        let (subject, path) = (self.name(), self.template_path());
        self.sandbox.write(&path, template(&subject, self.variable.last().unwrap()));
        self.templates.insert(subject, path);
    }

    fn texts(&self, project: &str) -> BTreeMap<String, String> {
        let files = self.sandbox.files(project).into_iter();
        let files =
            files.filter(|(path, bytes)| !bytes.is_empty() && !path.starts_with(".groundplan"));
        files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
    }

    fn edit_something(&mut self) {
        let subjects =
            self.templates.keys().chain(&self.parts).map(String::as_str).chain(["registry"]);
        let subject = self.random.choice(subjects.collect::<Vec<_>>()).unwrap().to_owned();
        let line = format!("\n{subject} is editable");
        let (path, _) =
            self.texts("edited").into_iter().find(|(_, text)| text.contains(&line)).unwrap();
        if self.edited.insert(subject) {
            self.log.push(format!("edit {path}"));
            self.sandbox.edit(&format!("edited/{path}"), &line, &format!("{line}, and edited"));
        }
    }

    fn in_both(&mut self, line: &str) {
        self.run("edited", line);
        self.run("clean", line);
    }

    fn run(&mut self, project: &str, line: &str) {
        self.log.push(format!("{project}: {line}"));
        let run = self.sandbox.run(&format!("-C {project} {line}"));
        assert_eq!(run.code, Some(0), "{:#?}\n{run}", self.log);
    }

    fn step(&mut self) {
        match self.random.u8(..12) {
            0..=2 => self.rename_template(),
            3 => self.end_template(),
            4 => self.rename_variable(),
            5..=7 => {
                // A newer blueprint may arrive with the same command.
                let with_rename = self.random.bool();
                let variable = self.variable.last().unwrap().clone();
                let name = self
                    .random
                    .choice(["solutionName", "solutionName", "area", &variable])
                    .unwrap();
                if with_rename {
                    self.move_template();
                }
                let line = format!("update --set {name}={}", self.name());
                self.in_both(&line);
            }
            8 | 9 => self.move_as_owner(),
            10 => {
                let line = self.change_parts(&self.parts.clone());
                self.in_both(&line);
            }
            _ => self.merge_branches(),
        }
    }

    fn move_template(&mut self) {
        let (subject, old) = self.random.choice(self.templates.clone()).unwrap();
        let mut text = self.sandbox.read(&old);
        if self.random.bool() {
            text = text.replacen("line a2", &format!("line a2 {}", self.name()), 1);
        }
        let new = self.template_path();
        self.log.push(format!("{old} becomes {new}"));
        self.sandbox.delete(&old);
        self.sandbox.write(&new, text);
        self.templates.insert(subject, new);
        self.prune();
    }

    /// An empty folder of a blueprint would be created in the project.
    fn prune(&self) {
        let folders = FOLDERS[1..]
            .iter()
            .rev()
            .map(|folder| self.sandbox.path(&format!("bp/files/{folder}")));
        folders.for_each(|folder| _ = std::fs::remove_dir(folder));
    }

    fn rename_template(&mut self) {
        (0..self.random.u8(1..4)).for_each(|_| self.move_template());
        self.in_both("update");
    }

    /// Drops a template, splits it or doubles it. Its edit, if it has one, must be the one conflict.
    fn end_template(&mut self) {
        let (subject, old) = self.random.choice(self.templates.clone()).unwrap();
        let text = self.sandbox.read(&old);
        let lines: Vec<&str> =
            text.split_inclusive('\n').filter(|line| !line.contains(':')).collect();
        let (head, tail) = lines.split_at(self.random.usize(3..6));
        let heirs = [vec![], vec![head.concat(), tail.concat()], vec![lines.concat(); 2]];
        for heir in self.random.choice(heirs).unwrap() {
            let path = self.template_path();
            self.sandbox.write(&path, heir);
        }
        self.log.push(format!("{old} ends"));
        self.sandbox.delete(&old);
        self.templates.remove(&subject);
        self.add_template();
        self.prune();
        self.run("clean", "update");
        if !self.edited.remove(&subject) {
            return self.run("edited", "update");
        }
        let run = self.sandbox.run("-C edited update --json");
        assert_eq!(run.code, Some(1), "{:#?}\n{run}", self.log);
        let conflicts = run.json()["conflicts"].take();
        let kept = format!("edited/{}", conflicts[0].as_str().unwrap());
        let has_edit =
            self.sandbox.read(&kept).contains(&format!("{subject} is editable, and edited"));
        assert!(has_edit && conflicts[1].is_null(), "{:#?}\n{run}", self.log);
        self.sandbox.delete(&kept);
    }

    fn rename_variable(&mut self) {
        let (old, new) = (self.variable.last().unwrap().clone(), self.name());
        for path in self.templates.values() {
            self.sandbox.edit(path, &format!("{{{{ {old} }}}}"), &format!("{{{{ {new} }}}}"));
        }
        self.variable.push(new);
        self.write_blueprint();
        self.in_both("update");
    }

    fn move_as_owner(&mut self) {
        let movable = self
            .texts("clean")
            .into_keys()
            .filter(|path| path.contains('.') && !path.starts_with('.'));
        let mut old = self.random.choice(movable.collect::<Vec<_>>()).unwrap();
        let (folder, name) =
            (old.rsplit_once('/').map(|(folder, _)| folder.to_owned()), self.name());
        let new = match (folder, self.random.u8(..3)) {
            (Some(folder), 0) => format!("{folder}/{name}.own"),
            (Some(folder), 1) => {
                old = folder;
                name
            }
            _ => format!("{name}.own"),
        };
        if self.random.bool() {
            let [from, to] = [&old, &new].map(|path| self.sandbox.path(&format!("edited/{path}")));
            std::fs::rename(from, to).unwrap();
        }
        self.has_moved = true;
        self.in_both(&format!("move {old} {new}"));
    }

    /// Adds a part or removes one of `removable`, and returns the command.
    fn change_parts(&mut self, removable: &[String]) -> String {
        match self.random.choice(removable).filter(|_| self.random.bool()) {
            Some(part) => {
                self.parts.retain(|other| other != part);
                self.edited.remove(part);
                format!("remove part {part} --force")
            }
            None => {
                let part = self.name();
                self.parts.push(part.clone());
                format!("add part {part}")
            }
        }
    }

    fn merge_branches(&mut self) {
        let mut removable = self.parts.clone();
        self.sandbox.commit("edited");
        self.sandbox.git("edited", "branch theirs");
        for next in ["theirs", "main"] {
            for _ in 0..self.random.u8(1..3) {
                let line = self.change_parts(&removable);
                removable.retain(|part| self.parts.contains(part));
                self.in_both(&line);
            }
            self.sandbox.git("edited", "add --all");
            self.sandbox.git("edited", "commit --message parts");
            self.sandbox.git("edited", &format!("switch {next}"));
        }
        self.log.push("merge".into());
        self.sandbox.git("edited", "merge theirs");
        self.sandbox.delete("edited/.git");
        self.run("edited", "update");
    }

    fn check(&self) {
        let mut expected = self.texts("clean");
        for subject in &self.edited {
            let line = format!("\n{subject} is editable");
            let text = expected.values_mut().find(|text| text.contains(&line)).unwrap();
            *text = text.replace(&line, &format!("{line}, and edited"));
        }
        assert_eq!(self.texts("edited"), expected, "{:#?}", self.log);
    }

    /// The twin in its turn must be what `new` makes of the same answers, wherever its files are.
    fn check_twin(&mut self) {
        let mut answers =
            self.sandbox.ok("-C edited update --check --json").json()["answers"].take();
        assert_ne!(answers[self.variable.last().unwrap()], "lost", "{:#?}", self.log);
        answers["parts"] = self.parts.clone().into();
        self.sandbox.write("answers.json", answers.to_string());
        self.sandbox.ok("new fresh --from bp --base b --no-git --answers answers.json");
        let [clean, fresh] = ["clean", "fresh"].map(|project| {
            let without_path = |(path, text)| (Some(path).filter(|_| !self.has_moved), text);
            let mut files: Vec<_> = self.texts(project).into_iter().map(without_path).collect();
            files.sort();
            files
        });
        assert_eq!(clean, fresh, "{:#?}", self.log);
    }
}

#[test]
fn an_edited_project_stays_the_clean_one_with_the_edits_made_in_it() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let first = setting("GROUNDPLAN_SEQUENCE_SEED", 0);
    let play = |seed: u64| {
        let mut world = World::new(seed);
        for _ in 0..world.random.u8(2..6) {
            (0..2).for_each(|_| world.edit_something());
            world.step();
            world.check();
        }
        world.check_twin();
    };
    let seeds = (first..first + setting("GROUNDPLAN_SEQUENCES", 30)).into_par_iter();
    let failed: Vec<u64> = seeds.filter(|seed| catch_unwind(|| play(*seed)).is_err()).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
