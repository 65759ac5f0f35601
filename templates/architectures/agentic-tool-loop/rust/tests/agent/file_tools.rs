use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::agent::model::Reply;
use crate::support::*;

/// The text of a result, or of an error.
type CallResult = Result<String, String>;

/// A workspace in which `docs/open.md` is visible and every other file is not.
struct Fixture {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("workspace");
        for (path, text) in [
            ("docs/open.md", "first\nThe SECRET is out.\n"),
            ("docs/.gitignore", "draft.md\n"),
            ("docs/draft.md", "secret"),
            (".env", "secret"),
            ("id_rsa", "secret"),
            ("build/log.txt", "secret"),
            ("../.gitignore", "/workspace/build/\n!.env\n"),
            ("../outside.txt", "secret"),
        ] {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self {
            root,
            _folder: folder,
        }
    }

    async fn call(&self, name: &str, arguments: serde_json::Value) -> CallResult {
        let model = in_order([Reply::calling([(name, arguments)]), Reply::saying("Done.")]);
        let mut parts = parts(
            &settings().with("AGENT_WORKSPACE", self.root.display()),
            &model,
        );
        parts.unseen_files.push("!.github".to_owned());
        answer(parts).await;
        let result = model.requests()[1].results().next().unwrap().clone();
        if result.is_error {
            Err(result.text)
        } else {
            Ok(result.text)
        }
    }

    async fn read(&self, path: &str) -> CallResult {
        self.call("read_file", json!({ "path": path })).await
    }

    async fn note(&self, name: &str, text: &str) -> CallResult {
        let arguments = json!({ "name": name, "text": text });
        self.call("write_note", arguments).await
    }
}

#[tokio::test]
async fn hidden_ignored_and_outside_files_are_out_of_sight() {
    let files = Fixture::new();
    let listed = files.call("list_files", json!({})).await.unwrap();
    assert_eq!(listed, "docs/open.md");
    let query = json!({ "query": "secret" });
    let found = files.call("search_files", query).await.unwrap();
    assert_eq!(found, "docs/open.md:2: The SECRET is out.");
    for path in ["docs/draft.md", ".env", "build/log.txt", "../outside.txt"] {
        assert!(files.read(path).await.is_err(), "{path}");
    }
}

#[tokio::test]
async fn an_ignore_file_above_the_repository_does_not_hold() {
    let files = Fixture::new();
    fs::write(files.root.join("../.gitignore"), "*\n").unwrap();
    fs::create_dir(files.root.join(".git")).unwrap();
    assert!(files.read("docs/open.md").await.is_ok());
    assert!(files.read("docs/draft.md").await.is_err());
}

#[tokio::test]
async fn a_hidden_folder_can_be_shown() {
    let files = Fixture::new();
    fs::create_dir(files.root.join(".github")).unwrap();
    fs::write(files.root.join(".github/ci.yml"), "on: push").unwrap();
    assert_eq!(files.read(".github/ci.yml").await.unwrap(), "on: push");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_leads_nowhere_that_is_out_of_sight() {
    let files = Fixture::new();
    for (link, target) in [("a", "../outside.txt"), ("b", ".env"), ("notes", "..")] {
        std::os::unix::fs::symlink(target, files.root.join(link)).unwrap();
        assert!(files.read(link).await.is_err(), "{target}");
    }
    assert!(files.note("escape.md", "text").await.is_err());
}

#[tokio::test]
async fn a_long_file_is_read_in_pages() {
    let files = Fixture::new();
    let lines: Vec<String> = (1..=50_000).map(|line| format!("line {line}")).collect();
    fs::write(files.root.join("long.txt"), lines.join("\n")).unwrap();
    let arguments = json!({ "path": "long.txt", "start_line": 40_000 });
    let page = files.call("read_file", arguments).await.unwrap();
    assert!(page.starts_with("line 40000\n"));
    assert!(page.contains("go on with start_line 40"));
}

#[tokio::test]
async fn a_note_is_new_and_stays_under_notes() {
    let files = Fixture::new();
    assert!(files.note("idea.md", "first").await.is_ok());
    assert!(files.note("idea.md", "second").await.is_err());
    assert!(files.note("../idea.md", "third").await.is_err());
    assert_eq!(files.read("notes/idea.md").await.unwrap(), "first");
}
